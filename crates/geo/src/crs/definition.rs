//! What a coordinate system consists of, and the registered ones by their codes and names.

use super::database::{Datum, System};
use crate::Bounds;

pub const WGS84_AXES: [f64; 2] = [6_378_137.0, 6_356_752.314_245_179];

/// What a definition says about the way from its datum to WGS84.
pub enum DatumSource {
    Wgs84,
    Registered(&'static Datum),
    /// Seven parameters, as in `+towgs84`.
    Stated([f64; 7]),
    Unknown,
}

pub struct Definition {
    /// The name for messages.
    pub name: String,
    /// A PROJ string without datum and unit, or `None` if the coordinates are angles.
    pub projection: Option<String>,
    /// The metres or degrees in one unit.
    pub unit: f64,
    /// The ellipsoid's two radii in metres.
    pub axes: [f64; 2],
    /// The longitude of the prime meridian.
    pub meridian: f64,
    pub datum: DatumSource,
    /// The grid files that it names, as in `+nadgrids`.
    pub grids: Vec<String>,
    /// Where it is meant to be used.
    pub area: Option<Bounds>,
}

impl Definition {
    pub fn from_code(text: &str) -> Result<Self, String> {
        // A URN or a URL ends in authority, version and code. A vertical system may follow the horizontal one.
        let horizontal = text.split(',').find(|part| !part.ends_with("def:crs")).unwrap_or(text);
        let horizontal = horizontal.split('+').next().unwrap_or(text).trim().to_ascii_uppercase();
        let code = horizontal.rsplit([':', '/', ' ', '#']).next().unwrap_or_default();
        let stated = ["EPSG", "ESRI", "IGNF", "OGC"].into_iter().find(|name| horizontal.contains(name));
        let is_code = stated.is_some() || !horizontal.contains(' ');
        let code = match code {
            "4326" | "CRS84" | "CRS84H" | "84" | "WGS84" if is_code => return Ok(Self::wgs84()),
            "102100" | "102113" | "900913" | "3785" => "3857",
            code => code,
        };
        // Services give Esri's codes without an authority, or under EPSG's.
        let mut authorities = stated.into_iter().chain(["EPSG", "ESRI", "OGC"]).filter(|_| is_code);
        let by_code = authorities.find_map(|authority| System::with_id(&format!("{authority}:{code}")));
        by_code.or_else(|| System::named(text)).map(Self::registered).ok_or_else(|| {
            let found = if stated.is_some() { Vec::new() } else { System::search(text) };
            let found: Vec<_> =
                found.iter().take(5).map(|found| format!("{} ({})", found.id, found.name)).collect();
            if found.is_empty() {
                format!("'{text:.200}' is not a known CRS; give a code such as EPSG:27700, a name or WKT")
            } else {
                format!("'{text:.200}' is not the name of a CRS; the closest are {}", found.join(", "))
            }
        })
    }

    /// Nearly every file is in WGS84, so this needs no database.
    pub fn wgs84() -> Self {
        Self {
            name: "EPSG:4326".into(),
            projection: None,
            unit: 1.0,
            axes: WGS84_AXES,
            meridian: 0.0,
            datum: DatumSource::Wgs84,
            grids: Vec::new(),
            area: None,
        }
    }

    fn registered(system: &'static System) -> Self {
        let datum = system.datum();
        Self {
            name: system.id.clone(),
            projection: system.projection.clone(),
            unit: system.unit,
            axes: datum.axes,
            meridian: datum.meridian,
            datum: DatumSource::Registered(datum),
            grids: Vec::new(),
            area: Some(system.area),
        }
    }
}

/// Pads the parameters of a shift with zeros.
pub fn seven(mut values: impl Iterator<Item = f64>) -> [f64; 7] {
    std::array::from_fn(|_| values.next().unwrap_or(0.0))
}

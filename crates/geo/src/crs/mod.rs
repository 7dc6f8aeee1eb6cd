//! Coordinate reference systems, and their transforms to WGS84.

mod database;
mod definition;
mod from_wkt;
mod grids;
mod methods;
mod proj_string;
mod projection;
mod projjson;
mod shift;
#[cfg(test)]
mod tests;
mod wkt;

use std::str::FromStr;
use std::sync::Arc;

pub use self::database::System as RegisteredCrs;
use self::definition::Definition;
use self::projection::Projection;
use self::shift::DatumShift;
use self::wkt::Node;
use super::{Bounds, LonLat};

/// No real definition comes near this many bytes.
const MAX_BYTES: usize = 1 << 20;

/// A system whose x runs east and whose y runs north, as files store them whatever its authority says. Only a
/// system with westings or southings keeps its own axes.
#[derive(Clone, Debug)]
pub struct Crs {
    name: String,
    /// The definition as it was given.
    text: Arc<str>,
    /// `None` if the system is WGS84 itself.
    transform: Option<Arc<Transform>>,
    caveat: Option<String>,
}

#[derive(Debug)]
struct Transform {
    /// `None` if the coordinates are angles.
    projection: Option<Projection>,
    /// The metres or degrees in one unit.
    unit: f64,
    meridian: f64,
    shift: Option<DatumShift>,
}

impl Transform {
    fn apply(&self, x: f64, y: f64) -> Option<LonLat> {
        let (x, y) = (x * self.unit, y * self.unit);
        let mut at = match &self.projection {
            Some(projection) => projection.inverse(x, y)?,
            None => LonLat { lon: x, lat: y },
        };
        at.lon += self.meridian;
        Some(self.shift.as_ref().filter(|_| is_on_earth(at)).map_or(at, |shift| shift.apply(at)))
    }
}

/// Files do overshoot the poles by a rounding error, and some count longitudes up to 360.
#[inline]
fn is_on_earth(LonLat { lon, lat }: LonLat) -> bool {
    lon.abs() <= 360.0 && lat.abs() <= 90.000_001
}

impl Crs {
    pub fn wgs84() -> Self {
        Self { name: "WGS84".into(), text: "EPSG:4326".into(), transform: None, caveat: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether its coordinates are lengths and not angles.
    pub fn is_projected(&self) -> bool {
        self.metres_per_unit().is_some()
    }

    pub fn metres_per_unit(&self) -> Option<f64> {
        self.transform
            .as_ref()
            .filter(|transform| transform.projection.is_some())
            .map(|transform| transform.unit)
    }

    /// What limits the accuracy of [`Self::to_degrees`], if anything does.
    pub fn caveat(&self) -> Option<&str> {
        self.caveat.as_deref()
    }

    /// Transforms a coordinate to WGS84. `None` if it is nowhere on Earth. Longitudes may run to ±360.
    #[inline]
    pub fn to_degrees(&self, x: f64, y: f64) -> Option<LonLat> {
        let at = match &self.transform {
            None => LonLat { lon: x, lat: y },
            Some(transform) => transform.apply(x, y)?,
        };
        is_on_earth(at).then_some(at)
    }

    /// A box in degrees that encloses a box in this system, if one can be found.
    pub fn enclose(&self, [west, south, east, north]: [f64; 4]) -> Option<Bounds> {
        const STEPS: u32 = 8;
        if self.transform.is_none() {
            return Bounds::checked([west, south, east, north]);
        }
        let along = |from: f64, to: f64, step: u32| from + (to - from) * f64::from(step) / f64::from(STEPS);
        let mut places = Vec::new();
        for (column, row) in (0..=STEPS).flat_map(|column| (0..=STEPS).map(move |row| (column, row))) {
            places.push(self.to_degrees(along(west, east, column), along(south, north, row))?);
        }
        // A box that spans half the longitudes may hold a pole. Edges bulge between the samples.
        let all = Bounds::around(places.into_iter()).filter(|all| west <= east && all.width() < 170.0)?;
        let margin = 0.05 * (all.east - all.west).max(all.north - all.south) + 1e-6;
        Some(Bounds {
            west: all.west - margin,
            south: all.south - margin,
            east: all.east + margin,
            north: all.north + margin,
        })
    }
}

/// Reads a code in any of its spellings, a registered name, WKT, PROJJSON or a PROJ string.
impl FromStr for Crs {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let definition = read_definition(text.trim_matches(['\0', '\u{feff}', ' ', '\t', '\r', '\n']))?;
        let (shift, caveat) = DatumShift::of(&definition)?;
        let Definition { name, projection, unit, axes, meridian, .. } = definition;
        let projection = projection.map(|text| Projection::new(&text, axes)).transpose();
        let projection = projection.map_err(|cause| format!("{name}: {cause}"))?;
        let is_wgs84 = projection.is_none() && shift.is_none() && (unit, meridian) == (1.0, 0.0);
        let transform = (!is_wgs84).then(|| Arc::new(Transform { projection, unit, meridian, shift }));
        Ok(Self { name, text: text.into(), transform, caveat })
    }
}

fn read_definition(text: &str) -> Result<Definition, String> {
    if text.len() > MAX_BYTES {
        Err("its definition is longer than 1 MiB".into())
    } else if text.starts_with('{') {
        let json: serde_json::Value =
            serde_json::from_str(text).map_err(|cause| format!("not PROJJSON: {cause}"))?;
        // Some writers give nothing but the code.
        if let (None, Some(id)) = (json.get("base_crs").or(json.get("coordinate_system")), json.get("id"))
            && let Ok(known) =
                Definition::from_code(&format!("{}:{}", id["authority"], id["code"]).replace('"', ""))
        {
            return Ok(known);
        }
        Definition::from_wkt(&Node::parse(&projjson::to_wkt(&json)?)?)
    } else if text.contains('[') {
        Definition::from_wkt(&Node::parse(text)?)
    } else if text.starts_with('+') || text.starts_with("proj=") {
        Definition::from_proj_string(text)
    } else {
        Definition::from_code(text)
    }
}

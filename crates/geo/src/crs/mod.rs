//! Coordinate reference systems, and their transforms to WGS84.

mod definition;
mod projjson;

use std::str::FromStr;
use std::sync::Arc;

use proj4rs::Proj;

use self::definition::Definition;
use super::{Bounds, LonLat};

/// A system whose x runs east and whose y runs north, as files store them whatever its authority says.
#[derive(Clone, Debug)]
pub struct Crs {
    name: String,
    /// The definition as it was given.
    text: Arc<str>,
    /// `None` if the system is WGS84 itself.
    transform: Option<Arc<Transform>>,
    caveat: Option<&'static str>,
}

#[derive(Debug)]
struct Transform {
    source: Proj,
    wgs84: Proj,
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

    /// What limits the accuracy of [`Self::to_degrees`], if anything does.
    pub fn caveat(&self) -> Option<&'static str> {
        self.caveat
    }

    /// Transforms a coordinate to WGS84. `None` if it is nowhere on Earth. Longitudes may run to ±360.
    #[inline]
    pub fn to_degrees(&self, x: f64, y: f64) -> Option<LonLat> {
        let (lon, lat) = match self.transform.as_deref() {
            None => (x, y),
            Some(_) if !(x.is_finite() && y.is_finite()) => return None,
            Some(Transform { source, wgs84 }) => {
                let (x, y) = if source.is_latlong() { (x.to_radians(), y.to_radians()) } else { (x, y) };
                let (lon, lat) = proj4rs::adaptors::transform_xy(source, wgs84, x, y).ok()?;
                (lon.to_degrees(), lat.to_degrees())
            }
        };
        // Files do overshoot the poles by a rounding error.
        (lon.abs() <= 360.0 && lat.abs() <= 90.000_001).then_some(LonLat { lon, lat })
    }

    /// A box in degrees that encloses a box in this system, if one can be found.
    pub fn enclose(&self, [west, south, east, north]: [f64; 4]) -> Option<Bounds> {
        const STEPS: u32 = 8;
        if self.transform.is_none() {
            return Bounds::checked([west, south, east, north]);
        }
        let along = |from: f64, to: f64, step: u32| from + (to - from) * f64::from(step) / f64::from(STEPS);
        let mut all: Option<Bounds> = None;
        for (column, row) in (0..=STEPS).flat_map(|column| (0..=STEPS).map(move |row| (column, row))) {
            let LonLat { lon, lat } = self.to_degrees(along(west, east, column), along(south, north, row))?;
            let point = Bounds { west: lon, south: lat, east: lon, north: lat };
            all = Some(all.map_or(point, |all| all.union(point)));
        }
        // A box that spans half the longitudes may hold a pole. Edges bulge between the samples.
        let all = all.filter(|all| west <= east && all.east - all.west < 170.0)?;
        let margin = 0.05 * (all.east - all.west).max(all.north - all.south) + 1e-6;
        Some(Bounds {
            west: all.west - margin,
            south: all.south - margin,
            east: all.east + margin,
            north: all.north + margin,
        })
    }
}

/// Reads an EPSG code in any of its spellings, WKT, PROJJSON or a PROJ string.
impl FromStr for Crs {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut definition = Definition::read(text.trim_matches(['\0', '\u{feff}', ' ', '\t', '\r', '\n']))?;
        let caveat = definition.remove_grids();
        let system =
            |text| Proj::from_proj_string(text).map_err(|cause| format!("{}: {cause}", definition.name));
        let transform = if definition.is_wgs84() {
            None
        } else {
            let source = system(&definition.proj)?;
            if source.is_geocent() || !source.has_inverse() {
                return Err(format!("{} is not a map projection that can be inverted", definition.name));
            }
            Some(Arc::new(Transform { source, wgs84: system("+proj=longlat +datum=WGS84")? }))
        };
        Ok(Self { name: definition.name, text: text.into(), transform, caveat })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_lands(crs: &str, [x, y]: [f64; 2], [lon, lat]: [f64; 2]) {
        let at = crs.parse::<Crs>().unwrap().to_degrees(x, y).unwrap();
        assert!((at.lon - lon).abs() < 5e-5 && (at.lat - lat).abs() < 5e-5, "{crs}: {at:?}");
    }

    #[test]
    fn every_spelling_of_a_code_names_the_same_system() {
        for crs in ["3857", "epsg:3857", "srid:3857", "urn:ogc:def:crs:EPSG::3857", "ESRI:102100"] {
            assert_lands(crs, [1_113_194.908, 5_621_521.486], [10.0, 45.0]);
        }
        assert_lands("urn:ogc:def:crs:OGC:1.3:CRS84", [10.0, 45.0], [10.0, 45.0]);
        assert!("EPSG:99999".parse::<Crs>().unwrap_err().contains("99999"));
    }

    #[test]
    fn a_datum_without_its_grid_is_shifted_by_parameters_with_a_caveat() {
        let esri = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",
            SPHEROID["Airy_1830",6377563.396,299.3249646]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
            PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],PARAMETER["False_Northing",-100000.0],
            PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],
            PARAMETER["Latitude_Of_Origin",49.0],UNIT["Meter",1.0]]"#;
        for crs in ["EPSG:27700", esri] {
            assert_lands(crs, [530_000.0, 180_000.0], [-0.128_354, 51.503_991]);
            assert!(crs.parse::<Crs>().unwrap().caveat().is_some());
        }
        assert!("EPSG:32618".parse::<Crs>().unwrap().caveat().is_none());
    }
}

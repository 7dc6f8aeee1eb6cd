//! Writes the GeoTIFF keys of a LAS file as the equivalent WKT.

use std::fmt::Write;

use las::crs::{GeoTiffCrs, GeoTiffData};

const MODEL_TYPE: u16 = 1024;
const GEOGRAPHIC_CRS: u16 = 2048;
const DATUM: u16 = 2050;
const PROJECTED_CRS: u16 = 3072;
const PROJECTION: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;

/// The value of a key whose subject has no code.
const USER_DEFINED: u16 = 32_767;

/// The metres in each linear unit, by its EPSG code.
const UNITS: [(u16, f64); 5] =
    [(9001, 1.0), (9002, 0.3048), (9003, 1200.0 / 3937.0), (9005, 0.304_797_265_4), (9036, 1000.0)];

const METHODS: [(u16, &str); 16] = [
    (1, "Transverse_Mercator"),
    (3, "Hotine_Oblique_Mercator"),
    (7, "Mercator"),
    (8, "Lambert_Conformal_Conic_2SP"),
    (9, "Lambert_Conformal_Conic_1SP"),
    (10, "Lambert_Azimuthal_Equal_Area"),
    (11, "Albers_Conic_Equal_Area"),
    (12, "Azimuthal_Equidistant"),
    (13, "Equidistant_Conic"),
    (14, "Stereographic"),
    (15, "Polar_Stereographic"),
    (16, "Oblique_Stereographic"),
    (18, "Cassini_Soldner"),
    (22, "Polyconic"),
    (26, "New_Zealand_Map_Grid"),
    (27, "Transverse_Mercator_South_Orientated"),
];

/// Each parameter, with the keys that may hold it.
const PARAMETERS: [(&str, &[u16]); 9] = [
    ("standard_parallel_1", &[3078]),
    ("standard_parallel_2", &[3079]),
    ("central_meridian", &[3080, 3084, 3088, 3095]),
    ("latitude_of_origin", &[3081, 3085, 3089]),
    ("false_easting", &[3082, 3086, 3090]),
    ("false_northing", &[3083, 3087, 3091]),
    ("scale_factor", &[3092, 3093]),
    ("azimuth", &[3094]),
    ("rectified_grid_angle", &[3096]),
];

/// Returns a code or WKT, or `None` if the keys name no system.
pub fn from_keys(keys: &GeoTiffCrs) -> Option<String> {
    let data = |id: u16| keys.entries.iter().find(|entry| entry.id == id).map(|entry| &entry.data);
    let code = |id| match data(id)? {
        GeoTiffData::U16(0 | USER_DEFINED) | GeoTiffData::String(_) | GeoTiffData::Doubles(_) => None,
        &GeoTiffData::U16(code) => Some(code),
    };
    let number =
        |id| if let GeoTiffData::Doubles(numbers) = data(id)? { numbers.first().copied() } else { None };
    let metres = UNITS.iter().find(|&&(unit, _)| Some(unit) == code(LINEAR_UNIT)).map(|&(_, metres)| metres);
    let unit = metres
        .or(number(LINEAR_UNIT_SIZE))
        .map(|metres| format!(r#",UNIT["",{metres}]"#))
        .unwrap_or_default();
    if let Some(code) = code(PROJECTED_CRS) {
        return Some(format!(r#"PROJCS["EPSG:{code}"{unit},AUTHORITY["EPSG","{code}"]]"#));
    }
    let by_datum = || Some(format!(r#"GEOGCS["",DATUM["",AUTHORITY["EPSG","{}"]]]"#, code(DATUM)?));
    let base = code(GEOGRAPHIC_CRS)
        .map(|code| format!(r#"GEOGCS["",AUTHORITY["EPSG","{code}"]]"#))
        .or_else(by_datum)?;
    let projection = match (code(PROJECTION), code(METHOD)) {
        (Some(code), _) => format!(r#"CONVERSION["",ID["EPSG",{code}]]"#),
        (None, Some(method)) => {
            let name = METHODS.iter().find(|&&(known, _)| known == method);
            let mut text =
                format!(r#"PROJECTION["{}"]"#, name.map_or(method.to_string(), |&(_, name)| name.into()));
            for (name, ids) in PARAMETERS {
                if let Some(value) = ids.iter().find_map(|&id| number(id)) {
                    _ = write!(text, r#",PARAMETER["{name}",{value}]"#);
                }
            }
            text
        }
        // With a projection that it does not describe, the geographic system is only what that is based on.
        (None, None) => return (code(MODEL_TYPE) != Some(1)).then_some(base),
    };
    Some(format!(r#"PROJCS["its own projection",{base},{projection}{unit}]"#))
}

//! Reads a coordinate system from a PROJ string.

use super::database::Datum;
use super::definition::{DatumSource, Definition, seven};

/// The datums that a PROJ string can name, with their EPSG codes.
const PROJ_DATUMS: [(&str, u16); 10] = [
    ("WGS84", 6326),
    ("GGRS87", 6121),
    ("NAD83", 6269),
    ("NAD27", 6267),
    ("potsdam", 6314),
    ("carthage", 6223),
    ("hermannskogel", 6312),
    ("ire65", 6299),
    ("nzgd49", 6272),
    ("OSGB36", 6277),
];

/// The prime meridians that a PROJ string can name, with their longitudes.
const MERIDIANS: [(&str, f64); 14] = [
    ("greenwich", 0.0),
    ("lisbon", -9.131_906_111),
    ("paris", 2.337_229_167),
    ("bogota", -74.080_916_667),
    ("madrid", -3.687_375),
    ("rome", 12.452_333_333),
    ("bern", 7.439_583_333),
    ("jakarta", 106.807_719_444),
    ("ferro", -17.666_666_667),
    ("brussels", 4.367_975),
    ("stockholm", 18.058_277_778),
    ("athens", 23.716_337_5),
    ("oslo", 10.722_916_667),
    ("copenhagen", 12.577_875),
];

impl Definition {
    pub fn from_proj_string(text: &str) -> Result<Self, String> {
        let words = text.split_whitespace().map(|word| word.trim_start_matches('+'));
        let words: Vec<_> = words.map(|word| word.split_once('=').unwrap_or((word, ""))).collect();
        let value = |key: &str| words.iter().find(|word| word.0 == key).map(|word| word.1);
        if let Some(code) = value("init") {
            return Self::from_code(code);
        }
        let registered = PROJ_DATUMS.iter().find(|(name, _)| Some(*name) == value("datum"));
        let registered = registered.and_then(|(_, code)| Datum::with_id(&format!("EPSG:{code}")));
        let without = |keys: &[&str]| {
            let kept = words.iter().filter(|(key, _)| !keys.contains(key));
            let kept = kept.map(|(key, value)| format!("+{key}={value}").trim_end_matches('=').to_string());
            kept.collect::<Vec<_>>().join(" ")
        };
        let ellipsoid = registered.map(|Datum { axes: [a, b], .. }| format!(" +a={a} +b={b}"));
        let left_out: &[_] =
            if registered.is_some() { &["nadgrids", "pm", "datum"] } else { &["nadgrids", "pm"] };
        let parsed = proj4rs::Proj::from_proj_string(&(without(left_out) + &ellipsoid.unwrap_or_default()))
            .map_err(|cause| format!("{text}: {cause}"))?;
        if parsed.is_geocent() {
            return Err(format!("{text} is not a map projection"));
        }
        let axes = <[f64; 2]>::from(parsed.ellipse_parameters());
        let grids = value("nadgrids").into_iter().flat_map(|names| names.split(','));
        let (nulls, grids): (Vec<_>, Vec<_>) =
            grids.map(|name| name.trim_start_matches('@').to_string()).partition(|name| name == "null");
        let datum = match (value("towgs84"), registered) {
            _ if grids.is_empty() && !nulls.is_empty() => DatumSource::Wgs84,
            (Some(list), _) => {
                DatumSource::Stated(seven(list.split(',').map_while(|each| each.parse().ok())))
            }
            (None, Some(datum)) => DatumSource::Registered(datum),
            (None, None) if (axes[0] - 6_378_137.0).abs() < 0.5 => DatumSource::Wgs84,
            (None, None) => DatumSource::Unknown,
        };
        let meridian = value("pm").map_or(Ok(0.0), |name| {
            let named = MERIDIANS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
            named.map_or_else(|| name.parse(), |&(_, longitude)| Ok(longitude))
        });
        // The library would take a cone's one parallel for its origin, where PROJ takes the equator.
        let origin = if value("proj") == Some("lcc") && value("lat_0").is_none() { " +lat_0=0" } else { "" };
        let own = ["datum", "towgs84", "nadgrids", "pm", "units", "to_meter", "ellps", "a", "b", "rf", "f"];
        Ok(Self {
            name: text.into(),
            projection: (!parsed.is_latlong()).then(|| without(&own) + origin),
            unit: if parsed.is_latlong() { 1.0 } else { parsed.to_meter() },
            axes,
            meridian: meridian.map_err(|_| format!("{text}: its prime meridian is not known"))?,
            datum,
            grids,
            area: None,
        })
    }
}

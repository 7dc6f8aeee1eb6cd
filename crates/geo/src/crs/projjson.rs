//! Writes PROJJSON as the equivalent WKT.

use serde_json::Value;

const DEGREE: &str = r#"ANGLEUNIT["degree",0.0174532925199433]"#;

/// The name of a shift whose scale is written as PROJJSON has it.
pub const IN_PARTS_PER_MILLION: &str = "in parts per million";

pub fn to_wkt(system: &Value) -> Result<String, String> {
    match system["type"].as_str().unwrap_or_default() {
        "BoundCRS" => {
            let shift = &system["transformation"];
            let (source, method) = (to_wkt(&system["source_crs"])?, name(&shift["method"]));
            Ok(format!(
                r#"BOUNDCRS[SOURCECRS[{source}],ABRIDGEDTRANSFORMATION["{IN_PARTS_PER_MILLION}",METHOD[{method}]{}]]"#,
                parameters(shift)
            ))
        }
        "CompoundCRS" => to_wkt(&system["components"][0]),
        "GeographicCRS" => Ok(geographic("GEOGCRS", system)),
        "ProjectedCRS" => Ok(projected(system)),
        other => Err(format!("a CRS of type '{other:.40}' cannot be put on a map")),
    }
}

fn parameters(owner: &Value) -> String {
    let parameter = |parameter: &Value| {
        format!(",PARAMETER[{},{},{}]", name(parameter), parameter["value"], unit(parameter))
    };
    owner["parameters"].as_array().into_iter().flatten().map(parameter).collect()
}

fn projected(system: &Value) -> String {
    let (conversion, axes) = (&system["conversion"], &system["coordinate_system"]["axis"]);
    format!(
        r#"PROJCRS[{},{},CONVERSION["",METHOD[{}]{}],AXIS["",{}],AXIS["",{}],{}{}]"#,
        name(system),
        geographic("BASEGEOGCRS", &system["base_crs"]),
        name(&conversion["method"]),
        parameters(conversion),
        axes[0]["direction"],
        axes[1]["direction"],
        unit(&axes[0]),
        id(system)
    )
}

fn geographic(keyword: &str, system: &Value) -> String {
    let datum = system.get("datum").unwrap_or(&system["datum_ensemble"]);
    let ellipsoid = &datum["ellipsoid"];
    let length = |key: &str| {
        let factor = ellipsoid[key]["unit"]["conversion_factor"].as_f64().unwrap_or(1.0);
        ellipsoid[key].as_f64().or(ellipsoid[key]["value"].as_f64().map(|value| value * factor))
    };
    let major = length("semi_major_axis").or(length("radius")).unwrap_or_default();
    let from_minor =
        length("semi_minor_axis").filter(|&minor| minor < major).map(|minor| major / (major - minor));
    let inverse_flattening = ellipsoid["inverse_flattening"].as_f64().or(from_minor).unwrap_or(0.0);
    let meridian = &datum["prime_meridian"]["longitude"];
    let meridian = match meridian["value"].as_f64() {
        Some(value) => format!("{value},{}", unit(meridian)),
        None => format!("{},{DEGREE}", meridian.as_f64().unwrap_or(0.0)),
    };
    format!(
        r#"{keyword}[{},DATUM[{},ELLIPSOID[{},{major},{inverse_flattening}]],PRIMEM["",{meridian}],{}{}]"#,
        name(system),
        name(datum),
        name(ellipsoid),
        Some(&system["coordinate_system"]["axis"][0])
            .filter(|axis| axis.is_object())
            .map_or(DEGREE.into(), unit),
        id(system)
    )
}

fn unit(owner: &Value) -> String {
    let unit = &owner["unit"];
    let custom = |keyword| format!("{keyword}[{},{}]", name(unit), unit["conversion_factor"]);
    match unit.as_str().or(unit["type"].as_str()) {
        Some("degree") => DEGREE.into(),
        Some("metre") => r#"LENGTHUNIT["metre",1]"#.into(),
        Some("LinearUnit") => custom("LENGTHUNIT"),
        Some("AngularUnit") => custom("ANGLEUNIT"),
        _ => r#"SCALEUNIT["unity",1]"#.into(),
    }
}

fn name(owner: &Value) -> String {
    format!("\"{}\"", owner["name"].as_str().unwrap_or("unknown").replace('"', "'"))
}

fn id(owner: &Value) -> String {
    let id = &owner["id"];
    if id.is_object() { format!(",ID[{},{}]", id["authority"], id["code"]) } else { String::new() }
}

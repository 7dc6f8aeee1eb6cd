//! Writes PROJJSON as the equivalent WKT.

use serde_json::Value;

const DEGREE: &str = r#"ANGLEUNIT["degree",0.0174532925199433]"#;

pub fn projected(system: &Value) -> String {
    let (conversion, method) = (&system["conversion"], &system["conversion"]["method"]);
    let parameters = conversion["parameters"].as_array().into_iter().flatten();
    let parameters = parameters.map(|parameter| {
        format!(",PARAMETER[{},{},{}{}]", name(parameter), parameter["value"], unit(parameter), id(parameter))
    });
    format!(
        "PROJCRS[{},{},CONVERSION[{},METHOD[{}{}]{}],{}]",
        name(system),
        geographic("BASEGEOGCRS", &system["base_crs"]),
        name(conversion),
        name(method),
        id(method),
        parameters.collect::<String>(),
        unit(&system["coordinate_system"]["axis"][0])
    )
}

pub fn geographic(keyword: &str, system: &Value) -> String {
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
        r#"{keyword}[{},DATUM[{},ELLIPSOID[{},{major},{inverse_flattening}]],PRIMEM["",{meridian}],{DEGREE}{}]"#,
        name(system),
        name(datum),
        name(ellipsoid),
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

pub fn code(owner: &Value) -> String {
    owner["id"]["code"].to_string().replace('"', "")
}

fn id(owner: &Value) -> String {
    if owner["id"]["authority"] == "EPSG" { format!(r#",ID["EPSG",{}]"#, code(owner)) } else { String::new() }
}

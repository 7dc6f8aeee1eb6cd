//! Rewrites the filters, stops and tokens that styles had before expressions as expressions.

use serde_json::{Map, Value as Json, json};

use super::parser::{Parsed, Type, invalid};

/// Rewrites a filter. Each of its terms may be a legacy one or an expression.
pub fn filter(json: &Json) -> Json {
    let Some((Json::String(name), arguments)) = json.as_array().and_then(|items| items.split_first()) else {
        return if json.as_array().is_some_and(Vec::is_empty) { true.into() } else { json.clone() };
    };
    let joined = |name: &str| [name.into()].into_iter().chain(arguments.iter().map(filter)).collect::<Json>();
    let get = |key: &str| match key {
        "$type" => json!(["geometry-type"]),
        "$id" => json!(["id"]),
        _ => json!(["get", key]),
    };
    let is_plain = |values: &[Json]| !values.iter().any(Json::is_array);
    match (name.as_str(), arguments) {
        ("all" | "any", _) => joined(name),
        ("none", _) => json!(["!", joined("any")]),
        ("has", [Json::String(key)]) => json!(["!=", get(key), null]),
        ("!has", [Json::String(key)]) => json!(["==", get(key), null]),
        ("in", [Json::String(key), values @ ..]) if is_plain(values) => {
            json!(["in", get(key), ["literal", values]])
        }
        ("!in", [Json::String(key), values @ ..]) => json!(["!", ["in", get(key), ["literal", values]]]),
        ("==" | "!=" | "<" | "<=" | ">" | ">=", [Json::String(key), value]) if !value.is_array() => {
            json!([name, get(key), value])
        }
        _ => json.clone(),
    }
}

/// Rewrites the value of a property.
pub fn property(json: &Json, wanted: Type) -> Parsed<Json> {
    json.as_object().map_or_else(|| Ok(constant(json, wanted)), |function| stops(function, wanted))
}

fn constant(json: &Json, wanted: Type) -> Json {
    let names_operator = |items: &[Json]| {
        let is_lookup = matches!(json[0].as_str(), Some("get" | "var" | "global-state"));
        let is_list = match wanted {
            Type::Texts => !is_lookup && items.iter().all(Json::is_string),
            Type::AnchorOffsets => json[0] != "literal" && json[1][0].is_number(),
            _ => false,
        };
        json[0].is_string() && !is_list
    };
    match json {
        Json::Array(items) if !names_operator(items) => json!(["literal", items]),
        Json::String(text) if wanted == Type::Text => tokens(text),
        _ => json.clone(),
    }
}

/// Rewrites text in which `{name}` stands for that field.
fn tokens(mut text: &str) -> Json {
    let mut parts = vec![json!("concat")];
    while let Some((before, (field, after))) =
        text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        parts.extend([before.into(), json!(["get", field])]);
        text = after;
    }
    parts.push(text.into());
    parts.into()
}

fn stops(function: &Map<String, Json>, wanted: Type) -> Parsed<Json> {
    let option = |key: &str| function.get(key).unwrap_or(&Json::Null);
    let by_field = option("property").as_str().map(|field| json!(["get", field]));
    let (fallback, is_smooth) =
        (constant(option("default"), wanted), matches!(wanted, Type::Number | Type::Color | Type::Pair));
    let kind = option("type").as_str().unwrap_or(if is_smooth { "exponential" } else { "interval" });
    if kind == "identity" {
        return Ok(json!(["coalesce", by_field, fallback]));
    }
    let pair = |stop: &Json| stop.get(1).map(|output| [stop[0].clone(), constant(output, wanted)]);
    let pairs = option("stops").as_array().and_then(|all| all.iter().map(pair).collect::<Option<Vec<_>>>());
    let Some(pairs) = pairs.filter(|pairs| !pairs.is_empty()) else {
        return invalid("a function needs \"stops\": a list of pairs of an input and an output");
    };
    let base = option("base").as_f64().unwrap_or(1.0);
    let curve = |kind: &str, input: &Json, pairs: &[[Json; 2]]| {
        let flat = pairs.as_flattened();
        Json::from(match kind {
            "categorical" => {
                [&[json!("match"), input.clone()], flat, std::slice::from_ref(&fallback)].concat()
            }
            "interval" => [&[json!("step"), input.clone()], &flat[1..]].concat(),
            _ => [&[json!("interpolate"), json!(["exponential", base]), input.clone()], flat].concat(),
        })
    };
    let Some(field) = by_field else { return Ok(curve(kind, &json!(["zoom"]), &pairs)) };
    let by_field = |pairs: &[[Json; 2]]| json!(["coalesce", curve(kind, &field, pairs), fallback]);
    if !pairs[0][0].is_object() {
        return Ok(by_field(&pairs));
    }
    let at_zoom = |same: &[[Json; 2]]| {
        let by_value: Vec<_> =
            same.iter().map(|[input, output]| [input["value"].clone(), output.clone()]).collect();
        [same[0][0]["zoom"].clone(), by_field(&by_value)]
    };
    let by_zoom: Vec<_> = pairs.chunk_by(|[a, _], [b, _]| a["zoom"] == b["zoom"]).map(at_zoom).collect();
    Ok(curve(if is_smooth { "exponential" } else { "interval" }, &json!(["zoom"]), &by_zoom))
}

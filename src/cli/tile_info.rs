//! `mapsieve info --tiles` and `--tile`.

use mapsieve_core::text::{counted, grouped, printable};
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_geo::TileId;
use mapsieve_io::SourceOptions;
use mapsieve_mesh::Kind;
use mapsieve_sources::summary::{Scope, tiles_in_scope};
use mapsieve_tiles::{TileFeature, TileLayer, TileSource, TileStats, Value, decode};
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::output::print;

pub fn parse_tile(text: &str) -> Result<TileId, String> {
    let numbers = text.trim().split('/').map(|part| part.parse().ok()).collect::<Option<Vec<_>>>();
    let tile = if let Some(&[z, x, y]) = numbers.as_deref() { TileId::checked(z, x, y) } else { None };
    tile.ok_or_else(|| "expected Z/X/Y, such as 14/8704/5972, with X and Y under 2^Z".into())
}

fn weigh(
    source: &dyn TileSource,
    options: &SourceOptions,
    id: TileId,
) -> Result<Option<(TileStats, Vec<TileLayer>)>> {
    let Some((bytes, mut weight)) = TileStats::fetch(source, id)? else { return Ok(None) };
    let mut layers = decode(&bytes)?;
    layers.retain(|layer| options.keeps(&layer.name));
    for layer in &layers {
        weight.add(layer);
    }
    Ok(Some((weight, layers)))
}

fn weight_json(id: TileId, weight: &TileStats) -> Json {
    let TileStats { latency_ms, stored_bytes, raw_bytes, layers } = weight;
    let layers: Vec<_> = layers
        .iter()
        .map(|layer| json!({"name": layer.name, "features": layer.features, "vertices": layer.vertices}))
        .collect();
    json!({"tile": id.to_string(), "state": "ready", "latency_ms": latency_ms, "stored_bytes": stored_bytes, "raw_bytes": raw_bytes, "layers": layers})
}

/// A line for each tile, as it is read.
pub fn list(source: &dyn TileSource, options: &SourceOptions, scope: Scope, as_json: bool) -> Result<()> {
    let tiles = tiles_in_scope(source, scope.zoom_of(source.describe())?, scope.bbox)?;
    let row = |[tile, state, a, b, c, d, e, rest]: [&str; 8]| {
        print(printable(format!("{tile:<18}{state:<8}{a:>8}{b:>11}{c:>11}{d:>10}{e:>10}  {rest}").trim_end()))
    };
    if !as_json {
        row(["tile", "state", "ms", "stored", "raw", "features", "vertices", "layers (features/vertices)"])?;
    }
    for group in tiles.chunks(source.describe().reads_at_once()) {
        let weights: Vec<_> =
            group.par_iter().map(|&id| weigh(source, options, id).map(|own| own.map(|own| own.0))).collect();
        for (&id, outcome) in group.iter().zip(weights) {
            let (state, error) = match outcome {
                Ok(Some(weight)) if as_json => {
                    print(weight_json(id, &weight))?;
                    continue;
                }
                Ok(Some(weight)) => {
                    let layers: Vec<_> = weight
                        .heaviest_layers()
                        .iter()
                        .map(|own| format!("{} {}/{}", own.name, own.features, own.vertices))
                        .collect();
                    let [a, b, c, d] =
                        [weight.stored_bytes, weight.raw_bytes, weight.features(), weight.vertices()]
                            .map(grouped);
                    row([
                        &id.to_string(),
                        "ready",
                        &format!("{:.1}", weight.latency_ms),
                        &a,
                        &b,
                        &c,
                        &d,
                        &layers.join(", "),
                    ])?;
                    continue;
                }
                Ok(None) => ("missing", None),
                Err(error) if *error.kind() == ErrorKind::Malformed => ("broken", Some(error.to_string())),
                Err(error) => return Err(error.about(format_args!("tile {id}"))),
            };
            if as_json {
                print(json!({"tile": id.to_string(), "state": state, "error": error}))?;
            } else {
                row([&id.to_string(), state, "", "", "", "", "", &error.unwrap_or_default()])?;
            }
        }
    }
    Ok(())
}

fn feature_json(layer: &TileLayer, feature: &TileFeature) -> Json {
    let property = |&[key, value]: &[u32; 2]| {
        let value = match &layer.values[value as usize] {
            Value::String(text) => json!(text),
            Value::Float(number) => json!(number),
            Value::Double(number) => json!(number),
            Value::Int(number) | Value::SInt(number) => json!(number),
            Value::UInt(number) => json!(number),
            Value::Bool(truth) => json!(truth),
            Value::Null => Json::Null,
        };
        (layer.keys[key as usize].clone(), value)
    };
    let kind = match feature.kind {
        Kind::Fill => "polygon",
        Kind::Line => "line",
        Kind::Marker => "point",
    };
    let (vertices, properties): (usize, Json) =
        (feature.paths.iter().map(Vec::len).sum(), feature.tags.iter().map(property).collect());
    json!({"id": feature.id, "type": kind, "vertices": vertices, "properties": properties})
}

pub fn open(source: &dyn TileSource, options: &SourceOptions, id: TileId, as_json: bool) -> Result<()> {
    let found = weigh(source, options, id).map_err(|error| error.about(format_args!("tile {id}")))?;
    let (weight, layers) = found.ok_or_else(|| {
        Error::io(format!("it has no tile {id}; 'info --tiles --zoom {}' lists those that it has", id.z))
    })?;
    let contents = layers
        .iter()
        .map(|layer| layer.features.iter().map(|feature| feature_json(layer, feature)).collect::<Vec<_>>());
    if as_json {
        let mut json = weight_json(id, &weight);
        for (index, content) in contents.enumerate() {
            json["layers"][index]["extent"] = layers[index].extent.into();
            json["layers"][index]["content"] = content.into();
        }
        return print(json);
    }
    let mut lines = vec![format!(
        "{id}: {} bytes stored, {} raw",
        grouped(weight.stored_bytes),
        grouped(weight.raw_bytes)
    )];
    for ((layer, own), content) in layers.iter().zip(&weight.layers).zip(contents) {
        let title = format!(
            "{}: {}, {} vertices, extent {}",
            own.name,
            counted(own.features, "feature"),
            grouped(own.vertices),
            layer.extent
        );
        lines.extend([String::new(), title]);
        lines.extend(content.iter().map(|own| {
            format!(
                "  {:<8}{:>6} vertices  id {}  {}",
                own["type"].as_str().unwrap_or_default(),
                own["vertices"].to_string(),
                own["id"],
                own["properties"]
            )
        }));
    }
    print(lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"))
}

//! `mapsieve info --tiles` and `--tile`.

use mapsieve_core::text::{counted, grouped, printable};
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_geo::TileId;
use mapsieve_io::SourceOptions;
use mapsieve_mesh::Kind;
use mapsieve_sources::summary::{Scope, tiles_in_scope};
use mapsieve_tiles::{TileFeature, TileLayer, TileSource, TileStats, Value, decode_kept};
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use super::output::{print, warn};

pub fn parse_tile(text: &str) -> Result<TileId, String> {
    let numbers = text.trim().split('/').map(|part| part.parse().ok()).collect::<Option<Vec<_>>>();
    let tile = if let Some(&[z, x, y]) = numbers.as_deref() { TileId::checked(z, x, y) } else { None };
    tile.ok_or_else(|| "expected Z/X/Y, such as 14/8704/5972, with X and Y under 2^Z".into())
}

fn read_tile(
    source: &dyn TileSource,
    options: &SourceOptions,
    id: TileId,
) -> Result<Option<(TileStats, Vec<TileLayer>)>> {
    let Some((bytes, mut stats)) = TileStats::fetch(source, id)? else { return Ok(None) };
    let layers = decode_kept(&bytes, options)?;
    for layer in &layers {
        stats.add(layer);
    }
    Ok(Some((stats, layers)))
}

fn stats_json(id: TileId, stats: &TileStats) -> Json {
    let TileStats { latency_ms, stored_bytes, raw_bytes, layers } = stats;
    let layers: Vec<_> = layers
        .iter()
        .map(|layer| json!({"name": layer.name, "features": layer.features, "vertices": layer.vertices}))
        .collect();
    json!({"tile": id.to_string(), "state": "ready", "latency_ms": latency_ms, "stored_bytes": stored_bytes, "raw_bytes": raw_bytes, "layers": layers})
}

/// Prints a line for each tile, as it is read.
pub fn list(source: &dyn TileSource, options: &SourceOptions, scope: Scope, as_json: bool) -> Result<()> {
    let tiles = tiles_in_scope(source, scope.zoom_of(source.describe())?, scope.bbox)?;
    let row = |[tile, state, a, b, c, d, e, rest]: [&str; 8]| {
        print(printable(format!("{tile:<18}{state:<8}{a:>8}{b:>11}{c:>11}{d:>10}{e:>10}  {rest}").trim_end()))
    };
    if !as_json {
        row(["tile", "state", "ms", "stored", "raw", "features", "vertices", "layers (features/vertices)"])?;
    }
    for group in tiles.chunks(source.describe().reads_at_once()) {
        let all_stats: Vec<_> = group
            .par_iter()
            .map(|&id| read_tile(source, options, id).map(|tile| tile.map(|(stats, _)| stats)))
            .collect();
        for (&id, outcome) in group.iter().zip(all_stats) {
            let (state, error) = match outcome {
                Ok(Some(stats)) if as_json => {
                    print(stats_json(id, &stats))?;
                    continue;
                }
                Ok(Some(stats)) => {
                    let layers: Vec<_> = stats
                        .heaviest_layers()
                        .iter()
                        .map(|layer| format!("{} {}/{}", layer.name, layer.features, layer.vertices))
                        .collect();
                    let [a, b, c, d] =
                        [stats.stored_bytes, stats.raw_bytes, stats.features(), stats.vertices()]
                            .map(grouped);
                    row([
                        &id.to_string(),
                        "ready",
                        &format!("{:.1}", stats.latency_ms),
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
    source.absence().inspect(|absence| warn(absence));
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
    let found = read_tile(source, options, id).map_err(|error| error.about(format_args!("tile {id}")))?;
    source.absence().inspect(|absence| warn(absence));
    let (stats, layers) = found.ok_or_else(|| {
        Error::io(format!("it has no tile {id}; 'info --tiles --zoom {}' lists those that it has", id.z))
    })?;
    let contents = layers
        .iter()
        .map(|layer| layer.features.iter().map(|feature| feature_json(layer, feature)).collect::<Vec<_>>());
    if as_json {
        let mut json = stats_json(id, &stats);
        for (index, content) in contents.enumerate() {
            json["layers"][index]["extent"] = layers[index].extent.into();
            json["layers"][index]["content"] = content.into();
        }
        return print(json);
    }
    let mut lines =
        vec![format!("{id}: {} bytes stored, {} raw", grouped(stats.stored_bytes), grouped(stats.raw_bytes))];
    for ((layer, totals), content) in layers.iter().zip(&stats.layers).zip(contents) {
        let title = format!(
            "{}: {}, {} vertices, extent {}",
            totals.name,
            counted(totals.features, "feature"),
            grouped(totals.vertices),
            layer.extent
        );
        lines.extend([String::new(), title]);
        lines.extend(content.iter().map(|feature| {
            format!(
                "  {:<8}{:>6} vertices  id {}  {}",
                feature["type"].as_str().unwrap_or_default(),
                feature["vertices"].to_string(),
                feature["id"],
                feature["properties"]
            )
        }));
    }
    print(lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"))
}

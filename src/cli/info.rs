//! `mapsieve info`.

use std::ffi::OsString;

use serde_json::json;

use super::arguments::SourceArguments;
use super::output::{print, warn};
use crate::error::{Error, Result};
use crate::geo::Bounds;
use crate::source::summary::{Scope, Summary, summarize};
use crate::source::{self, SourceName};
use crate::text::{counted, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder, a URL or a synthetic scene
    #[arg(value_name = "SOURCE")]
    name: OsString,
    /// Count the tiles of this zoom [default: the highest]
    #[arg(long, value_name = "Z")]
    zoom: Option<u8>,
    /// Count only the tiles that this box touches; needed for a tile server
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<Bounds>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (name, options) = (SourceName::from(&arguments.name), arguments.source.options());
    let scope = Scope { zoom: arguments.zoom, bbox: arguments.bbox };
    let summary = source::open(&name, &options)
        .and_then(|source| summarize(&source, &options, scope))
        .map_err(|error| error.about(&name))?;
    if let Some(missing) = options.layers.iter().find(|layer| !summary.layers.contains_key(*layer)) {
        return Err(Error::Usage(format!(
            "{name}: it has no layer '{missing}' here; leave --layer out to list its layers"
        )));
    }
    if let Some(tiles) = &summary.tiles {
        if let Some((id, error)) = &tiles.first_broken {
            warn(&format!("{name}: skipped {} (tile {id}: {error})", counted(tiles.broken, "broken tile")));
        } else if tiles.tiles == 0 {
            warn(&format!("{name}: found no tile at zoom {}; try another --zoom or --bbox", tiles.zoom));
        }
    }
    if arguments.json { print(to_json(&summary)) } else { print(to_text(&summary)) }
}

fn to_json(summary: &Summary) -> serde_json::Value {
    let layers = summary.layers.iter().map(|(name, layer)| {
        let fields: Vec<_> = layer.fields.iter().map(|(name, kind)| json!({"name": name, "type": kind.name()})).collect();
        json!({"name": name, "features": layer.features, "skipped": layer.skipped, "bounds": layer.bounds.map(Bounds::to_array), "fields": fields})
    });
    let mut json = json!({"format": summary.format, "layers": layers.collect::<Vec<_>>()});
    if let Some(tiles) = &summary.tiles {
        json["min_zoom"] = tiles.min_zoom.into();
        json["max_zoom"] = tiles.max_zoom.into();
        json["zoom"] = tiles.zoom.into();
        json["tiles"] = tiles.tiles.into();
        json["broken_tiles"] = tiles.broken.into();
    }
    json
}

fn to_text(summary: &Summary) -> String {
    let mut lines = vec![match &summary.tiles {
        Some(tiles) => format!(
            "{}, zooms {} to {}; {} at zoom {}",
            summary.format,
            tiles.min_zoom,
            tiles.max_zoom,
            counted(tiles.tiles, "tile"),
            tiles.zoom
        ),
        None => summary.format.into(),
    }];
    for (name, layer) in &summary.layers {
        let skipped = if layer.skipped > 0 {
            format!(", {} without usable geometry", layer.skipped)
        } else {
            String::new()
        };
        lines.extend([String::new(), format!("{name}: {}{skipped}", counted(layer.features, "feature"))]);
        lines.extend(layer.bounds.map(|bounds| {
            format!("  bounds  {}", bounds.to_array().map(|edge| format!("{edge:.6}")).join(","))
        }));
        let fields: Vec<_> =
            layer.fields.iter().map(|(name, kind)| format!("{name} ({})", kind.name())).collect();
        lines.extend((!fields.is_empty()).then(|| format!("  fields  {}", fields.join(", "))));
    }
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

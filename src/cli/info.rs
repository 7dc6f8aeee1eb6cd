//! `mapsieve info`.

use std::ffi::OsString;

use mapsieve_core::text::{counted, printable};
use mapsieve_core::{Error, Result};
use mapsieve_document::SourceEntry;
use mapsieve_export::project;
use mapsieve_formats::attributes::unique_name;
use mapsieve_geo::{Bounds, TileId};
use mapsieve_sources::summary::{Scope, Summary, summarize};
use serde_json::json;

use super::output::{note, print, warn, with_progress};
use super::sources::{SourceArguments, open_to_read};
use super::tile_info;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve info trips.parquet
  mapsieve info city.pmtiles --zoom 12 --json")]
pub struct Arguments {
    /// A file, a folder, a pattern, a URL, - for standard input or a synthetic scene; or similar files
    #[arg(value_name = "SOURCE", required = true)]
    names: Vec<OsString>,
    /// Count the tiles of this zoom [default: the highest]
    #[arg(long, value_name = "Z")]
    zoom: Option<u8>,
    /// Count only the tiles or rows that this box touches; needed for a tile server
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<Bounds>,
    /// List the weight of each tile: state, latency, bytes, and features and vertices by layer
    #[arg(long)]
    tiles: bool,
    /// List the layers and features of one tile
    #[arg(long, value_name = "Z/X/Y", value_parser = tile_info::parse_tile, conflicts_with_all = ["tiles", "zoom", "bbox"])]
    tile: Option<TileId>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if arguments.tiles || arguments.tile.is_some() {
        let SourceEntry { name, options, .. } = arguments.source.one_source(&arguments.names, &[])?;
        let scope = Scope { zoom: arguments.zoom, bbox: arguments.bbox };
        let outcome =
            mapsieve_sources::open(&name, &options).and_then(|source| match (source, arguments.tile) {
                (mapsieve_sources::Source::Tiles(tiles), Some(id)) => {
                    tile_info::open(&*tiles, &options, id, arguments.json)
                }
                (mapsieve_sources::Source::Tiles(tiles), None) => {
                    tile_info::list(&*tiles, &options, scope, arguments.json)
                }
                _ => Err(Error::usage("it is no tile set; leave --tiles and --tile out")),
            });
        return outcome.map_err(|error| error.about(name));
    }
    let sources = arguments.source.data(&arguments.names, &[])?;
    let is_project = arguments.names.iter().any(|name| project::path_of(&name.into()).is_some());
    let mut summary = Summary { format: "project", ..Default::default() };
    for source in sources {
        match describe(arguments, source) {
            Ok(part) if is_project => {
                for (name, layer) in part.layers {
                    summary
                        .layers
                        .insert(unique_name(&name, |name| summary.layers.contains_key(name)), layer);
                }
            }
            Err(error) if is_project => warn(&error.to_string()),
            outcome => summary = outcome?,
        }
    }
    if arguments.json { print(to_json(&summary)) } else { print(to_text(&summary)) }
}

fn describe(arguments: &Arguments, SourceEntry { name, mut options, .. }: SourceEntry) -> Result<Summary> {
    options.bbox = arguments.bbox.or(options.bbox);
    let scope = Scope { zoom: arguments.zoom, bbox: options.bbox };
    let source = open_to_read(&name, &options).map_err(|error| error.about(&name))?;
    let summary = with_progress(&name.title(), |progress| summarize(&source, &options, scope, progress))
        .map_err(|error| error.about(&name))?;
    if let Some(missing) = options.layers.iter().find(|layer| !summary.layers.contains_key(*layer)) {
        return Err(Error::usage(format!(
            "{name}: it has no layer '{missing}' here; leave --layer out to list its layers"
        )));
    }
    for (layer, about) in &summary.layers {
        let subject = if summary.layers.len() > 1 { format!("{name}: {layer}") } else { name.to_string() };
        for text in &about.notes {
            note(&format!("{subject}: {text}"));
        }
        for text in &about.warnings {
            warn(&format!("{subject}: {text}"));
        }
    }
    if let Some(tiles) = &summary.tiles {
        if let Some((id, error)) = &tiles.first_broken {
            warn(&format!("{name}: skipped {} (tile {id}: {error})", counted(tiles.broken, "broken tile")));
        } else if tiles.tiles == 0 {
            warn(&format!("{name}: found no tile at zoom {}; try another --zoom or --bbox", tiles.zoom));
            if let mapsieve_sources::Source::Tiles(tiles) = &source
                && let Some(absence) = tiles.absence()
            {
                warn(&format!("{name}: {absence}"));
            }
        }
    }
    Ok(summary)
}

fn to_json(summary: &Summary) -> serde_json::Value {
    let layers = summary.layers.iter().map(|(name, layer)| {
        let fields: Vec<_> = layer.fields.iter().map(|(name, kind)| json!({"name": name, "type": kind.name()})).collect();
        let mut json = json!({"name": name, "features": layer.features, "skipped": layer.skipped, "bounds": layer.bounds().map(Bounds::to_array), "fields": fields});
        if let Some(crs) = &layer.crs {
            json["crs"] = crs.as_str().into();
        }
        json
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
        lines.extend(layer.bounds().map(|bounds| {
            format!("  bounds  {}", bounds.to_array().map(|edge| format!("{edge:.6}")).join(","))
        }));
        lines.extend(layer.crs.as_ref().map(|crs| format!("  crs     {crs}")));
        let fields: Vec<_> =
            layer.fields.iter().map(|(name, kind)| format!("{name} ({})", kind.name())).collect();
        lines.extend((!fields.is_empty()).then(|| format!("  fields  {}", fields.join(", "))));
    }
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

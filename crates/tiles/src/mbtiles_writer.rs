//! Writes MBTiles 1.3, with the metadata that other programs need to list its layers.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Progress, Result};
use mapsieve_geo::{Bounds, TileId};
use mapsieve_io::secrets::redacted_text;
use mvt_reader::feature::Value;
use rayon::prelude::*;
use rusqlite::Connection;
use serde_json::json;

use super::mvt::{TileLayer, decode};
use super::raster::image_format;
use super::set::{TileSet, TileSource};

/// Copies those of the `wanted` tiles that a set has into a new file.
pub fn write_mbtiles(
    path: &Path,
    source: &dyn TileSource,
    wanted: &[TileId],
    progress: &Progress,
) -> Result<()> {
    let (set, database) = (source.describe(), Connection::open(path).map_err(Error::io)?);
    let tables = "BEGIN; CREATE TABLE metadata (name TEXT, value TEXT);
        CREATE TABLE tiles (zoom_level INTEGER, tile_column INTEGER, tile_row INTEGER, tile_data BLOB);
        CREATE UNIQUE INDEX tile_index ON tiles (zoom_level, tile_column, tile_row);";
    database.execute_batch(tables).map_err(Error::io)?;
    let mut contents = None;
    for group in wanted.chunks(set.reads_at_once()) {
        let stored = |&id: &TileId| source.read(id)?.map(StoredTile::new).transpose();
        for (&id, tile) in group.iter().zip(group.par_iter().map(stored).collect::<Vec<_>>()) {
            if let Some(tile) = tile.map_err(|error| error.about(format_args!("tile {id}")))? {
                contents.get_or_insert_with(|| Contents::new(id)).add(id, &tile);
                let TileId { z, x, y } = id.flipped();
                let insert = "INSERT INTO tiles VALUES (?1, ?2, ?3, ?4)";
                database.execute(insert, (z, x, y, tile.bytes)).map_err(Error::io)?;
            }
            progress.done.fetch_add(1, Relaxed);
        }
    }
    let contents = contents.ok_or_else(|| match source.absence() {
        Some(absence) => Error::io(absence),
        None => Error::usage("none of its tiles is ever in view").with_advice("remove it from the project"),
    })?;
    for row in contents.metadata(set) {
        database.execute("INSERT INTO metadata VALUES (?1, ?2)", row).map_err(Error::io)?;
    }
    database.execute_batch("COMMIT").map_err(Error::io)
}

struct StoredTile {
    bytes: Vec<u8>,
    /// The format's name in the metadata table.
    format: &'static str,
    layers: Vec<TileLayer>,
}

impl StoredTile {
    /// Keeps an image as it is, and compresses a vector tile. A broken tile is copied too.
    fn new(raw: Vec<u8>) -> Result<Self> {
        if let Some(format) = image_format(&raw) {
            return Ok(Self { format: format.extensions_str()[0], bytes: raw, layers: Vec::new() });
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(&raw)?;
        Ok(Self { bytes: encoder.finish()?, format: "pbf", layers: decode(&raw).unwrap_or_default() })
    }
}

struct LayerContents {
    zooms: [u8; 2],
    /// The type of each field, by its name in the specification.
    fields: BTreeMap<String, &'static str>,
}

/// What the tiles written so far hold.
struct Contents {
    format: &'static str,
    zooms: [u8; 2],
    /// The first tile of the highest zoom.
    deepest: TileId,
    layers: BTreeMap<String, LayerContents>,
}

impl Contents {
    fn new(first: TileId) -> Self {
        Self { format: "pbf", zooms: [first.z; 2], deepest: first, layers: BTreeMap::new() }
    }

    fn add(&mut self, id: TileId, tile: &StoredTile) {
        let widened = |[min, max]: [u8; 2]| [min.min(id.z), max.max(id.z)];
        self.zooms = widened(self.zooms);
        // An empty answer in a set of images looks like an empty vector tile.
        if tile.format != "pbf" {
            self.format = tile.format;
        }
        if id.z > self.deepest.z {
            self.deepest = id;
        }
        for layer in &tile.layers {
            let empty = LayerContents { zooms: [id.z; 2], fields: BTreeMap::new() };
            let known = self.layers.entry(layer.name.clone()).or_insert(empty);
            known.zooms = widened(known.zooms);
            for &[key, value] in layer.features.iter().flat_map(|feature| &feature.tags) {
                let kind = match layer.values[value as usize] {
                    Value::Null => continue,
                    Value::String(_) => "String",
                    Value::Bool(_) => "Boolean",
                    _ => "Number",
                };
                match known.fields.get_mut(&layer.keys[key as usize]) {
                    Some(known) if *known != kind => *known = "String",
                    Some(_) => {}
                    None => _ = known.fields.insert(layer.keys[key as usize].clone(), kind),
                }
            }
        }
    }

    fn metadata(&self, set: &TileSet) -> Vec<(&'static str, String)> {
        let [min_zoom, max_zoom] = self.zooms;
        let (min, max) = self.deepest.to_world();
        let middle = Bounds::from_world(min, max);
        let center = format!(
            "{},{},{max_zoom}",
            middle.west.midpoint(middle.east),
            middle.south.midpoint(middle.north)
        );
        let mut rows = vec![
            ("name", "packed".into()),
            ("format", self.format.into()),
            ("minzoom", min_zoom.to_string()),
            ("maxzoom", max_zoom.to_string()),
            ("center", center),
        ];
        let credit = |text: &String| html_escape::encode_text(&redacted_text(text)).into_owned();
        rows.extend(set.attribution.as_ref().map(|text| ("attribution", credit(text))));
        rows.extend(
            set.bounds.map(|bounds| ("bounds", bounds.to_array().map(|edge| edge.to_string()).join(","))),
        );
        let layers = self.layers.iter().map(|(name, LayerContents { zooms: [min, max], fields })| {
            json!({"id": name, "minzoom": min, "maxzoom": max, "fields": fields})
        });
        let json = json!({"vector_layers": layers.collect::<Vec<_>>()});
        rows.extend((self.format == "pbf").then(|| ("json", json.to_string())));
        rows
    }
}

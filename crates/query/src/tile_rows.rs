//! The features of a tile set's last zoom as rows, each once.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use mapsieve_analysis::{TileTable, tile_schema};
use mapsieve_core::{Error, ErrorKind, Progress, Result};
use mapsieve_formats::{Rows, ScanReport, SkippedFile};
use mapsieve_geo::TileId;
use mapsieve_io::SourceOptions;
use mapsieve_sources::Source;
use mapsieve_sources::summary::{Scope, summarize, tiles_in_scope};
use mapsieve_tiles::{TileSource, decode};

use crate::layer::only_layer;

pub struct TileRows {
    source: Arc<dyn TileSource>,
    tiles: Vec<TileId>,
    pub layer: String,
    pub schema: SchemaRef,
}

impl TileRows {
    /// Opens a tile set's only layer, reading its tiles once to find their fields.
    pub fn new(source: Arc<dyn TileSource>, options: &SourceOptions, layer_flag: &str) -> Result<Self> {
        let scope = Scope { zoom: None, bbox: options.bbox };
        let summary = summarize(&Source::Tiles(source.clone()), options, scope, &Progress::default())?;
        let (layer, found) = if summary.layers.is_empty() && options.bbox.is_some() {
            Default::default()
        } else {
            only_layer(summary.layers, layer_flag)?
        };
        let tiles = tiles_in_scope(&*source, source.describe().max_zoom, options.bbox)?;
        Ok(Self { source, tiles, layer, schema: tile_schema(&found.fields) })
    }

    pub fn scan(&self, sink: &mut dyn FnMut(Rows) -> Result<()>) -> Result<ScanReport> {
        let (mut report, mut table) = (ScanReport::default(), TileTable::default());
        for &id in &self.tiles {
            match self.source.read(id).and_then(|bytes| decode(&bytes.unwrap_or_default())) {
                Ok(layers) => {
                    for layer in layers.iter().filter(|layer| layer.name == self.layer) {
                        table.add(id, layer);
                        if !table.has_open_features() {
                            sink(std::mem::take(&mut table).rows(&self.schema)?)?;
                        }
                        report.skipped += u64::from(layer.skipped());
                        if layer.skipped() > 0 {
                            let error = Error::malformed(format!("it is broken in tile {id}"));
                            report.first_skipped.get_or_insert((report.rows, error));
                        }
                        report.rows += u64::from(layer.stored);
                    }
                }
                Err(error) if *error.kind() == ErrorKind::Malformed => {
                    report.skipped_files.push(SkippedFile { name: format!("tile {id}"), error });
                }
                Err(error) => return Err(error),
            }
        }
        sink(table.rows(&self.schema)?).map(|()| report)
    }
}

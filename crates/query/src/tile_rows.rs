//! The features of a tile set's last zoom as rows, each once.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use mapsieve_analysis::{TileTable, tile_schema};
use mapsieve_core::{ErrorKind, Progress, Result};
use mapsieve_formats::{Rows, ScanReport, SkippedFile};
use mapsieve_geo::TileId;
use mapsieve_io::SourceOptions;
use mapsieve_sources::Source;
use mapsieve_sources::summary::{Scope, summarize, tiles_in_scope};
use mapsieve_tiles::{TileSource, decode};

use super::rows::only;

pub struct TileRows {
    source: Arc<dyn TileSource>,
    tiles: Vec<TileId>,
    pub layer: String,
    pub schema: SchemaRef,
}

impl TileRows {
    /// Reads the tiles once for their fields.
    pub fn new(source: Arc<dyn TileSource>, options: &SourceOptions) -> Result<Self> {
        let summary = summarize(
            &Source::Tiles(source.clone()),
            options,
            Scope { zoom: None, bbox: options.bbox },
            &Progress::default(),
        )?;
        let (layer, found) = if summary.layers.is_empty() && options.bbox.is_some() {
            Default::default()
        } else {
            only(summary.layers)?
        };
        let schema = tile_schema(&found.fields);
        Ok(Self {
            tiles: tiles_in_scope(&*source, source.describe().max_zoom, options.bbox)?,
            source,
            layer,
            schema,
        })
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
                        report.first_skipped = report.first_skipped.or((layer.skipped() > 0)
                            .then(|| (report.rows, format!("it is broken in tile {id}"))));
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

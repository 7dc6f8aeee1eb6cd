//! Any source's one layer as rows in order.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use mapsieve_analysis::RowFilter;
use mapsieve_core::{Error, Progress, Result};
use mapsieve_formats::demo::DemoTable;
use mapsieve_formats::{Columns, Dataset, Rows, ScanReport};
use mapsieve_io::SourceOptions;
use mapsieve_sources::Source;
use rayon::prelude::*;

use super::tile_rows::TileRows;

enum Origin {
    File(Arc<Dataset>),
    Demo(&'static str, DemoTable),
    Tiles(Box<TileRows>),
}

pub struct QuerySource {
    origin: Origin,
    /// The places of the attributes that are needed, besides the filter's; `None` for all.
    pub columns: Option<Vec<usize>>,
    pub filter: RowFilter,
}

/// The one layer among `layers`, or a request to choose.
pub fn only<T>(layers: impl IntoIterator<Item = (String, T)>) -> Result<(String, T)> {
    <[_; 1]>::try_from(layers.into_iter().collect::<Vec<_>>()).map(|[layer]| layer).map_err(|layers| {
        let names: Vec<_> = layers.into_iter().map(|layer| layer.0).collect();
        Error::usage(if names.is_empty() {
            "it has no such layer here".into()
        } else {
            format!("pick one of its layers with --layer: {}", names.join(", "))
        })
    })
}

impl QuerySource {
    pub fn new(source: Source, options: &SourceOptions) -> Result<Self> {
        let origin = match source {
            Source::Files(datasets) => {
                Origin::File(only(datasets.into_iter().map(|dataset| (dataset.name().into(), dataset)))?.1)
            }
            Source::Demo(demo) => Origin::Demo(demo.layer(), DemoTable::new(demo)),
            Source::Tiles(tiles) => Origin::Tiles(Box::new(TileRows::new(tiles, options)?)),
        };
        Ok(Self { origin, columns: None, filter: RowFilter::default() })
    }

    pub fn layer(&self) -> &str {
        match &self.origin {
            Origin::File(dataset) => dataset.name(),
            Origin::Demo(layer, _) => layer,
            Origin::Tiles(tiles) => &tiles.layer,
        }
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        match &self.origin {
            Origin::File(dataset) => dataset.schema(),
            Origin::Demo(..) => Ok(DemoTable::schema()),
            Origin::Tiles(tiles) => Ok(tiles.schema.clone()),
        }
    }

    pub fn notes(&self) -> &[String] {
        if let Origin::File(dataset) = &self.origin { dataset.notes() } else { &[] }
    }

    /// The rows that pass the filter.
    pub fn scan(
        &self,
        progress: &Progress,
        sink: &mut (dyn FnMut(Rows) -> Result<()> + Send),
    ) -> Result<ScanReport> {
        let columns = self
            .columns
            .as_ref()
            .map(|own| own.iter().copied().chain(self.filter.columns()).collect::<BTreeSet<_>>());
        let columns = columns.map(Vec::from_iter);
        let sink = &mut |rows| sink(self.filter.apply(rows)?);
        match &self.origin {
            Origin::File(dataset) => {
                dataset.scan_in_order(columns.as_deref().map_or(Columns::All, Columns::Only), progress, sink)
            }
            Origin::Tiles(tiles) => tiles.scan(sink),
            Origin::Demo(_, table) => {
                let columns = columns.unwrap_or_else(|| (0..DemoTable::schema().fields().len()).collect());
                let schema = Arc::new(DemoTable::schema().project(&columns).map_err(Error::malformed)?);
                let read = |&run: &usize| {
                    let (geometries, values) = table.read(run, &columns, true);
                    Rows::new(table.rows_of(run).start.into(), geometries, schema.clone(), values)
                };
                for runs in (0..table.runs()).collect::<Vec<_>>().chunks(4 * rayon::current_num_threads()) {
                    runs.par_iter()
                        .map(read)
                        .collect::<Result<Vec<_>>>()?
                        .into_iter()
                        .try_for_each(&mut *sink)?;
                }
                Ok(ScanReport::default())
            }
        }
    }
}

//! Any source's one layer as rows in order.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};

use super::tile_rows::TileRows;
use crate::error::{Error, Result};
use crate::geo::LonLat;
use crate::source::demo::{Demo, Pattern, Towns};
use crate::source::files::{Columns, Dataset, Geometries, Progress, Rows, ScanReport};
use crate::source::{Source, SourceOptions};

const DEMO_RUN: usize = 1 << 16;

pub enum RowSource {
    /// With or without its attributes.
    File(Arc<Dataset>, bool),
    Demo(Demo),
    Tiles(Box<TileRows>),
}

/// The one layer among `layers`, or a request to choose.
pub fn only<T>(layers: impl IntoIterator<Item = (String, T)>) -> Result<(String, T)> {
    <[_; 1]>::try_from(layers.into_iter().collect::<Vec<_>>()).map(|[layer]| layer).map_err(|layers| {
        let names: Vec<_> = layers.into_iter().map(|layer| layer.0).collect();
        Error::Usage(if names.is_empty() {
            "it has no such layer here".into()
        } else {
            format!("pick one of its layers with --layer: {}", names.join(", "))
        })
    })
}

impl RowSource {
    pub fn new(source: Source, options: &SourceOptions, with_attributes: bool) -> Result<Self> {
        Ok(match source {
            Source::Files(datasets) => Self::File(
                only(datasets.into_iter().map(|dataset| (dataset.name().into(), dataset)))?.1,
                with_attributes,
            ),
            Source::Demo(demo) => Self::Demo(demo),
            Source::Tiles(tiles) => Self::Tiles(Box::new(TileRows::new(tiles, options)?)),
        })
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        match self {
            Self::File(dataset, _) => dataset.schema(),
            Self::Demo(_) => Ok(Arc::new(Schema::empty())),
            Self::Tiles(tiles) => Ok(tiles.schema.clone()),
        }
    }

    pub fn notes(&self) -> &[String] {
        if let Self::File(dataset, _) = self { dataset.notes() } else { &[] }
    }

    pub fn scan(
        &self,
        progress: &Progress,
        sink: &mut (dyn FnMut(Rows) -> Result<()> + Send),
    ) -> Result<ScanReport> {
        match self {
            Self::File(dataset, with_attributes) => dataset.scan_in_order(
                if *with_attributes { Columns::All } else { Columns::None },
                progress,
                sink,
            ),
            Self::Tiles(tiles) => tiles.scan(sink),
            Self::Demo(Demo { pattern: Pattern::Buildings, count }) => {
                let (towns, mut first_row) = (Towns::new(*count), 0);
                for buildings in (0..towns.len()).map(|town| towns.buildings(town)) {
                    let next_row = first_row + buildings.len() as u64;
                    sink(Rows::without_attributes(std::mem::replace(&mut first_row, next_row), buildings)?)?;
                }
                Ok(ScanReport::default())
            }
            Self::Demo(demo) => {
                for (first_row, run) in (0..).step_by(DEMO_RUN).zip(demo.in_morton_order().chunks(DEMO_RUN)) {
                    sink(Rows::without_attributes(
                        first_row,
                        Geometries::from_points(run.iter().copied().map(LonLat::at).collect()),
                    )?)?;
                }
                Ok(ScanReport::default())
            }
        }
    }
}

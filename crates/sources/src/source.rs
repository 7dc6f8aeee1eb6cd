//! An opened source.

use std::sync::Arc;

use mapsieve_formats::Dataset;
use mapsieve_formats::demo::Demo;
use mapsieve_tiles::TileSource;

pub enum Source {
    Tiles(Arc<dyn TileSource>),
    Demo(Demo),
    /// A dataset for each layer. There is at least one.
    Files(Vec<Arc<Dataset>>),
}

impl Source {
    pub(crate) fn tiles(tiles: impl TileSource + 'static) -> Self {
        Self::Tiles(Arc::new(tiles))
    }
}

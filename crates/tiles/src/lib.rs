//! Tile sets: their containers, their decoding, and the workers that load them.

mod folder;
mod inflate;

mod mbtiles;
mod metadata;
mod mvt;
mod pmtiles;
mod protobuf;
mod raster;
mod set;
mod style_data;
mod template;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod weight;

pub use folder::{Folder, SingleTile, read_file};

pub use mbtiles::{MbTiles, write_mbtiles};
pub use metadata::Metadata;
pub use mvt::{TileFeature, TileLayer, decode, decode_kept};
pub use mvt_reader::feature::Value;
pub use pmtiles::PmTiles;
pub use raster::{RASTER_LAYER, TileImage, image_format, image_width};
pub use set::{TileSet, TileSource};
pub use style_data::{TileStyleData, outlines};
pub use template::Template;
pub use weight::TileStats;

//! Tile sets: their containers (PMTiles, MBTiles, folders and servers), the decoding of vector and raster tiles,
//! and what a style makes of a tile.

mod folder;
mod grid;
mod inflate;
mod mbtiles;
mod mbtiles_writer;
mod metadata;
mod mvt;
mod pmtiles;
mod protobuf;
mod raster;
mod set;
mod stats;
mod style_data;
mod template;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

pub use folder::{Folder, SingleTile, TILE_MAP_FILE, read_file};
pub use mbtiles::MbTiles;
pub use mbtiles_writer::write_mbtiles;
pub use metadata::Metadata;
pub use mvt::{TileFeature, TileLayer, decode, decode_kept};
pub use mvt_reader::feature::Value;
pub use pmtiles::PmTiles;
pub use raster::{RASTER_LAYER, TileImage, image_format, image_width};
pub use set::{TileSet, TileSource};
pub use stats::TileStats;
pub use style_data::RuleLayer;
pub use style_data::{TileStyleData, outlines};
pub use template::{Template, is_template};

//! Vector tile sets: their containers, their decoding, and the workers that load them.

mod folder;
mod inflate;
mod loader;
mod mbtiles;
mod metadata;
mod mvt;
mod pmtiles;
mod protobuf;
mod set;
mod template;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod weight;

pub use folder::{Folder, SingleTile, is_tile_file, read_file};
pub use loader::{LoadedTile, Loader, Waker};
pub use mbtiles::MbTiles;
pub use mvt::{TileFeature, TileLayer, decode};
pub use mvt_reader::feature::Value;
pub use pmtiles::PmTiles;
pub use set::{Scheme, TileSet, TileSource};
pub use template::Template;
pub use weight::Weight;

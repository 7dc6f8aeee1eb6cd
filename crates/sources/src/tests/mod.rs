mod files;
mod formats;
mod places;
mod tables;
mod tile_containers;
mod tile_servers;
mod values;

use std::ffi::OsStr;
use std::sync::Arc;

use mapsieve_core::Result;
use mapsieve_core::testing::assert_refused;
use mapsieve_geo::TileId;
use mapsieve_io::{SourceOptions, Timeouts};
use mapsieve_tiles::TileSource;

use crate::Source;

fn short_timeouts() -> SourceOptions {
    SourceOptions { timeouts: Timeouts::short(), ..Default::default() }
}

fn open_with(name: impl AsRef<OsStr>, options: &SourceOptions) -> Result<Arc<dyn TileSource>> {
    let Source::Tiles(tiles) = crate::open(&name.as_ref().into(), options)? else { panic!("not tiles") };
    Ok(tiles)
}

fn open(name: impl AsRef<OsStr>) -> Result<Arc<dyn TileSource>> {
    open_with(name, &short_timeouts())
}

/// The name of the tile's first layer.
fn name_at(tiles: &Arc<dyn TileSource>, id: TileId) -> Option<String> {
    tiles.read(id).unwrap().map(|bytes| mapsieve_tiles::decode(&bytes).unwrap().remove(0).name)
}

mod containers;
mod decoding;
mod servers;

use std::ffi::OsStr;
use std::sync::Arc;

use super::TileSource;
use crate::error::Result;
use crate::geo::TileId;
use crate::source::{self, Source, SourceOptions};

fn open_with(name: impl AsRef<OsStr>, options: &SourceOptions) -> Result<Arc<dyn TileSource>> {
    let Source::Tiles(tiles) = source::open(&name.as_ref().into(), options)? else { panic!("not tiles") };
    Ok(tiles)
}

fn open(name: impl AsRef<OsStr>) -> Result<Arc<dyn TileSource>> {
    open_with(name, &SourceOptions::default())
}

/// The name of the tile's first layer.
fn name_at(tiles: &Arc<dyn TileSource>, id: TileId) -> Option<String> {
    tiles.read(id).unwrap().map(|bytes| super::decode(&bytes).unwrap().remove(0).name)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, phrase: &str) {
    let message = outcome.err().expect("it should be refused").to_string();
    assert!(message.contains(phrase), "{message}");
}

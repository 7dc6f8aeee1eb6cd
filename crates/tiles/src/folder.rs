//! Tiles as files: a `z/x/y` folder, or one tile alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_geo::TileId;
use mapsieve_io::Scheme;

use super::inflate::{self, TileBytes};
use super::metadata::Metadata;
use super::set::{TileSet, TileSource};

/// The extensions that tiles in a folder may have.
const SUFFIXES: [&str; 7] = ["mvt", "pbf", "png", "jpg", "jpeg", "webp", "gz"];

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    inflate::read_capped(File::open(path)?)
}

/// The tile that a path ending in `z/x/y.ext`, `z-x-y.ext` or `z_x_y.ext` names.
fn tile_named_by(path: &Path) -> Option<TileId> {
    let name = path.file_name()?.to_str()?.split('.').next()?;
    let folders = path.parent()?.iter().rev().map(|folder| folder.to_str().unwrap_or_default());
    let mut numbers = name.rsplit(['-', '_']).chain(folders).map(|part| part.parse().ok());
    let (y, x, z) = (numbers.next()??, numbers.next()??, numbers.next()??);
    TileId::checked(z, x, y)
}

pub struct Folder {
    files: BTreeMap<TileId, PathBuf>,
    set: TileSet,
}

impl Folder {
    pub fn open(root: &Path, scheme: Option<Scheme>) -> Result<Self> {
        let json =
            read_file(&root.join("metadata.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let metadata = Metadata::from_json(&json.unwrap_or_default());
        let scheme = scheme.or(metadata.scheme).unwrap_or(Scheme::Xyz);
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(root).max_depth(3).follow_links(true) {
            let path = entry.map_err(Error::io)?.into_path();
            let known =
                |suffix: &std::ffi::OsStr| SUFFIXES.iter().any(|known| suffix.eq_ignore_ascii_case(known));
            if let Some(id) = path.strip_prefix(root).ok().and_then(tile_named_by)
                && (mapsieve_io::is_tile_file(&path) || path.extension().is_none_or(known) && path.is_file())
            {
                files.insert(scheme.apply(id), path);
            }
        }
        let (Some(first), Some(last)) = (files.keys().next(), files.keys().next_back()) else {
            return Err(Error::malformed("the folder holds no tiles")
                .with_advice("expected files such as 14/8704/5972.mvt or .pbf"));
        };
        let zooms = [first.z, last.z];
        let mut folder = Self { files, set: TileSet { format: "folder", ..Default::default() } };
        folder.set = TileSet::survey(&folder, zooms, metadata)?;
        Ok(folder)
    }
}

impl TileSource for Folder {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>> {
        self.files.get(&id).map(|path| inflate::tile(read_file(path)?)).transpose()
    }

    fn list(&self, zoom: u8, limit: usize) -> Result<Option<Vec<TileId>>> {
        let start = |z| TileId { z, x: 0, y: 0 };
        let tiles: Vec<_> =
            self.files.range(start(zoom)..start(zoom + 1)).map(|(&id, _)| id).take(limit + 1).collect();
        Ok((tiles.len() <= limit).then_some(tiles))
    }
}

pub struct SingleTile {
    id: TileId,
    bytes: TileBytes,
    set: TileSet,
}

impl SingleTile {
    /// Opens a lone tile. It holds no address, so it goes where its path says, or else over the whole world.
    pub fn open(path: &Path, stored: Vec<u8>, scheme: Option<Scheme>) -> Result<Self> {
        let id = tile_named_by(&std::path::absolute(path)?).unwrap_or(TileId::WORLD);
        let id = scheme.unwrap_or(Scheme::Xyz).apply(id);
        let mut tile =
            Self { id, bytes: inflate::tile(stored)?, set: TileSet { format: "mvt", ..Default::default() } };
        tile.set = TileSet::survey(&tile, [id.z; 2], Metadata::default())?;
        Ok(tile)
    }
}

impl TileSource for SingleTile {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>> {
        Ok((id == self.id).then(|| self.bytes.clone()))
    }

    fn list(&self, zoom: u8, _: usize) -> Result<Option<Vec<TileId>>> {
        Ok(Some([self.id].into_iter().filter(|id| id.z == zoom).collect()))
    }
}

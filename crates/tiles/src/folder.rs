//! Tiles as files: a `z/x/y` folder, or one tile alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_geo::{Bounds, TileId};
use mapsieve_io::{Scheme, inputs, text_file};

use super::grid;
use super::inflate::{self, TileBytes};
use super::metadata::Metadata;
use super::set::{TileSet, TileSource};

/// The extensions that tiles in a folder may have.
const SUFFIXES: [&str; 7] = ["mvt", "pbf", "png", "jpg", "jpeg", "webp", "gz"];

/// The description that gdal2tiles writes beside its tiles.
pub const TILE_MAP_FILE: &str = "tilemapresource.xml";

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

/// What the files beside a folder's tiles say of them.
struct Description {
    metadata: Metadata,
    has_tile_map: bool,
    tile_map_bounds: Option<Bounds>,
}

impl Description {
    fn read(root: &Path) -> Result<Self> {
        let [json_path, xml_path] = ["metadata.json", TILE_MAP_FILE].map(|name| root.join(name));
        let json = text_file::read(&json_path, 64).ok().and_then(|json| serde_json::from_str(&json).ok());
        let mut description = Self {
            metadata: Metadata::checked(&json.unwrap_or_default())?,
            has_tile_map: xml_path.is_file(),
            tile_map_bounds: None,
        };
        if description.has_tile_map {
            inputs::record(&xml_path);
            let checked =
                read_file(&xml_path).and_then(|xml| grid::check_tile_map(&encoding_rs::UTF_8.decode(&xml).0));
            description.tile_map_bounds = checked.map_err(|error| error.about(TILE_MAP_FILE))?;
        }
        Ok(description)
    }

    /// A Tile Map Service counts rows from the south. Some tools describe rows from the north in the same way, and
    /// then the deepest stored tile lies within the stated bounds only if it is read so.
    fn scheme(&self, deepest: TileId) -> Scheme {
        let fits = |scheme: Scheme| {
            let (min, max) = scheme.apply(deepest).to_world();
            let bounds = self.tile_map_bounds.map(Bounds::to_world);
            bounds.is_some_and(|(low, high)| min.cmple(high).all() && max.cmpge(low).all())
        };
        let is_from_south = self.has_tile_map && (fits(Scheme::Tms) || !fits(Scheme::Xyz));
        self.metadata.scheme.unwrap_or(if is_from_south { Scheme::Tms } else { Scheme::Xyz })
    }
}

pub struct Folder {
    files: BTreeMap<TileId, PathBuf>,
    set: TileSet,
}

impl Folder {
    pub fn open(root: &Path, scheme: Option<Scheme>) -> Result<Self> {
        inputs::record_tile_folder(root);
        let description = Description::read(root)?;
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(root).max_depth(3).follow_links(true) {
            let path = entry.map_err(Error::io)?.into_path();
            let known =
                |suffix: &std::ffi::OsStr| SUFFIXES.iter().any(|known| suffix.eq_ignore_ascii_case(known));
            if let Some(id) = path.strip_prefix(root).ok().and_then(tile_named_by)
                && (mapsieve_io::is_tile_file(&path) || path.extension().is_none_or(known) && path.is_file())
            {
                files.insert(id, path);
            }
        }
        let (Some(first), Some(last)) = (files.keys().next(), files.keys().next_back()) else {
            return Err(Error::malformed("the folder holds no tiles")
                .with_advice("expected files such as 14/8704/5972.mvt or .pbf"));
        };
        let zooms = [first.z, last.z];
        let scheme = scheme.unwrap_or_else(|| description.scheme(*last));
        let files = files.into_iter().map(|(id, path)| (scheme.apply(id), path)).collect();
        let mut folder = Self { files, set: TileSet { format: "folder", ..Default::default() } };
        folder.set = TileSet::survey(&folder, zooms, description.metadata)?;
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
        inflate::check_size(stored.len() as u64)?;
        let path = std::path::absolute(path)?;
        let id = tile_named_by(&path).unwrap_or(TileId::WORLD);
        let is_in_folder = path.is_file() && path.with_file_name("").ends_with(format!("{}/{}", id.z, id.x));
        let description =
            path.ancestors().nth(3).filter(|_| is_in_folder).map(Description::read).transpose()?;
        let id =
            scheme.or(description.map(|description| description.scheme(id))).unwrap_or(Scheme::Xyz).apply(id);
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

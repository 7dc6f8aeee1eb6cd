//! From a source's name to the reader of its format.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::demo::Demo;
use super::http::{Client, Header};
use super::ranges::{FileRanges, HttpRanges};
use super::tiles::{self, Scheme, TileSource};
use crate::error::{Error, Result};

const BASEMAP: &[u8] = include_bytes!("../../assets/basemap.pmtiles");

/// A source as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceName {
    /// The map inside the binary.
    World,
    Demo(String),
    Url(String),
    Path(PathBuf),
}

impl<T: AsRef<OsStr> + ?Sized> From<&T> for SourceName {
    fn from(argument: &T) -> Self {
        let text = argument.as_ref().to_string_lossy();
        match text.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, "world")) if scheme == "builtin" => Self::World,
            Some((scheme, _)) if scheme == "demo" => Self::Demo(text.to_ascii_lowercase()),
            Some((scheme, _)) if scheme == "http" || scheme == "https" => Self::Url(text.into()),
            _ => Self::Path(argument.as_ref().into()),
        }
    }
}

/// Safe to show and to log: a URL loses its credentials and its query.
impl fmt::Display for SourceName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => out.write_str("builtin:world"),
            Self::Demo(name) => out.write_str(name),
            Self::Url(url) => out.write_str(&super::http::redacted(url)),
            Self::Path(path) => path.display().fmt(out),
        }
    }
}

impl SourceName {
    /// For a list of layers.
    pub fn title(&self) -> String {
        match self {
            Self::World => "World map".into(),
            Self::Demo(name) => format!("{name} (synthetic)"),
            Self::Url(_) => self.to_string(),
            Self::Path(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    pub headers: Vec<Header>,
    /// Overrides what a tile set says of its rows.
    pub scheme: Option<Scheme>,
    /// The source layers to keep; all of them if empty.
    pub layers: Vec<String>,
}

impl SourceOptions {
    pub fn keeps(&self, layer: &str) -> bool {
        self.layers.is_empty() || self.layers.iter().any(|name| name == layer)
    }
}

pub enum Source {
    Tiles(Arc<dyn TileSource>),
    Demo(Demo),
}

/// Reads as much of a source as tells its format and extent. Errors do not name the source.
pub fn open(name: &SourceName, options: &SourceOptions) -> Result<Source> {
    let tiles: Arc<dyn TileSource> = match name {
        SourceName::Demo(name) => return name.parse().map(Source::Demo),
        SourceName::World => Arc::new(tiles::PmTiles::open(Box::new(BASEMAP))?),
        SourceName::Url(url) => open_url(url, options)?,
        SourceName::Path(path) => open_path(path, options)?,
    };
    Ok(Source::Tiles(tiles))
}

fn open_url(url: &str, options: &SourceOptions) -> Result<Arc<dyn TileSource>> {
    let client = Client::new(url, &options.headers);
    let path = url.split(['?', '#']).next().unwrap_or(url);
    Ok(if url.to_ascii_lowercase().contains("{z}") {
        Arc::new(tiles::Template::open(url, client, options.scheme)?)
    } else if has_extension(Path::new(path), &["pmtiles"]) {
        Arc::new(tiles::PmTiles::open(Box::new(HttpRanges::new(url, client)))?)
    } else if has_extension(Path::new(path), &["mbtiles"]) {
        return Err(Error::malformed("MBTiles cannot be read over HTTP; download the file first"));
    } else if tiles::is_tile_file(Path::new(path)) {
        Arc::new(tiles::SingleTile::open(Path::new(path), client.get_existing(url)?, options.scheme)?)
    } else {
        Arc::new(tiles::Template::from_tilejson(&client.get_existing(url)?, Some(url), options)?)
    })
}

fn open_path(path: &Path, options: &SourceOptions) -> Result<Arc<dyn TileSource>> {
    if path.is_dir() {
        return Ok(Arc::new(tiles::Folder::open(path, options.scheme)?));
    }
    let mut magic = Vec::new();
    let file =
        File::open(path).map_err(|cause| Error::Io(format!("cannot open it: {cause}; check the path")))?;
    file.take(16).read_to_end(&mut magic)?;
    Ok(
        if magic.starts_with(b"PMTiles") || has_extension(path, &["pmtiles"]) && !magic.starts_with(b"SQLite")
        {
            Arc::new(tiles::PmTiles::open(Box::new(FileRanges::open(path)?))?)
        } else if magic.starts_with(b"SQLite format 3") || has_extension(path, &["mbtiles"]) {
            Arc::new(tiles::MbTiles::open(path, options.scheme)?)
        } else if tiles::is_tile_file(path) {
            Arc::new(tiles::SingleTile::open(path, tiles::read_file(path)?, options.scheme)?)
        } else if has_extension(path, &["json", "tilejson"]) {
            Arc::new(tiles::Template::from_tilejson(&tiles::read_file(path)?, None, options)?)
        } else {
            return Err(Error::malformed(
                "unknown format; mapsieve opens PMTiles, MBTiles, z/x/y folders, .mvt and .pbf tiles, TileJSON and tile URLs",
            ));
        },
    )
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

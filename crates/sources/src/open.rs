//! From a source's name to the reader of its format.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use mapsieve_core::{Error, Result};
use mapsieve_formats::demo::Demo;
use mapsieve_formats::{Dataset, Format, Input, listing, open_many, open_one};
use mapsieve_io::http::{Client, redacted};
use mapsieve_io::ranges::{FileRanges, HttpRanges};
use mapsieve_io::{SourceName, SourceOptions, has_extension, is_tile_file, text_file};
use mapsieve_tiles::{Folder, MbTiles, PmTiles, SingleTile, Template, TileSource, read_file};

use crate::local_files::SIDECARS;

/// An opened source.
pub enum Source {
    Tiles(Arc<dyn TileSource>),
    Demo(Demo),
    /// A dataset for each layer. There is at least one.
    Files(Vec<Arc<Dataset>>),
}

impl Source {
    fn tiles(tiles: impl TileSource + 'static) -> Self {
        Self::Tiles(Arc::new(tiles))
    }
}

/// Reads as much of a source as tells its format and extent. Errors do not name the source.
pub fn open(name: &SourceName, options: &SourceOptions) -> Result<Source> {
    let start = Instant::now();
    let source = match name {
        SourceName::Demo(name) => name.parse().map(Source::Demo),
        SourceName::World => PmTiles::open(Box::new(mapsieve_assets::BASEMAP)).map(Source::tiles),
        SourceName::Url(url) => open_url(url, options),
        SourceName::Path(path) => open_path(path, options),
        SourceName::Stdin => {
            open_one(None, &Input::stdin()?, options)?.map(Source::Files).ok_or_else(unknown_format)
        }
        SourceName::Group(paths) => open_many(None, paths, options).map(Source::Files),
        SourceName::Inline { title, json } => open_json(json.as_bytes(), Path::new(title), None, options),
    }?;
    tracing::info!(%name, elapsed = ?start.elapsed(), "opened a source");
    Ok(source)
}

/// Opens GeoJSON or TileJSON. `url` is where it was fetched from, if it was.
fn open_json(json: &[u8], path: &Path, url: Option<&str>, options: &SourceOptions) -> Result<Source> {
    match open_one(Some(&path.with_extension("json")), &Input::spool(json)?, options)? {
        Some(layers) => Ok(Source::Files(layers)),
        None => Template::from_tilejson(json, url, options).map(Source::tiles),
    }
}

fn open_url(url: &str, options: &SourceOptions) -> Result<Source> {
    let client = Client::new(url, &options.headers, options.timeouts);
    let path = &PathBuf::from(redacted(url));
    if url.to_ascii_lowercase().contains("{z}") {
        Template::open(url, client, options.scheme).map(Source::tiles)
    } else if let Some(format) = Format::of_path(path) {
        let input = match format {
            Format::Parquet | Format::FlatGeobuf => Input::remote(Arc::new(HttpRanges::new(url, client)))?,
            Format::GeoPackage | Format::Shapefile => {
                return Err(
                    Error::malformed("this format cannot be read over HTTP").with_advice("download it first")
                );
            }
            _ => Input::spool(client.download(url)?)?,
        };
        open_one(Some(path), &input, options)?.map(Source::Files).ok_or_else(unknown_format)
    } else if has_extension(path, &["pmtiles"]) {
        PmTiles::open(Box::new(HttpRanges::new(url, client))).map(Source::tiles)
    } else if has_extension(path, &["mbtiles"]) {
        Err(Error::malformed("MBTiles cannot be read over HTTP").with_advice("download the file first"))
    } else if is_tile_file(path) {
        SingleTile::open(path, client.get_existing(url)?, options.scheme).map(Source::tiles)
    } else {
        open_json(&client.get_existing(url)?, path, Some(url), options)
    }
}

/// Saves a file from a server in `folder`, under the last part of its URL. Returns its path.
pub fn download(url: &str, options: &SourceOptions, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(Path::new(&redacted(url)).file_name().unwrap_or("data".as_ref()));
    let path = if Format::of_path(&path).is_some() { path } else { path.with_extension("json") };
    let client = Client::new(url, &options.headers, options.timeouts);
    std::io::copy(&mut client.download(url)?, &mut File::create(&path)?)?;
    Ok(path)
}

fn open_path(path: &Path, options: &SourceOptions) -> Result<Source> {
    let title =
        |folder: &Path| Some(std::path::absolute(folder).ok()?.file_name()?.to_string_lossy().into_owned());
    let open_files = |folder: &Path, paths: &[PathBuf]| {
        open_many(Some(&title(folder).unwrap_or_else(|| "files".into())), paths, options).map(Source::Files)
    };
    let is_pattern = |path: &Path| path.to_string_lossy().contains(['*', '?', '[']);
    if let Some(folder) = path.ancestors().find(|ancestor| ancestor.ends_with("{z}")).and_then(Path::parent) {
        return open_path(folder, options);
    } else if path.is_dir() {
        let paths = listing::in_folder(path)?;
        if paths.is_empty() {
            return Folder::open(path, options.scheme).map(Source::tiles);
        }
        return open_files(path, &paths);
    } else if is_pattern(path) && !path.exists() {
        let folder = path.ancestors().find(|folder| !is_pattern(folder)).unwrap_or(path);
        return open_files(folder, &listing::matching(&path.to_string_lossy())?);
    } else if has_extension(path, &SIDECARS) && path.with_extension("shp").is_file() {
        return open_path(&path.with_extension("shp"), options);
    }
    let opened = open_one(Some(path), &Input::file(path)?, options).and_then(|layers| match layers {
        Some(layers) => Ok(Source::Files(layers)),
        None => open_tile_file(path, options),
    });
    opened.map_err(|error| {
        if is_style(path) {
            Error::malformed("it is a style").with_advice("pass it with --style")
        } else {
            error
        }
    })
}

/// Whether a file is a MapLibre style.
pub fn is_style(path: &Path) -> bool {
    let text = has_extension(path, &["json"]).then(|| text_file::read(path, 4).ok()).flatten();
    let json = text.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    json.is_some_and(|json| json["version"] == 8 && json["layers"].is_array())
}

fn open_tile_file(path: &Path, options: &SourceOptions) -> Result<Source> {
    let mut magic = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut magic)?;
    if magic.starts_with(b"PMTiles") || has_extension(path, &["pmtiles"]) && !magic.starts_with(b"SQLite") {
        PmTiles::open(Box::new(FileRanges::open(path)?)).map(Source::tiles)
    } else if magic.starts_with(b"SQLite format 3") || has_extension(path, &["mbtiles"]) {
        MbTiles::open(path, options.scheme).map(Source::tiles)
    } else if is_tile_file(path) {
        SingleTile::open(path, read_file(path)?, options.scheme).map(Source::tiles)
    } else if has_extension(path, &["json", "tilejson"]) {
        Template::from_tilejson(&read_file(path)?, None, options).map(Source::tiles)
    } else {
        Err(unknown_format())
    }
}

fn unknown_format() -> Error {
    Error::malformed("unknown format").with_advice(
        "mapsieve opens Parquet, Arrow, CSV, GeoJSON, FlatGeobuf, GeoPackage, Shapefile, LAS, LAZ, \
         PMTiles, MBTiles, z/x/y folders, .mvt and .pbf tiles, TileJSON and tile URLs",
    )
}

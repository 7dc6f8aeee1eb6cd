//! From a source's name to the reader of its format.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, Result};
use mapsieve_formats as files;
use mapsieve_formats::demo::Demo;
use mapsieve_formats::{Dataset, Format, Input, listing};
use mapsieve_io::http::Client;
use mapsieve_io::ranges::{FileRanges, HttpRanges};
use mapsieve_io::{SourceName, SourceOptions, has_extension};
use mapsieve_tiles as tiles;
use mapsieve_tiles::TileSource;

/// What people select along with a `.shp` file.
pub const SIDECARS: [&str; 8] = ["dbf", "shx", "prj", "cpg", "sbn", "sbx", "qix", "qmd"];

/// Joins the files of each format into one source, where the first of them stood. It reads no file.
pub fn group(names: Vec<SourceName>) -> Vec<SourceName> {
    let mut groups: Vec<(Option<Format>, Vec<PathBuf>, SourceName)> = Vec::new();
    for name in names {
        let path = if let SourceName::Path(path) = &name { Some(path.clone()) } else { None };
        let format = path.as_deref().and_then(|path| Format::of_path(path).filter(|_| path.is_file()));
        match groups.iter_mut().find(|group| format.is_some() && group.0 == format) {
            Some((_, paths, _)) => paths.extend(path),
            None => groups.push((format, Vec::from_iter(path), name)),
        }
    }
    let is_sidecar = |name: &SourceName, shapefiles: &[PathBuf]| {
        matches!(name, SourceName::Path(path) if has_extension(path, &SIDECARS)
            && shapefiles.iter().any(|shapes| shapes.with_extension("") == path.with_extension("")))
    };
    let shapefiles =
        groups.iter().find(|group| group.0 == Some(Format::Shapefile)).map(|group| group.1.clone());
    groups.retain(|(_, _, name)| !is_sidecar(name, shapefiles.as_deref().unwrap_or_default()));
    groups
        .into_iter()
        .map(|(_, paths, name)| if paths.len() > 1 { SourceName::Group(paths) } else { name })
        .collect()
}

pub enum Source {
    Tiles(Arc<dyn TileSource>),
    Demo(Demo),
    /// One for each layer, and at least one.
    Files(Vec<Arc<Dataset>>),
}

/// Reads as much of a source as tells its format and extent. Errors do not name the source.
pub fn open(name: &SourceName, options: &SourceOptions) -> Result<Source> {
    match name {
        SourceName::Demo(name) => name.parse().map(Source::Demo),
        SourceName::World => {
            Ok(Source::Tiles(Arc::new(tiles::PmTiles::open(Box::new(mapsieve_assets::BASEMAP))?)))
        }
        SourceName::Url(url) => open_url(url, options),
        SourceName::Path(path) => open_path(path, options),
        SourceName::Stdin => {
            files::open_one(None, &Input::stdin()?, options)?.map(Source::Files).ok_or_else(unknown)
        }
        SourceName::Group(paths) => files::open_many(None, paths, options).map(Source::Files),
        SourceName::Inline { title, json } => open_json(json.as_bytes(), Path::new(title), None, options),
    }
}

/// GeoJSON or TileJSON. `url` is where it was fetched.
fn open_json(json: &[u8], path: &Path, url: Option<&str>, options: &SourceOptions) -> Result<Source> {
    Ok(match files::open_one(Some(&path.with_extension("json")), &Input::spool(json)?, options)? {
        Some(layers) => Source::Files(layers),
        None => Source::Tiles(Arc::new(tiles::Template::from_tilejson(json, url, options)?)),
    })
}

fn open_url(url: &str, options: &SourceOptions) -> Result<Source> {
    let client = Client::new(url, &options.headers);
    let bare = mapsieve_io::http::redacted(url);
    let path = Path::new(&bare);
    Ok(Source::Tiles(if url.to_ascii_lowercase().contains("{z}") {
        Arc::new(tiles::Template::open(url, client, options.scheme)?)
    } else if let Some(format) = Format::of_path(path) {
        let input = match format {
            Format::Parquet | Format::FlatGeobuf => Input::remote(Arc::new(HttpRanges::new(url, client)))?,
            Format::GeoPackage | Format::Shapefile => {
                return Err(Error::malformed("this format cannot be read over HTTP; download it first"));
            }
            _ => Input::spool(client.download(url)?)?,
        };
        return files::open_one(Some(path), &input, options)?.map(Source::Files).ok_or_else(unknown);
    } else if has_extension(path, &["pmtiles"]) {
        Arc::new(tiles::PmTiles::open(Box::new(HttpRanges::new(url, client)))?)
    } else if has_extension(path, &["mbtiles"]) {
        return Err(Error::malformed("MBTiles cannot be read over HTTP; download the file first"));
    } else if mapsieve_io::is_tile_file(path) {
        Arc::new(tiles::SingleTile::open(path, client.get_existing(url)?, options.scheme)?)
    } else {
        return open_json(&client.get_existing(url)?, path, Some(url), options);
    }))
}

/// Saves a file from a server in `folder`, under its own name.
pub fn download(url: &str, options: &SourceOptions, folder: &Path) -> Result<PathBuf> {
    let bare = mapsieve_io::http::redacted(url);
    let path = folder.join(Path::new(&bare).file_name().unwrap_or("data".as_ref()));
    let path = if Format::of_path(&path).is_some() { path } else { path.with_extension("json") };
    std::io::copy(&mut Client::new(url, &options.headers).download(url)?, &mut File::create(&path)?)?;
    Ok(path)
}

fn open_path(path: &Path, options: &SourceOptions) -> Result<Source> {
    let title =
        |folder: &Path| Some(std::path::absolute(folder).ok()?.file_name()?.to_string_lossy().into_owned());
    let many = |folder: &Path, paths: &[PathBuf]| {
        files::open_many(Some(&title(folder).unwrap_or_else(|| "files".into())), paths, options)
            .map(Source::Files)
    };
    let is_pattern = |path: &Path| path.to_string_lossy().contains(['*', '?', '[']);
    if let Some(folder) = path.ancestors().find(|own| own.ends_with("{z}")).and_then(Path::parent) {
        return open_path(folder, options);
    } else if path.is_dir() {
        let paths = listing::in_folder(path)?;
        if paths.is_empty() {
            return Ok(Source::Tiles(Arc::new(tiles::Folder::open(path, options.scheme)?)));
        }
        return many(path, &paths);
    } else if is_pattern(path) && !path.exists() {
        let folder = path.ancestors().find(|folder| !is_pattern(folder)).unwrap_or(path);
        return many(folder, &listing::matching(&path.to_string_lossy())?);
    } else if has_extension(path, &SIDECARS) && path.with_extension("shp").is_file() {
        return open_path(&path.with_extension("shp"), options);
    }
    let opened = files::open_one(Some(path), &Input::file(path)?, options).and_then(|layers| match layers {
        Some(layers) => Ok(Source::Files(layers)),
        None => open_tile_file(path, options).map(Source::Tiles),
    });
    opened.map_err(|error| {
        if is_style(path) { Error::malformed("it is a style; pass it with --style") } else { error }
    })
}

pub fn is_style(path: &Path) -> bool {
    let text = has_extension(path, &["json"]).then(|| mapsieve_io::text_file::read(path, 4).ok()).flatten();
    let json = text.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    json.is_some_and(|json| json["version"] == 8 && json["layers"].is_array())
}

fn open_tile_file(path: &Path, options: &SourceOptions) -> Result<Arc<dyn TileSource>> {
    let mut magic = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut magic)?;
    Ok(
        if magic.starts_with(b"PMTiles") || has_extension(path, &["pmtiles"]) && !magic.starts_with(b"SQLite")
        {
            Arc::new(tiles::PmTiles::open(Box::new(FileRanges::open(path)?))?)
        } else if magic.starts_with(b"SQLite format 3") || has_extension(path, &["mbtiles"]) {
            Arc::new(tiles::MbTiles::open(path, options.scheme)?)
        } else if mapsieve_io::is_tile_file(path) {
            Arc::new(tiles::SingleTile::open(path, tiles::read_file(path)?, options.scheme)?)
        } else if has_extension(path, &["json", "tilejson"]) {
            Arc::new(tiles::Template::from_tilejson(&tiles::read_file(path)?, None, options)?)
        } else {
            return Err(unknown());
        },
    )
}

fn unknown() -> Error {
    Error::malformed(
        "unknown format; mapsieve opens Parquet, Arrow, CSV, GeoJSON, FlatGeobuf, GeoPackage, Shapefile, LAS, LAZ, \
         PMTiles, MBTiles, z/x/y folders, .mvt and .pbf tiles, TileJSON and tile URLs",
    )
}

/// The files on disk that a source is read from. A folder of tiles stands for itself.
pub fn files_of(name: &SourceName) -> Vec<PathBuf> {
    let paths = match name {
        SourceName::Path(path) if path.is_file() => vec![path.clone()],
        SourceName::Path(path) if path.is_dir() => {
            listing::in_folder(path).ok().filter(|paths| !paths.is_empty()).unwrap_or(vec![path.clone()])
        }
        SourceName::Path(pattern) => listing::matching(&pattern.to_string_lossy()).unwrap_or_default(),
        SourceName::Group(paths) => paths.clone(),
        _ => Vec::new(),
    };
    let tables =
        paths.iter().filter(|path| has_extension(path, &["shp"])).map(|path| path.with_extension("dbf"));
    tables.chain(paths.iter().cloned()).collect()
}

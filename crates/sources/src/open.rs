//! From a source's name to the reader of its format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, Result};
use mapsieve_formats::listing::INDEX_MANIFEST;
use mapsieve_formats::{Format, Input, listing, open_many, open_one, piped, refusal};
use mapsieve_io::ranges::{FileRanges, Ranges};
use mapsieve_io::{SourceName, SourceOptions, has_extension, inputs, is_tile_file};
use mapsieve_tiles::{Folder, MbTiles, PmTiles, SingleTile, TILE_MAP_FILE, Template, read_file};

use crate::added_fields::{JoinedTables, add_fields};
use crate::by_view::LayerByView;
use crate::documents::{self, unknown_format};
use crate::index_folder::IndexFolder;
use crate::local_files::{SIDECARS, with_sidecars};
use crate::parts::Found;
use crate::remote::open_url;
use crate::remote_listing::open_list;
pub use crate::source::Source;
use crate::stac;

/// Reads as much of a source as tells its format and extent. Errors do not name the source.
pub fn open(name: &SourceName, options: &SourceOptions) -> Result<Source> {
    open_whole(find(name, options)?, options)
}

/// A source as a map takes it.
pub enum MapSource {
    Whole(Source),
    ByView(Arc<LayerByView>),
}

/// As [`open`], but leaves a layer to be loaded by view if it is too large to fetch. If it is in no spatial order, that
/// happens only where the user `can_be_asked` whether to fetch it all.
pub fn open_for_map(name: &SourceName, options: &SourceOptions, can_be_asked: bool) -> Result<MapSource> {
    match find(name, options)? {
        Found::Parts(parts) if let Some(layout) = parts.layout(can_be_asked)? => {
            let layer = LayerByView::new(parts, layout, options, JoinedTables::read(options, open)?)?;
            Ok(MapSource::ByView(layer.into()))
        }
        found => open_whole(found, options).map(MapSource::Whole),
    }
}

fn open_whole(found: Found, options: &SourceOptions) -> Result<Source> {
    let mut source = match found {
        Found::Source(source) => source,
        Found::Parts(parts) => Source::Files(parts.open()?),
    };
    add_fields(&mut source, options, open).map(|()| source)
}

fn find(name: &SourceName, options: &SourceOptions) -> Result<Found> {
    tracing::info!(%name, "opening a source");
    let source = match name {
        SourceName::Demo(name) => name.parse().map(Source::Demo),
        SourceName::World => PmTiles::open(Box::new(mapsieve_assets::BASEMAP)).map(Source::tiles),
        SourceName::Url(url) => return open_url(url, options),
        SourceName::Path(path) if let Some(parts) = parts_at(path, options) => return parts,
        SourceName::Path(path) => open_path(path, options),
        SourceName::Inline { title, json }
            if let Some(list) = open_list(title, &json.as_bytes(), None, options) =>
        {
            return list.map(Found::parts);
        }
        SourceName::Stdin => {
            open_one(None, &Input::stdin()?, options)?.map(Source::Files).ok_or_else(unknown_format)
        }
        SourceName::Piped { number, title } => {
            let path = PathBuf::from(format!("{}.arrow", title.replace(['/', '\\'], " ")));
            open_one(Some(&path), &piped::table(*number)?, options)?
                .map(Source::Files)
                .ok_or_else(unknown_format)
        }
        SourceName::Group(paths) => open_files(None, paths, options),
        SourceName::Inline { title, json } => open_inline(json.as_bytes(), Path::new(title), options),
    };
    source.map(Found::Source)
}

/// Opens an index, or a file that lists remote ones.
fn parts_at(path: &Path, options: &SourceOptions) -> Option<Result<Found>> {
    let folder =
        if path.ends_with(INDEX_MANIFEST) { mapsieve_io::atomic_file::folder_of(path) } else { path };
    if folder.join(INDEX_MANIFEST).is_file() {
        return Some(IndexFolder::on_disk(folder, options).map(Found::parts));
    }
    let file = (path.is_file() && Format::of_path(path).is_none()).then(|| FileRanges::open(path).ok())??;
    let listed = match stac::parse(&file) {
        Some(json) => stac::open(json, None, None, options),
        None => open_list(&path.file_stem()?.to_string_lossy(), &file, None, options)?,
    };
    inputs::record(path);
    Some(listed.map(Found::parts))
}

/// Opens GeoJSON or TileJSON that is embedded in a style or a project.
fn open_inline(json: &[u8], title: &Path, options: &SourceOptions) -> Result<Source> {
    let tilejson = match documents::short_tilejson(&json) {
        Some(tilejson) => tilejson,
        None => match open_one(Some(&title.with_extension("json")), &Input::spool(json)?, options)? {
            Some(layers) => return Ok(Source::Files(layers)),
            None => documents::tilejson(&json)?,
        },
    };
    Template::from_tilejson(&tilejson, None, options).map(Source::tiles)
}

fn open_files(title: Option<&str>, paths: &[PathBuf], options: &SourceOptions) -> Result<Source> {
    paths.iter().flat_map(|path| with_sidecars(path)).for_each(|path| inputs::record(&path));
    open_many(title, paths, options).map(Source::Files)
}

fn open_path(path: &Path, options: &SourceOptions) -> Result<Source> {
    let open_all_in = |folder: &Path, paths: &[PathBuf]| {
        let title = std::path::absolute(folder).ok().and_then(|folder| Some(folder.file_name()?.to_owned()));
        open_files(Some(&title.unwrap_or_else(|| "files".into()).to_string_lossy()), paths, options)
    };
    let is_pattern = |path: &Path| path.to_string_lossy().contains(['*', '?', '[']) && !path.exists();
    if let Some(folder) = path.ancestors().find(|ancestor| ancestor.ends_with("{z}")).and_then(Path::parent) {
        open_path(folder, options)
    } else if path.ends_with(TILE_MAP_FILE) && path.is_file() {
        open_path(mapsieve_io::atomic_file::folder_of(path), options)
    } else if path.is_dir() {
        match &listing::in_folder(path)?[..] {
            [] => Folder::open(path, options.scheme)
                .map(Source::tiles)
                .map_err(|error| foreign_in(path).unwrap_or(error)),
            paths => open_all_in(path, paths),
        }
    } else if path.to_string_lossy().contains("://") && !path.exists() {
        Err(Error::io("this kind of URL cannot be opened")
            .with_advice("use http://, https://, s3:// or file:///"))
    } else if is_pattern(path) {
        let folder = path.ancestors().find(|folder| !is_pattern(folder)).unwrap_or(path);
        open_all_in(folder, &listing::matching(&path.to_string_lossy())?)
    } else if has_extension(path, &SIDECARS) && path.with_extension("shp").is_file() {
        open_path(&path.with_extension("shp"), options)
    } else {
        for path in with_sidecars(path) {
            inputs::record(&path);
        }
        open_file(path, options)
    }
}

/// The error for a folder that is, or that holds, data of a format which is not read.
fn foreign_in(folder: &Path) -> Option<Error> {
    let mut files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    refusal(Some(folder), &[]).or_else(|| files.find_map(|file| refusal(Some(&file.path()), &[])))
}

fn open_file(path: &Path, options: &SourceOptions) -> Result<Source> {
    let input = Input::file(path)?;
    if !path.is_file() {
        // A pipe cannot be read a second time.
        return open_one(Some(path), &input, options)?.map(Source::Files).ok_or_else(unknown_format);
    }
    let file = FileRanges::open(path)?;
    if documents::is_html(&file) {
        return Err(Error::malformed("it is an HTML page").with_advice("download the data itself"));
    } else if let Some(json) = documents::short_tilejson(&file) {
        return Template::from_tilejson(&json, None, options).map(Source::tiles);
    } else if documents::is_short_style(&file) {
        return Err(documents::style_error());
    } else if let Some(layers) = open_one(Some(path), &input, options)? {
        return Ok(Source::Files(layers));
    }
    let magic = file.read(0, 16)?;
    if magic.starts_with(b"PMTiles") || has_extension(path, &["pmtiles"]) && !magic.starts_with(b"SQLite") {
        PmTiles::open(Box::new(file)).map(Source::tiles)
    } else if magic.starts_with(b"SQLite format 3") || has_extension(path, &["mbtiles"]) {
        MbTiles::open(path, options.scheme).map(Source::tiles)
    } else if is_tile_file(path) {
        SingleTile::open(path, read_file(path)?, options.scheme).map(Source::tiles)
    } else if has_extension(path, &["json", "tilejson"]) {
        Template::from_tilejson(&documents::tilejson(&file)?, None, options).map(Source::tiles)
    } else {
        Err(unknown_format())
    }
}

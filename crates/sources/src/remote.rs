//! Opens what a URL names, by its extension or else by what the server says and sends.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_formats::listing::INDEX_MANIFEST;
use mapsieve_formats::{Format, Input, open_one};
use mapsieve_io::http::{Client, Download, HttpRanges, bucket_and_key};
use mapsieve_io::ranges::Ranges;
use mapsieve_io::secrets::redacted;
use mapsieve_io::{SourceOptions, has_extension, is_tile_file};
use mapsieve_tiles::{PmTiles, SingleTile, Template, is_template};
use url::Url;

use crate::documents::{self, html_error, is_html, unknown_format};
use crate::index_folder::IndexFolder;
use crate::parts::Found;
use crate::remote_folder::{RemoteFile, RemoteFolder};
use crate::remote_listing::{is_prefix, open_list, open_prefix};
use crate::source::Source;
use crate::stac;

/// The most that is copied to the temporary folder.
const MAX_DOWNLOAD_BYTES: u64 = 256 << 30;

const MAX_TILE_BYTES: u64 = 64 << 20;

/// Where the first record of a LAZ file has the name of its owner.
const COPC_MARK_OFFSET: u64 = 377;

/// Media types that settle a format. Servers use `text/plain` and `application/vnd.ms-excel` for anything.
const EXTENSIONS: [(&str, &str); 17] = [
    ("text/csv", "csv"),
    ("application/csv", "csv"),
    ("text/tab-separated-values", "tsv"),
    ("application/geo+json-seq", "geojsons"),
    ("application/x-ndjson", "ndjson"),
    ("application/vnd.apache.parquet", "parquet"),
    ("application/vnd.apache.arrow.file", "arrow"),
    ("application/vnd.apache.arrow.stream", "arrows"),
    ("application/vnd.google-earth.kml+xml", "kml"),
    ("application/vnd.google-earth.kmz", "kmz"),
    ("application/gpx+xml", "gpx"),
    ("application/gml+xml", "gml"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
    ("application/vnd.oasis.opendocument.spreadsheet", "ods"),
    ("application/vnd.mapbox-vector-tile", "mvt"),
    ("application/x-protobuf", "pbf"),
    ("image/tiff", "tif"),
];

pub fn open_url(url: &str, options: &SourceOptions) -> Result<Found> {
    let client = options.client(url);
    let open_index = || Some(IndexFolder::on_server(url, &client, options)?.map(Found::parts));
    if bucket_and_key(url).is_none() {
        return open_file(url, &client, options, open_index);
    }
    let open_folder = || {
        let index = (!url.contains('*')).then(open_index).flatten();
        index.unwrap_or_else(|| open_prefix(url, &client, options).map(Found::parts))
    };
    if is_prefix(url) {
        return open_folder();
    }
    // Spark gives a folder the name of a file.
    open_file(url, &client, options, || url.ends_with(INDEX_MANIFEST).then(open_index)?).or_else(|error| {
        let is_file_name = Format::of_path(url.as_ref()).is_some();
        if error.is_missing() {
            open_folder().map_err(|other| if is_file_name { error } else { other })
        } else {
            Err(error)
        }
    })
}

fn open_file(
    url: &str,
    client: &Client,
    options: &SourceOptions,
    open_index: impl Fn() -> Option<Result<Found>>,
) -> Result<Found> {
    let path = &PathBuf::from(redacted(url));
    let (format, ranges) = (Format::of_path(path), HttpRanges::new(url, client.for_files()));
    let has_octree = || ranges.read(COPC_MARK_OFFSET, 4).is_ok_and(|mark| mark == b"copc");
    if is_template(url) {
        Template::open(url, client.clone(), options.scheme).map(Source::tiles).map(Found::Source)
    } else if matches!(format, Some(Format::GeoPackage | Format::Shapefile)) {
        Err(Error::malformed("this format cannot be read over HTTP").with_advice("download it first"))
    } else if has_extension(path, &["mbtiles"]) {
        Err(Error::malformed("MBTiles cannot be read over HTTP").with_advice("download the file first"))
    } else if matches!(format, Some(Format::Parquet | Format::FlatGeobuf))
        || has_extension(path, &["laz"]) && has_octree()
    {
        ranges.ask_length()?;
        RemoteFolder::new(None, vec![RemoteFile::new(url, ranges)], options).map(Found::parts)
    } else if has_extension(path, &["pmtiles"]) {
        let file = Arc::new(HttpRanges::new(url, client.clone()));
        PmTiles::open(Box::new(file.clone())).map(Source::tiles).map(Found::Source).map_err(|error| {
            if *error.kind() == ErrorKind::Malformed && is_html(&*file) { html_error() } else { error }
        })
    } else if let Some(index) = path.ends_with(INDEX_MANIFEST).then(&open_index).flatten() {
        index
    } else {
        let limit = if format.is_none() && is_tile_file(path) { MAX_TILE_BYTES } else { MAX_DOWNLOAD_BYTES };
        let opened = client.download(url, limit).and_then(|download| {
            let (name, location) = (name_of(url, &download), Some(download.url.clone()));
            if let Some(json) = stac::parse(&download.body) {
                stac::open(json, Some(url), location, options).map(Found::parts)
            } else if let Some(list) = open_list(
                &name.file_stem().unwrap_or_default().to_string_lossy(),
                &download.body,
                Some(url),
                options,
            ) {
                list.map(Found::parts)
            } else {
                open_download(&name, download, url, options).map(Found::Source)
            }
        });
        // For a folder, a server sends a listing or an error.
        let may_be_folder = |error: &Error| {
            format.is_none() && !is_tile_file(path) && (error.is_missing() || !error.is_transient())
        };
        opened.or_else(|error| may_be_folder(&error).then(open_index).flatten().unwrap_or(Err(error)))
    }
}

fn open_table(path: &Path, file: Arc<dyn Ranges>, options: &SourceOptions) -> Result<Option<Source>> {
    Ok(open_one(Some(path), &Input::remote(file)?, options)?.map(Source::Files))
}

fn open_download(path: &Path, download: Download, url: &str, options: &SourceOptions) -> Result<Source> {
    let (file, location) = (Arc::new(download.body), download.url);
    let open_tilejson =
        |json| Template::from_tilejson(&json, Some((url, &location)), options).map(Source::tiles);
    let magic = file.read(0, 16)?;
    if is_html(&*file) {
        Err(html_error())
    } else if magic.starts_with(b"SQLite format 3") {
        Err(Error::malformed("GeoPackage and MBTiles cannot be read over HTTP")
            .with_advice("download the file first"))
    } else if magic.starts_with(b"PMTiles") {
        PmTiles::open(Box::new(file)).map(Source::tiles)
    } else if Format::of_path(path).is_none() && is_tile_file(path) {
        SingleTile::open(path, file.read(0, MAX_TILE_BYTES + 1)?, options.scheme).map(Source::tiles)
    } else if magic.is_empty() {
        Err(Error::malformed("it is empty"))
    } else if let Some(json) = documents::short_tilejson(&*file) {
        open_tilejson(json)
    } else if documents::is_short_style(&*file) {
        Err(documents::style_error())
    } else if let Some(source) = open_table(path, file.clone(), options)? {
        Ok(source)
    } else if documents::starts_as_json(&*file) {
        open_tilejson(documents::tilejson(&*file)?)
    } else {
        Err(unknown_format())
    }
}

/// A download's URL without secrets, with the extension that tells its format best. The stem is always the URL's,
/// since that names the layer, and a server may put the day's date into the name that it suggests.
fn name_of(url: &str, download: &Download) -> PathBuf {
    let path = PathBuf::from(redacted(url));
    let is_known = |path: &PathBuf| Format::of_path(path).is_some() || is_tile_file(path);
    if is_known(&path) {
        return path;
    }
    let with_ending_of = |name: &str| {
        let mut endings = name.rsplit('.').take(name.matches('.').count().min(2));
        let ending = match (endings.next()?, endings.next()) {
            (last, Some(inner)) if ["gz", "zst"].contains(&last) => format!("{inner}.{last}"),
            (last, _) => last.into(),
        };
        ending
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '.')
            .then(|| path.with_extension(ending))
    };
    let suggested = download.file_name.as_deref().and_then(with_ending_of);
    let redirected = with_ending_of(&redacted(&download.url)).filter(is_known);
    let by_type = EXTENSIONS.iter().find(|(name, _)| download.content_type.as_deref() == Some(name));
    let by_type = by_type.map(|(_, ending)| path.with_extension(ending));
    let by_query = Url::parse(url).ok().and_then(|url| {
        let is_format = |key: &str| key == "f" || key.to_ascii_lowercase().ends_with("format");
        let (_, format) = url.query_pairs().find(|(key, _)| is_format(key))?;
        with_ending_of(&format!(".{format}")).filter(is_known)
    });
    let stated = suggested.clone().filter(is_known).or(redirected).or(by_type).or(by_query);
    if documents::starts_as_json(&download.body) {
        // A server that fails often sends JSON in place of the format that it was asked for.
        stated
            .filter(|path| Format::of_path(path) == Some(Format::GeoJson))
            .unwrap_or(path.with_extension("json"))
    } else if let Some(stated) = stated.or(suggested) {
        stated
    } else if documents::starts_as_plain_text(&download.body) && !has_extension(&path, &["dxf", "gz", "zst"])
    {
        // The URL may end in the name of a script, such as `export.php`.
        path.with_extension("txt")
    } else {
        path
    }
}

/// Saves a file from a server in `folder`, under a name that opens as its URL does. Returns its path.
pub fn download(url: &str, options: &SourceOptions, folder: &Path) -> Result<PathBuf> {
    let download = options.client(url).download(url, MAX_DOWNLOAD_BYTES)?;
    let path = folder.join(name_of(url, &download).file_name().unwrap_or("data".as_ref()));
    std::io::copy(&mut download.body.into_reader()?, &mut File::create(&path)?)?;
    Ok(path)
}

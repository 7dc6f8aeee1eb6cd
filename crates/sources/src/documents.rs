//! What a file is if it is no table: TileJSON, a style, other JSON, a web page, or something unknown.

use std::path::Path;

use mapsieve_core::wording::worded;
use mapsieve_core::{Error, Result};
use mapsieve_io::ranges::Ranges;
use mapsieve_io::{has_extension, text_file};
use serde_json::Value as Json;

/// TileJSON and styles up to this long are recognised before a reader of tables may take their lists for records.
const SHORT_BYTES: u64 = 4 << 20;

const MAX_BYTES: u64 = 64 << 20;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The start of a file in lower case, from its first visible character.
fn start_of(file: &dyn Ranges) -> Vec<u8> {
    let start = file.read(0, 1024).unwrap_or_default();
    start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start).trim_ascii_start().to_ascii_lowercase()
}

pub fn starts_as_json(file: &dyn Ranges) -> bool {
    matches!(start_of(file)[..], [b'{' | b'[', ..])
}

/// Whether a file starts as text that is neither JSON nor XML.
pub fn starts_as_plain_text(file: &dyn Ranges) -> bool {
    let start = start_of(file);
    !start.contains(&0) && !matches!(start[..], [b'{' | b'[' | b'<', ..])
}

pub fn is_html(file: &dyn Ranges) -> bool {
    let start = String::from_utf8_lossy(&start_of(file)).into_owned();
    let is_page = ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| start.starts_with(tag));
    is_page || start.starts_with("<!--") && start.contains("<html")
}

pub fn parse(file: &dyn Ranges) -> Result<Json> {
    let bytes = file.read(0, MAX_BYTES)?;
    serde_json::from_slice(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes))
        .map_err(|cause| Error::malformed("it is not valid JSON").caused_by(cause))
}

fn is_tilejson(json: &Json) -> bool {
    json["tiles"][0].is_string() || json["tilejson"].is_string()
}

/// Parses a file only if it is short JSON that holds `text`, which spares most GeoJSON.
pub fn parse_if_short_with(file: &dyn Ranges, text: &str) -> Option<Json> {
    let is_short_json = file.length()? <= SHORT_BYTES && starts_as_json(file);
    let is_candidate =
        is_short_json && String::from_utf8_lossy(&file.read(0, SHORT_BYTES).ok()?).contains(text);
    is_candidate.then(|| parse(file).ok()).flatten()
}

/// The document, if it is plainly TileJSON.
pub fn short_tilejson(file: &dyn Ranges) -> Option<Json> {
    parse_if_short_with(file, "\"tile").filter(|json| is_tilejson(json) && json["features"].is_null())
}

/// Reads JSON that is no table as TileJSON, or says what else it is.
pub fn tilejson(file: &dyn Ranges) -> Result<Json> {
    let json = if file.length() > Some(MAX_BYTES) { Json::Null } else { parse(file)? };
    if is_tilejson(&json) {
        Ok(json)
    } else if is_style_json(&json) {
        Err(style_error())
    } else if let Some(message) = json["error"]["message"].as_str().or(json["error"].as_str()) {
        Err(Error::malformed(format!("it is the error message of a service: {message:.200}")))
    } else {
        Err(Error::malformed("it is JSON that holds no features, records or tiles")
            .with_advice("mapsieve opens GeoJSON, TopoJSON, Esri JSON, a list of records, and TileJSON"))
    }
}

fn is_style_json(json: &Json) -> bool {
    json["version"] == 8 && json["layers"].is_array()
}

/// Whether a file is a MapLibre style.
pub fn is_style(path: &Path) -> bool {
    let text = has_extension(path, &["json"]).then(|| text_file::read(path, 4).ok()).flatten();
    text.and_then(|text| serde_json::from_str(&text).ok()).is_some_and(|json| is_style_json(&json))
}

pub fn is_short_style(file: &dyn Ranges) -> bool {
    parse_if_short_with(file, "\"layers\"").is_some_and(|json| is_style_json(&json))
}

pub fn style_error() -> Error {
    Error::malformed("it is a style")
        .with_advice(worded("pass it with --style", "open it with File > Open a style"))
}

pub fn unknown_format() -> Error {
    Error::malformed("unknown format").with_advice(
        "mapsieve opens Parquet, Arrow, CSV, Excel, ODS, GeoJSON, TopoJSON, Esri JSON, JSON records, KML, KMZ, GPX, \
         FlatGeobuf, GeoPackage, Shapefile, LAS and LAZ, also as .zip, .gz or .zst, and \
         PMTiles, MBTiles, z/x/y folders, .mvt and .pbf tiles, TileJSON and tile URLs",
    )
}

pub fn html_error() -> Error {
    Error::malformed("the server answered with an HTML page")
        .with_advice("use the address of the data itself, and check whether the server wants you to sign in")
}

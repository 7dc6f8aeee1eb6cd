//! The files that a folder or a pattern stands for.

use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_geo::TileId;
use mapsieve_io::{has_extension, is_tile_file};
use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::format::{Format, extension};
use crate::input::Input;

/// The file that makes a folder an index.
pub const INDEX_MANIFEST: &str = "mapsieve-index.json";

/// Lists the tables in a folder and below it, sorted by path. A folder of tiles has none.
pub fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    // gdal2tiles writes this beside its tiles, with KML files that only point to them.
    if folder.join("tilemapresource.xml").is_file() {
        return Ok(Vec::new());
    }
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_index = || entry.file_type().is_dir() && entry.path().join(INDEX_MANIFEST).is_file();
        entry.depth() == 0 || !is_bookkeeping(&name) && !is_index()
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_data) {
        let entry = entry.map_err(Error::io)?;
        if entry.depth() == 3 && is_tile(entry.path()) {
            return Ok(Vec::new());
        } else if entry.file_type().is_file() && is_table(entry.path()) {
            paths.push(entry.into_path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Spark and similar tools keep their own files under such names.
fn is_bookkeeping(name: &str) -> bool {
    name.starts_with(['.', '_']) && !name.contains('=')
}

/// Picks the tables among all paths below a remote folder, as [`in_folder`] or, given a pattern, [`matching`] would.
/// Returns their places.
pub fn among(paths: &[&str], pattern: Option<&str>) -> Result<Vec<usize>> {
    let pattern = pattern.map(|text| glob::Pattern::new(text.trim_end_matches('/'))).transpose();
    let pattern = pattern.map_err(|cause| Error::usage(cause).about("not a valid pattern"))?;
    let by_folders = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let indexes: Vec<_> = paths
        .iter()
        .filter_map(|path| path.strip_suffix(INDEX_MANIFEST))
        .filter(|folder| !folder.is_empty())
        .collect();
    let is_data = |&place: &usize| {
        let path = paths[place];
        let mut with_folders = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        !path.split('/').any(is_bookkeeping)
            && !indexes.iter().any(|index| path.starts_with(index))
            && pattern
                .as_ref()
                .is_none_or(|pattern| with_folders.any(|start| pattern.matches_with(start, by_folders)))
    };
    let (tables, others): (Vec<_>, Vec<_>) =
        (0..paths.len()).filter(is_data).partition(|&place| Format::of_path(paths[place].as_ref()).is_some());
    // Athena and Hive write files without an extension.
    let may_be_table =
        |&place: &usize| ["", "json", "txt"].contains(&extension(paths[place].as_ref()).as_str());
    Ok(if tables.is_empty() { others.into_iter().filter(may_be_table).collect() } else { tables })
}

/// Lists every file in a folder and below it, sorted by path.
pub fn all_below(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.map(DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// Whether a file is a vector tile, or an image whose path ends in a tile's address.
fn is_tile(path: &Path) -> bool {
    let address = || {
        let stem = path.with_extension("");
        // Folders of photographs by date have leading zeros.
        let number = |part: &str| part.parse::<i64>().ok().filter(|number| number.to_string() == part);
        let mut numbers = stem.iter().rev().map(|part| number(part.to_str()?));
        let (y, x, z) = (numbers.next()??, numbers.next()??, numbers.next()??);
        TileId::checked(z, x, y)
    };
    is_tile_file(path) && Format::of_path(path).is_none()
        || has_extension(path, &["png", "jpg", "jpeg", "webp"]) && address().is_some()
}

/// Lists the tables that match a glob pattern, and those in folders that match it.
///
/// The folders at its start that exist are taken by their names. So are all brackets, if nothing matches otherwise.
pub fn matching(pattern: &str) -> Result<Vec<PathBuf>> {
    let folder = Path::new(pattern).ancestors().skip(1).find(|folder| folder.is_dir());
    let (folder, rest) = pattern.split_at(folder.map_or(0, |folder| folder.as_os_str().len()));
    let folder = glob::Pattern::escape(folder);
    matching_glob(&format!("{folder}{rest}")).or_else(|error| {
        let literal =
            rest.contains('[').then(|| matching_glob(&format!("{folder}{}", rest.replace('[', "[[]"))));
        literal.and_then(Result::ok).ok_or(error)
    })
}

fn matching_glob(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in glob::glob(pattern).map_err(|cause| Error::usage(cause).about("not a valid pattern"))? {
        let path = path.map_err(Error::io)?;
        if path.is_dir() {
            paths.extend(in_folder(&path)?);
        } else if is_table(&path) || extension(&path) == "txt" {
            paths.push(path);
        }
    }
    paths.sort();
    paths.dedup();
    if paths.is_empty() {
        Err(Error::io("no file of a known format matches it").with_advice("check the path"))
    } else {
        Ok(paths)
    }
}

fn is_table(path: &Path) -> bool {
    let holds_features = || Input::file(path).and_then(|input| Format::detect(Some(path), &input));
    Format::of_path(path).is_some() || extension(path) == "json" && matches!(holds_features(), Ok(Some(_)))
}

/// A `name=value` folder of a Hive partition.
pub(super) struct PartitionKey {
    pub name: String,
    pub value: Option<String>,
}

pub(super) fn partition(path: &Path) -> Vec<PartitionKey> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut keys: Vec<PartitionKey> = Vec::new();
    for (key, value) in
        path.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='))
    {
        let is_null = ["__HIVE_DEFAULT_PARTITION__", "NULL", ""].contains(&value);
        keys.retain(|known| known.name != decoded(key));
        keys.push(PartitionKey { name: decoded(key), value: (!is_null).then(|| decoded(value)) });
    }
    keys
}

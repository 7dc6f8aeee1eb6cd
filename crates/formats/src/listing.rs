//! The files that a folder or a pattern stands for.

use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_io::is_tile_file;
use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::format::{Format, extension};
use crate::input::Input;

/// Lists the tables in a folder and below it, sorted by path. A folder of tiles has none.
pub fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    // Spark and similar tools keep their bookkeeping under such names.
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with(['.', '_']) || name.contains('=')
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_data) {
        let entry = entry.map_err(Error::io)?;
        if entry.depth() == 3 && is_tile_file(entry.path()) && Format::of_path(entry.path()).is_none() {
            return Ok(Vec::new());
        } else if entry.file_type().is_file() && is_table(entry.path()) {
            paths.push(entry.into_path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Lists the tables that match a glob pattern, and those in folders that match it.
pub fn matching(pattern: &str) -> Result<Vec<PathBuf>> {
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

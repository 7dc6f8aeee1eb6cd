//! The manifest of an index that the user keeps. `docs/index.md` describes it, and `mapsieve.spark` writes it too.

use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use mapsieve_core::{Error, Result};
use mapsieve_formats::listing::INDEX_MANIFEST;
use mapsieve_geo::{Position, Rect};
use mapsieve_io::disk_cache::Key;
use mapsieve_io::ranges::Ranges;
use mapsieve_io::{Edges, SourceName, SourceOptions};
use serde::{Deserialize, Serialize};

use crate::local_files::files_of;

pub const VERSION: u32 = 1;
pub const SEGMENT: &str = "geometry.bin";
pub const COUNTS: &str = "counts.bin";

/// The folder of the segments of an index that was built in parts.
pub const SEGMENTS: &str = "_geometry";

/// Spark and similar tools leave out folders whose names start so, and thus do not take an index for more data.
pub const ROWS: &str = "_rows";

const MAX_MANIFEST_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub layer: String,
    pub rows: Vec<RowFile>,
    /// How the geometry of `rows` is read.
    #[serde(default)]
    pub reading: Reading,
    /// What the index was made from, if that was on disk.
    #[serde(default)]
    pub source: Option<Origin>,
    /// They cover `rows` in order. A manifest without any has one of all rows, in [`SEGMENT`].
    #[serde(default)]
    pub segments: Vec<SegmentFile>,
    /// The path of the counts by cell.
    #[serde(default)]
    pub counts: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SegmentFile {
    pub path: String,
    /// How many files it covers, and how many rows those have.
    pub files: usize,
    pub rows: u64,
    /// The least and the greatest position. Absent if no row has a geometry.
    pub bounds: Option<[Position; 2]>,
}

#[derive(Serialize, Deserialize)]
pub struct RowFile {
    /// From the folder, with slashes.
    pub path: String,
    pub bytes: u64,
    /// Of a file that is a link, the [`state`] of what it leads to.
    #[serde(default)]
    pub state: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    crs: Option<String>,
    x: Option<String>,
    y: Option<String>,
    geometry: Option<String>,
    edges: Option<Edges>,
}

impl Reading {
    pub fn of(options: &SourceOptions) -> Self {
        let SourceOptions { crs, x, y, geometry, edges, .. } = options.clone();
        Self { crs: crs.map(|crs| crs.text().into()), x, y, geometry, edges }
    }

    pub fn under(&self, options: &SourceOptions) -> Result<SourceOptions> {
        let mut options = options.clone();
        if options.x.is_none() && options.geometry.is_none() {
            (options.x, options.y, options.geometry) =
                (self.x.clone(), self.y.clone(), self.geometry.clone());
        }
        let crs = self.crs.as_ref().filter(|_| options.crs.is_none()).map(|text| text.parse());
        Ok(SourceOptions {
            crs: crs.transpose().map_err(Error::malformed)?.or(options.crs),
            edges: options.edges.or(self.edges),
            ..options
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// From the folder.
    pub paths: Vec<PathBuf>,
    pub state: String,
}

/// Differs once any of the files has been written, or if there are others.
pub fn state(files: &[PathBuf]) -> String {
    let of_file = |path: &PathBuf| {
        let file = path.metadata().ok()?;
        Some(format!("{} {};", file.len(), file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
    };
    Key::of(files.iter().filter_map(of_file).collect::<String>().as_bytes()).into()
}

pub fn files_below(folder: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().flat_map(|path| files_of(&SourceName::Path(folder.join(path)))).collect()
}

impl Manifest {
    pub fn parse(file: &dyn Ranges) -> Result<Self> {
        let damaged = |cause| Error::malformed(format!("its {INDEX_MANIFEST} is damaged")).caused_by(cause);
        let json: serde_json::Value =
            serde_json::from_slice(&file.read(0, MAX_MANIFEST_BYTES)?).map_err(damaged)?;
        if json["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(
                Error::malformed("a later release has written this index").with_advice("upgrade mapsieve")
            );
        }
        let mut manifest: Self = serde_json::from_value(json).map_err(damaged)?;
        if manifest.segments.is_empty() {
            let (files, bounds) = (manifest.rows.len(), Some([Rect::WORLD.min, Rect::WORLD.max]));
            manifest.segments.push(SegmentFile { path: SEGMENT.into(), files, rows: 0, bounds });
        }
        let is_within = |path: &String| {
            !path.contains('\\')
                && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let segments = manifest.segments.iter();
        let mut paths = manifest
            .rows
            .iter()
            .map(|file| &file.path)
            .chain(segments.clone().map(|file| &file.path))
            .chain(&manifest.counts);
        if !paths.all(is_within) {
            return Err(Error::malformed(format!("its {INDEX_MANIFEST} names a file outside its folder")));
        } else if segments.map(|segment| segment.files).fold(0, usize::saturating_add) != manifest.rows.len()
        {
            return Err(Error::malformed(format!(
                "the segments in its {INDEX_MANIFEST} do not match its files"
            )));
        }
        Ok(manifest)
    }

    /// The files of each segment.
    pub fn files_by_segment(&self) -> Vec<&[RowFile]> {
        let mut rest = &self.rows[..];
        self.segments.iter().filter_map(|segment| rest.split_off(..segment.files)).collect()
    }
}

//! Telling formats apart, by name and by content.

use std::path::Path;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;

use crate::input::Input;
use crate::read;
use crate::table::{OpenedTable, catch_reader_panic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Parquet,
    Arrow,
    Csv,
    GeoJson,
    FlatGeobuf,
    GeoPackage,
    Shapefile,
    Zip,
    Las,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
            Self::Csv => "csv",
            Self::GeoJson => "geojson",
            Self::FlatGeobuf => "flatgeobuf",
            Self::GeoPackage => "geopackage",
            Self::Shapefile | Self::Zip => "shapefile",
            Self::Las => "las",
        }
    }

    /// The format that a file's extension stands for. `.json` and `.txt` stand for none.
    pub fn of_path(path: &Path) -> Option<Self> {
        Some(match extension(path).as_str() {
            "parquet" | "geoparquet" | "parq" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            "csv" | "tsv" | "tab" | "psv" => Self::Csv,
            "geojson" | "geojsonl" | "geojsons" | "geojsonseq" | "ndjson" | "jsonl" | "ndgeojson" => {
                Self::GeoJson
            }
            "fgb" => Self::FlatGeobuf,
            "gpkg" => Self::GeoPackage,
            "shp" => Self::Shapefile,
            "zip" | "shz" => Self::Zip,
            "las" | "laz" => Self::Las,
            _ => return None,
        })
    }

    /// Detects an input's format, or returns `None` if it is no table of features. A nameless stream is CSV
    /// unless it is something else.
    pub(super) fn detect(path: Option<&Path>, input: &Input) -> Result<Option<Self>> {
        let by_name = path.and_then(Self::of_path);
        if input.length() == 0 && (by_name.is_some() || path.is_none()) {
            return Err(Error::malformed("it is empty"));
        }
        let found = match input.read(0, input.length().min(72))?.as_slice() {
            [b'P', b'A', b'R', b'1', ..] => Self::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => Self::Arrow,
            [b'f', b'g', b'b', _, b'f', b'g', b'b', ..] => Self::FlatGeobuf,
            [0, 0, 0x27, 0x0a, ..] => Self::Shapefile,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            start if start.starts_with(b"LASF") && start.contains(&0) => Self::Las,
            start if start.starts_with(b"SQLite format 3") => {
                if by_name.is_none() && !input.path().is_some_and(read::geopackage::has_features) {
                    return Ok(None);
                }
                Self::GeoPackage
            }
            _ => return Self::detect_text(by_name, path, input),
        };
        match by_name {
            Some(by_name) if by_name != found => Err(by_name.wrong_extension(found.title())),
            _ => Ok(Some(found)),
        }
    }

    fn detect_text(by_name: Option<Self>, path: Option<&Path>, input: &Input) -> Result<Option<Self>> {
        let ending = path.map(extension);
        match by_name {
            Some(Self::Csv | Self::GeoJson) => {}
            Some(binary) => return Err(binary.wrong_extension("something else")),
            None if matches!(ending.as_deref(), None | Some("" | "json" | "txt")) => {}
            None => return Ok(None),
        }
        let mut start = Vec::new();
        input.text()?.read_more(&mut start, 1 << 16)?;
        start.make_ascii_lowercase();
        let has = |word: &str| memchr::memmem::find(&start, word.as_bytes()).is_some();
        let is_json = matches!(start.trim_ascii_start(), [b'{' | b'[' | 0x1e, ..]);
        let is_geojson = is_json && (has("\"feature") || has("\"coordinates\""));
        Ok(match (by_name, ending.as_deref()) {
            (Some(Self::Csv), _) if is_geojson => return Err(Self::Csv.wrong_extension("GeoJSON")),
            (Some(text), _) => Some(text),
            (None, Some("json")) => is_geojson.then_some(Self::GeoJson),
            _ if is_json => Some(Self::GeoJson),
            // A file without an extension is taken for a table only if it is really a pipe.
            (None, Some("")) if input.path().is_some() => None,
            _ => Some(Self::Csv),
        })
    }

    pub(super) fn open(self, input: Input, options: &SourceOptions) -> Result<Vec<OpenedTable>> {
        catch_reader_panic(|| {
            Ok(vec![match self {
                Self::Parquet => read::parquet::open(input, options)?,
                Self::Arrow => read::arrow::open(input, options)?,
                Self::Csv => read::csv::open(input, options)?,
                Self::GeoJson => read::geojson::open(input)?,
                Self::FlatGeobuf => read::flatgeobuf::open(input)?,
                Self::Shapefile => read::shapefile::open(input)?,
                Self::Las => read::las::open(input)?,
                Self::GeoPackage => return read::geopackage::open(&input),
                Self::Zip => return read::shapefile::open_zip(&input),
            }])
        })
    }

    fn title(self) -> &'static str {
        match self {
            Self::Parquet => "Parquet",
            Self::Arrow => "Arrow",
            Self::Csv => "CSV",
            Self::GeoJson => "GeoJSON",
            Self::FlatGeobuf => "FlatGeobuf",
            Self::GeoPackage => "GeoPackage",
            Self::Shapefile => "Shapefile",
            Self::Zip => "zip",
            Self::Las => "LAS",
        }
    }

    fn wrong_extension(self, content: &str) -> Error {
        Error::malformed(format!("it is named as {} but holds {content}", self.title()))
            .with_advice("check its extension")
    }
}

/// A path's extension in lower case, ignoring a final `.gz`.
pub(super) fn extension(path: &Path) -> String {
    without_gz(path).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// A file's name without its extensions: `a` for `folder/a.csv.gz`.
pub(super) fn stem(path: &Path) -> String {
    without_gz(path).file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

fn without_gz(path: &Path) -> &Path {
    let is_gzipped = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
    path.file_stem().filter(|_| is_gzipped).map_or(path, Path::new)
}

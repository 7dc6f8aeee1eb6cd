//! Telling formats apart, by name and by content.

use std::path::Path;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;

use crate::archive::Archive;
pub(super) use crate::extension::extension;
use crate::foreign;
use crate::input::Input;
use crate::read;
use crate::table::{OpenedTable, catch_reader_panic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Parquet,
    Arrow,
    Csv,
    Spreadsheet,
    GeoJson,
    EsriJson,
    TopoJson,
    JsonRecords,
    Kml,
    Gpx,
    FlatGeobuf,
    GeoPackage,
    Shapefile,
    Las,
    /// An archive of any of the others.
    Zip,
}

impl Format {
    /// The name that `info` reports, and the name for messages.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Parquet => ("parquet", "Parquet"),
            Self::Arrow => ("arrow", "Arrow"),
            Self::Csv => ("csv", "CSV"),
            Self::Spreadsheet => ("spreadsheet", "a spreadsheet"),
            Self::GeoJson => ("geojson", "GeoJSON"),
            Self::EsriJson => ("esrijson", "Esri JSON"),
            Self::TopoJson => ("topojson", "TopoJSON"),
            Self::JsonRecords => ("json", "JSON"),
            Self::Kml => ("kml", "KML"),
            Self::Gpx => ("gpx", "GPX"),
            Self::FlatGeobuf => ("flatgeobuf", "FlatGeobuf"),
            Self::GeoPackage => ("geopackage", "GeoPackage"),
            Self::Shapefile => ("shapefile", "Shapefile"),
            Self::Las => ("las", "LAS"),
            Self::Zip => ("zip", "zip"),
        }
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// The format that a file's extension stands for. `.json` and `.txt` stand for none.
    pub fn of_path(path: &Path) -> Option<Self> {
        Some(match extension(path).as_str() {
            "parquet" | "geoparquet" | "parq" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            "csv" | "tsv" | "tab" | "psv" | "xyz" => Self::Csv,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Spreadsheet,
            "geojson" | "geojsonl" | "geojsons" | "geojsonseq" | "ndjson" | "jsonl" | "ndgeojson" => {
                Self::GeoJson
            }
            "topojson" => Self::TopoJson,
            "kml" => Self::Kml,
            "gpx" => Self::Gpx,
            "fgb" => Self::FlatGeobuf,
            "gpkg" => Self::GeoPackage,
            "shp" => Self::Shapefile,
            "zip" | "shz" | "kmz" => Self::Zip,
            "las" | "laz" => Self::Las,
            _ => return None,
        })
    }

    /// The binary format that a file's first bytes stand for.
    pub(super) fn of_start(start: &[u8]) -> Option<Self> {
        Some(match start {
            [b'P', b'A', b'R', b'1', ..] => Self::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => Self::Arrow,
            [b'f', b'g', b'b', _, b'f', b'g', b'b', ..] => Self::FlatGeobuf,
            [0, 0, 0x27, 0x0a, ..] => Self::Shapefile,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Spreadsheet,
            _ if start.starts_with(b"LASF") && start.contains(&0) => Self::Las,
            _ if start.starts_with(b"SQLite format 3") => Self::GeoPackage,
            _ => return None,
        })
    }

    /// Detects an input's format, or returns `None` if it is no table of features. A nameless stream is CSV
    /// unless it is something else.
    pub(super) fn detect(path: Option<&Path>, input: &Input) -> Result<Option<Self>> {
        let by_name = path.and_then(Self::of_path);
        if input.length() == 0 && (by_name.is_some() || path.is_none()) {
            return Err(Error::malformed("it is empty"));
        } else if input.is_remote() && by_name == Some(Self::Parquet) {
            // Its footer will tell, which saves a request.
            return Ok(by_name);
        }
        let start = input.read(0, input.length().min(if input.is_remote() { 72 } else { 4096 }))?;
        if let Some(refusal) = foreign::refusal(path, &start) {
            return Err(refusal);
        }
        let found = match Self::of_start(&start) {
            Some(Self::Zip) if Archive::open(input)?.is_workbook() => Self::Spreadsheet,
            Some(Self::GeoPackage)
                if by_name.is_none() && !read::geopackage::has_features(&input.on_disk()?) =>
            {
                return Ok(None);
            }
            Some(binary) => binary,
            None => return Self::detect_text(by_name, path, input),
        };
        match by_name {
            Some(by_name) if by_name != found => Err(by_name.wrong_extension(found.names().1)),
            _ => Ok(Some(found)),
        }
    }

    fn detect_text(by_name: Option<Self>, path: Option<&Path>, input: &Input) -> Result<Option<Self>> {
        let ending = path.map(extension);
        match (by_name, ending.as_deref()) {
            // Many programs give a table of text the extension of Excel.
            (Some(Self::Csv | Self::GeoJson | Self::TopoJson | Self::Kml | Self::Gpx), _)
            | (_, None | Some("" | "json" | "txt" | "xml" | "xls")) => {}
            (Some(binary), _) => return Err(binary.wrong_extension("something else")),
            (None, _) => return Ok(None),
        }
        let mut start = input.head(1 << 16)?;
        start.make_ascii_lowercase();
        let has = |word: &str| memchr::memmem::find(&start, word.as_bytes()).is_some();
        let (found, is_table) = match start.trim_ascii_start() {
            [b'{' | b'[' | 0x1e, ..] => (Self::of_json(input, has), false),
            [b'<', ..] if has("<kml") || has("<placemark") => (Some(Self::Kml), false),
            [b'<', ..] if has("<gpx") => (Some(Self::Gpx), false),
            [b'<', ..] if by_name.is_some() && (has("<html") || has("<!doctype html")) => {
                return Err(by_name.unwrap_or(Self::Csv).wrong_extension("a web page"));
            }
            [b'<', ..] => (None, false),
            _ => (None, true),
        };
        Ok(match (by_name, found, ending.as_deref()) {
            (Some(Self::Csv), Some(found), _) if found != Self::JsonRecords => {
                return Err(Self::Csv.wrong_extension(found.names().1));
            }
            (Some(Self::Csv), ..) => by_name,
            (_, Some(_), _) => found,
            (_, _, None | Some("txt" | "xls")) if is_table => Some(Self::Csv),
            // A file without an extension is taken for a table only if it is really a pipe.
            (None, _, Some("")) if is_table && input.path().is_none() => Some(Self::Csv),
            _ => by_name,
        })
    }

    /// Tells the kinds of JSON apart. `has` looks for a word in lower case near the start.
    fn of_json(input: &Input, has: impl Fn(&str) -> bool) -> Option<Self> {
        let may_have_features = has("\"feature") || has("\"coordinates\"") || has("\"attributes\"");
        if has("\"arcs\"") && !has("\"featurecollection\"") || has("\"topology\"") && has("\"objects\"") {
            return Some(Self::TopoJson);
        } else if may_have_features && let Some(dialect) = read::geojson::dialect(input) {
            return Some(if dialect == read::geojson::Dialect::Esri {
                Self::EsriJson
            } else {
                Self::GeoJson
            });
        }
        let is_for_tiles = has("\"tilejson\"")
            || has("\"vector_layers\"")
            || has("\"tiles\"")
            || has("\"sources\"") && has("\"layers\"");
        read::json_records::has_records(input, !is_for_tiles).then_some(Self::JsonRecords)
    }

    pub(super) fn open(self, input: Input, options: &SourceOptions) -> Result<Vec<OpenedTable>> {
        catch_reader_panic(|| {
            Ok(vec![match self {
                Self::Parquet => read::parquet::open(input, options)?,
                Self::Arrow => read::arrow::open(input, options)?,
                Self::Csv => read::csv::open(input, None, options)?,
                Self::GeoJson | Self::EsriJson => read::geojson::open(input)?,
                Self::JsonRecords => read::json_records::open(&input, options)?,
                Self::Kml => read::kml::open(&input)?,
                Self::FlatGeobuf => read::flatgeobuf::open(input)?,
                Self::Shapefile => read::shapefile::open(input)?,
                Self::Las => read::las::open(input)?,
                Self::Spreadsheet => return read::spreadsheet::open(&input, options),
                Self::TopoJson => return read::topojson::open(&input),
                Self::Gpx => return read::gpx::open(&input, options),
                Self::GeoPackage => return read::geopackage::open(&input),
                Self::Zip => return Err(Error::malformed("its zip archives lie too deep within each other")),
            }])
        })
    }

    fn wrong_extension(self, content: &str) -> Error {
        Error::malformed(format!("it is named as {} but holds {content}", self.names().1))
            .with_advice("check its extension")
    }
}

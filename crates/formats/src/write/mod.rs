//! Rows to CSV, GeoJSON, FlatGeobuf and GeoParquet.

mod csv;
mod flatgeobuf;
mod geojson;
mod parquet;

use std::path::{Path, PathBuf};

use arrow_schema::{Schema, SchemaRef};
use mapsieve_core::{Error, Result};
use mapsieve_io::atomic_file::AtomicFile;

use super::attributes::added_name;
use super::rows::Rows;

pub(super) use self::parquet::{ORDER_KEY, morton_order};

trait Encoder: Send {
    fn write(&mut self, rows: &Rows) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Writes a file that takes the place of any other at its path only once it is finished.
pub struct Writer {
    encoder: Box<dyn Encoder>,
    atomic_file: AtomicFile,
    path: PathBuf,
}

impl Writer {
    /// The extension of `path` picks the format. `schema` is that of the rows' attributes.
    pub fn create(path: &Path, schema: SchemaRef) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::start(path, |file| {
            Ok(match Self::extension(path, &["csv", "geojson", "fgb", "parquet"])? {
                "csv" => Box::new(csv::CsvEncoder::new(file, &schema)?),
                "geojson" => Box::new(geojson::GeoJsonEncoder::new(file, schema)?),
                "fgb" => Box::new(flatgeobuf::FlatGeobufEncoder::new(file, &name, schema)?),
                _ => Box::new(parquet::ParquetEncoder::new(file, &schema, false)?),
            })
        })
    }

    /// GeoParquet that tells its readers that its rows are in Morton order.
    pub(super) fn create_sorted(path: &Path, schema: &Schema) -> Result<Self> {
        Self::extension(path, &["parquet"])?;
        Self::start(path, |file| Ok(Box::new(parquet::ParquetEncoder::new(file, schema, true)?)))
    }

    /// Which of `known` the path ends in.
    pub fn extension(path: &Path, known: &[&'static str]) -> Result<&'static str> {
        let found =
            known.iter().find(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)));
        found
            .copied()
            .ok_or_else(|| Error::usage(format!("the output's name must end in .{}", known.join(" or ."))))
    }

    pub fn write(&mut self, rows: &Rows) -> Result<()> {
        self.encoder.write(rows).map_err(|error| about(error, &self.path))
    }

    pub fn finish(self) -> Result<()> {
        self.encoder
            .finish()
            .and_then(|()| self.atomic_file.publish())
            .map_err(|error| about(error, &self.path))
    }

    fn start(path: &Path, encoder: impl FnOnce(std::fs::File) -> Result<Box<dyn Encoder>>) -> Result<Self> {
        let attempt = || {
            let atomic_file = AtomicFile::beside(path)?;
            Ok(Self { encoder: encoder(atomic_file.file().try_clone()?)?, atomic_file, path: path.into() })
        };
        attempt().map_err(|error| about(error, path))
    }
}

fn about(error: Error, path: &Path) -> Error {
    error.about(format_args!("cannot write {}", path.display()))
}

//! Gathers rows of text in a temporary CSV file, for formats that store no types and cannot be read in pieces.

use std::collections::HashMap;
use std::fs::File;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;
use serde_json::Value;

use crate::input::Input;
use crate::table::{OpenedTable, StatedCrs, check_column_count};

pub struct TextRows {
    writer: csv::Writer<File>,
    names: Vec<String>,
    columns: HashMap<String, usize>,
    /// The most cells in any row.
    width: usize,
    pub count: u64,
}

impl TextRows {
    pub fn new() -> Result<Self> {
        let writer = csv::WriterBuilder::new().flexible(true).from_writer(Input::temporary_file()?);
        Ok(Self { writer, names: Vec::new(), columns: HashMap::new(), width: 0, count: 0 })
    }

    pub fn push(&mut self, cells: &[impl AsRef<[u8]>]) -> Result<()> {
        (self.count, self.width) = (self.count + 1, self.width.max(cells.len()));
        self.writer.write_record(cells).map_err(Error::io)
    }

    /// Adds a row of values by the names of their columns. A name that is repeated gets a number.
    pub fn push_named<'a>(&mut self, values: impl Iterator<Item = (&'a str, &'a str)>) -> Result<()> {
        let (mut cells, mut repeats) = (Vec::new(), HashMap::new());
        for (name, value) in values {
            let repeat = *repeats.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let name = if repeat == 1 { name.to_string() } else { format!("{name}_{repeat}") };
            let column = *self.columns.entry(name).or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() - 1
            });
            check_column_count(self.names.len())?;
            cells.resize(cells.len().max(column + 1), "");
            cells[column] = value;
        }
        self.push(&cells)
    }

    /// Adds a row whose geometry is GeoJSON, or null.
    pub fn push_feature<'a>(
        &mut self,
        geometry: &Value,
        values: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        // An empty row would be passed over, where it should be counted.
        let geometry = if geometry.is_null() { r#"{"type":"Feature"}"#.into() } else { geometry.to_string() };
        let values: Vec<_> = values.collect();
        self.push_named([("geometry", geometry.as_str())].into_iter().chain(values))
    }

    fn finish(self) -> Result<(Input, Vec<String>)> {
        let file = self.writer.into_inner().map_err(|cause| Error::io(cause.into_error()))?;
        Ok((Input::of_temporary(file)?, self.names))
    }

    /// Opens the rows as any CSV file, whose header has yet to be found.
    pub fn open(self, options: &SourceOptions) -> Result<OpenedTable> {
        let width = self.width;
        super::csv::open(self.finish()?.0, Some(width), options)
    }

    /// Opens the rows of [`Self::push_named`].
    pub fn open_named(self, options: &SourceOptions) -> Result<OpenedTable> {
        let (input, names) = self.finish()?;
        super::csv::open_named(input, names, options)
    }

    /// Opens the rows of [`Self::push_feature`], which are in degrees.
    pub fn open_features(mut self) -> Result<OpenedTable> {
        if self.names.is_empty() {
            self.names.push("geometry".into());
        }
        let mut opened =
            self.open_named(&SourceOptions { geometry: Some("geometry".into()), ..Default::default() })?;
        (opened.metadata.crs, opened.metadata.choice) =
            (StatedCrs::PresumedWgs84, crate::ColumnChoice::default());
        Ok(opened)
    }
}

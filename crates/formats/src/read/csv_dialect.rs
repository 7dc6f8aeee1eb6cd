//! Detects a CSV file's delimiter, header and decimal mark from its start.

use std::collections::BTreeMap;
use std::ops::Range;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;

use crate::attributes::unique_names;
use crate::locate::{self, ColumnContent};
use crate::table::{MAX_COLUMNS, check_column_count};
use crate::{cells, well_known};

/// The delimiters, in the order in which they win a tie. The comma is last, since it also occurs in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";

const SAMPLE_ROWS: usize = 200;
const MAX_TITLE_ROWS: usize = 50;

struct Record {
    /// The bytes that the record takes in the text.
    span: Range<usize>,
    cells: Vec<String>,
}

pub struct Dialect {
    pub delimiter: u8,
    pub decimal_mark: char,
    /// Where the first row of data starts in the text.
    pub offset: usize,
    pub has_header: bool,
    pub title_rows: usize,
    pub names: Vec<String>,
    /// The first rows of data.
    sample: Vec<Record>,
}

pub fn reader(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

impl Dialect {
    pub fn of(start: &[u8], options: &SourceOptions) -> Result<Self> {
        let score = |delimiter| {
            let records = records(start, delimiter);
            let width = usual_width(&records);
            let regular_rows = records.iter().filter(|record| record.cells.len() == width).count();
            (width > 1).then(|| (find_header(&records, options).is_some(), regular_rows))
        };
        let scored =
            DELIMITERS.into_iter().rev().filter_map(|delimiter| Some((score(delimiter)?, delimiter)));
        let delimiter = scored.max_by_key(|&(score, _)| score).map_or(b',', |(_, delimiter)| delimiter);
        let mut sample = records(start, delimiter);
        let filled = |record: &Record| record.cells.iter().filter(|cell| !cell.is_empty()).count();
        let usual = commonest(sample.iter().map(filled));
        let header = find_header(&sample, options);
        let first = header.or_else(|| sample.iter().position(|record| 2 * filled(record) > usual));
        let title_rows = first.ok_or_else(|| Error::malformed("the file is empty"))?;
        sample.drain(..title_rows);
        let is_value = |cell: &String| cells::decimal(cell).is_some() || well_known::is_text(cell);
        let has_header = header.is_some() || !sample[0].cells.iter().any(is_value);
        let offset = if has_header { sample[0].span.end } else { sample[0].span.start };
        let used = |record: &Record| {
            record.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
        };
        let width = if has_header {
            // A spreadsheet pads its rows out to any column that was ever touched.
            sample[0].cells.len().min(sample.iter().map(used).max().unwrap_or(0))
        } else {
            usual_width(&sample)
        };
        check_column_count(width)?;
        let titles = if has_header { sample.remove(0).cells } else { Vec::new() };
        let names = unique_names((0..width).map(|index| {
            let title = titles.get(index).filter(|title| !title.is_empty());
            title.cloned().unwrap_or_else(|| format!("column_{}", index + 1))
        }));
        let decimal_mark = decimal_mark(&sample);
        Ok(Self { delimiter, decimal_mark, offset, has_header, title_rows, names, sample })
    }

    /// The filled cells of a column's first rows.
    pub fn values(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample
            .iter()
            .filter_map(move |row| row.cells.get(column))
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    pub fn content(&self, column: usize) -> ColumnContent {
        let filled = self.values(column).count();
        let mostly =
            |test: fn(&str) -> bool| 2 * self.values(column).filter(|cell| test(cell)).count() > filled;
        if mostly(|cell| cells::coordinate(cell).is_some()) && !mostly(well_known::is_text) {
            ColumnContent::Numbers
        } else if locate::is_geometry_name(&self.names[column])
            && self.values(column).any(well_known::is_text)
            || mostly(well_known::is_text)
            || filled == 0
                && ["wkt", "geometry"].contains(&self.names[column].to_lowercase().as_str())
                && locate::pairs(&self.names.iter().map(String::as_str).collect::<Vec<_>>()).is_empty()
        {
            ColumnContent::Geometry
        } else {
            ColumnContent::Other
        }
    }
}

fn records(text: &[u8], delimiter: u8) -> Vec<Record> {
    let (mut reader, mut record, mut records) = (reader(text, delimiter), csv::ByteRecord::new(), Vec::new());
    let mut start = 0;
    while records.len() < SAMPLE_ROWS && reader.read_byte_record(&mut record).unwrap_or(false) {
        let cells: Vec<String> =
            record.iter().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect();
        let end = reader.position().byte() as usize;
        if cells.iter().any(|cell| !cell.is_empty()) {
            records.push(Record { span: start..end, cells });
        }
        start = end;
    }
    records
}

/// Finds the first record that names coordinate or geometry columns.
fn find_header(records: &[Record], options: &SourceOptions) -> Option<usize> {
    let given = [&options.x, &options.y, &options.geometry].into_iter().flatten();
    let given: Vec<_> = given.filter(|name| name.parse::<usize>().is_err()).collect();
    let width = usual_width(records);
    records.iter().take(MAX_TITLE_ROWS).position(|record| {
        let names: Vec<_> = record.cells.iter().take(MAX_COLUMNS).map(String::as_str).collect();
        let has_location = !given.is_empty() && given.iter().all(|name| locate::find(&names, name).is_some())
            || !locate::pairs(&names).is_empty()
            || names.len() >= width && names.iter().any(|name| locate::is_geometry_name(name));
        // In a row of data, "North" and "East" are just values.
        let numbers =
            names.iter().filter(|name| name.parse::<i32>().is_err() && cells::decimal(name).is_some());
        has_location && numbers.count() < 2
    })
}

fn usual_width(records: &[Record]) -> usize {
    commonest(records.iter().map(|record| record.cells.len()))
}

/// The value that occurs most often. The greater one wins a tie.
fn commonest(values: impl Iterator<Item = usize>) -> usize {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(value, _)| value)
}

/// Detects the decimal mark. Three digits after a mark prove nothing, since it may group thousands.
fn decimal_mark(sample: &[Record]) -> char {
    let votes = |mark: char| {
        let proves = |cell: &&String| {
            cell.split_once(mark).is_some_and(|(_, fraction)| fraction.len() != 3)
                && cells::decimal(cell).is_some()
        };
        sample.iter().flat_map(|record| &record.cells).filter(proves).count()
    };
    if votes(',') > votes('.') { ',' } else { '.' }
}

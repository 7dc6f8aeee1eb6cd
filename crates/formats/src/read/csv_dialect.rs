//! How a CSV file is spelled, judged from its start.

use std::collections::BTreeMap;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;

use crate::attributes::free_name;
use crate::locate::{self, Holds};
use crate::table::MAX_COLUMNS;
use crate::{cells, well_known};

/// In the order in which they win a tie: the comma also occurs in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";

const SAMPLE_ROWS: usize = 200;
const MAX_TITLE_ROWS: usize = 50;

struct Record {
    /// Where it starts and ends in the text.
    span: [usize; 2],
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
        let score = |(_, records): &(u8, Vec<Record>)| {
            let (width, rows) = commonest(records.iter().map(|record| record.cells.len()));
            (width > 1 && find_header(records, options).is_some(), if width > 1 { rows } else { 0 })
        };
        let readings = DELIMITERS.into_iter().rev().map(|delimiter| (delimiter, records(start, delimiter)));
        let best = readings.max_by_key(score).filter(|reading| score(reading).1 > 0);
        let (delimiter, mut sample) = best.unwrap_or_else(|| (b',', records(start, b',')));
        let filled = |record: &Record| record.cells.iter().filter(|cell| !cell.is_empty()).count();
        let (usual, _) = commonest(sample.iter().map(filled));
        let header = find_header(&sample, options);
        let first = header.or_else(|| sample.iter().position(|record| 2 * filled(record) > usual));
        let title_rows = first.ok_or_else(|| Error::malformed("the file is empty"))?;
        sample.drain(..title_rows);
        let is_value = |cell: &String| cells::decimal(cell).is_some() || well_known::is_text(cell);
        let has_header = header.is_some() || !sample[0].cells.iter().any(is_value);
        let offset = sample[0].span[usize::from(has_header)];
        let used = |record: &Record| {
            record.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
        };
        let width = if has_header {
            sample[0].cells.len()
        } else {
            commonest(sample.iter().map(|it| it.cells.len())).0
        };
        // A spreadsheet pads its rows out to any column that was ever touched.
        let width = if has_header { width.min(sample.iter().map(used).max().unwrap_or(0)) } else { width };
        if width > MAX_COLUMNS {
            return Err(Error::malformed(format!("it has more than {MAX_COLUMNS} columns")));
        }
        let titles = if has_header { sample.remove(0).cells } else { Vec::new() };
        let mut names = Vec::new();
        for index in 0..width {
            let title = titles.get(index).filter(|title| !title.is_empty());
            let title = title.cloned().unwrap_or_else(|| format!("column_{}", index + 1));
            names.push(free_name(&title, |name| names.iter().any(|taken: &String| taken == name)));
        }
        Ok(Self {
            delimiter,
            decimal_mark: decimal_mark(&sample),
            offset,
            has_header,
            title_rows,
            names,
            sample,
        })
    }

    /// The filled cells of a column's first rows.
    pub fn values(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample
            .iter()
            .filter_map(move |row| row.cells.get(column))
            .map(String::as_str)
            .filter(|it| !it.is_empty())
    }

    pub fn holds(&self, column: usize) -> Holds {
        let filled = self.values(column).count();
        let mostly =
            |is_it: fn(&str) -> bool| 2 * self.values(column).filter(|cell| is_it(cell)).count() > filled;
        if mostly(|cell| cells::coordinate(cell).is_some()) && !mostly(well_known::is_text) {
            Holds::Numbers
        } else if locate::is_geometry_name(&self.names[column])
            && self.values(column).any(well_known::is_text)
            || mostly(well_known::is_text)
            || filled == 0
                && ["wkt", "geometry"].contains(&self.names[column].to_lowercase().as_str())
                && locate::pairs(&self.names.iter().map(String::as_str).collect::<Vec<_>>()).is_empty()
        {
            Holds::Geometry
        } else {
            Holds::Other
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
            records.push(Record { span: [start, end], cells });
        }
        start = end;
    }
    records
}

/// The first record that names the columns of a place.
fn find_header(records: &[Record], options: &SourceOptions) -> Option<usize> {
    let given = [&options.x, &options.y, &options.geometry].into_iter().flatten();
    let given: Vec<_> = given.filter(|name| name.parse::<usize>().is_err()).collect();
    let (width, _) = commonest(records.iter().map(|record| record.cells.len()));
    records.iter().take(MAX_TITLE_ROWS).position(|record| {
        let names: Vec<_> = record.cells.iter().take(MAX_COLUMNS).map(String::as_str).collect();
        let names_place = !given.is_empty() && given.iter().all(|name| locate::find(&names, name).is_some())
            || !locate::pairs(&names).is_empty()
            || names.len() >= width && names.iter().any(|name| locate::is_geometry_name(name));
        // In a row of data, "North" and "East" are just values.
        let numbers =
            names.iter().filter(|name| name.parse::<i32>().is_err() && cells::decimal(name).is_some());
        names_place && numbers.count() < 2
    })
}

/// The value that occurs most, the greater in a tie, and how often it does.
fn commonest(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// Three digits after a mark prove nothing, since it may group thousands.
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

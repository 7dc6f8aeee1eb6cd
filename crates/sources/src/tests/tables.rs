//! Opening, reading and writing tables, for the tests of files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use mapsieve_core::Progress;
use mapsieve_core::testing::assert_refused;
use mapsieve_formats::write::Writer;
use mapsieve_formats::{Columns, Dataset, Rows, ScanReport, attributes, well_known};
use mapsieve_io::SourceOptions;
use tempfile::tempdir;

use crate::Source;

pub fn open_with(path: impl AsRef<Path>, options: &SourceOptions) -> Arc<Dataset> {
    let Source::Files(mut layers) = crate::open(&path.as_ref().into(), options).unwrap() else {
        panic!("no files")
    };
    assert_eq!(layers.len(), 1);
    layers.remove(0)
}

pub fn open(path: impl AsRef<Path>) -> Arc<Dataset> {
    open_with(path, &SourceOptions::default())
}

pub struct Scanned {
    pub rows: Rows,
    pub report: ScanReport,
}

pub fn read(dataset: &Dataset) -> Scanned {
    let mut runs: Vec<Rows> = Vec::new();
    let mut keep = |rows| {
        runs.push(rows);
        Ok(())
    };
    let report = dataset.scan_in_order(Columns::All, None, &Progress::default(), &Ok, &mut keep).unwrap();
    assert!(runs.windows(2).all(|pair| pair[0].first_row + pair[0].len() as u64 <= pair[1].first_row));
    let picks = runs.iter().enumerate().flat_map(|(run, rows)| (0..rows.len()).map(move |row| (run, row)));
    let rows = Rows::interleave(&Vec::from_iter(&runs), &picks.collect::<Vec<_>>()).unwrap();
    Scanned { rows, report }
}

pub fn read_text(name: &str, text: impl AsRef<[u8]>) -> Scanned {
    read_text_with(name, text, &SourceOptions::default())
}

pub fn read_text_with(name: &str, text: impl AsRef<[u8]>, options: &SourceOptions) -> Scanned {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    read(&open_with(folder.path().join(name), options))
}

#[track_caller]
pub fn assert_refused_text(name: &str, text: impl AsRef<[u8]>, options: &SourceOptions, phrase: &str) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    assert_refused(crate::open(&folder.path().join(name).as_path().into(), options), phrase);
}

pub fn wkt(rows: &Rows) -> Vec<String> {
    let text = |row| {
        let mut text = String::new();
        rows.geometries.shape(row).into_iter().for_each(|shape| well_known::write_text(&mut text, shape));
        text
    };
    (0..rows.len()).map(text).collect()
}

pub fn column(rows: &Rows, name: &str) -> Vec<String> {
    let values = attributes::as_text(rows.attributes.column_by_name(name).unwrap()).unwrap();
    values.iter().map(|value| value.unwrap_or("∅").into()).collect()
}

pub fn write(path: &Path, rows: &Rows) {
    let mut writer = Writer::create(path, rows.attributes.schema()).unwrap();
    writer.write(rows).unwrap();
    writer.finish().unwrap();
}

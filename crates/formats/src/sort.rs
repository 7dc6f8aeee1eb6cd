//! Sorts a dataset into Morton order.

use std::path::Path;
use std::sync::atomic::Ordering;

use mapsieve_core::{Error, Progress, Result};
use rayon::prelude::*;

use crate::shapes::morton_key;
use crate::table::{RUN_BYTES, RUN_ROWS};
use crate::write::Writer;
use crate::{Columns, Dataset, Rows, ScanReport};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    morton: u64,
    run: u32,
    row: u32,
}

/// Writes a dataset as GeoParquet in Morton order, holding all its rows in memory. Rows with equal keys keep
/// their order, and those without geometry come last.
///
/// `progress` runs through twice: for reading, and for writing.
pub fn sort(dataset: &Dataset, path: &Path, progress: &Progress) -> Result<ScanReport> {
    let mut writer = Writer::create_sorted(path, dataset.schema()?.as_ref())?;
    let runs = parking_lot::Mutex::new(Vec::new());
    let report = dataset.scan(Columns::All, progress, &|rows| {
        let rows = match dataset.bbox {
            Some(bbox) => rows.take(&rows.geometries.touching(bbox))?,
            None => rows,
        };
        runs.lock().push(rows);
        Ok(())
    })?;
    let mut runs = runs.into_inner();
    runs.sort_unstable_by_key(|rows| rows.first_row);
    let keys = runs.par_iter().enumerate().flat_map_iter(|(run, rows)| {
        let key = |row: usize| rows.geometries.shape(row).map_or(u64::MAX, morton_key);
        (0..rows.len()).map(move |row| SortKey { morton: key(row), run: run as u32, row: row as u32 })
    });
    let mut keys: Vec<_> = keys.collect();
    keys.par_sort_unstable();
    progress.done.store(0, Ordering::Relaxed);
    progress.total.store(keys.len() as u64, Ordering::Relaxed);
    let runs: Vec<_> = runs.iter().collect();
    let gather = |keys: &[SortKey]| {
        let picks: Vec<_> = keys.iter().map(|key| (key.run as usize, key.row as usize)).collect();
        Rows::interleave(&runs, &picks)
    };
    let widest = runs.iter().map(|rows| rows.bytes() / rows.len().max(1)).max().unwrap_or(0);
    let step = (RUN_BYTES / widest.max(1)).clamp(1, RUN_ROWS / 4);
    for keys in keys.chunks(4 * step * rayon::current_num_threads()) {
        if progress.cancelled.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        for rows in keys.par_chunks(step).map(gather).collect::<Result<Vec<_>>>()? {
            writer.write(&rows)?;
        }
        progress.done.fetch_add(keys.len() as u64, Ordering::Relaxed);
    }
    writer.finish().map(|()| report)
}

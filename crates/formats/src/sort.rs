//! A dataset as GeoParquet in Morton order.

use std::path::Path;
use std::sync::atomic::Ordering;

use mapsieve_core::{Error, Progress, Result};
use rayon::prelude::*;

use super::shapes::morton_key;
use super::table::RUN_ROWS;
use super::write::Writer;
use super::{Columns, Dataset, Rows, ScanReport};

/// Rows with equal keys keep their order, and those without geometry come last. All are held in memory.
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
        (0..rows.len()).map(move |row| (key(row), run as u32, row as u32))
    });
    let mut keys: Vec<_> = keys.collect();
    keys.par_sort_unstable();
    progress.done.store(0, Ordering::Relaxed);
    progress.total.store(keys.len() as u64, Ordering::Relaxed);
    let runs: Vec<_> = runs.iter().collect();
    let gather = |keys: &[(u64, u32, u32)]| {
        Rows::interleave(
            &runs,
            &keys.iter().map(|&(_, run, row)| (run as usize, row as usize)).collect::<Vec<_>>(),
        )
    };
    for keys in keys.chunks(RUN_ROWS * rayon::current_num_threads()) {
        if progress.cancelled.load(Ordering::Relaxed) {
            return Err(Error::cancelled());
        }
        for rows in keys.par_chunks(RUN_ROWS / 4).map(gather).collect::<Result<Vec<_>>>()? {
            writer.write(&rows)?;
        }
        progress.done.fetch_add(keys.len() as u64, Ordering::Relaxed);
    }
    writer.finish().map(|()| report)
}

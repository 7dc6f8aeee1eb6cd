//! Sorts a dataset into Morton order.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Progress, Result, memory};
use mapsieve_io::atomic_file::folder_of;
use rayon::prelude::*;

use crate::shapes::morton_key;
use crate::write::{Purpose, Writer};
use crate::{Columns, Dataset, RowSorter, ScanReport};

/// Of the memory that is allowed, the rows that wait to be sorted take one part in so many.
pub const SORTING_SHARE: u64 = 4;

/// Writes a dataset as GeoParquet in Morton order, through temporary files beside it. Rows with equal keys keep
/// their order, and those without geometry come last.
pub fn sort(dataset: &Dataset, path: &Path, progress: &Progress) -> Result<ScanReport> {
    let schema = dataset.schema()?;
    let mut writer = Writer::create_parquet(path, &schema, Purpose::Sorted)?;
    let sorter = RowSorter::new(folder_of(path), schema, memory::allowed() / SORTING_SHARE);
    let cannot_write = |error: Error| error.about(format_args!("cannot write {}", path.display()));
    progress.plan(2);
    let report = dataset.scan(Columns::All, progress, &|rows| {
        let kept = dataset.bbox.map(|bbox| rows.geometries.touching(bbox));
        let key_of = |row: usize| {
            let is_kept = kept.as_ref().is_none_or(|kept| kept.binary_search(&(row as u32)).is_ok());
            is_kept.then(|| rows.geometries.shape(row).map_or(u64::MAX, morton_key))
        };
        sorter.add(&rows, key_of).map_err(cannot_write)
    })?;
    let merged = sorter.finish().map_err(cannot_write)?;
    progress.next_stage(merged.parts() as u64);
    for parts in (0..merged.parts()).collect::<Vec<_>>().chunks(rayon::current_num_threads()) {
        if progress.cancelled.load(Relaxed) {
            return Err(Error::cancelled());
        }
        let read = parts.par_iter().map(|&part| merged.read(part)).collect::<Result<Vec<_>>>();
        read.map_err(cannot_write)?.iter().try_for_each(|(rows, _)| writer.write(rows))?;
        progress.done.fetch_add(parts.len() as u64, Relaxed);
    }
    writer.finish().map(|()| report)
}

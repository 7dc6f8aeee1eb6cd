//! Counts the points in a box from a layer's index, without a scan of its files.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Progress, Result};
use mapsieve_formats::{Columns, Dataset, Rows, ScanReport, rows_within};
use mapsieve_geo::{Bounds, Position, Rect};
use mapsieve_index::{Catalog, decimals};
use mapsieve_mesh::{CHUNK_POINTS, PointRun};
use rayon::prelude::*;

/// The points of a chunk that lie in a box.
#[derive(Default)]
struct Found {
    inside: u64,
    /// The rows of those that lie so near its edge that only their exact coordinates can tell.
    undecided: Vec<u32>,
}

/// Whether all or none of what rounds to a position of `rect` lies in the box. `None` if some does.
fn holds(bbox: Bounds, rect: Rect) -> Option<bool> {
    let area = rect.source_bounds();
    let covers = |copy: Bounds| {
        copy.west <= area.west
            && area.unwrapped_east() <= copy.east
            && copy.south <= area.south
            && area.north <= copy.north
    };
    if bbox.overlaps(area) { bbox.copies_meeting(area).any(covers).then_some(true) } else { Some(false) }
}

struct Search<'a> {
    bbox: Bounds,
    run: &'a PointRun,
    needs_source: bool,
}

impl Search<'_> {
    /// Halves consecutive points of the run, from `first` on, until the box holds each part wholly or not at all.
    fn bisect(&self, first: usize, points: &[Position], found: &mut Found) {
        let rect = Rect::around(points);
        let place = || (rect.min == rect.max && !self.needs_source).then(|| decimals::recover(rect.min))?;
        match holds(self.bbox, rect).or_else(|| place().map(|place| self.bbox.contains(place))) {
            Some(is_inside) => found.inside += if is_inside { points.len() as u64 } else { 0 },
            None if rect.min == rect.max => {
                found
                    .undecided
                    .extend((first..first + points.len()).filter_map(|index| self.run.id_of(index)));
            }
            None => {
                let (front, back) = points.split_at(points.len() / 2);
                self.bisect(first, front, found);
                self.bisect(first + front.len(), back, found);
            }
        }
    }

    fn in_chunk(&self, index: usize) -> Found {
        let (mut found, chunk) = (Found::default(), self.run.chunks[index]);
        match holds(self.bbox, chunk.bounds) {
            Some(is_inside) => found.inside = if is_inside { chunk.count.into() } else { 0 },
            None => self.bisect(index * CHUNK_POINTS as usize, &self.run.positions_of(index), &mut found),
        }
        found
    }
}

/// Returns `None` unless the cache has an intact index of the whole dataset.
pub fn count_within(
    dataset: &Dataset,
    bbox: Bounds,
    progress: &Progress,
) -> Result<Option<(u64, ScanReport)>> {
    let Some(points) = Catalog::new(dataset, mapsieve_io::disk_cache::root()).whole() else {
        return Ok(None);
    };
    let (mut inside, mut rows) = (0, Vec::new());
    for run in points.runs() {
        let search = Search { bbox, run, needs_source: points.needs_source };
        let chunks = (0..run.chunks.len()).into_par_iter().map(|index| search.in_chunk(index));
        for found in
            chunks.filter(|found| found.inside > 0 || !found.undecided.is_empty()).collect::<Vec<_>>()
        {
            inside += found.inside;
            rows.extend(found.undecided);
        }
    }
    if points.runs().any(|run| run.is_damaged()) {
        return Ok(None);
    }
    rows.par_sort_unstable();
    dataset.confirm_rows(points.report.rows);
    let (count, decided) = (AtomicU64::new(inside), AtomicU64::new(0));
    dataset.scan_rows(
        Columns::None,
        Some(&rows),
        false,
        progress,
        &|Rows { first_row, geometries, .. }| {
            let wanted = rows_within(&rows, first_row..first_row + geometries.len() as u64);
            let places =
                wanted.iter().filter_map(|&row| geometries.shape((u64::from(row) - first_row) as usize));
            count
                .fetch_add(places.filter(|shape| bbox.contains(shape.vertices()[0])).count() as u64, Relaxed);
            decided.fetch_add(wanted.len() as u64, Relaxed);
            Ok(())
        },
    )?;
    Ok((decided.into_inner() == rows.len() as u64)
        .then(|| (count.into_inner(), dataset.with_unopened(points.report))))
}

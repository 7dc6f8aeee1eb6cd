//! The exact least, mean and greatest of charted fields whose codes are shared, read from the source at rest.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mapsieve_analysis::{Column, FeatureIndex, FilterSet, ScanRequest, Totals, check_room_to_list};
use mapsieve_core::{Error, Progress, Result, Shared};
use mapsieve_filter::{Cells, find_field};
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::passes::points::{Overlap, PointView};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::shapes::shapes_in_view;

/// Listing the rows of more features would keep the cores from the map for over a second.
pub const MAX_FEATURES: u64 = 20_000_000;

/// Inputs that change within this time are those of a drag, and cost nothing.
const REST: Duration = Duration::from_millis(150);

#[derive(Clone, PartialEq)]
pub struct ExactInputs {
    pub columns: Vec<Shared<Column>>,
    pub filters: FilterSet,
    pub view: PointView,
}

impl ExactInputs {
    /// The totals of each column, over what is in view and passes.
    pub fn read(self, index: &FeatureIndex, progress: &Progress) -> Result<Vec<Totals>> {
        std::thread::sleep(REST);
        let (rows, schema) = (self.rows(index, progress)?, index.row_source.schema()?);
        let fields = self.columns.iter().map(|column| find_field(&schema, &column.field));
        let read = |field: Result<usize>| {
            let all = Mutex::new(Totals::EMPTY);
            let request = ScanRequest { columns: &[field?], geometry: false, rows: Some(&rows) };
            index.row_source.scan(request, progress, |batch| {
                let cells = Cells::of(&batch.columns[0])?;
                let numbers = batch.wanted_offsets().filter_map(|offset| cells.number(offset));
                let (totals, mut all) =
                    (numbers.map(Totals::of).fold(Totals::EMPTY, Totals::merged), all.lock());
                *all = all.merged(totals);
                Ok(())
            })?;
            Ok(all.into_inner())
        };
        fields.map(read).collect()
    }

    fn rows(&self, index: &FeatureIndex, progress: &Progress) -> Result<Vec<u32>> {
        let is_wanted = || !progress.cancelled.load(Relaxed);
        let points = || {
            (0..index.chunks()).into_par_iter().filter(|_| is_wanted()).flat_map_iter(|chunk| {
                let (first, overlap) =
                    (chunk * CHUNK_POINTS as usize, self.view.overlap(index.chunk(chunk).bounds));
                let count = if overlap == Overlap::Outside { 0 } else { index.chunk(chunk).count as usize };
                let positions = (overlap == Overlap::Straddling).then(|| index.positions_of(chunk));
                let is_seen = move |item: &usize| {
                    positions.as_ref().is_none_or(|positions| self.view.sees(positions[item - first]))
                };
                (first..first + count).filter(is_seen)
            })
        };
        let shapes = || shapes_in_view(index, Some(self.view)).filter(|_| is_wanted());
        let items = || points().chain(shapes()).filter(|&item| self.filters.keeps(item));
        // The chart that allowed this may be that of an earlier view.
        let count = items().count() as u64;
        if count > MAX_FEATURES {
            return Err(Error::usage("too many features are in view"));
        }
        check_room_to_list(count)?;
        let mut rows: Vec<_> = items().filter_map(|item| index.row_of(item)).collect();
        if !is_wanted() {
            return Err(Error::cancelled());
        }
        rows.par_sort_unstable();
        index.checked(rows)
    }
}

//! Finds the rows of a region in a layer's index, so that a query reads few of them or none.

use std::sync::Arc;

use mapsieve_analysis::{Bits, Cover, FeatureIndex, FilterSet, Region, RowSource, check_room_to_list};
use mapsieve_formats::{Dataset, ScanReport};
use mapsieve_geo::{Bounds, LonLat};
use mapsieve_index::Catalog;
use rayon::prelude::*;

/// Listing more than one in so many rows would take longer than it saves.
const LISTED_SHARE: u64 = 50;

/// So many rows are listed in any layer.
const FEW_ROWS: u64 = 100_000;

/// What the index knows of a region.
pub struct Candidates {
    /// The number of rows that lie in it, and are not listed.
    pub inside: u64,
    /// The other rows that may lie in it, in ascending order.
    pub rows: Vec<u32>,
    pub report: ScanReport,
}

fn cover_by_box(bbox: Bounds, area: Bounds) -> Cover {
    if (area.west, area.south) == (area.east, area.north) {
        // A scan tests a place in this way, and may round differently beyond 180°.
        return if bbox.contains(LonLat { lon: area.west, lat: area.south }) {
            Cover::Inside
        } else {
            Cover::Outside
        };
    }
    let covers = |copy: Bounds| {
        copy.west <= area.west
            && area.unwrapped_east() <= copy.east
            && copy.south <= area.south
            && area.north <= copy.north
    };
    match bbox.overlaps(area) {
        false => Cover::Outside,
        true if bbox.copies_meeting(area).any(covers) => Cover::Inside,
        true => Cover::Partly,
    }
}

/// Looks for the rows in the box and in all of the regions. Unless it `lists_all`, those that surely are only count.
/// Returns `None` if the layer has no intact index, or if a scan is better.
pub fn candidates(
    dataset: &Arc<Dataset>,
    bbox: Option<Bounds>,
    regions: &[Region],
    lists_all: bool,
) -> Option<Candidates> {
    let stored = Catalog::new(dataset, mapsieve_io::disk_cache::root()).whole()?;
    if bbox.is_none() && regions.is_empty() {
        // Rows without geometry count too.
        return Some(Candidates {
            inside: stored.report.rows,
            rows: Vec::new(),
            report: dataset.with_unopened(stored.report),
        });
    }
    let index =
        FeatureIndex::new(RowSource::of_file(dataset.clone(), stored.report.rows, true), &stored.mesh);
    let cover = |area: Bounds| {
        bbox.map(|bbox| cover_by_box(bbox, area))
            .into_iter()
            .chain(regions.iter().map(|region| region.cover(area)))
            .min()
            .unwrap_or(Cover::Inside)
    };
    let (sure, undecided): (Bits, _) =
        mapsieve_core::scheduler::overlapping(index.is_remote(), || index.covered(&cover));
    let count = FilterSet::default().count(&sure);
    let (inside, listed) =
        if lists_all { (0, count + undecided.len() as u64) } else { (count, undecided.len() as u64) };
    if listed > FEW_ROWS.max(stored.report.rows / LISTED_SHARE) || check_room_to_list(listed).is_err() {
        return None;
    }
    let mut rows = if lists_all { index.rows(&sure, &FilterSet::default()).ok()? } else { Vec::new() };
    rows.par_extend(undecided.into_par_iter().filter_map(|item| index.row_of(item)));
    rows.par_sort_unstable();
    index.checked(Candidates { inside, rows, report: dataset.with_unopened(stored.report) }).ok()
}

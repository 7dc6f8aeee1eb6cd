//! The CPU's version of `shared/counters.wgsl`: which counter a point goes to, and what it adds there.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_analysis::{CATEGORIES, Coloring, NO_VALUE};
use mapsieve_geo::Position;
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_style::PointMode;

use super::layout::{CARRY_OFFSET, SUM_PLANE, TOP_PLANE};
use super::{PointAttributes, PointView};

impl PointView {
    #[inline]
    pub fn sees(&self, at: Position) -> bool {
        (0..2).all(|axis| at[axis].wrapping_sub(self.origin[axis]) <= self.span[axis])
    }

    /// Where a position lies, in 256ths of a pixel from the counters' corner.
    #[inline]
    pub(super) fn subpixel_of(&self, at: Position) -> [u32; 2] {
        let pixel = self.transform.pixels_from_corner(at);
        [0, 1].map(|axis| ((pixel[axis] * 256.0) as u32).min(self.grid.size[axis] * 256 - 1))
    }

    /// The counter of a position that is in view.
    #[inline]
    pub(super) fn nearest_counter(&self, at: Position) -> usize {
        let cell = match self.grid.shift {
            0 => self.subpixel_of(at).map(|subpixel| subpixel >> 8),
            _ => self.grid.cell_of(at),
        };
        self.grid.index_of(cell) as usize
    }

    pub(super) fn counter_of(&self, at: Position) -> Option<usize> {
        self.sees(at).then(|| self.nearest_counter(at))
    }
}

/// The words of all planes of counters.
pub(super) trait Planes {
    /// Returns the value before.
    fn add(&self, index: usize, value: u32) -> u32;

    fn raise(&self, index: usize, value: u32);
}

impl Planes for [AtomicU32] {
    fn add(&self, index: usize, value: u32) -> u32 {
        self[index].fetch_add(value, Relaxed)
    }

    fn raise(&self, index: usize, value: u32) {
        self[index].fetch_max(value, Relaxed);
    }
}

#[inline]
pub(super) fn add_style_code(
    words: &(impl Planes + ?Sized),
    view: &PointView,
    counter: usize,
    coloring: Coloring,
    style_code: u32,
) {
    let word = |plane: u32| plane as usize * view.counters() as usize + counter;
    words.raise(word(TOP_PLANE), style_code >> 8);
    let sums = match (coloring, style_code & 255) {
        (Coloring::True, _) => [1, style_code & 31, style_code >> 5 & 31, style_code >> 10 & 31],
        (Coloring::Ramp, index) if index != u32::from(NO_VALUE) => [1, index, 0, 0],
        (Coloring::Category, index) => {
            words.add(word(SUM_PLANE + index.min(CATEGORIES as u32 + 1)), 1);
            return;
        }
        _ => return,
    };
    for (plane, sum) in (SUM_PLANE..).zip(sums).filter(|&(_, sum)| sum > 0) {
        if words.add(word(plane), sum) > !sum {
            words.add(word(plane + CARRY_OFFSET), 1);
        }
    }
}

/// Counters that many threads fill.
pub(super) struct Counters<'a> {
    pub view: &'a PointView,
    pub attributes: &'a PointAttributes,
    values: Vec<AtomicU32>,
}

impl<'a> Counters<'a> {
    pub fn new(view: &'a PointView, attributes: &'a PointAttributes) -> Self {
        let values = (0..view.counters() * view.planes).map(|_| AtomicU32::new(0)).collect();
        Self { view, attributes, values }
    }

    /// Adds points, by their place in the set, as if they were at `at`.
    pub fn add(&self, counter: usize, at: Position, places: &[usize]) {
        if !self.view.is(PointMode::Markers) {
            self.values[counter].fetch_add(places.len() as u32, Relaxed);
        } else if !places.is_empty() {
            self.values[counter].fetch_max(self.view.grid.thinning_rank(at), Relaxed);
        }
        if let Some(point_styles) = &self.attributes.styles {
            for &place in places {
                add_style_code(
                    &self.values[..],
                    self.view,
                    counter,
                    point_styles.styles.coloring,
                    point_styles.of(place).into(),
                );
            }
        }
    }

    /// Adds each point of a chunk that survives, and returns how many do.
    pub fn add_chunk(&self, chunk: usize, positions: &[Position]) -> u32 {
        let kept = (chunk * CHUNK_POINTS as usize..)
            .zip(positions)
            .filter(|&(place, _)| self.attributes.filters.keeps(place));
        kept.filter_map(|(place, &at)| {
            self.view.counter_of(at).map(|counter| self.add(counter, at, &[place]))
        })
        .count() as u32
    }

    pub fn into_values(self) -> Vec<u32> {
        self.values.into_iter().map(AtomicU32::into_inner).collect()
    }
}

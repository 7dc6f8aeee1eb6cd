//! The host's side of `shared/bins.wgsl`: which counter a point goes to, and with what.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_analysis::{CATEGORIES, Coloring, NO_VALUE};
use mapsieve_geo::{Position, morton};
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_style::PointMode;

use super::{PointAttributes, PointView};

impl PointView {
    pub fn sees(&self, at: Position) -> bool {
        (0..2).all(|axis| at[axis].wrapping_sub(self.origin[axis]) <= self.span[axis])
    }

    /// In 256ths of a pixel.
    pub(super) fn subpixel_of(&self, at: Position) -> [u32; 2] {
        [0, 1].map(|axis| {
            let place =
                (at[axis].wrapping_sub(self.origin[axis]) as f32 + self.lead[axis]) * self.pixels_per_unit;
            ((place * 256.0) as u32).min(self.grid[axis] * 256 - 1)
        })
    }

    pub(super) fn counter_of(&self, at: Position) -> Option<usize> {
        let shift = self.cell_shift;
        let [x, y] = match shift {
            0 => self.subpixel_of(at).map(|subpixel| subpixel >> 8),
            _ => [0, 1].map(|axis| at[axis].wrapping_sub(self.origin[axis] >> shift << shift) >> shift),
        };
        self.sees(at).then(|| (y * self.grid[0] + x) as usize)
    }
}

/// Counters that many threads fill.
pub(super) struct Counters<'a> {
    view: &'a PointView,
    point_attributes: &'a PointAttributes,
    values: Vec<AtomicU32>,
}

impl<'a> Counters<'a> {
    pub fn new(view: &'a PointView, point_attributes: &'a PointAttributes) -> Self {
        Self {
            view,
            point_attributes,
            values: (0..view.counters() * view.planes).map(|_| AtomicU32::new(0)).collect(),
        }
    }

    /// Adds points, by their place in the set, as if they were at `at`.
    pub fn add(&self, counter: usize, at: Position, places: &[usize]) {
        if !self.view.is(PointMode::Markers) {
            self.values[counter].fetch_add(places.len() as u32, Relaxed);
        } else if !places.is_empty() {
            let key = morton::encode(at.map(|at| at << (32 - self.view.cell_shift) >> 16)) as u32;
            self.values[counter].fetch_max((!key).max(1), Relaxed);
        }
        if let Some(own) = &self.point_attributes.styles {
            for &place in places {
                self.add_style_code(counter, own.styles.coloring, own.of(place).into());
            }
        }
    }

    fn add_style_code(&self, counter: usize, coloring: Coloring, style_code: u32) {
        let plane = |plane: usize| &self.values[plane * self.view.counters() as usize + counter];
        plane(1).fetch_max(style_code >> 8, Relaxed);
        let sums = match (coloring, style_code & 255) {
            (Coloring::True, _) => [1, style_code & 31, style_code >> 5 & 31, style_code >> 10 & 31],
            (Coloring::Ramp, index) if index != u32::from(NO_VALUE) => [1, index, 0, 0],
            (Coloring::Category, index) => {
                plane(2 + (index as usize).min(CATEGORIES + 1)).fetch_add(1, Relaxed);
                return;
            }
            _ => return,
        };
        for (index, sum) in (2..).zip(sums) {
            if plane(index).fetch_add(sum, Relaxed) > !sum {
                plane(index + 4).fetch_add(1, Relaxed);
            }
        }
    }

    /// Adds each point of a chunk that survives, and returns how many do.
    pub fn deposit_each(&self, chunk: usize, positions: &[Position]) -> u32 {
        let kept = (chunk * CHUNK_POINTS as usize..)
            .zip(positions)
            .filter(|&(place, _)| self.point_attributes.filters.keeps(place));
        kept.filter_map(|(place, &at)| {
            self.view.counter_of(at).map(|counter| self.add(counter, at, &[place]))
        })
        .count() as u32
    }

    pub fn into_values(self) -> Vec<u32> {
        self.values.into_iter().map(AtomicU32::into_inner).collect()
    }
}

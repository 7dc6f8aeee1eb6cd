//! The host's side of `shared/bins.wgsl`: which counter a point goes to, and with what.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{PointMode, PointView};
use crate::geo::{Position, morton};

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
    values: Vec<AtomicU32>,
}

impl<'a> Counters<'a> {
    pub fn new(view: &'a PointView) -> Self {
        Self { view, values: (0..view.counters()).map(|_| AtomicU32::new(0)).collect() }
    }

    pub fn add(&self, counter: usize, count: u32) {
        self.values[counter].fetch_add(count, Relaxed);
    }

    /// Adds `count` points at `at`, and returns how many of them are in view.
    pub fn deposit(&self, at: Position, count: u32) -> u32 {
        let Some(counter) = self.view.counter_of(at) else { return 0 };
        if self.view.is(PointMode::Markers) {
            let key = morton::encode(at.map(|at| at << (32 - self.view.cell_shift) >> 16)) as u32;
            self.values[counter].fetch_max((!key).max(1), Relaxed);
        } else {
            self.add(counter, count);
        }
        count
    }

    pub fn deposit_each(&self, positions: &[Position]) -> u32 {
        positions.iter().map(|&at| self.deposit(at, 1)).sum()
    }

    pub fn into_values(self) -> Vec<u32> {
        self.values.into_iter().map(AtomicU32::into_inner).collect()
    }
}

//! Counts points on the CPU as they are read, so that one picture needs neither an index nor memory for each point.

use std::cell::Cell;

use mapsieve_analysis::Coloring;
use mapsieve_geo::Position;
use mapsieve_style::PointMode;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::counters::{Planes, add_style_code};
use super::layout::{CARRY_OFFSET, SUM_PLANE, TOP_PLANE};
use super::{CpuCounts, PointView};

impl Planes for [Cell<u32>] {
    #[inline]
    fn add(&self, index: usize, value: u32) -> u32 {
        self[index].replace(self[index].get().wrapping_add(value))
    }

    #[inline]
    fn raise(&self, index: usize, value: u32) {
        self[index].set(self[index].get().max(value));
    }
}

#[derive(Default)]
struct Tally {
    /// Empty until the first point comes.
    counters: Vec<u32>,
    survivors: u64,
}

pub struct StreamCounter {
    view: PointView,
    coloring: Coloring,
    /// Threads would contend for shared counters, since many points fall on few pixels.
    tallies: Vec<Mutex<Tally>>,
}

impl StreamCounter {
    /// Each thread gets its own counters, as far as those fit in `memory` bytes.
    pub fn new(view: PointView, coloring: Coloring, memory: u64) -> Self {
        let affordable = memory / (4 * u64::from(view.counters()) * u64::from(view.planes)).max(1);
        let tallies = affordable.clamp(1, rayon::current_num_threads() as u64);
        Self { view, coloring, tallies: (0..tallies).map(|_| Mutex::default()).collect() }
    }

    fn words(&self) -> usize {
        self.view.counters() as usize * self.view.planes as usize
    }

    /// Adds points that are in view. `style_codes` has one for each, unless there is no coloring.
    pub fn add(&self, positions: &[Position], style_codes: &[u16]) {
        let view = &self.view;
        let counters: Vec<_> = positions.iter().map(|&at| view.nearest_counter(at) as u32).collect();
        let free = self.tallies.iter().find_map(Mutex::try_lock);
        let tally = &mut *free.unwrap_or_else(|| self.tallies[positions.len() % self.tallies.len()].lock());
        if tally.counters.is_empty() {
            tally.counters = vec![0; self.words()];
        }
        tally.survivors += positions.len() as u64;
        // The sum of all tallies must fit a counter. A pixel that has more points looks the same.
        let (full, thins) = (u32::MAX / self.tallies.len() as u32, view.is(PointMode::Markers));
        let cells = Cell::from_mut(&mut tally.counters[..]).as_slice_of_cells();
        for (index, (counter, &at)) in counters.into_iter().zip(positions).enumerate() {
            let counter = counter as usize;
            if thins {
                cells.raise(counter, view.grid.thinning_rank(at));
            } else if cells[counter].get() < full {
                cells.add(counter, 1);
            } else {
                continue;
            }
            if let Some(&code) = style_codes.get(index) {
                add_style_code(cells, view, counter, self.coloring, code.into());
            }
        }
    }

    pub fn finish(self) -> CpuCounts {
        let (mut counters, size) = (vec![0_u32; self.words()], self.view.counters() as usize);
        let tallies: Vec<_> =
            self.tallies.into_iter().map(Mutex::into_inner).filter(|tally| tally.survivors > 0).collect();
        let sum = |word: usize| tallies.iter().map(|tally| u64::from(tally.counters[word])).sum::<u64>();
        let has_carries = matches!(self.coloring, Coloring::Ramp | Coloring::True);
        for (plane, words) in (0..).zip(counters.chunks_mut(size)) {
            let is_greatest = plane == TOP_PLANE || plane == 0 && self.view.is(PointMode::Markers);
            let is_carry = has_carries && plane >= SUM_PLANE + CARRY_OFFSET;
            words.par_iter_mut().enumerate().for_each(|(counter, merged)| {
                let word = plane as usize * size + counter;
                *merged = if is_greatest {
                    tallies.iter().map(|tally| tally.counters[word]).max().unwrap_or(0)
                } else {
                    (sum(word) + if is_carry { sum(word - CARRY_OFFSET as usize * size) >> 32 } else { 0 })
                        as u32
                };
            });
        }
        CpuCounts { view: self.view, counters, survivors: tallies.iter().map(|tally| tally.survivors).sum() }
    }
}

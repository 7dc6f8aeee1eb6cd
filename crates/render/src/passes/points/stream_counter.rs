//! Counts points on the CPU as they are read, so that one picture needs neither an index nor memory for each point.
//!
//! Threads would contend for the counters, since many points fall on few pixels. So each thread first adds a point to
//! one word of its own, which packs a count and a sum, and moves that to the counters when it is full.

use mapsieve_analysis::{Coloring, NO_VALUE, PLAIN_SIZE, SELECTED_BIT, vote_of};
use mapsieve_geo::Position;
use mapsieve_style::PointMode;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::counters::Counters;
use super::layout::{SUM_PLANE, TOP_PLANE};
use super::{CpuCounts, PointView};

/// A word has its sum in this many low bits, and its count above them.
const SUM_BITS: u32 = 20;
const ONE: u32 = 1 << SUM_BITS;
const FULL: u32 = u32::MAX << SUM_BITS;

/// A counter with more points than this looks the same, and would soon overflow.
const MAX_COUNT: u32 = u32::MAX - (1 << 24);

/// A word for each counter in each lane. A lane holds one category, one channel of a true colour, or for a ramp
/// the points with a value or those without.
#[derive(Default)]
struct Tally {
    /// Empty until its first point comes.
    words: Vec<u32>,
    survivors: u64,
}

pub struct StreamCounter {
    counters: Counters,
    coloring: Coloring,
    is_sized: bool,
    lanes: usize,
    tallies: Vec<Mutex<Tally>>,
}

impl StreamCounter {
    /// Each thread gets its own words, as far as those fit in `memory` bytes.
    pub fn new(view: PointView, coloring: Coloring, is_sized: bool, memory: u64) -> Self {
        let lanes = match coloring {
            Coloring::None | Coloring::Weight | Coloring::Plain => 1,
            Coloring::Ramp => 2,
            Coloring::True => 3,
            Coloring::Category => (view.planes - SUM_PLANE) as usize,
        };
        let affordable = memory / (4 * lanes as u64 * u64::from(view.counters())).max(1);
        let tallies = (0..affordable.clamp(1, rayon::current_num_threads() as u64)).map(|_| Mutex::default());
        Self { counters: Counters::new(&view), coloring, is_sized, lanes, tallies: tallies.collect() }
    }

    /// Adds points that are in view. `style_codes` has one for each, unless there is no coloring.
    pub fn add(&self, positions: &[Position], style_codes: &[u16]) {
        let view = self.counters.view;
        let counters: Vec<_> = positions.iter().map(|&at| view.nearest_counter(at) as u32).collect();
        if view.is(PointMode::Markers) {
            counters.iter().zip(positions).for_each(|(&counter, &at)| {
                self.counters.raise(0, counter as usize, view.grid.thinning_rank(at));
            });
        }
        if self.is_sized || self.coloring == Coloring::True {
            counters.iter().zip(style_codes).for_each(|(&counter, &code)| {
                self.counters.raise(TOP_PLANE, counter as usize, (code >> 8).into());
            });
        }
        let free = self.tallies.iter().find_map(Mutex::try_lock);
        let tally = &mut *free.unwrap_or_else(|| self.tallies[positions.len() % self.tallies.len()].lock());
        tally.survivors += positions.len() as u64;
        if tally.words.is_empty() {
            tally.words = vec![0; self.lanes * view.counters() as usize];
        }
        let (words, size) = (&mut tally.words[..], view.counters() as usize);
        let coded = counters.iter().zip(style_codes).map(|(&counter, &code)| (counter as usize, code));
        match self.coloring {
            Coloring::None | Coloring::Weight | Coloring::Plain => {
                self.add_words(words, counters.iter().map(|&counter| (counter as usize, 0)));
            }
            Coloring::Ramp => {
                let lane = |code: u16| usize::from(code as u8 == NO_VALUE);
                self.add_words(words, coded.map(|(counter, code)| (lane(code) * size + counter, code & 255)));
            }
            Coloring::Category => {
                let lane = |code: u16| vote_of(code as u8, self.lanes);
                self.add_words(words, coded.map(|(counter, code)| (lane(code) * size + counter, 0)));
            }
            Coloring::True => {
                for lane in 0..3 {
                    self.add_words(
                        words,
                        coded.clone().map(|(counter, code)| (lane * size + counter, code >> (5 * lane) & 31)),
                    );
                }
            }
        }
    }

    /// Adds a point with a value to each of some words. The loop is short, so that it waits for many words at once.
    fn add_words(&self, words: &mut [u32], points: impl Iterator<Item = (usize, u16)>) {
        for (index, value) in points {
            words[index] += ONE + u32::from(value);
            if words[index] >= FULL {
                self.flush(index, std::mem::take(&mut words[index]));
            }
        }
    }

    #[cold]
    fn flush(&self, index: usize, word: u32) {
        let size = self.counters.view.counters() as usize;
        let (lane, counter) = (index / size, index % size);
        let (counters, count, sum) = (&self.counters, word >> SUM_BITS, word % ONE);
        let is_first_of_point = self.coloring != Coloring::True || lane == 0;
        if !counters.view.is(PointMode::Markers) {
            if counters.get(0, counter) > MAX_COUNT {
                return;
            }
            counters.add_to_plane(0, counter, if is_first_of_point { count } else { 0 });
        }
        if self.coloring != Coloring::None && self.coloring != Coloring::True && !self.is_sized {
            counters.raise(TOP_PLANE, counter, (SELECTED_BIT >> 8 | PLAIN_SIZE).into());
        }
        match (self.coloring, lane as u32) {
            (Coloring::Category, category) => _ = counters.add_to_plane(SUM_PLANE + category, counter, count),
            (Coloring::Ramp, channel @ 0) | (Coloring::True, channel) => {
                counters.add_to_plane(SUM_PLANE, counter, if is_first_of_point { count } else { 0 });
                counters.add_to_sum(channel, counter, sum);
            }
            _ => {}
        }
    }

    pub fn finish(mut self) -> CpuCounts {
        /// The words that one thread finishes at a time.
        const STEP: usize = 1 << 14;
        let tallies: Vec<_> = std::mem::take(&mut self.tallies).into_iter().map(Mutex::into_inner).collect();
        let view = self.counters.view;
        (0..self.lanes * view.counters() as usize).into_par_iter().step_by(STEP).for_each(|first| {
            let words =
                tallies.iter().flat_map(|tally| tally.words.iter().enumerate().skip(first).take(STEP));
            words.filter(|&(_, &word)| word > 0).for_each(|(index, &word)| self.flush(index, word));
        });
        CpuCounts {
            view,
            counters: self.counters.into_values(),
            survivors: tallies.iter().map(|tally| tally.survivors).sum(),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec2, UVec2};
    use mapsieve_geo::{Camera, View};

    use super::*;
    use crate::passes::points::PointRenderParams;

    #[test]
    fn the_counters_are_those_of_adding_each_point_to_them() {
        let view = View::new(Camera::new(DVec2::splat(2e9), 3.0), UVec2::new(40, 30), 1.0);
        let colorings = [Coloring::None, Coloring::Plain, Coloring::Ramp, Coloring::Category, Coloring::True];
        for (seed, coloring) in (0..30).zip(colorings.into_iter().cycle()) {
            let mode = [PointMode::Auto, PointMode::Markers, PointMode::Grid][seed as usize / 5 % 3];
            let is_sized = seed >= 15 && ![Coloring::None, Coloring::True].contains(&coloring);
            let view = PointView::new(
                view,
                PointRenderParams { mode, coloring, is_sized, radius: 2.0, ..Default::default() },
            )
            .unwrap();
            let mut random = fastrand::Rng::with_seed(seed);
            let mut point = || {
                // Half of them share a pixel, so that its words fill.
                let at = [0, 1].map(|axis| view.origin[axis] + random.u32(..view.span[axis]));
                let size = if is_sized { random.u16(1..97) } else { PLAIN_SIZE } << 8;
                let index = [random.u16(..12), random.u16(..256), NO_VALUE.into()][random.usize(..3)];
                let bits = if coloring == Coloring::True { random.u16(..1 << 15) } else { size | index };
                (if random.bool() { at } else { view.origin }, SELECTED_BIT | bits)
            };
            let (positions, codes): (Vec<_>, Vec<_>) = (0..60_000).map(|_| point()).unzip();
            let (streamed, plain) =
                (StreamCounter::new(view, coloring, is_sized, seed % 2 * u64::MAX), Counters::new(&view));
            positions
                .par_chunks(7000)
                .zip(codes.par_chunks(7000))
                .for_each(|(positions, codes)| streamed.add(positions, codes));
            for (&at, &code) in positions.iter().zip(&codes) {
                let counter = view.counter_of(at).unwrap();
                plain.add_count(counter, at, 1);
                if coloring != Coloring::None {
                    plain.add_style_code(counter, coloring, code.into(), 1);
                }
            }
            let CpuCounts { counters, survivors, .. } = streamed.finish();
            assert!(counters == plain.into_values() && survivors == 60_000, "{seed}");
        }
    }
}

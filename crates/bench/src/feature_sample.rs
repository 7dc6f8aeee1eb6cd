//! Finding where a source's features crowd, from an even sample of them.

use std::collections::HashMap;

use glam::{DVec2, IVec2, UVec2};
use mapsieve_engine::{Engine, Source};
use mapsieve_geo::{Position, Rect};
use rayon::prelude::*;

const MAX_SAMPLES: u64 = 1 << 17;

/// A screenful is looked for in steps of this fraction of its width and its height.
const STEPS_PER_SCREEN: i32 = 4;

/// Where 0,0 lies. Points there mostly stand for no place.
const ORIGIN: Position = [1 << 31; 2];

/// The positions of every n-th point and the middles of every n-th shape, without those at 0,0.
pub struct FeatureSample(Vec<Position>);

impl FeatureSample {
    /// Shapes come from their index, so that they count whether they are drawn in full or as dots.
    pub fn of(engine: &Engine) -> Self {
        let step = engine.resident().div_ceil(MAX_SAMPLES).max(1) as usize;
        let mut places = Vec::new();
        for (_, features) in engine.data().flat_map(Source::features) {
            let set = &features.points.set;
            places.extend(set.every_nth(0..set.chunks().len(), step));
            if let Some(shapes) = features.index.as_ref().map(|index| &index.shapes) {
                places.par_extend(
                    (0..shapes.len())
                        .into_par_iter()
                        .step_by(step)
                        .map(|shape| shapes.get(shape).bounds.middle()),
                );
            }
        }
        places.retain(|&place| place != ORIGIN);
        Self(places)
    }

    /// The sampled place that is nearest to a world coordinate.
    pub fn nearest(&self, target: DVec2) -> Option<DVec2> {
        let places = self.0.iter().map(|&place| UVec2::from(place).as_dvec2());
        places.min_by(|a, b| a.distance_squared(target).total_cmp(&b.distance_squared(target)))
    }

    /// The middle of the features in that box of `extent` world units which holds the most.
    pub fn fullest_screen(&self, extent: DVec2) -> Option<DVec2> {
        let step = extent / f64::from(STEPS_PER_SCREEN);
        let cell_of = |place: Position| (UVec2::from(place).as_dvec2() / step).as_ivec2();
        let (mut cells, mut screens) = (HashMap::<IVec2, u32>::new(), HashMap::<IVec2, u32>::new());
        self.0.iter().for_each(|&place| *cells.entry(cell_of(place)).or_default() += 1);
        for (cell, count) in cells {
            for offset in 0..STEPS_PER_SCREEN * STEPS_PER_SCREEN {
                let corner = cell - IVec2::new(offset % STEPS_PER_SCREEN, offset / STEPS_PER_SCREEN);
                *screens.entry(corner).or_default() += count;
            }
        }
        // The corner settles ties, so that every run flies the same way.
        let (corner, _) = screens.into_iter().max_by_key(|&(corner, count)| (count, corner.to_array()))?;
        let is_inside = |place: &Position| {
            let offset = cell_of(*place) - corner;
            offset.min_element() >= 0 && offset.max_element() < STEPS_PER_SCREEN
        };
        let inside: Vec<_> = self.0.iter().copied().filter(is_inside).collect();
        Some(UVec2::from(Rect::around(&inside).middle()).as_dvec2())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_screen_goes_to_the_dense_village_and_a_large_one_to_the_sparse_city() {
        let row = |start: u32, gap: u32, count: u32| (0..count).map(move |step| [start + gap * step, start]);
        let sample = FeatureSample(row(5000, 1, 21).chain(row(900_000, 100, 101)).collect());
        let middles = [100.0, 20_000.0].map(|side| sample.fullest_screen(DVec2::splat(side)));
        assert_eq!(middles, [Some(DVec2::new(5010.0, 5000.0)), Some(DVec2::new(905_000.0, 900_000.0))]);
    }
}

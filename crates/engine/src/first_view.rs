//! The box that shows a file's features without its extreme outliers.

use mapsieve_geo::{Position, Rect};

/// Boxes sampled from each run of rows.
const SAMPLES_PER_RUN: usize = 256;

/// An outlier lies more than this many times the width of the middle four fifths beyond them.
const FENCE: u64 = 10;

/// More than one in this many are no outliers, but a second place.
const OUTLIER_SHARE: usize = 50;

pub struct FirstView {
    all: Rect,
    sample: Vec<Rect>,
}

impl Default for FirstView {
    fn default() -> Self {
        Self { all: Rect::EMPTY, sample: Vec::new() }
    }
}

impl FirstView {
    pub fn of(points: &[Position], shapes: &[Rect]) -> Self {
        let step = |len: usize| len.div_ceil(SAMPLES_PER_RUN).max(1);
        let points_sample = points.iter().step_by(step(points.len())).map(|&at| Rect { min: at, max: at });
        let sample = points_sample.chain(shapes.iter().copied().step_by(step(shapes.len()))).collect();
        Self { all: shapes.iter().copied().fold(Rect::around(points), Rect::union), sample }
    }

    pub fn add(&mut self, other: Self) {
        self.all = self.all.union(other.all);
        self.sample.extend(other.sample);
    }

    pub fn rect(&self) -> Rect {
        if self.sample.is_empty() {
            return self.all;
        }
        let tenth = self.sample.len() / 10;
        let edges = [0, 1].map(|axis| {
            let mut lows: Vec<_> = self.sample.iter().map(|rect| rect.min[axis]).collect();
            let mut highs: Vec<_> = self.sample.iter().map(|rect| !rect.max[axis]).collect();
            let [low, inverted_high] = [&mut lows, &mut highs].map(|edges| {
                edges.select_nth_unstable(tenth);
                edges[tenth]
            });
            low..!inverted_high
        });
        let reach = FENCE * u64::from((edges[0].end - edges[0].start).max(edges[1].end - edges[1].start));
        let is_near = |rect: &Rect| {
            (0..2).all(|axis| {
                u64::from(
                    edges[axis]
                        .start
                        .saturating_sub(rect.min[axis])
                        .max(rect.max[axis].saturating_sub(edges[axis].end)),
                ) <= reach
            })
        };
        let near: Vec<_> = self.sample.iter().copied().filter(is_near).collect();
        if is_near(&self.all) || self.sample.len() - near.len() > self.sample.len().div_ceil(OUTLIER_SHARE) {
            return self.all;
        }
        near.into_iter().fold(Rect::EMPTY, Rect::union)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_point_is_left_out_but_a_second_town_is_not() {
        let town = |corner: u32, len: u32| (0..len).map(move |step| [corner + step, corner + step % 7]);
        let view = |far: u32| {
            FirstView::of(&town(1000, 200).chain(town(9_000_000, far)).collect::<Vec<_>>(), &[]).rect().max[0]
        };
        assert_eq!([0, 1, 15].map(view), [1199, 1199, 9_000_014]);
    }
}

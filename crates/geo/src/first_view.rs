//! The box that shows a file's features without its extreme outliers.

use super::{Extent, Position, Rect, WORLD, prefers_crossing};

/// Boxes sampled from each run of rows.
const SAMPLES_PER_RUN: usize = 256;

/// With more samples than this, only every second of each run stays.
const MAX_SAMPLES: usize = 1 << 19;

/// An outlier lies more than this many times the width of the middle four fifths beyond them.
const FENCE: u64 = 10;

/// More than one in this many are no outliers, but a second place.
const OUTLIER_SHARE: usize = 50;

/// Features on the usual map, and on one that is turned so that 180° lies in its middle.
#[derive(Default)]
pub struct FirstView {
    plain: Spread,
    turned: Spread,
    /// Around the shapes that cross both 0° and 180°, which neither map has in one piece.
    cut: Option<Extent>,
}

impl FirstView {
    pub fn of(points: &[Position], shapes: &[Rect]) -> Self {
        let is_cut =
            |rect: &&Rect| rect.crosses_antimeridian() && turned(**rect, HALF_TURN).crosses_antimeridian();
        let cut = shapes
            .iter()
            .filter(is_cut)
            .filter_map(|rect| rect.to_bounds())
            .map(Extent::of)
            .reduce(Extent::union);
        let whole: Vec<_> = shapes.iter().filter(|rect| !is_cut(rect)).copied().collect();
        Self { plain: Spread::of(points, &whole, 0), turned: Spread::of(points, &whole, HALF_TURN), cut }
    }

    pub fn add(&mut self, other: Self) {
        self.plain.add(other.plain);
        self.turned.add(other.turned);
        self.cut = self.cut.into_iter().chain(other.cut).reduce(Extent::union);
    }

    /// Whether a picture serves as the first view, given which boxes it `shows` whole.
    pub fn is_served(&self, shows: impl Fn(Rect) -> bool) -> bool {
        let (rect, sample) = (self.rect(), &self.plain.sample);
        let has_outliers = rect != self.plain.all && rect != turned(self.turned.all, HALF_TURN);
        let hidden = || sample.iter().filter(|&&(_, rect)| !shows(rect)).count();
        rect == Rect::EMPTY
            || rect.parts().all(&shows)
            || has_outliers && hidden() <= sample.len() / OUTLIER_SHARE
    }

    /// The box, which may cross 180°.
    pub fn rect(&self) -> Rect {
        let (plain, crossing) = (self.plain.rect(), self.turned.rect());
        let degrees = |rect: Rect| f64::from(rect.width()) * 360.0 / WORLD;
        let rect = if prefers_crossing(degrees(plain), degrees(crossing)) {
            turned(crossing, HALF_TURN)
        } else {
            plain
        };
        let Some(cut) = self.cut else { return rect };
        Rect::of(rect.to_bounds().map(Extent::of).into_iter().fold(cut, Extent::union).narrowest())
    }
}

const HALF_TURN: u32 = 1 << 31;

fn turned(Rect { min, max }: Rect, turn: u32) -> Rect {
    Rect { min: [min[0].wrapping_add(turn), min[1]], max: [max[0].wrapping_add(turn), max[1]] }
}

struct Spread {
    all: Rect,
    /// Each box comes after its place among those of its run.
    sample: Vec<(u32, Rect)>,
    /// The places of the boxes that stay are multiples of this. It does not depend on the order of the runs.
    step: u32,
}

impl Default for Spread {
    fn default() -> Self {
        Self { all: Rect::EMPTY, sample: Vec::new(), step: 1 }
    }
}

impl Spread {
    fn of(points: &[Position], shapes: &[Rect], turn: u32) -> Self {
        let point = |&at: &Position| turned(Rect { min: at, max: at }, turn);
        let shape = |&rect: &Rect| {
            let rect = if rect.width() == u32::MAX { rect } else { turned(rect, turn) };
            rect.parts().fold(Rect::EMPTY, Rect::union)
        };
        let step = |len: usize| len.div_ceil(SAMPLES_PER_RUN).max(1);
        let points_sample = points.iter().step_by(step(points.len())).map(point);
        let sample =
            (1..).zip(points_sample.chain(shapes.iter().step_by(step(shapes.len())).map(shape))).collect();
        Self {
            all: points.iter().map(point).chain(shapes.iter().map(shape)).fold(Rect::EMPTY, Rect::union),
            sample,
            step: 1,
        }
    }

    fn add(&mut self, other: Self) {
        self.all = self.all.union(other.all);
        self.sample.extend(other.sample.into_iter().filter(|(place, _)| place.is_multiple_of(self.step)));
        if self.sample.len() > MAX_SAMPLES && self.step < SAMPLES_PER_RUN as u32 / 2 {
            self.step *= 2;
            self.sample.retain(|(place, _)| place.is_multiple_of(self.step));
        }
    }

    fn rect(&self) -> Rect {
        if self.sample.is_empty() {
            return self.all;
        }
        let tenth = self.sample.len() / 10;
        let edges = [0, 1].map(|axis| {
            let mut lows: Vec<_> = self.sample.iter().map(|(_, rect)| rect.min[axis]).collect();
            let mut highs: Vec<_> = self.sample.iter().map(|(_, rect)| !rect.max[axis]).collect();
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
        let near: Vec<_> = self.sample.iter().map(|&(_, rect)| rect).filter(is_near).collect();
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

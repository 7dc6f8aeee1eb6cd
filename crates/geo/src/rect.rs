//! Boxes of positions.

use glam::{DVec2, UVec2};

use super::{Bounds, Position, WORLD, position, shift_to_first_copy};

/// A box of positions, both corners included. Only one from [`Self::of`] can cross 180°, and then its
/// `min` lies east of its `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The north-west corner.
    pub min: Position,
    /// The south-east corner.
    pub max: Position,
}

impl Rect {
    /// The box that contains nothing. It is neutral in [`Self::union`].
    pub const EMPTY: Self = Self { min: [u32::MAX; 2], max: [0; 2] };

    /// The whole map.
    pub const WORLD: Self = Self { min: [0; 2], max: [u32::MAX; 2] };

    /// The least box that holds `positions`.
    #[must_use]
    pub fn around(positions: &[Position]) -> Self {
        positions.iter().fold(Self::EMPTY, |rect, &at| rect.union(Self { min: at, max: at }))
    }

    /// A box in degrees that holds whatever rounds to one of its positions.
    pub fn source_bounds(self) -> Bounds {
        let (min, max) = self.to_world();
        let mut bounds = Bounds::from_world(min - 0.51, max + 0.51);
        bounds.north = if self.min[1] == 0 { 90.0 } else { bounds.north };
        bounds.south = if self.max[1] == u32::MAX { -90.0 } else { bounds.south };
        bounds.east = if self.max[0] == u32::MAX { bounds.east.max(180.0) } else { bounds.east };
        bounds
    }

    /// The box of positions for `bounds`, which may cross 180° or run on past it.
    pub fn of(bounds: Bounds) -> Self {
        let (min, max) = bounds.to_world();
        // Half a unit is lost in rounding, so it does not count as crossing.
        let shift = DVec2::X * shift_to_first_copy((min.x + 0.5).min(min.x.midpoint(max.x)));
        let (min, max) = (min + shift, max + shift);
        if max.x <= WORLD + 0.5 {
            Self { min: position(min), max: position(max) }
        } else if max.x - min.x < WORLD - 2.0 {
            Self { min: position(min), max: position(max.with_x(max.x - WORLD)) }
        } else {
            Self { min: position(min.with_x(0.0)), max: position(max.with_x(WORLD)) }
        }
    }

    pub fn crosses_antimeridian(self) -> bool {
        self.min[0] > self.max[0] && self != Self::EMPTY
    }

    /// The box itself, or its two parts if it crosses 180°.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let (western, eastern) =
            (Self { min: [0, self.min[1]], ..self }, Self { max: [u32::MAX, self.max[1]], ..self });
        if self.crosses_antimeridian() { [Some(western), Some(eastern)] } else { [Some(self), None] }
            .into_iter()
            .flatten()
    }

    /// The box around two that do not cross 180°.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: [self.min[0].min(other.min[0]), self.min[1].min(other.min[1])],
            max: [self.max[0].max(other.max[0]), self.max[1].max(other.max[1])],
        }
    }

    pub fn width(self) -> u32 {
        self.max[0].wrapping_sub(self.min[0])
    }

    pub fn longer_side(self) -> u32 {
        self.width().max(self.max[1] - self.min[1])
    }

    pub fn middle(self) -> Position {
        [self.min[0].wrapping_add(self.width() / 2), self.min[1].midpoint(self.max[1])]
    }

    /// The least and greatest world corner; the latter lies in the next copy if the box crosses 180°.
    pub fn to_world(self) -> (DVec2, DVec2) {
        let lap = if self.crosses_antimeridian() { WORLD } else { 0.0 };
        (UVec2::from(self.min).as_dvec2(), UVec2::from(self.max).as_dvec2() + DVec2::X * lap)
    }

    pub fn to_bounds(self) -> Option<Bounds> {
        let (min, max) = self.to_world();
        (self != Self::EMPTY).then(|| Bounds::from_world(min, max))
    }
}

impl Bounds {
    /// One box of positions, or two across 180°, that hold every place in these bounds however it is rounded.
    pub fn covering_rects(self) -> Vec<Rect> {
        let (min, max) = self.to_world();
        let (min, max) = (min.floor() - 1.0, max.ceil() + 1.0);
        let rect = |west: f64, east: f64| Rect {
            min: [west as u32, min.y as u32],
            max: [east as u32, max.y as u32],
        };
        let west = min.x.rem_euclid(WORLD);
        match west + (max.x - min.x) {
            east if east - west >= WORLD => vec![rect(0.0, WORLD)],
            east if east >= WORLD => vec![rect(west, WORLD), rect(0.0, east - WORLD)],
            east => vec![rect(west, east)],
        }
    }
}

//! Boxes of positions.

use glam::{DVec2, UVec2};

use super::{Bounds, Position, WORLD, position};

/// A box of positions, both corners included. It never wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The north-west corner.
    pub min: Position,
    /// The south-east corner.
    pub max: Position,
}

impl Rect {
    /// Contains nothing, and is neutral in [`Self::union`].
    pub const EMPTY: Self = Self { min: [u32::MAX; 2], max: [0; 2] };

    /// The whole map.
    pub const WORLD: Self = Self { min: [0; 2], max: [u32::MAX; 2] };

    /// The least box that holds `positions`.
    #[must_use]
    pub fn around(positions: &[Position]) -> Self {
        positions.iter().fold(Self::EMPTY, |rect, &at| rect.union(Self { min: at, max: at }))
    }

    /// `bounds` does not cross 180°, but may lie beyond it.
    pub fn of(bounds: Bounds) -> Self {
        let (min, max) = bounds.to_world();
        let shift = DVec2::X * (min.x.midpoint(max.x) / WORLD).floor() * WORLD;
        Self { min: position(min - shift), max: position(max - shift) }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: [self.min[0].min(other.min[0]), self.min[1].min(other.min[1])],
            max: [self.max[0].max(other.max[0]), self.max[1].max(other.max[1])],
        }
    }

    pub fn longer_side(self) -> u32 {
        (self.max[0] - self.min[0]).max(self.max[1] - self.min[1])
    }

    pub fn middle(self) -> Position {
        [0, 1].map(|axis| self.min[axis].midpoint(self.max[axis]))
    }

    pub fn to_world(self) -> (DVec2, DVec2) {
        (UVec2::from(self.min).as_dvec2(), UVec2::from(self.max).as_dvec2())
    }

    pub fn to_bounds(self) -> Option<Bounds> {
        let (min, max) = self.to_world();
        (self != Self::EMPTY).then(|| Bounds::from_world(min, max))
    }
}

//! The box around many others, which may cross 180°.

use crate::Bounds;
use crate::edges::MAX_EDGE_DEGREES;

/// Whether a box across 180° shows something better than a plain one, given their widths in degrees.
pub fn prefers_crossing(plain_width: f64, crossing_width: f64) -> bool {
    plain_width > MAX_EDGE_DEGREES && crossing_width < 0.75 * plain_width
}

/// Gathers boxes in two ways, since it cannot know yet which will be the narrower.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// Around the boxes as they are written.
    plain: Bounds,
    /// Around the boxes with those of the western hemisphere moved to the next copy of the world.
    eastern: Bounds,
    /// Whether an edge crosses 180°, so that the least and greatest longitude would not enclose it.
    has_crossing: bool,
    /// Around the vertices alone. A crossing edge, or a ring round a pole, reaches beyond that.
    written: Bounds,
}

impl Extent {
    /// Takes a box that may cross 180°, or run on past it.
    pub fn of(bounds: Bounds) -> Self {
        let plain = Bounds { east: bounds.unwrapped_east(), ..bounds };
        let shift = if plain.west + plain.east < 0.0 { 360.0 } else { 0.0 };
        Self {
            plain,
            eastern: plain.shifted(shift),
            has_crossing: bounds.west > bounds.east,
            written: if bounds.west > bounds.east {
                Bounds { west: -180.0, east: 180.0, ..bounds }
            } else {
                bounds
            },
        }
    }

    /// Takes the box around a shape that was unwrapped, and the box around its vertices as they are written.
    pub fn of_crossing(bounds: Bounds, written: Bounds) -> Self {
        Self { has_crossing: true, written, ..Self::of(bounds) }
    }

    pub fn union(self, other: Self) -> Self {
        let join = |a: Bounds, b: Bounds| Bounds {
            west: a.west.min(b.west),
            south: a.south.min(b.south),
            east: a.east.max(b.east),
            north: a.north.max(b.north),
        };
        Self {
            plain: join(self.plain, other.plain),
            eastern: join(self.eastern, other.eastern),
            has_crossing: self.has_crossing || other.has_crossing,
            written: join(self.written, other.written),
        }
    }

    pub fn has_crossing(self) -> bool {
        self.has_crossing
    }

    /// The box to look at and to search by. It crosses 180° where that makes it much narrower.
    pub fn narrowest(self) -> Bounds {
        let (plain, eastern) = (self.plain.width(), self.eastern.width());
        if prefers_crossing(plain, eastern) || self.has_crossing && eastern < plain - 1e-9 {
            self.eastern.wrapped()
        } else if self.has_crossing {
            self.plain.wrapped()
        } else {
            self.plain
        }
    }

    /// The least and greatest coordinates, as other programs report them, unless an edge crosses 180° and the
    /// features leave a gap elsewhere.
    pub fn as_written(self) -> Bounds {
        let Bounds { west, east, .. } = self.narrowest();
        if self.has_crossing && west > east { Bounds { west, east, ..self.written } } else { self.written }
    }
}

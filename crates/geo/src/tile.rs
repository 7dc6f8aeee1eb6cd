//! Tile addresses.

use std::fmt;

use glam::DVec2;

use super::WORLD;

/// A tile in the XYZ scheme: rows count from the north.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TileId {
    pub z: u8,
    pub x: u32,
    pub y: u32,
}

impl TileId {
    pub const MAX_ZOOM: u8 = 30;
    pub const WORLD: Self = Self { z: 0, x: 0, y: 0 };

    /// The tile at an address, or `None` if there is no such tile.
    pub fn checked(z: i64, x: i64, y: i64) -> Option<Self> {
        let z = u8::try_from(z).ok().filter(|&z| z <= Self::MAX_ZOOM)?;
        let side = 0..1 << z;
        (side.contains(&x) && side.contains(&y)).then_some(Self { z, x: x as u32, y: y as u32 })
    }

    /// The side of a tile at zoom `z`, in world units.
    pub fn side(z: u8) -> f64 {
        WORLD / f64::from(1_u32 << z)
    }

    /// The least and greatest world corner.
    pub fn to_world(self) -> (DVec2, DVec2) {
        let side = Self::side(self.z);
        let min = DVec2::new(self.x.into(), self.y.into()) * side;
        (min, min + side)
    }

    /// Turns a row counted from the north into one counted from the south, and back.
    pub fn flipped(self) -> Self {
        Self { y: (1 << self.z) - 1 - self.y, ..self }
    }

    /// The parent, its parent, and so on up to zoom 0.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        (1..=self.z).map(move |up| Self { z: self.z - up, x: self.x >> up, y: self.y >> up })
    }

    pub fn children(self) -> [Self; 4] {
        [0, 1, 2, 3].map(|quadrant| Self {
            z: self.z + 1,
            x: self.x * 2 + quadrant % 2,
            y: self.y * 2 + quadrant / 2,
        })
    }

    /// The tiles of zoom `z` that the world box `min..max` touches, each with its world copy, or
    /// `None` if they are more than `limit`.
    pub fn covering(z: u8, min: DVec2, max: DVec2, limit: usize) -> Option<Vec<(Self, i32)>> {
        let across = 1_i64 << z;
        let first = (min / Self::side(z)).floor().as_i64vec2();
        let end = (max / Self::side(z)).ceil().as_i64vec2().max(first + 1);
        let (columns, rows) = (first.x..end.x, first.y.max(0)..end.y.min(across));
        if (columns.end - columns.start).saturating_mul(rows.end - rows.start).max(0) as u64 > limit as u64 {
            return None;
        }
        let tile = |x: i64, y: i64| {
            (Self { z, x: x.rem_euclid(across) as u32, y: y as u32 }, x.div_euclid(across) as i32)
        };
        Some(rows.flat_map(|y| columns.clone().map(move |x| tile(x, y))).collect())
    }
}

impl fmt::Display for TileId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}/{}", self.z, self.x, self.y)
    }
}

//! Boxes in degrees.

use std::str::FromStr;

use glam::DVec2;

use super::mercator::{LonLat, WORLD, numbers};

/// A box in WGS84 degrees. One whose `west` is greater than its `east` crosses the antimeridian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The western edge.
    pub west: f64,
    /// The southern edge.
    pub south: f64,
    /// The eastern edge.
    pub east: f64,
    /// The northern edge.
    pub north: f64,
}

impl Bounds {
    /// Checks `[west, south, east, north]` as files and people state it.
    pub fn checked([west, south, east, north]: [f64; 4]) -> Option<Self> {
        let valid =
            west.abs() <= 360.0 && east.abs() <= 360.0 && -90.0 <= south && south <= north && north <= 90.0;
        valid.then_some(Self { west, south, east, north })
    }

    /// The box between the least and the greatest world corner.
    pub fn from_world(min: DVec2, max: DVec2) -> Self {
        let (north_west, south_east) = (LonLat::from_world(min), LonLat::from_world(max));
        Self { west: north_west.lon, south: south_east.lat, east: south_east.lon, north: north_west.lat }
    }

    /// The least and greatest world corner; the latter lies in the next copy if the box crosses 180°.
    pub fn to_world(self) -> (DVec2, DVec2) {
        let min = LonLat { lon: self.west, lat: self.north }.to_world();
        let mut max = LonLat { lon: self.east, lat: self.south }.to_world();
        if self.west > self.east {
            max.x += WORLD;
        }
        (min, max)
    }

    /// The eastern edge, beyond 180° if the box crosses it, so that it is never less than `west`.
    pub fn unwrapped_east(self) -> f64 {
        if self.west > self.east { self.east + 360.0 } else { self.east }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            west: self.west.min(other.west),
            south: self.south.min(other.south),
            east: self.unwrapped_east().max(other.unwrapped_east()),
            north: self.north.max(other.north),
        }
    }

    pub fn to_array(self) -> [f64; 4] {
        [self.west, self.south, self.east, self.north]
    }
}

impl FromStr for Bounds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let edges = numbers(text).ok_or("expected WEST,SOUTH,EAST,NORTH, such as 11.2,43.7,11.3,43.8")?;
        Self::checked(edges).ok_or_else(|| "expected degrees, with -90 <= SOUTH <= NORTH <= 90".into())
    }
}

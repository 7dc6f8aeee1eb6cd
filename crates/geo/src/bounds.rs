//! Boxes in degrees.

use std::str::FromStr;

use glam::DVec2;

use super::mercator::{LonLat, WORLD, numbers};
use super::wrap::longitude_shifts;

/// A box in WGS84 degrees. One whose `west` is greater than its `east` crosses the antimeridian.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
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
    pub const WORLD: Self = Self { west: -180.0, south: -90.0, east: 180.0, north: 90.0 };

    /// The least and greatest coordinates of some places.
    pub fn around(mut places: impl Iterator<Item = LonLat>) -> Option<Self> {
        let LonLat { lon, lat } = places.next()?;
        Some(places.fold(Self { west: lon, south: lat, east: lon, north: lat }, Self::including))
    }

    /// Grows a box that does not cross 180°.
    #[inline]
    pub fn including(self, LonLat { lon, lat }: LonLat) -> Self {
        let Self { west, south, east, north } = self;
        Self { west: west.min(lon), south: south.min(lat), east: east.max(lon), north: north.max(lat) }
    }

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

    /// The degrees of longitude that it spans.
    pub fn width(self) -> f64 {
        self.unwrapped_east() - self.west
    }

    pub fn shifted(self, degrees: f64) -> Self {
        Self { west: self.west + degrees, east: self.east + degrees, ..self }
    }

    /// Brings both edges within ±180°.
    pub fn wrapped(self) -> Self {
        if self.width() >= 360.0 {
            return Self { west: -180.0, east: 180.0, ..self };
        }
        let west = self.west - 360.0 * ((self.west + 180.0) / 360.0).floor();
        Self { west, east: self.east - 360.0 * ((self.east - 180.0) / 360.0).ceil(), ..self }
    }

    /// Its copies in the worlds where it meets the longitudes of `other`. They run on past 180° and do not cross it.
    pub fn copies_meeting(self, other: Self) -> impl Iterator<Item = Self> {
        // Adding 360° and taking it away again would round the edge that the user typed.
        let lap = if self.west > self.east { 360.0 } else { 0.0 };
        longitude_shifts(self.west..=self.east + lap, other.west..=other.unwrapped_east())
            .map(move |shift| Self { west: self.west + shift, east: self.east + (lap + shift), ..self })
    }

    /// Whether two boxes meet, in any copy of the world.
    pub fn overlaps(self, other: Self) -> bool {
        let meets = |copy: Self| copy.west <= other.unwrapped_east() && other.west <= copy.east;
        self.south <= other.north && other.south <= self.north && self.copies_meeting(other).any(meets)
    }

    /// Whether a place lies in the box or on its edge, in any copy of the world.
    #[inline]
    pub fn contains(self, LonLat { lon, lat }: LonLat) -> bool {
        let Self { west, south, east, north } = self;
        let is_between = |lon: f64| {
            if west <= east {
                west <= lon && lon <= east
            } else {
                (west <= lon && lon <= east + 360.0) || (west - 360.0 <= lon && lon <= east)
            }
        };
        south <= lat
            && lat <= north
            && (is_between(lon) || is_between(lon - 360.0) || is_between(lon + 360.0))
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

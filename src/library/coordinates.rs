//! Places and boxes, as the spatial structures take them.

use std::str::FromStr;

use mapsieve_geo as geo;

/// A place in WGS84 degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LonLat {
    /// Degrees east.
    pub lon: f64,
    /// Degrees north.
    pub lat: f64,
}

impl LonLat {
    /// The nearest position on the map, which ends at ±180° and ±85.0511°.
    #[must_use]
    pub fn position(self) -> [u32; 2] {
        self.inner().position()
    }

    /// The great-circle distance on a sphere of the Earth's mean radius, 6,371,008.8 m.
    #[must_use]
    pub fn metres_to(self, other: Self) -> f64 {
        self.inner().metres_to(other.inner())
    }

    pub(super) fn inner(self) -> geo::LonLat {
        geo::LonLat { lon: self.lon, lat: self.lat }
    }
}

impl FromStr for LonLat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(|geo::LonLat { lon, lat }| Self { lon, lat })
    }
}

/// A box of positions, both corners included. It never wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The north-west corner.
    pub min: [u32; 2],
    /// The south-east corner.
    pub max: [u32; 2],
}

impl Rect {
    /// The whole map.
    pub const WORLD: Self = Self { min: [0; 2], max: [u32::MAX; 2] };

    /// The least box that holds `positions`.
    #[must_use]
    pub fn around(positions: &[[u32; 2]]) -> Self {
        let geo::Rect { min, max } = geo::Rect::around(positions);
        Self { min, max }
    }

    pub(super) fn inner(self) -> geo::Rect {
        geo::Rect { min: self.min, max: self.max }
    }
}

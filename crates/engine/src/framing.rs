//! Where the camera starts.

use glam::DVec2;
use mapsieve_geo::{Bounds, Camera, LonLat};

/// The share of the picture that fitted data fills.
const FILL: f64 = 0.92;

/// The inhabited world, for a map with no data.
const WORLD_VIEW: Bounds = Bounds { west: -170.0, south: -56.0, east: 190.0, north: 72.0 };

/// What the user has fixed. The rest comes from the data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Framing {
    pub center: Option<LonLat>,
    pub zoom: Option<f64>,
    pub bbox: Option<Bounds>,
}

impl Framing {
    /// `size` is in logical pixels.
    pub fn camera(self, data: Option<Bounds>, size: DVec2) -> Camera {
        let fitted = match (self.bbox, data) {
            (Some(bbox), _) => Camera::fitting(bbox, size),
            (None, Some(data)) => Camera::fitting(data, size * FILL),
            (None, None) => Camera::fitting(WORLD_VIEW, size),
        };
        Camera::new(self.center.map_or(fitted.center, LonLat::to_world), self.zoom.unwrap_or(fitted.zoom))
    }
}

//! Where the user has put the camera.

use glam::DVec2;
use mapsieve_core::Revision;
use mapsieve_geo::{Bounds, Camera, LonLat};

/// The share of the picture that fitted data fills.
const FILL: f64 = 0.92;

/// The inhabited world, for a map with no data.
const WORLD_VIEW: Bounds = Bounds { west: -170.0, south: -56.0, east: 190.0, north: 72.0 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CameraSetting {
    Fixed(Camera),
    /// The camera follows the data until that is open, and then stays. `requested` tells one request
    /// from the next, so that the same framing can be asked for again.
    Fit {
        framing: Framing,
        requested: Revision,
    },
}

impl Default for CameraSetting {
    fn default() -> Self {
        Self::fit(Framing::default())
    }
}

impl CameraSetting {
    pub fn fit(framing: Framing) -> Self {
        Self::Fit { framing, requested: Revision::next() }
    }

    /// The framing that leads to this camera.
    pub fn framing(self) -> Framing {
        match self {
            Self::Fixed(camera) => Framing::at(LonLat::from_world(camera.center), camera.zoom),
            Self::Fit { framing, .. } => framing,
        }
    }
}

/// The parts of a camera that the user has fixed. The rest comes from the data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Framing {
    pub center: Option<LonLat>,
    pub zoom: Option<f64>,
    pub bbox: Option<Bounds>,
}

impl Framing {
    pub fn at(center: LonLat, zoom: f64) -> Self {
        Self { center: Some(center), zoom: Some(zoom), bbox: None }
    }

    pub fn around(bbox: Bounds) -> Self {
        Self { bbox: Some(bbox), ..Default::default() }
    }

    /// The camera for data within these bounds, on `size` logical pixels.
    pub fn camera(self, data: Option<Bounds>, size: DVec2) -> Camera {
        let fitted = match (self.bbox, data) {
            (Some(bbox), _) => Camera::fitting(bbox, size),
            (None, Some(data)) => Camera::fitting(data, size * FILL),
            (None, None) => Camera::fitting(WORLD_VIEW, size),
        };
        Camera::new(self.center.map_or(fitted.center, LonLat::to_world), self.zoom.unwrap_or(fitted.zoom))
    }
}

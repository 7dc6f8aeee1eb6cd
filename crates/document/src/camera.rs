//! Where the user has put the camera.

use glam::DVec2;
use mapsieve_core::Revision;
use mapsieve_geo::{Bounds, Camera, LonLat, WORLD};

/// The share of the picture that fitted data fills.
const FILL: f64 = 0.92;

/// The inhabited world, for a map with no data.
const WORLD_VIEW: Bounds = Bounds { west: -169.0, south: -60.0, east: 191.0, north: 72.0 };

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
            Self::Fixed(camera) => {
                Framing::at(LonLat::from_world(camera.center), camera.zoom).turned_like(camera)
            }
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
    /// Without these, the camera keeps those that it has.
    pub bearing: Option<f64>,
    pub pitch: Option<f64>,
}

impl Framing {
    pub fn at(center: LonLat, zoom: f64) -> Self {
        Self { center: Some(center), zoom: Some(zoom), ..Default::default() }
    }

    pub fn around(bbox: Bounds) -> Self {
        Self { bbox: Some(bbox), ..Default::default() }
    }

    /// Takes the angles that it lacks from a camera.
    #[must_use]
    pub fn turned_like(self, camera: Camera) -> Self {
        Self {
            bearing: self.bearing.or(Some(camera.bearing)),
            pitch: self.pitch.or(Some(camera.pitch)),
            ..self
        }
    }

    /// The camera for data within these bounds, on `size` logical pixels.
    pub fn camera(self, data: Option<Bounds>, size: DVec2) -> Camera {
        let world = first_view(size).turned(self.bearing.unwrap_or(0.0), self.pitch.unwrap_or(0.0));
        let fitted = match (self.bbox, data) {
            (Some(bbox), _) => world.fitted_to(bbox, size),
            (None, Some(data)) => world.fitted_to(data, size * FILL),
            (None, None) => world,
        };
        fitted.moved_to(self.center.map_or(fitted.center, LonLat::to_world), self.zoom.unwrap_or(fitted.zoom))
    }
}

/// One world from side to side. Room to spare goes to the Arctic before it goes to Antarctica.
fn first_view(size: DVec2) -> Camera {
    let (min, max) = WORLD_VIEW.to_world();
    let half_height = (WORLD * size.y / size.x / 2.0).min(WORLD / 2.0);
    let middle = min.midpoint(max);
    Camera::new(middle.with_y((max.y - half_height).min(middle.y).max(half_height)), (size.x / 512.0).log2())
}

//! Where the map is seen from.

use glam::DVec2;

use super::{Bounds, WORLD};

pub const MAX_ZOOM: f64 = 22.0;

/// In degrees. Up to here the horizon stays out of the picture.
pub const MAX_PITCH: f64 = 60.0;

/// The distance from the eye to the middle of the map, in heights of the picture. MapLibre has the same.
pub(crate) const EYE_HEIGHTS: f64 = 1.5;

/// Logical pixels across the world at zoom 0.
const WORLD_PIXELS: f64 = 512.0;

/// The zoom that fits a box of no size, such as a single point.
const POINT_ZOOM: f64 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The world coordinate in the middle of the picture.
    pub center: DVec2,
    pub zoom: f64,
    /// The direction that is up, in degrees east of north, from -180 to 180.
    pub bearing: f64,
    /// The degrees from looking straight down.
    pub pitch: f64,
}

impl Camera {
    /// Looks straight down, with north up. Wraps the centre into the first copy of the world, and clamps its y and the zoom.
    pub fn new(center: DVec2, zoom: f64) -> Self {
        let center = DVec2::new(center.x.rem_euclid(WORLD), center.y.clamp(0.0, WORLD));
        Self { center, zoom: zoom.clamp(0.0, MAX_ZOOM), bearing: 0.0, pitch: 0.0 }
    }

    pub fn turned(self, bearing: f64, pitch: f64) -> Self {
        let bearing = bearing - 360.0 * (bearing / 360.0).round();
        Self { bearing, pitch: pitch.clamp(0.0, MAX_PITCH), ..self }
    }

    /// Keeps the bearing and the pitch.
    pub fn moved_to(self, center: DVec2, zoom: f64) -> Self {
        Self::new(center, zoom).turned(self.bearing, self.pitch)
    }

    /// Whether it has a bearing or a pitch.
    pub fn is_turned(self) -> bool {
        self.bearing != 0.0 || self.pitch != 0.0
    }

    /// The direction on the ground that runs to the right of the picture.
    pub fn right(self) -> DVec2 {
        DVec2::from_angle(self.bearing.to_radians())
    }

    /// How many times as far as the middle of the picture its top edge lies.
    pub fn far_depth(self) -> f64 {
        (1.0 - self.pitch.to_radians().tan() / (2.0 * EYE_HEIGHTS)).recip()
    }

    /// The factor by which a tilted view takes coarser detail, since it shows more ground.
    pub fn coarseness(self) -> f64 {
        self.far_depth().sqrt()
    }

    /// The closest camera that shows all of `bounds` on `size` logical pixels.
    pub fn fitting(bounds: Bounds, size: DVec2) -> Self {
        Self::new(DVec2::ZERO, 0.0).fitted_to(bounds, size)
    }

    /// As [`Self::fitting`], with this camera's bearing and pitch.
    pub fn fitted_to(self, bounds: Bounds, size: DVec2) -> Self {
        let ((min, max), right) = (bounds.to_world(), self.right().abs());
        let extent = DVec2::new((max - min).dot(right), (max - min).dot(DVec2::new(right.y, right.x)));
        // The near side of a tilted box looks wider.
        let room = size * (1.0 - self.pitch.to_radians().sin() / (2.0 * EYE_HEIGHTS));
        let zoom = ((room / extent).min_element() * WORLD / WORLD_PIXELS).log2();
        self.moved_to((min + max) / 2.0, if zoom.is_finite() { zoom } else { POINT_ZOOM })
    }

    /// World units per logical pixel.
    pub fn resolution(self) -> f64 {
        WORLD / (WORLD_PIXELS * self.zoom.exp2())
    }

    /// The world coordinate `offset` logical pixels from the centre, as they are before the map is tilted.
    pub fn world_at(self, offset: DVec2) -> DVec2 {
        self.center + self.right().rotate(offset) * self.resolution()
    }

    /// Drags the map by `pixels`.
    pub fn panned(self, pixels: DVec2) -> Self {
        self.moved_to(self.world_at(-pixels), self.zoom)
    }

    /// Zooms by `levels`, keeping the place `anchor` logical pixels from the centre where it is.
    pub fn zoomed(self, levels: f64, anchor: DVec2) -> Self {
        self.moved_to(self.world_at(anchor), self.zoom + levels).panned(anchor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LonLat;

    #[test]
    fn zooming_keeps_the_place_under_the_cursor_even_at_the_limit() {
        let camera = Camera::new(DVec2::splat(WORLD / 3.0), 10.0);
        let anchor = DVec2::new(300.0, -120.0);
        for levels in [0.3, -2.0, 50.0] {
            assert!(
                camera.zoomed(levels, anchor).world_at(anchor).abs_diff_eq(camera.world_at(anchor), 1e-3)
            );
        }
    }

    #[test]
    fn a_box_across_the_antimeridian_is_fitted_the_short_way() {
        let camera = Camera::fitting("157.5,-1,-157.5,1".parse().unwrap(), DVec2::splat(512.0));
        assert!((camera.zoom - 3.0).abs() < 1e-9);
        assert!((LonLat::from_world(camera.center).lon.abs() - 180.0).abs() < 1e-9);
    }
}

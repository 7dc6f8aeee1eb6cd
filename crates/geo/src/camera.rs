//! Where the map is seen from, and on how many pixels.

use glam::{DVec2, UVec2};

use super::{Bounds, LonLat, WORLD};

pub const MAX_ZOOM: f64 = 22.0;

/// The coarsest detail level that [`View::level`] returns.
pub const MAX_LEVEL: u8 = 27;

/// Logical pixels across the world at zoom 0.
const WORLD_PIXELS: f64 = 512.0;

/// The zoom that fits a box of no size, such as a single point.
const POINT_ZOOM: f64 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The world coordinate in the middle of the picture.
    pub center: DVec2,
    pub zoom: f64,
}

impl Camera {
    /// Wraps the centre into the first copy of the world, and clamps its y and the zoom.
    pub fn new(center: DVec2, zoom: f64) -> Self {
        let center = DVec2::new(center.x.rem_euclid(WORLD), center.y.clamp(0.0, WORLD));
        Self { center, zoom: zoom.clamp(0.0, MAX_ZOOM) }
    }

    /// The closest camera that shows all of `bounds` on `size` logical pixels.
    pub fn fitting(bounds: Bounds, size: DVec2) -> Self {
        let (min, max) = bounds.to_world();
        let zoom = ((size / (max - min)).min_element() * WORLD / WORLD_PIXELS).log2();
        Self::new((min + max) / 2.0, if zoom.is_finite() { zoom } else { POINT_ZOOM })
    }

    /// World units per logical pixel.
    pub fn resolution(self) -> f64 {
        WORLD / (WORLD_PIXELS * self.zoom.exp2())
    }

    /// The world coordinate `offset` logical pixels from the centre.
    pub fn world_at(self, offset: DVec2) -> DVec2 {
        self.center + offset * self.resolution()
    }

    /// The box that `size` logical pixels show. Where they reach the map's edge it runs on to the pole.
    pub fn bounds(self, size: DVec2) -> Bounds {
        let (min, max) = (self.world_at(-size / 2.0), self.world_at(size / 2.0));
        let [west, east] = if max.x - min.x < WORLD {
            [min, max].map(|corner| LonLat::from_world(corner).wrapped().lon)
        } else {
            [-180.0, 180.0]
        };
        let north = if min.y > 0.0 { LonLat::from_world(min).lat } else { 90.0 };
        let south = if max.y < WORLD { LonLat::from_world(max).lat } else { -90.0 };
        Bounds { west, south, east, north }
    }

    /// Drags the map by `pixels`.
    pub fn panned(self, pixels: DVec2) -> Self {
        Self::new(self.world_at(-pixels), self.zoom)
    }

    /// Zooms by `levels`, keeping the place `anchor` logical pixels from the centre where it is.
    pub fn zoomed(self, levels: f64, anchor: DVec2) -> Self {
        Self::new(self.world_at(anchor), self.zoom + levels).panned(anchor)
    }
}

/// A camera's picture on a grid of physical pixels. Its methods are the CPU's transform from world to screen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub camera: Camera,
    pub size: UVec2,
    /// Physical pixels per logical pixel.
    pub scale: f64,
}

impl View {
    /// World units per physical pixel.
    pub fn resolution(self) -> f64 {
        self.camera.resolution() / self.scale
    }

    /// The detail level: `n` where two pixels are from 2^n to 2^(n + 1) world units wide.
    pub fn level(self) -> u8 {
        ((2.0 * self.resolution()).log2() as u8).min(MAX_LEVEL)
    }

    /// The least and greatest world corner, `margin` physical pixels beyond the picture.
    pub fn to_world(self, margin: f64) -> (DVec2, DVec2) {
        let reach = (self.size.as_dvec2() / 2.0 + margin) * self.resolution();
        (self.camera.center - reach, self.camera.center + reach)
    }

    /// The physical pixel at which a world coordinate appears.
    pub fn to_pixels(self, world: DVec2) -> DVec2 {
        (world - self.camera.center) / self.resolution() + self.size.as_dvec2() / 2.0
    }

    /// The logical pixel at which a world coordinate appears.
    pub fn to_logical_pixels(self, world: DVec2) -> DVec2 {
        self.to_pixels(world) / self.scale
    }

    /// The logical pixels from `origin` to each of `points`, in whichever copy of the world they lie.
    pub fn logical_offsets(self, origin: DVec2, points: &[DVec2]) -> impl Iterator<Item = DVec2> {
        let resolution = self.camera.resolution();
        points.iter().map(move |&point| (point - origin) / resolution)
    }

    pub fn logical_size(self) -> DVec2 {
        self.size.as_dvec2() / self.scale
    }

    /// The part of the picture that starts at pixel `corner`.
    pub fn part(self, corner: UVec2, size: UVec2) -> Self {
        let shift = corner.as_dvec2() + (size.as_dvec2() - self.size.as_dvec2()) / 2.0;
        let center = self.camera.center + shift * self.resolution();
        Self { camera: Camera { center, ..self.camera }, size, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

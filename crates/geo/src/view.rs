//! A camera's picture on a grid of physical pixels.

use glam::{DVec2, UVec2};

use super::camera::EYE_HEIGHTS;
use super::{Bounds, Camera, Footprint, LonLat, Projection, WORLD};

/// The coarsest detail level that [`View::level`] returns.
pub const MAX_LEVEL: u8 = 27;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub camera: Camera,
    pub size: UVec2,
    /// Physical pixels per logical pixel.
    pub scale: f64,
    /// For a part of a turned view, the pixel at which the part starts and the size of the whole.
    pub part_of: Option<[UVec2; 2]>,
}

impl View {
    pub fn new(camera: Camera, size: UVec2, scale: f64) -> Self {
        Self { camera, size, scale, part_of: None }
    }

    /// World units per physical pixel, in the middle of the picture.
    pub fn resolution(self) -> f64 {
        self.camera.resolution() / self.scale
    }

    /// The detail level: `n` where two pixels are from 2^n to 2^(n + 1) world units wide.
    pub fn level(self) -> u8 {
        ((2.0 * self.resolution() * self.camera.coarseness()).log2() as u8).min(MAX_LEVEL)
    }

    /// Onto physical pixels.
    pub fn projection(self) -> Projection {
        self.projection_onto(1.0)
    }

    pub fn logical_projection(self) -> Projection {
        self.projection_onto(self.scale)
    }

    fn projection_onto(self, pixel: f64) -> Projection {
        let [corner, whole] =
            self.part_of.unwrap_or([UVec2::ZERO, self.size]).map(|at| at.as_dvec2() / pixel);
        Projection {
            center: self.camera.center,
            resolution: self.resolution() * pixel,
            east: self.camera.right() * DVec2::new(1.0, -1.0),
            tilt: DVec2::from_angle(self.camera.pitch.to_radians()),
            principal: whole / 2.0 - corner,
            eye_distance: EYE_HEIGHTS * whole.y,
        }
    }

    /// The ground that shows up to `margin` physical pixels beyond the picture, or from which something that
    /// `is_raised` may show there.
    pub fn footprint(self, margin: f64, is_raised: bool) -> Footprint {
        self.projection().footprint(DVec2::splat(-margin), self.size.as_dvec2() + margin, is_raised)
    }

    /// The least and greatest world corner of all that may show up to `margin` physical pixels beyond the picture.
    pub fn to_world(self, margin: f64) -> (DVec2, DVec2) {
        if self.camera.is_turned() {
            return self.footprint(margin, true).bounds();
        }
        let reach = (self.size.as_dvec2() / 2.0 + margin) * self.resolution();
        (self.camera.center - reach, self.camera.center + reach)
    }

    /// The same in degrees. Where it reaches the map's edge it runs on to the pole.
    pub fn bounds(self, margin: f64) -> Bounds {
        let (min, max) = self.to_world(margin);
        let [west, east] = if max.x - min.x < WORLD {
            [min, max].map(|corner| LonLat::from_world(corner).wrapped().lon)
        } else {
            [-180.0, 180.0]
        };
        let north = if min.y > 0.0 { LonLat::from_world(min).lat } else { 90.0 };
        let south = if max.y < WORLD { LonLat::from_world(max).lat } else { -90.0 };
        Bounds { west, south, east, north }
    }

    /// The world coordinate `margin` pixels beyond the top left corner, were the map neither turned nor tilted.
    pub fn flat_corner(self, margin: f64) -> DVec2 {
        self.camera.center - (self.projection().principal + margin) * self.resolution()
    }

    /// The physical pixel at which a world coordinate would then appear.
    pub fn to_flat_pixels(self, world: DVec2) -> DVec2 {
        let [corner, whole] = self.part_of.unwrap_or([UVec2::ZERO, self.size]).map(UVec2::as_dvec2);
        (world - self.camera.center) / self.resolution() + (whole / 2.0 - corner)
    }

    /// The physical pixels of the ground to a metre, in the middle of the picture.
    pub fn pixels_per_metre(self) -> f64 {
        (LonLat::from_world(self.camera.center).metres_per_unit() * self.resolution()).recip()
    }

    pub fn logical_size(self) -> DVec2 {
        self.size.as_dvec2() / self.scale
    }

    /// The part of a whole picture that starts at pixel `corner`.
    pub fn part(self, corner: UVec2, size: UVec2) -> Self {
        if self.camera.is_turned() {
            return Self { size, part_of: (size != self.size).then_some([corner, self.size]), ..self };
        }
        let shift = corner.as_dvec2() + (size.as_dvec2() - self.size.as_dvec2()) / 2.0;
        let center = self.camera.center + shift * self.resolution();
        Self { camera: Camera { center, ..self.camera }, size, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(bearing: f64, pitch: f64) -> View {
        View::new(
            Camera::new(DVec2::splat(WORLD / 3.0), 10.0).turned(bearing, pitch),
            UVec2::new(800, 600),
            2.0,
        )
    }

    #[test]
    fn with_a_bearing_of_90_east_is_up() {
        let view = view(90.0, 0.0);
        let east = view.camera.center + DVec2::X * 100.0 * view.resolution();
        assert!(view.projection().to_pixels(east).abs_diff_eq(DVec2::new(400.0, 200.0), 1e-6));
    }

    #[test]
    fn pixels_lead_to_the_ground_and_back_in_the_whole_and_in_a_part() {
        for view in [view(0.0, 0.0), view(-130.0, 0.0), view(35.0, 60.0)] {
            let (whole, part) =
                (view.projection(), view.part(UVec2::new(300, 100), UVec2::splat(200)).projection());
            for pixel in [DVec2::ZERO, DVec2::new(800.0, 600.0), DVec2::new(310.0, 170.0)] {
                let world = whole.world_at(pixel);
                assert!(whole.to_pixels(world).abs_diff_eq(pixel, 1e-6));
                assert!(part.to_pixels(world).abs_diff_eq(pixel - DVec2::new(300.0, 100.0), 1e-6));
                let step = (whole.to_pixels(world + DVec2::Y * 0.01 * whole.resolution) - pixel) / 0.01;
                assert!(step.abs_diff_eq(whole.steps_at(world).y_axis, 1e-3));
            }
            assert!((whole.depth(whole.world_at(DVec2::ZERO)) - view.camera.far_depth()).abs() < 1e-9);
            let (footprint, outside) = (view.footprint(0.0, false), whole.world_at(DVec2::new(-5.0, 590.0)));
            assert!(
                footprint.meets(view.camera.center, view.camera.center) && !footprint.meets(outside, outside)
            );
        }
    }
}

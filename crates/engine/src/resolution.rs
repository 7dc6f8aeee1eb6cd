//! A slow adapter draws fewer pixels while the camera moves.

use std::time::{Duration, Instant};

use mapsieve_geo::{Camera, View};

/// Frames that take the GPU longer than this stutter.
const SLOW_MS: f64 = 33.0;

/// The picture's sides are divided by at most this.
const MAX_DIVISOR: u32 = 3;

/// How long the camera rests before the picture sharpens.
pub const REST: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct Resolution {
    /// The GPU's time for the last frame that was measured, and its pixels.
    last_frame: Option<(f64, u32)>,
    camera: Option<Camera>,
    /// When the camera last moved, and the divisor of this movement.
    movement: Option<(Instant, u32)>,
}

impl Resolution {
    pub fn measure(&mut self, gpu_ms: f64, pixels: u32) {
        self.last_frame = Some((gpu_ms, pixels));
    }

    /// The view to draw in place of `view`.
    pub fn choose(&mut self, view: View, now: Instant) -> View {
        if self.camera.replace(view.camera).is_some_and(|camera| camera != view.camera) {
            let full_ms = self
                .last_frame
                .map_or(0.0, |(ms, pixels)| ms * view.size.as_dvec2().element_product() / f64::from(pixels));
            let needed = ((full_ms / SLOW_MS).sqrt().ceil() as u32).clamp(1, MAX_DIVISOR);
            // It only rises during a movement, or the picture would pulse.
            self.movement = Some((now, needed.max(self.divisor())));
        } else {
            self.movement.take_if(|(moved, _)| now - *moved >= REST);
        }
        let size = (view.size / self.divisor()).max(glam::UVec2::ONE);
        View { size, scale: view.scale * f64::from(size.x) / f64::from(view.size.x), ..view }
    }

    /// Whether a sharper picture is due after a [`REST`].
    pub fn is_lowered(&self) -> bool {
        self.divisor() > 1
    }

    fn divisor(&self) -> u32 {
        self.movement.map_or(1, |(_, divisor)| divisor)
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec2, UVec2};

    use super::*;

    #[test]
    fn only_a_slow_adapter_drops_pixels_and_only_until_the_camera_rests() {
        let view = |zoom| View::new(Camera::new(DVec2::ZERO, zoom), UVec2::new(600, 300), 1.0);
        for (gpu_ms, moving) in [(5.0, 600), (90.0, 300), (5000.0, 200)] {
            let (mut resolution, start) = (Resolution::default(), Instant::now());
            resolution.measure(gpu_ms, 600 * 300);
            let frames = [(1.0, 0), (1.1, 10), (1.1, 20), (1.1, 200)];
            let views =
                frames.map(|(zoom, ms)| resolution.choose(view(zoom), start + Duration::from_millis(ms)));
            assert_eq!(views.map(|view| view.size.x), [600, moving, moving, 600]);
            assert!(views[1].to_world(0.0).0.abs_diff_eq(views[3].to_world(0.0).0, 1.0));
        }
    }
}

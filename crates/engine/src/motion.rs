//! The camera's inertia and easing. It is the same at any frame rate.

use glam::DVec2;
use mapsieve_geo::Camera;

/// Seconds in which a fling loses 63% of its speed, and a zoom or step covers 63% of its way.
const FLING_SECONDS: f64 = 0.25;
const EASE_SECONDS: f64 = 0.07;

const MAX_SPEED: f64 = 4000.0;

/// The movement that is still to come, in logical pixels and zoom levels.
#[derive(Debug, Default)]
pub struct Motion {
    fling: DVec2,
    step: DVec2,
    levels: f64,
    anchor: DVec2,
    /// Degrees of bearing and of pitch.
    turn: DVec2,
}

impl Motion {
    /// Lets go of the map at `velocity` pixels a second.
    pub fn fling(&mut self, velocity: DVec2) {
        self.fling = velocity.clamp_length_max(MAX_SPEED) * FLING_SECONDS;
    }

    pub fn pan(&mut self, pixels: DVec2) {
        self.step += pixels;
    }

    pub fn turn(&mut self, degrees: DVec2) {
        self.turn += degrees;
    }

    /// `anchor` counts from the centre of the picture.
    pub fn zoom(&mut self, levels: f64, anchor: DVec2) {
        self.levels += levels;
        self.anchor = anchor;
    }

    pub fn is_moving(&self) -> bool {
        self.fling != DVec2::ZERO
            || self.step != DVec2::ZERO
            || self.levels != 0.0
            || self.turn != DVec2::ZERO
    }

    pub fn advance(&mut self, camera: Camera, seconds: f64) -> Camera {
        if !self.is_moving() {
            return camera;
        }
        // What is too little to see is done at once, so that motion ends.
        let share = |left: f64, least: f64, duration: f64| {
            if left < least { 1.0 } else { 1.0 - (-seconds / duration).exp() }
        };
        let fling = self.fling * share(self.fling.length(), 1.0, FLING_SECONDS);
        let step = self.step * share(self.step.length(), 0.5, EASE_SECONDS);
        let levels = self.levels * share(self.levels.abs(), 0.002, EASE_SECONDS);
        self.fling -= fling;
        self.step -= step;
        self.levels -= levels;
        let turn = self.turn * share(self.turn.length(), 0.05, EASE_SECONDS);
        self.turn -= turn;
        // A turn that ends at north or flat must do so exactly, since only then is the view a flat one.
        let settled = |degrees: f64| if degrees.abs() < 1e-6 { 0.0 } else { degrees };
        let camera = camera.turned(settled(camera.bearing + turn.x), settled(camera.pitch + turn.y));
        camera.panned(fling + step).zoomed(levels, self.anchor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn motion_ends_in_the_same_place_at_any_frame_rate() {
        let start = Camera::new(DVec2::splat(2e9), 10.0);
        for rate in [20.0, 240.0] {
            let (mut motion, mut camera, mut frames) = (Motion::default(), start, 0.0);
            motion.fling(DVec2::new(400.0, 0.0));
            while motion.is_moving() {
                camera = motion.advance(camera, 1.0 / rate);
                frames += 1.0;
            }
            assert!(camera.center.abs_diff_eq(start.panned(DVec2::new(100.0, 0.0)).center, 1.0));
            assert!((0.5..2.0).contains(&(frames / rate)));
        }
    }
}

//! The four sides of what a turned view shows of the ground. The tests are in integers, so that the CPU and
//! `shared/frustum.wgsl` agree on every point.

use glam::DVec2;
use mapsieve_compute::gpu::gpu_struct;
use mapsieve_geo::{Footprint, Position, Rect};

use super::overlap::Overlap;

/// The length of a side's normal, and the bits to which offsets are cut. Their product, over 4096, fits an `i32`.
const NORMAL: f64 = (1 << 18) as f64;
const OFFSET_BITS: u32 = 24;

const NEAR: usize = 2;

gpu_struct! {
    /// It works on offsets from the origin of a box. The default one leaves the whole box.
    pub struct Frustum {
        /// The outward normals of the far, the right, the near and the left side.
        across: [i32; 4],
        down: [i32; 4],
        limits: [i32; 4],
        /// Offsets are first shifted right by this.
        shift: u32,
        /// The distance from the near side over which pixels grow by a quarter of their size there, or 0.
        depth_step: u32,
        is_used: u32,
        padding: u32,
    }
}

impl Frustum {
    pub fn new(footprint: &Footprint, origin: DVec2, span: [u32; 2]) -> Self {
        let shift = (u32::BITS - (span[0] | span[1]).leading_zeros()).saturating_sub(OFFSET_BITS);
        let unit = 4096.0 * f64::from(shift).exp2();
        let sides = footprint.edges().map(|(middle, normal)| (middle - origin, (normal * NORMAL).round()));
        Self {
            across: sides.map(|(_, normal)| normal.x as i32),
            down: sides.map(|(_, normal)| normal.y as i32),
            limits: sides.map(|(middle, normal)| (normal.dot(middle) / unit) as i32),
            shift,
            depth_step: (footprint.units_per_depth * footprint.near_depth / 4.0 * NORMAL / unit) as u32,
            is_used: 1,
            padding: 0,
        }
    }

    /// How far the box between two offsets reaches out towards a side, at least. With the two swapped, that is at most.
    #[inline]
    fn least_reach(&self, side: usize, low: Position, high: Position) -> i32 {
        let term = |factor: i32, axis: usize| {
            let steps = if factor > 0 { low[axis] } else { high[axis] } >> self.shift;
            ((i64::from(factor) * i64::from(steps)) >> 12) as i32
        };
        term(self.across[side], 0).wrapping_add(term(self.down[side], 1))
    }

    /// Whether the box between two offsets may meet it. With the two swapped, whether the box lies within it.
    #[inline]
    pub fn meets(&self, low: Position, high: Position) -> bool {
        self.is_used == 0 || (0..4).all(|side| self.least_reach(side, low, high) <= self.limits[side])
    }

    /// Where `bounds` lie in the part of it that is in the box from `origin` to `origin + span`.
    #[inline]
    pub fn overlap(&self, bounds: Rect, origin: Position, span: [u32; 2]) -> Overlap {
        let in_box = Overlap::of(bounds, origin, span);
        if self.is_used == 0 || in_box == Overlap::Outside {
            return in_box;
        }
        let [low, high] = offsets(bounds, origin);
        let wraps = [0, 1].map(|axis| high[axis] < low[axis]);
        let start = [0, 1].map(|axis| if wraps[axis] { 0 } else { low[axis] });
        let end = [0, 1].map(|axis| {
            if wraps[axis] && low[axis] <= span[axis] { span[axis] } else { high[axis].min(span[axis]) }
        });
        if in_box == Overlap::Inside && wraps == [false; 2] && self.meets(high, low) {
            Overlap::Inside
        } else if self.meets(start, end) {
            Overlap::Straddling
        } else {
            Overlap::Outside
        }
    }

    /// The world units to a pixel at the near corner of `bounds`, which lie inside, given those at the near side.
    pub fn pixel_units_at(&self, nearest: u32, bounds: Rect, origin: Position) -> u32 {
        let [low, high] = offsets(bounds, origin);
        let distance = self.limits[NEAR].wrapping_sub(self.least_reach(NEAR, high, low)) as u32;
        nearest + nearest / 4 * distance.checked_div(self.depth_step).unwrap_or(0).min(64)
    }
}

fn offsets(bounds: Rect, origin: Position) -> [Position; 2] {
    [bounds.min, bounds.max].map(|corner| [0, 1].map(|axis| corner[axis].wrapping_sub(origin[axis])))
}

#[cfg(test)]
mod tests {
    use glam::{DVec2, UVec2};
    use mapsieve_geo::{Camera, View};

    use crate::passes::points::PointView;

    #[test]
    fn a_turned_view_sees_the_points_that_land_on_its_picture() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let camera = Camera::new(DVec2::splat(2e9), 4.0 + 14.0 * random.f64());
            let view = View::new(
                camera.turned(360.0 * random.f64(), 70.0 * random.f64()),
                UVec2::new(800, 500),
                1.0,
            );
            let (points, projection) = (PointView::covering(view, 0).unwrap(), view.projection());
            for _ in 0..500 {
                let pixel = (DVec2::new(random.f64(), random.f64()) * 1.2 - 0.1) * view.size.as_dvec2();
                let inside = pixel.min(view.size.as_dvec2() - pixel).min_element();
                let is_seen = points.sees(projection.world_at(pixel).as_uvec2().into());
                assert!(inside.abs() < 0.1 || is_seen == (inside > 0.0), "{seed}: {pixel}");
            }
        }
    }
}

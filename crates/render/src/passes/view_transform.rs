//! The one transform from world positions to pixels on the GPU. `shared/view_transform.wgsl` applies it.

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::{Shader, gpu_struct};
use mapsieve_geo::{Position, View, WORLD};

/// The world units to a step of [`ViewTransform::coarse_origin`].
const COARSE_STEP: f64 = 256.0;

gpu_struct! {
    /// A [`View`] in a form that keeps its precision in `f32`: an integer origin near the view's north-west
    /// corner, and a small remainder.
    pub struct ViewTransform {
        /// The origin for points, within the first copy of the world.
        origin: [u32; 2],
        /// The origin for shapes, in steps of 256 units from the corner of their copy of the world.
        coarse_origin: [i32; 2],
        /// The world units from the view's corner to the origin.
        to_origin: [f32; 2],
        /// The pixels from the view's corner to the render target's. They are subtracted last, so that all
        /// parts of a picture round alike.
        target_corner: [f32; 2],
        target_size: [f32; 2],
        pixels_per_unit: f32,
        /// The pixels across one copy of the world.
        world_pixels: f32,
    }
}

impl ViewTransform {
    /// Scales as `view` does, onto the part of its picture with this corner and size. It has no origin yet.
    pub fn new(view: View, target_corner: UVec2, target_size: UVec2) -> Self {
        Self {
            target_corner: target_corner.as_vec2().into(),
            target_size: target_size.as_vec2().into(),
            pixels_per_unit: view.resolution().recip() as f32,
            world_pixels: (WORLD / view.resolution()) as f32,
            ..Default::default()
        }
    }

    /// Sets the origin for points: the first position of the map at or after `corner`, in world units.
    pub fn for_points(self, corner: DVec2) -> Self {
        let first = Self::first_position(corner);
        let origin = [first.x.rem_euclid(WORLD) as u32, first.y as u32];
        Self { origin, to_origin: (first - corner).as_vec2().into(), ..self }
    }

    pub fn first_position(corner: DVec2) -> DVec2 {
        corner.ceil().with_y(corner.y.ceil().max(0.0))
    }

    /// Sets the origin for shapes, from the view's `corner` in the coordinates of their copy of the world.
    pub fn for_shapes(self, corner: DVec2) -> Self {
        let steps = (corner / COARSE_STEP).floor();
        let to_origin = (steps * COARSE_STEP - corner).as_vec2().into();
        Self { coarse_origin: steps.as_ivec2().into(), to_origin, ..self }
    }

    /// Prepares a shader for transforms from [`Self::for_points`], which wrap, or from [`Self::for_shapes`].
    pub fn declare_in(shader: Shader, wraps_world: bool) -> Shader {
        shader.declare::<Self>().constant("WRAPS_WORLD", wraps_world)
    }

    /// The pixels from the view's corner to a point, rounded as the GPU rounds them.
    #[inline]
    pub fn pixels_from_corner(&self, at: Position) -> [f32; 2] {
        let units = [0, 1].map(|axis| at[axis].wrapping_sub(self.origin[axis]) as f32 + self.to_origin[axis]);
        units.map(|units| units * self.pixels_per_unit)
    }
}

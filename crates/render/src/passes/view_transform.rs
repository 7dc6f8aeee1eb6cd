//! The one transform from world positions to pixels on the GPU. `shared/view_transform.wgsl` applies it.

use glam::{DVec2, UVec2, Vec2, Vec3};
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
        /// As in [`mapsieve_geo::Projection`], in the pixels of the render target.
        east: [f32; 2],
        tilt: [f32; 2],
        principal: [f32; 2],
        eye_distance: f32,
        is_turned: u32,
    }
}

impl ViewTransform {
    /// Scales as `view` does, onto the part of its picture with this corner and size. It has no origin yet.
    pub fn new(view: View, target_corner: UVec2, target_size: UVec2) -> Self {
        let projection = view.projection();
        Self {
            east: projection.east.as_vec2().into(),
            tilt: projection.tilt.as_vec2().into(),
            principal: (projection.principal - target_corner.as_dvec2()).as_vec2().into(),
            eye_distance: projection.eye_distance as f32,
            is_turned: view.camera.is_turned().into(),
            target_corner: target_corner.as_vec2().into(),
            target_size: target_size.as_vec2().into(),
            pixels_per_unit: view.resolution().recip() as f32,
            world_pixels: (WORLD / view.resolution()) as f32,
            ..Default::default()
        }
    }

    /// Sets the origin for points to the position `first`, given the view's `corner`. Both are in world units.
    pub fn for_points(self, first: DVec2, corner: DVec2) -> Self {
        let origin = [first.x.rem_euclid(WORLD) as u32, first.y as u32];
        Self { origin, to_origin: (first - corner).as_vec2().into(), ..self }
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

    /// The pixels of the ground from the view's corner to a point, rounded as the GPU rounds them.
    #[inline]
    pub fn pixels_from_corner(&self, at: Position) -> Vec2 {
        let units = [0, 1].map(|axis| at[axis].wrapping_sub(self.origin[axis]) as f32 + self.to_origin[axis]);
        Vec2::from(units) * self.pixels_per_unit
    }

    #[inline]
    pub fn to_ground(self, at: Position) -> Vec2 {
        self.pixels_from_corner(at) - Vec2::from(self.target_corner)
    }

    /// The pixel of a place so many pixels above the ground, times its depth, and then that depth.
    #[inline]
    pub fn project(&self, ground: Vec2, height: f32) -> Vec3 {
        let (principal, tilt) = (Vec2::from(self.principal), Vec2::from(self.tilt));
        let offset = Vec2::from(self.east).rotate(ground - principal);
        let depth = 1.0 - Vec2::new(height, offset.y).dot(tilt) / self.eye_distance;
        (offset.with_y(Vec2::new(offset.y, -height).dot(tilt)) + principal * depth).extend(depth)
    }
}

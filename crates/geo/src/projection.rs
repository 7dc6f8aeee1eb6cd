//! The CPU's transform between the world and a picture, and the ground that a picture shows.

use glam::{DMat2, DVec2};

/// The ground is followed no further than this many times as far as the middle of the picture.
const MAX_DEPTH: f64 = 4.0;

/// What is nearer to the eye than this depth is cut off.
pub const MIN_DEPTH: f64 = 0.02;

/// A *depth* is a distance along the line of sight, where that of the picture's middle is 1. At that depth a pixel of
/// the ground is one pixel wide. `shared/view_transform.wgsl` does the same on the GPU.
#[derive(Clone, Copy, Debug)]
pub struct Projection {
    pub(crate) center: DVec2,
    /// World units to a pixel of the ground.
    pub resolution: f64,
    /// The direction in which east lies on the picture, before it is tilted.
    pub east: DVec2,
    /// The cosine and the sine of the pitch.
    pub tilt: DVec2,
    /// The pixel at which the camera's centre appears.
    pub principal: DVec2,
    /// In pixels.
    pub eye_distance: f64,
}

impl Projection {
    /// The pixels of the ground from the centre, to the right and towards the viewer.
    fn offset_of(&self, world: DVec2) -> DVec2 {
        self.east.rotate((world - self.center) / self.resolution)
    }

    fn world_of(&self, offset: DVec2) -> DVec2 {
        self.center + self.east.with_y(-self.east.y).rotate(offset) * self.resolution
    }

    pub fn depth(&self, world: DVec2) -> f64 {
        1.0 - self.offset_of(world).y * self.tilt.y / self.eye_distance
    }

    pub fn to_pixels(&self, world: DVec2) -> DVec2 {
        self.raised_to_pixels(world, 0.0)
    }

    /// Where a place appears that lies so many pixels above the ground.
    pub fn raised_to_pixels(&self, world: DVec2, height: f64) -> DVec2 {
        let (DVec2 { x: across, y: towards }, DVec2 { x: cos, y: sin }) = (self.offset_of(world), self.tilt);
        let depth = (1.0 - (towards * sin + height * cos) / self.eye_distance).max(MIN_DEPTH);
        DVec2::new(across, towards * cos - height * sin) / depth + self.principal
    }

    /// What a step of one pixel to the east, and one to the south, come to on the picture at a place.
    pub fn steps_at(&self, world: DVec2) -> DMat2 {
        let depth = self.depth(world).max(MIN_DEPTH);
        let towards = DVec2::new(self.offset_of(world).x * self.tilt.y / self.eye_distance, self.tilt.x);
        DMat2::from_cols(DVec2::X / depth, towards / (depth * depth))
            * DMat2::from_cols(self.east, self.east.perp())
    }

    /// The pixels of the ground from the centre to what a pixel shows, as [`Camera::panned`](crate::Camera::panned) takes them.
    pub fn ground_at(&self, pixel: DVec2) -> DVec2 {
        let (offset, slope) = (pixel - self.principal, self.tilt.y / self.tilt.x / self.eye_distance);
        let down = offset.y.max((MAX_DEPTH.recip() - 1.0) / slope.abs());
        DVec2::new(offset.x, down / self.tilt.x) / (1.0 + down * slope)
    }

    pub fn world_at(&self, pixel: DVec2) -> DVec2 {
        self.world_of(self.ground_at(pixel))
    }

    /// The place under the eye, and the eye's height over it in world units.
    pub fn eye(&self) -> (DVec2, f64) {
        let DVec2 { x: height, y: towards } = self.tilt * self.eye_distance;
        (self.world_of(DVec2::Y * towards), height * self.resolution)
    }

    /// The part of a segment that lies in front of the eye.
    pub fn in_front(&self, ends: [DVec2; 2]) -> Option<[DVec2; 2]> {
        let [first, last] = ends.map(|end| self.depth(end) - 2.0 * MIN_DEPTH);
        let cut = || ends[0].lerp(ends[1], first / (first - last));
        (first.max(last) > 0.0)
            .then(|| [if first < 0.0 { cut() } else { ends[0] }, if last < 0.0 { cut() } else { ends[1] }])
    }

    /// The ground between two corners of the picture. If it `is_raised`, it also has all the ground from which something
    /// may rise into the picture.
    pub(crate) fn footprint(&self, min: DVec2, max: DVec2, is_raised: bool) -> Footprint {
        let mut corners = [min, min.with_x(max.x), max, max.with_x(min.x)].map(|pixel| self.ground_at(pixel));
        let depth_of = |towards: f64| 1.0 - towards * self.tilt.y / self.eye_distance;
        let under_eye = self.eye_distance * self.tilt.y;
        for corner in corners[2..].iter_mut().filter(|corner| is_raised && corner.y < under_eye) {
            *corner = DVec2::new(corner.x * depth_of(under_eye) / depth_of(corner.y), under_eye);
        }
        Footprint {
            corners: corners.map(|corner| self.world_of(corner)),
            near_depth: depth_of(corners[2].y),
            units_per_depth: self.eye_distance * self.resolution / self.tilt.y.abs(),
        }
    }
}

/// A convex piece of ground.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// Far left, far right, near right and near left.
    pub corners: [DVec2; 4],
    pub near_depth: f64,
    /// The world units over which the depth grows by 1.
    pub units_per_depth: f64,
}

impl Footprint {
    /// The least and the greatest world corner.
    pub fn bounds(&self) -> (DVec2, DVec2) {
        self.corners.iter().fold((DVec2::MAX, DVec2::MIN), |(min, max), &at| (min.min(at), max.max(at)))
    }

    /// The middle and the outward unit normal of the far, the right, the near and the left edge.
    pub fn edges(&self) -> [(DVec2, DVec2); 4] {
        std::array::from_fn(|index| {
            let (from, to) = (self.corners[index], self.corners[(index + 1) % 4]);
            (from.midpoint(to), (from - to).normalize_or_zero().perp())
        })
    }

    /// Whether a box within its bounds meets it.
    pub fn meets(&self, min: DVec2, max: DVec2) -> bool {
        let reaches = |(middle, normal): (DVec2, DVec2)| {
            normal.dot(DVec2::select(normal.cmpgt(DVec2::ZERO), min, max) - middle) <= 0.0
        };
        self.edges().into_iter().all(reaches)
    }
}

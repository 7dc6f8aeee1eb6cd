//! From the camera, in `f64`, to the integer boxes that the GPU tests against.

use glam::{DVec2, UVec2};

use crate::batch::Kind;
use crate::geo::{TileId, View, WORLD};
use crate::gpu::gpu_struct;

/// Where a batch of shapes appears.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The copy of the world; 0 is the one from -180° to 180°.
    pub copy: i32,
    /// The box that it may paint, in that copy's own coordinates.
    pub min: DVec2,
    pub max: DVec2,
    /// For a stand-in, the parts of that box that no finer tile covers.
    pub cells: Option<Cells>,
}

/// A choice among 8 by 8 tiles of one zoom, which is at least 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cells {
    pub first: TileId,
    /// Bit `8 * row + column`.
    pub mask: u64,
}

impl Placement {
    pub fn whole(tile: TileId, copy: i32) -> Self {
        let (min, max) = tile.to_world();
        Self { copy, min, max, cells: None }
    }

    /// From a world coordinate in the first copy to one in this placement's.
    pub fn shift(self) -> DVec2 {
        DVec2::new(f64::from(self.copy) * WORLD, 0.0)
    }

    pub fn cell_words(self) -> [u32; 2] {
        self.cells.map_or([0; 2], |cells| [cells.mask as u32, (cells.mask >> 32) as u32])
    }
}

gpu_struct! {
    /// What one style layer can see of one placement.
    pub struct CullWindow {
        origin: [u32; 2],
        /// How much further the box runs. In x it may wrap.
        span: [u32; 2],
        first_cell: [u32; 2],
        cells: [u32; 2],
        /// From a position to its cell; 0 where there are no cells.
        cell_shift: u32,
        /// How far paint reaches into a neighbouring cell.
        margin: u32,
        tally: u32,
        padding: u32,
    }
}

impl CullWindow {
    /// `reach` is how far paint extends from the geometry, in pixels. `None` if nothing can show.
    pub fn for_shapes(view: View, placement: Placement, kind: Kind, reach: f64, tally: u32) -> Option<Self> {
        // A marker belongs to the tile that holds its centre; a line may lie next door and reach in.
        let margin = if kind == Kind::Line { reach * view.resolution() } else { 0.0 };
        let (seen_min, seen_max) = view.to_world(reach);
        let min = (seen_min - placement.shift()).max(placement.min - margin).max(DVec2::ZERO);
        let max = (seen_max - placement.shift()).min(placement.max + margin).min(DVec2::splat(WORLD));
        let (origin, end) = (min.floor().as_uvec2(), max.ceil().as_uvec2());
        min.cmplt(max).all().then(|| Self {
            origin: origin.into(),
            span: (end - origin).into(),
            first_cell: placement.cells.map_or([0; 2], |cells| [cells.first.x, cells.first.y]),
            cells: placement.cell_words(),
            cell_shift: placement.cells.map_or(0, |cells| 32 - u32::from(cells.first.z)),
            margin: margin.ceil() as u32,
            tally,
            padding: 0,
        })
    }

    /// One window serves every copy of the world.
    pub fn for_points(view: &PointView) -> Self {
        Self { origin: view.origin, span: view.span, tally: view.tally, ..Default::default() }
    }
}

gpu_struct! {
    /// How a data layer's points map to the picture, and to the counters that lie over it.
    pub struct PointView {
        color: [f32; 4],
        /// The box of positions that the counters cover.
        origin: [u32; 2],
        span: [u32; 2],
        /// World units from the counters' corner to `origin`.
        lead: [f32; 2],
        /// The picture's size.
        size: [f32; 2],
        /// The counters' size.
        grid: [u32; 2],
        pixels_per_unit: f32,
        world_pixels: f32,
        /// Pixels by which the counters pass each edge of the picture, for markers that reach in.
        margin: f32,
        radius: f32,
        tally: u32,
        copies: u32,
    }
}

impl PointView {
    /// Leaves the paint unset. `None` if the picture lies off the map.
    pub fn new(view: View, margin: u32, tally: u32) -> Option<Self> {
        let (min, max) = view.to_world(margin.into());
        let first = min.ceil().with_y(min.y.ceil().max(0.0));
        let last = (max.ceil() - 1.0).min(DVec2::new(first.x + WORLD - 1.0, WORLD - 1.0));
        first.cmple(last).all().then(|| Self {
            origin: [first.x.rem_euclid(WORLD) as u32, first.y as u32],
            span: (last - first).as_uvec2().into(),
            lead: (first - min).as_vec2().into(),
            size: view.size.as_vec2().into(),
            grid: (view.size + UVec2::splat(2 * margin)).into(),
            pixels_per_unit: view.resolution().recip() as f32,
            world_pixels: (WORLD / view.resolution()) as f32,
            margin: margin as f32,
            tally,
            copies: ((max.x - min.x) / WORLD).ceil() as u32,
            ..Default::default()
        })
    }
}

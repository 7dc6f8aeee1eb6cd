//! Turns the camera, in `f64`, into the integer boxes that the GPU tests shapes against.

use glam::DVec2;
use mapsieve_compute::gpu::gpu_struct;
use mapsieve_geo::{Rect, TileId, View, WORLD};
use mapsieve_mesh::Kind;

use super::frustum::Frustum;
use super::overlap::Overlap;

/// Where a batch of shapes appears.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The copy of the world; 0 is the one from -180° to 180°.
    pub copy: i32,
    /// The box that it may paint, in that copy's own coordinates.
    pub min: DVec2,
    pub max: DVec2,
    /// For a tile that stands in for finer ones, the parts of the box that none of those covers.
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

    /// The offset from a world coordinate in the first copy to the same place in this placement's copy.
    pub fn shift(self) -> DVec2 {
        DVec2::new(f64::from(self.copy) * WORLD, 0.0)
    }

    /// The boxes that it may paint, in its copy's own coordinates.
    pub fn boxes(self) -> impl Iterator<Item = (DVec2, DVec2)> {
        let cells = self.cells.into_iter().flat_map(|Cells { first, mask }| {
            let cell =
                move |bit: u32| TileId { x: first.x + bit % 8, y: first.y + bit / 8, ..first }.to_world();
            (0..64).filter(move |bit| mask >> bit & 1 == 1).map(cell)
        });
        cells.chain(self.cells.is_none().then_some((self.min, self.max)))
    }

    /// Whether the placement paints at `world`. Its box is half open, so that a place belongs to one
    /// placement.
    pub fn contains(self, world: DVec2) -> bool {
        let in_cells = |Cells { first, mask }| {
            let cell = ((world - self.min) / TileId::side(first.z)).as_uvec2();
            mask >> (8 * cell.y + cell.x) & 1 == 1
        };
        world.cmpge(self.min).all() && world.cmplt(self.max).all() && self.cells.is_none_or(in_cells)
    }

    pub fn cell_words(self) -> [u32; 2] {
        self.cells.map_or([0; 2], |cells| [cells.mask as u32, (cells.mask >> 32) as u32])
    }
}

/// How the paint of a style layer differs from its geometry.
#[derive(Clone, Copy)]
pub struct Reach {
    /// How far it extends.
    pub pixels: f64,
    /// How far it is moved, in world units.
    pub translation: DVec2,
    pub is_raised: bool,
}

gpu_struct! {
    /// What one style layer can see of one placement.
    pub struct CullWindow {
        frustum: Frustum,
        origin: [u32; 2],
        /// How much further the box runs. In x it may wrap.
        span: [u32; 2],
        first_cell: [u32; 2],
        cells: [u32; 2],
        /// The right shift that takes a position to its cell, or 0 where there are no cells.
        cell_shift: u32,
        /// How far paint reaches into a neighbouring cell.
        margin: u32,
        counts_offset: u32,
        padding: u32,
    }
}

impl CullWindow {
    /// How the chunk cull classifies a chunk with these bounds.
    pub fn overlap(&self, bounds: Rect) -> Overlap {
        match self.frustum.overlap(bounds, self.origin, self.span) {
            Overlap::Inside if self.cell_shift > 0 => Overlap::Straddling,
            overlap => overlap,
        }
    }

    /// The window for shapes of one kind, or `None` if nothing can show.
    /// Unless it `culls`, the window is the whole placement.
    pub fn for_shapes(
        view: View,
        placement: Placement,
        kind: Kind,
        reach: Reach,
        counts_offset: u32,
        culls: bool,
    ) -> Option<Self> {
        // A marker belongs to the tile that holds its centre; a line may lie next door and reach in.
        let margin = if kind == Kind::Line { reach.pixels * view.resolution() } else { 0.0 };
        // Paint on the ground looks up to twice as wide at the near side.
        let footprint = (culls && (view.camera.is_turned() || reach.is_raised))
            .then(|| view.footprint(2.0 * reach.pixels, reach.is_raised));
        let (seen_min, seen_max) = match footprint {
            Some(footprint) => footprint.bounds(),
            None if culls => view.to_world(reach.pixels),
            None => (DVec2::NEG_INFINITY, DVec2::INFINITY),
        };
        let shift = placement.shift() + reach.translation;
        let min = (seen_min - shift).max(placement.min - margin).max(DVec2::ZERO);
        let max = (seen_max - shift).min(placement.max + margin).min(DVec2::splat(WORLD));
        let (origin, end) = (min.floor().as_uvec2(), max.ceil().as_uvec2());
        min.cmplt(max).all().then(|| Self {
            frustum: footprint
                .map(|footprint| Frustum::new(&footprint, origin.as_dvec2() + shift, (end - origin).into()))
                .unwrap_or_default(),
            origin: origin.into(),
            span: (end - origin).into(),
            first_cell: placement.cells.map_or([0; 2], |cells| [cells.first.x, cells.first.y]),
            cells: placement.cell_words(),
            cell_shift: placement.cells.map_or(0, |cells| 32 - u32::from(cells.first.z)),
            margin: margin.ceil() as u32,
            counts_offset,
            padding: 0,
        })
    }
}

//! A grid of square cells over positions. Binning and the viewer's counters share it, and its functions in
//! `spatial/cell_grid.wgsl`.

use mapsieve_geo::{Position, morton};

use crate::gpu::{Shader, gpu_struct};

gpu_struct! {
    /// Square cells, numbered row by row. Differences in x wrap, so the grid may cross 180°.
    pub struct CellGrid {
        /// The north-west corner.
        origin: [u32; 2],
        /// Columns and rows.
        size: [u32; 2],
        /// A cell's side, in the units of positions.
        side: u32,
        /// The base-2 logarithm of `side`, rounded down.
        shift: u32,
        padding: [u32; 2],
    }
}

impl CellGrid {
    pub fn new(origin: Position, size: [u32; 2], cell_side: u32) -> Self {
        Self { origin, size, side: cell_side, shift: cell_side.ilog2(), padding: [0; 2] }
    }

    /// The quadtree cells with a side of `1 << shift` that cover the box from `corner` to `corner + span`.
    pub fn covering(corner: Position, span: [u32; 2], shift: u32) -> Self {
        let origin = corner.map(|at| at >> shift << shift);
        let size = [0, 1].map(|axis| ((corner[axis] - origin[axis]).saturating_add(span[axis]) >> shift) + 1);
        Self::new(origin, size, 1 << shift)
    }

    /// Prepares a shader for `spatial/cell_grid.wgsl`. If sides are powers of two, it shifts and does not divide.
    pub fn declare_in(shader: Shader, has_power_of_two_side: bool) -> Shader {
        shader.declare::<Self>().constant("POWER_OF_TWO_CELLS", has_power_of_two_side)
    }

    #[inline]
    pub fn cell_count(&self) -> u32 {
        self.size[0].saturating_mul(self.size[1])
    }

    /// The column and row that hold a position. They may lie beyond the grid.
    #[inline]
    pub fn cell_of(&self, at: Position) -> [u32; 2] {
        let offset = [0, 1].map(|axis| at[axis].wrapping_sub(self.origin[axis]));
        offset.map(|units| if self.side == 1 << self.shift { units >> self.shift } else { units / self.side })
    }

    #[inline]
    pub fn index_of(&self, [column, row]: [u32; 2]) -> u32 {
        row * self.size[0] + column
    }

    /// Ranks a position within its quadtree cell. The rank is never 0, and is highest for the point that
    /// thinning keeps: the first in Morton order.
    #[inline]
    pub fn thinning_rank(&self, at: Position) -> u32 {
        let key = morton::encode(at.map(|at| at << (32 - self.shift) >> 16)) as u32;
        (!key).max(1)
    }
}

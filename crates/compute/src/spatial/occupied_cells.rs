//! The compaction that keeps one entry for each occupied cell. The quadtree's node table, [`Thinning`] and the
//! viewer's markers all come from it.
//!
//! [`Thinning`]: super::Thinning

use mapsieve_core::Result;

use super::CellGrid;
use super::keys::Tree;
use crate::gpu::{Buffer, Gpu, Shader};
use crate::primitives::Selection;

pub struct OccupiedCells {
    /// The uniform that describes the cells: a `Tree` or a [`CellGrid`].
    pub(super) settings: Buffer,
    pub(super) selection: Selection,
    indices: Buffer,
}

impl OccupiedCells {
    /// Prepares to list the first point of each cell of the tree's level, from positions in Morton order.
    pub(super) fn of_sorted_points(gpu: &Gpu, tree: Tree) -> Result<Self> {
        let keep = |shader| Tree::declare_in(shader).with("spatial/keep_cell_starts");
        Ok(Self {
            settings: gpu.uniform("quadtree", &tree)?,
            selection: Selection::new(gpu, tree.len, keep, write_indices)?,
            indices: gpu.scratch::<u32>("first points of cells", tree.max_cells())?,
        })
    }

    /// Prepares to list the cells of a grid whose counter is not zero. This serves points in any order: each
    /// raises its cell's counter to its [`CellGrid::thinning_rank`].
    pub fn of_counters(gpu: &Gpu, max_cells: u32) -> Result<Self> {
        let keep = |shader| CellGrid::declare_in(shader, true).with("spatial/keep_occupied");
        Ok(Self {
            settings: gpu.uniform("cell grid", &CellGrid::default())?,
            indices: gpu.storage::<u32>("occupied cells", max_cells)?,
            selection: Selection::new(gpu, max_cells, keep, write_indices)?,
        })
    }

    /// Sets the grid that the counters cover.
    pub fn set_grid(&self, gpu: &Gpu, grid: CellGrid) {
        gpu.write(&self.settings, &[grid]);
    }

    /// Records the compaction of `input`, which holds the sorted positions or the counters.
    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, input: &wgpu::Buffer) {
        self.selection.record(pass, &[&self.settings, input], &[], &self.indices);
    }

    /// The rising indices of the input's elements that were kept.
    pub fn indices(&self) -> &wgpu::Buffer {
        &self.indices
    }

    /// The number of occupied cells, as [`CompactArguments`](crate::primitives::CompactArguments).
    pub fn arguments(&self) -> &wgpu::Buffer {
        &self.selection.arguments
    }
}

fn write_indices(shader: Shader) -> Shader {
    shader.with("primitives/value_index")
}

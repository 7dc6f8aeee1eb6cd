//! The first point of each cell: both a level of detail and the boundaries of a node table.

use mapsieve_core::{Error, Result};

use super::Quadtree;
use super::keys::Tree;
use crate::gpu::{Buffer, Gpu};
use crate::primitives::{Selection, pass};

/// Keeps one point of each occupied cell of a quadtree's level.
///
/// The choice depends on the data alone, so it is stable under panning, and a point that is kept at
/// one level is kept at every deeper one.
pub struct Thinning {
    tree: Tree,
    pub(super) settings: Buffer,
    pub(super) selection: Selection,
    kept: Buffer,
}

impl Thinning {
    /// Prepares to thin `tree` to the cells of `level`, of which there are up to 4 to that power.
    ///
    /// # Errors
    /// If the tree's keys do not reach that level, or the scratch does not fit.
    pub fn new(tree: &Quadtree, level: u32) -> Result<Self> {
        Self::of(&tree.gpu, tree.tree.at_level(level)?)
    }

    pub(super) fn of(gpu: &Gpu, tree: Tree) -> Result<Self> {
        let keep = |shader| Tree::declare(shader).with("spatial/keep_cell_starts");
        Ok(Self {
            tree,
            settings: gpu.uniform("quadtree", &tree)?,
            selection: Selection::new(gpu, tree.len, keep, |shader| shader.with("primitives/value_index"))?,
            kept: gpu.scratch::<u32>("first points of cells", tree.most_cells())?,
        })
    }

    /// Records the thinning of `tree` as last built.
    ///
    /// # Errors
    /// If it was prepared for another tree.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, tree: &Quadtree) -> Result<()> {
        if tree.tree.at_level(self.tree.level)? != self.tree {
            return Err(Error::usage("this thinning was prepared for another quadtree"));
        }
        self.record(&mut pass(encoder, "thin"), tree.positions());
        Ok(())
    }

    pub(super) fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, sorted: &wgpu::Buffer) {
        self.selection.record(pass, &[&self.settings, sorted], &[], &self.kept);
    }

    /// The kept points, as rising `u32` indices into [`Quadtree::positions`].
    #[must_use]
    pub fn kept(&self) -> &wgpu::Buffer {
        &self.kept
    }

    /// Their number, laid out as [`Compact::arguments`](crate::primitives::Compact::arguments).
    #[must_use]
    pub fn arguments(&self) -> &wgpu::Buffer {
        &self.selection.arguments
    }
}

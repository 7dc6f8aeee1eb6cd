//! A level of detail: the first point, in Morton order, of each occupied cell of a quadtree's level.

use mapsieve_core::{Error, Result};

use super::keys::Tree;
use super::{OccupiedCells, Quadtree};
use crate::primitives::pass;

pub struct Thinning {
    tree: Tree,
    cells: OccupiedCells,
}

impl Thinning {
    pub fn new(quadtree: &Quadtree, level: u32) -> Result<Self> {
        let tree = quadtree.tree.at_level(level)?;
        Ok(Self { tree, cells: OccupiedCells::of_sorted_points(&quadtree.gpu, tree)? })
    }

    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, quadtree: &Quadtree) -> Result<()> {
        if quadtree.tree.at_level(self.tree.level)? != self.tree {
            return Err(Error::usage("this thinning was prepared for another quadtree"));
        }
        self.cells.record(&mut pass(encoder, "thin"), quadtree.positions());
        Ok(())
    }

    /// The kept points, as rising `u32` indices into [`Quadtree::positions`].
    pub fn kept(&self) -> &wgpu::Buffer {
        self.cells.indices()
    }

    pub fn arguments(&self) -> &wgpu::Buffer {
        self.cells.arguments()
    }
}

//! Finds the points in regions: the tree gives ranges, and a compaction tests their points.

use mapsieve_core::Result;
use mapsieve_geo::Rect;

use super::keys::Tree;
use super::{Node, Quadtree};
use crate::gpu::{Kernel, Shader, gpu_struct};
use crate::primitives::{LANES, SELECTION_TILE, Selection, shader};

/// A region is covered by at most this many cells in each direction.
const REGION_SIDE: u32 = 4;
const CELLS_PER_REGION: u32 = REGION_SIDE * REGION_SIDE;

/// These bound each submission's time and memory, however many points are found.
const REGIONS_PER_SUBMISSION: usize = 1 << 14;
const PIECES_PER_SUBMISSION: usize = 1 << 11;

gpu_struct! {
    /// A box, or the part of one that lies within a circle on the sphere.
    pub struct Region {
        low: [u32; 2],
        high: [u32; 2],
        center: [u32; 2],
        /// The circle's size; see `spatial/sphere.wgsl`.
        remoteness: f32,
        is_round: u32,
    }
}

gpu_struct! {
    /// Points that one workgroup tests against one region.
    struct Piece {
        start: u32,
        len: u32,
        region: u32,
    }
}

pub(super) fn lookup_shader(name: &'static str) -> Shader {
    Tree::declare_in(shader(name)).constant("REGION_SIDE", REGION_SIDE).declare::<Node>().declare::<Region>()
}

impl Quadtree {
    /// For each box, the rows of the points in it, in Morton order.
    pub fn in_boxes(&self, boxes: &[Rect]) -> Result<Vec<Vec<u32>>> {
        let region = |rect: &Rect| Region { low: rect.min, high: rect.max, ..Default::default() };
        self.in_regions(&boxes.iter().map(region).collect::<Vec<_>>())
    }

    pub(super) fn in_regions(&self, regions: &[Region]) -> Result<Vec<Vec<u32>>> {
        let mut found = vec![Vec::new(); regions.len()];
        for (regions, found) in
            regions.chunks(REGIONS_PER_SUBMISSION).zip(found.chunks_mut(REGIONS_PER_SUBMISSION))
        {
            let buffer = self.gpu.upload("query regions", regions)?;
            for pieces in self.find_pieces(&buffer, regions.len() as u32)?.chunks(PIECES_PER_SUBMISSION) {
                self.test_pieces(&buffer, pieces, found)?;
            }
        }
        Ok(found)
    }

    fn find_pieces(&self, regions: &wgpu::Buffer, count: u32) -> Result<Vec<Piece>> {
        let cells = count * CELLS_PER_REGION;
        let ranges = self.gpu.storage::<[u32; 2]>("query ranges", cells)?;
        let mut kernel = Kernel::new(&self.gpu, &lookup_shader("spatial/find_ranges"));
        self.gpu.run(|pass| kernel.run(pass, &self.lookup(regions, &ranges), cells.div_ceil(LANES)))?;
        let mut pieces = Vec::<Piece>::new();
        for (region, ranges) in
            (0..).zip(self.gpu.read::<[u32; 2]>(&ranges, cells)?.chunks_mut(CELLS_PER_REGION as usize))
        {
            ranges.sort_unstable();
            for &mut [mut start, end] in ranges {
                while start < end {
                    // Cells that lie close in the order share a piece; the points between fail the test.
                    let open = pieces
                        .last()
                        .filter(|piece| piece.region == region && start < piece.start + SELECTION_TILE);
                    let first = open.map_or(start, |piece| piece.start);
                    pieces.truncate(pieces.len() - usize::from(open.is_some()));
                    start = end.min(first + SELECTION_TILE);
                    pieces.push(Piece { start: first, len: start - first, region });
                }
            }
        }
        Ok(pieces)
    }

    fn test_pieces(&self, regions: &wgpu::Buffer, pieces: &[Piece], found: &mut [Vec<u32>]) -> Result<()> {
        let (gpu, count) = (&self.gpu, pieces.len() as u32);
        let keep =
            |shader: Shader| shader.declare::<Piece>().declare::<Region>().with("spatial/keep_in_region");
        let value = |shader: Shader| shader.declare::<Piece>().with("spatial/value_piece_row");
        let mut selection = Selection::new(gpu, count * SELECTION_TILE, keep, value)?;
        let buffer = gpu.upload("query pieces", pieces)?;
        let candidates: u32 = pieces.iter().map(|piece| piece.len).sum();
        let output = gpu.scratch::<u32>("query results", candidates.next_power_of_two())?;
        gpu.run(|pass| {
            selection.record(pass, &[&buffer, regions, self.positions()], &[&buffer, self.rows()], &output);
        })?;
        if gpu.verifies {
            selection.verify()?;
        }
        let offsets = gpu.read::<u32>(&selection.offsets, count + 1)?;
        let rows = gpu.read::<u32>(&output, offsets[pieces.len()])?;
        for (piece, ends) in pieces.iter().zip(offsets.windows(2)) {
            found[piece.region as usize].extend_from_slice(&rows[ends[0] as usize..ends[1] as usize]);
        }
        Ok(())
    }
}

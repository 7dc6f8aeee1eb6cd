//! Points grouped by the tile of a grid that they lie in.

use mapsieve_core::{Error, Result};
use mapsieve_geo::Position;

use super::CellGrid;
use crate::gpu::{Buffer, Gpu, Kernel, gpu_struct};
use crate::primitives::{Clear, KeyType, LANES, Order, Scan, Sort, check_fits, check_holds, pass, shader};

/// Square tiles, numbered row by row. The grid may cross 180°.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileGrid {
    /// The north-west corner.
    pub origin: Position,
    /// A tile's side, in the units of positions.
    pub side: u32,
    /// Columns and rows.
    pub tiles: [u32; 2],
}

gpu_struct! {
    struct BinSettings {
        grid: CellGrid,
        len: u32,
        padding: u32,
    }
}

enum Filling {
    Sorted(Box<Sort>),
    Counted { fill: Kernel, indices: Buffer },
}

/// Lists points so that those of each tile are one range.
pub struct Binning {
    len: u32,
    settings: Buffer,
    bins: Buffer,
    counts: Buffer,
    offsets: Buffer,
    clear: Clear,
    count: Kernel,
    scan: Scan,
    filling: Filling,
}

impl Binning {
    pub fn new(gpu: &Gpu, len: u32, grid: TileGrid, order: Order) -> Result<Self> {
        let TileGrid { origin, side, tiles } = grid;
        if side == 0 {
            return Err(Error::usage("a tile's side must be at least 1"));
        }
        check_fits::<Position>(gpu, "binning", len)?;
        let grid = CellGrid::new(origin, tiles, side);
        let offsets = grid.cell_count().saturating_add(2);
        let shader = |name| CellGrid::declare_in(shader(name), side.is_power_of_two());
        let kernel = |name| Kernel::new(gpu, &shader(name).declare::<BinSettings>());
        Ok(Self {
            len,
            scan: Scan::new(gpu, offsets)?,
            settings: gpu.uniform("bin grid", &BinSettings { grid, len, padding: 0 })?,
            bins: gpu.scratch::<u32>("bins", len)?,
            counts: gpu.scratch::<u32>("bin counts", offsets)?,
            offsets: gpu.scratch::<u32>("bin offsets", offsets)?,
            clear: Clear::new(gpu),
            count: kernel("spatial/count_bins"),
            filling: match order {
                Order::Stable => Filling::Sorted(Box::new(Sort::new(gpu, len, KeyType::U32)?)),
                Order::Any => Filling::Counted {
                    fill: kernel("spatial/fill_bins"),
                    indices: gpu.scratch::<u32>("binned points", len)?,
                },
            },
        })
    }

    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, positions: &wgpu::Buffer) -> Result<()> {
        check_holds::<Position>(&[positions], self.len)?;
        let (pass, groups) = (&mut pass(encoder, "bin"), self.len.div_ceil(LANES));
        self.clear.record(pass, &self.counts);
        self.count.run(pass, &[&self.settings, positions, &self.bins, &self.counts], groups);
        self.scan.record(pass, &self.counts, &self.offsets);
        match &mut self.filling {
            Filling::Sorted(sort) => sort.record(pass, &self.bins),
            Filling::Counted { fill, indices } => {
                fill.run(pass, &[&self.settings, &self.bins, &self.offsets, &self.counts, indices], groups);
            }
        }
        Ok(())
    }

    /// The points' `u32` indices, tile by tile, and last those off the grid.
    pub fn indices(&self) -> &wgpu::Buffer {
        match &self.filling {
            Filling::Sorted(sort) => sort.indices(),
            Filling::Counted { indices, .. } => indices,
        }
    }

    /// Where each tile starts in [`Self::indices`], then where the points off the grid do, then the length.
    pub fn offsets(&self) -> &wgpu::Buffer {
        &self.offsets
    }
}

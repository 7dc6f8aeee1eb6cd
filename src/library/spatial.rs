//! Structures over points that a sort and a scan build: a linear quadtree, thinning, and binning.
//!
//! A position is two `u32`s of Web Mercator, from the map's north-west corner; see
//! [`LonLat::position`]. Like the [`primitives`](crate::primitives), each structure is prepared for
//! one length and records into your encoder. Queries return to the host, so they block.
//!
//! ```
//! use mapsieve::spatial::{KeyBits, LonLat, Quadtree};
//! use mapsieve::{Gpu, GpuOptions};
//!
//! let places = [(178.4, -18.1), (-175.2, -21.1), (151.2, -33.9)].map(|(lon, lat)| LonLat { lon, lat });
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let tree = Quadtree::build(&gpu, &places.map(LonLat::position), KeyBits::Wide, 8)?;
//!
//! let found = tree.nearest(&[LonLat { lon: -179.0, lat: -18.0 }], 2, |row| places[row as usize])?;
//! assert_eq!(found[0].iter().map(|neighbour| neighbour.row).collect::<Vec<_>>(), [0, 1]);
//! # Ok::<(), mapsieve::Error>(())
//! ```

use mapsieve_compute::primitives::Order;
use mapsieve_compute::spatial;
pub use mapsieve_compute::spatial::{KeyBits, Neighbour, Node, TileGrid};

pub use super::coordinates::{LonLat, Rect};
use super::error::{Error, Result};
use super::gpu::Gpu;

/// Points in Morton order, their rows, and a table of the occupied cells of one level.
pub struct Quadtree(spatial::Quadtree);

impl Quadtree {
    /// Prepares a tree of `len` points within `extent`, with a node table of `level`, that can be
    /// built again in every frame. Points outside the extent are keyed as if on its edge.
    ///
    /// # Errors
    /// If the keys do not reach that level, or the tree and its scratch do not fit.
    pub fn new(gpu: &Gpu, len: u32, extent: Rect, bits: KeyBits, level: u32) -> Result<Self> {
        spatial::Quadtree::new(&gpu.0, len, extent.inner(), bits, level).map(Self).map_err(Error::from_inner)
    }

    /// Builds a tree once, over the extent of `positions`, and waits for it. Few points, and any on a
    /// software adapter, are sorted on the CPU; others on the GPU, in submissions short enough for a driver's
    /// watchdog.
    ///
    /// # Errors
    /// As [`Self::new`], or if the device fails.
    pub fn build(gpu: &Gpu, positions: &[[u32; 2]], bits: KeyBits, level: u32) -> Result<Self> {
        spatial::Quadtree::build(&gpu.0, positions, bits, level).map(Self).map_err(Error::from_inner)
    }

    /// Records the whole build from `positions`: keys, sort, gather and node table.
    ///
    /// # Errors
    /// If `positions` is too short, or the tree came from [`Self::build`].
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, positions: &wgpu::Buffer) -> Result<()> {
        self.0.encode(encoder, positions).map_err(Error::from_inner)
    }

    /// The number of steps of a build; see [`Sort::encode_step`](crate::primitives::Sort::encode_step).
    #[must_use]
    pub fn steps(&self) -> usize {
        self.0.steps()
    }

    /// Records one step of a build.
    ///
    /// # Errors
    /// As [`Self::encode`].
    pub fn encode_step(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        positions: &wgpu::Buffer,
        step: usize,
    ) -> Result<()> {
        self.0.encode_step(encoder, positions, step).map_err(Error::from_inner)
    }

    /// The positions in Morton order. Those with equal keys keep their order.
    #[must_use]
    pub fn positions(&self) -> &wgpu::Buffer {
        self.0.positions()
    }

    /// For each of [`Self::positions`], its index in the input, as a `u32`.
    #[must_use]
    pub fn rows(&self) -> &wgpu::Buffer {
        self.0.rows()
    }

    /// The [`Node`]s, in order of their prefixes.
    #[must_use]
    pub fn nodes(&self) -> &wgpu::Buffer {
        self.0.nodes()
    }

    /// The number of nodes, laid out as [`Compact::arguments`](crate::primitives::Compact::arguments).
    #[must_use]
    pub fn arguments(&self) -> &wgpu::Buffer {
        self.0.arguments()
    }

    /// Reads the last build back, and checks its sort, its scan and its node table.
    ///
    /// # Errors
    /// If any of them is wrong.
    pub fn verify(&self) -> Result<()> {
        self.0.verify().map_err(Error::from_inner)
    }

    /// For each box, the rows of the points in it, in Morton order.
    ///
    /// # Errors
    /// If the scratch does not fit, or the device fails.
    pub fn in_boxes(&self, boxes: &[Rect]) -> Result<Vec<Vec<u32>>> {
        let boxes: Vec<_> = boxes.iter().map(|rect| rect.inner()).collect();
        self.0.in_boxes(&boxes).map_err(Error::from_inner)
    }

    /// For each centre, its `k` nearest points by great-circle distance, nearest first, and the
    /// earlier row first in a tie. `place_of` gives a row's coordinates at their full precision.
    ///
    /// # Errors
    /// If the scratch does not fit, or the device fails.
    pub fn nearest(
        &self,
        centers: &[LonLat],
        k: u32,
        place_of: impl Fn(u32) -> LonLat + Sync,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let centers: Vec<_> = centers.iter().map(|center| center.inner()).collect();
        self.0.nearest(&centers, k, |row| place_of(row).inner()).map_err(Error::from_inner)
    }
}

/// Keeps one point of each occupied cell of a quadtree's level.
///
/// The choice depends on the data alone, so it is stable under panning, and a point that is kept at
/// one level is kept at every deeper one.
pub struct Thinning(spatial::Thinning);

impl Thinning {
    /// Prepares to thin `tree` to the cells of `level`, of which there are up to 4 to that power.
    ///
    /// # Errors
    /// If the tree's keys do not reach that level, or the scratch does not fit.
    pub fn new(tree: &Quadtree, level: u32) -> Result<Self> {
        spatial::Thinning::new(&tree.0, level).map(Self).map_err(Error::from_inner)
    }

    /// Records the thinning of `tree` as last built.
    ///
    /// # Errors
    /// If it was prepared for another tree.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, tree: &Quadtree) -> Result<()> {
        self.0.encode(encoder, &tree.0).map_err(Error::from_inner)
    }

    /// The kept points, as rising `u32` indices into [`Quadtree::positions`].
    #[must_use]
    pub fn kept(&self) -> &wgpu::Buffer {
        self.0.kept()
    }

    /// The number of kept points, laid out as [`Compact::arguments`](crate::primitives::Compact::arguments).
    #[must_use]
    pub fn arguments(&self) -> &wgpu::Buffer {
        self.0.arguments()
    }
}

/// Lists points so that those of each tile are one range.
pub struct Binning(spatial::Binning);

impl Binning {
    /// Prepares to bin `len` points: by a sort if each tile is to keep them in order, and else by
    /// atomic counters.
    ///
    /// # Errors
    /// If tiles have no size, or the points, tiles or scratch do not fit.
    pub fn new(gpu: &Gpu, len: u32, grid: TileGrid, order: Order) -> Result<Self> {
        spatial::Binning::new(&gpu.0, len, grid, order).map(Self).map_err(Error::from_inner)
    }

    /// Records the binning of `positions`.
    ///
    /// # Errors
    /// If `positions` is too short.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, positions: &wgpu::Buffer) -> Result<()> {
        self.0.encode(encoder, positions).map_err(Error::from_inner)
    }

    /// The points' `u32` indices, tile by tile, and last those off the grid.
    #[must_use]
    pub fn indices(&self) -> &wgpu::Buffer {
        self.0.indices()
    }

    /// Where each tile starts in [`Self::indices`], then where the points off the grid do, then the length.
    #[must_use]
    pub fn offsets(&self) -> &wgpu::Buffer {
        self.0.offsets()
    }
}

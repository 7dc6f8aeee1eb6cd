//! Moving points: moved, keyed, sorted and indexed anew in every frame, before the cull.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::LANES;
use mapsieve_compute::spatial::{KeyBits, Quadtree};
use mapsieve_core::Result;
use mapsieve_geo::{Position, Rect};
use mapsieve_mesh::CHUNK_POINTS;

use super::shader;
use crate::store::PointSet;

/// Cells of about 40 km.
const NODE_LEVEL: u32 = 10;

/// Every orbit is whole after this many seconds, so the clock can wrap.
const PERIOD: f64 = 32.0;

/// For one page.
pub struct Rebuild {
    page: usize,
    len: u32,
    clock: Buffer,
    moved: Buffer,
    pub tree: Quadtree,
    move_points: Kernel,
    extent: Buffer,
    place_chunks: Kernel,
}

impl Rebuild {
    /// One for each page of a set that moves.
    pub fn of(gpu: &Gpu, set: &PointSet) -> Result<Vec<Self>> {
        let mut first = 0;
        let rebuild = |(page, positions): (usize, &Buffer)| {
            let len = (positions.size() / 8).min(set.count() - u64::from(first)) as u32;
            first += len;
            Self::new(gpu, page, (first - len) / CHUNK_POINTS, len)
        };
        set.slots.pages.iter().take(set.homes.len()).enumerate().map(rebuild).collect()
    }

    fn new(gpu: &Gpu, page: usize, first_chunk: u32, len: u32) -> Result<Self> {
        Ok(Self {
            page,
            len,
            clock: gpu.uniform("clock", &[len, 0])?,
            moved: gpu.scratch::<Position>("moved points", len)?,
            tree: Quadtree::new(gpu, len, Rect::WORLD, KeyBits::Narrow, NODE_LEVEL)?,
            move_points: Kernel::new(gpu, &shader("points/move")),
            extent: gpu.uniform("page extent", &[len, first_chunk])?,
            place_chunks: Kernel::new(gpu, &shader("points/place_chunks")),
        })
    }

    pub fn ticks(seconds: f64) -> u32 {
        (seconds.rem_euclid(PERIOD) / PERIOD * 65_536.0) as u32
    }

    pub fn set_time(&self, gpu: &Gpu, seconds: f64) {
        gpu.write(&self.clock, &[self.len, Self::ticks(seconds)]);
    }

    /// Leaves the page's points in Morton order, and their chunks' bounds in the table.
    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet) {
        self.move_points.run(
            pass,
            &[&self.clock, &set.homes[self.page], &self.moved],
            self.len.div_ceil(LANES),
        );
        for step in 0..self.tree.steps() {
            self.tree.record_step(pass, &self.moved, step);
        }
        let buffers = [&self.extent, self.tree.positions(), &set.slots.pages[self.page], &set.table];
        self.place_chunks.run(pass, &buffers, self.len.div_ceil(CHUNK_POINTS));
    }
}

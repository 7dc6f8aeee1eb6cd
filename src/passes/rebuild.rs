//! Moving points: moved, keyed, sorted and indexed anew in every frame, before the cull.

use super::{Sieve, shader};
use crate::batch::CHUNK_POINTS;
use crate::error::Result;
use crate::geo::{Position, Rect};
use crate::gpu::{Buffer, Gpu, Kernel};
use crate::primitives::LANES;
use crate::spatial::{KeyBits, Quadtree};

/// Cells of about 40 km.
const NODE_LEVEL: u32 = 10;

/// Every orbit is whole after this many seconds, so the clock can wrap.
const PERIOD: f64 = 32.0;

pub struct Rebuild {
    len: u32,
    clock: Buffer,
    moved: Buffer,
    pub tree: Quadtree,
    move_points: Kernel,
    place_chunks: Kernel,
}

impl Rebuild {
    pub fn new(gpu: &Gpu, len: u32) -> Result<Self> {
        Ok(Self {
            len,
            clock: gpu.uniform("clock", &[len, 0])?,
            moved: gpu.scratch::<Position>("moved points", len)?,
            tree: Quadtree::new(gpu, len, Rect::WORLD, KeyBits::Narrow, NODE_LEVEL)?,
            move_points: Kernel::new(gpu, &shader("passes/move_points")),
            place_chunks: Kernel::new(
                gpu,
                &shader("passes/place_chunks").constant("CHUNK_POINTS", CHUNK_POINTS),
            ),
        })
    }

    pub fn ticks(seconds: f64) -> u32 {
        (seconds.rem_euclid(PERIOD) / PERIOD * 65_536.0) as u32
    }

    pub fn set_time(&self, gpu: &Gpu, seconds: f64) {
        gpu.write(&self.clock, &[self.len, Self::ticks(seconds)]);
    }

    /// Leaves the points in `page` in Morton order, and their chunks' bounds in `sieve`.
    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        homes: &wgpu::Buffer,
        page: &wgpu::Buffer,
        sieve: &Sieve,
    ) {
        self.move_points.run(pass, &[&self.clock, homes, &self.moved], self.len.div_ceil(LANES));
        for step in 0..self.tree.steps() {
            self.tree.record_step(pass, &self.moved, step);
        }
        self.place_chunks.run(
            pass,
            &[&self.clock, self.tree.positions(), page, sieve.items()],
            self.len.div_ceil(CHUNK_POINTS),
        );
    }
}

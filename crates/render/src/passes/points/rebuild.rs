//! Moves, keys, sorts and indexes moving points anew in every frame, before the cull.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel, gpu_struct};
use mapsieve_compute::primitives::LANES;
use mapsieve_compute::spatial::{KeyBits, Quadtree};
use mapsieve_core::Result;
use mapsieve_geo::{Position, Rect};
use mapsieve_mesh::CHUNK_POINTS;

use super::shader;
use crate::store::PointSet;

/// The level of the node table, whose cells are about 40 km wide.
const NODE_LEVEL: u32 = 10;

/// Every orbit is whole after this many seconds, so the clock can wrap.
const PERIOD: f64 = 32.0;

gpu_struct! {
    struct RebuildSettings {
        /// The page's number of points.
        len: u32,
        first_chunk: u32,
        /// The clock, in 65,536ths of [`PERIOD`].
        ticks: u32,
    }
}

/// Moves and indexes the points of one page.
pub struct Rebuild {
    page: usize,
    settings: RebuildSettings,
    uniform: Buffer,
    moved: Buffer,
    pub tree: Quadtree,
    move_points: Kernel,

    place_chunks: Kernel,
}

impl Rebuild {
    /// Makes a rebuild for each page of `set`, or none if it does not move.
    pub fn of(gpu: &Gpu, set: &PointSet) -> Result<Vec<Self>> {
        let mut first = 0;
        let rebuild = |(page, positions): (usize, &Buffer)| {
            let len = (positions.size() / 8).min(set.count() - u64::from(first)) as u32;
            first += len;
            Self::new(gpu, page, (first - len) / CHUNK_POINTS, len)
        };
        set.slots.pages.iter().take(set.centers.len()).enumerate().map(rebuild).collect()
    }

    fn new(gpu: &Gpu, page: usize, first_chunk: u32, len: u32) -> Result<Self> {
        let settings = RebuildSettings { len, first_chunk, ticks: 0 };
        let kernel = |name| Kernel::new(gpu, &shader(name).declare::<RebuildSettings>());
        Ok(Self {
            page,
            settings,
            uniform: gpu.uniform("clock", &settings)?,
            moved: gpu.scratch::<Position>("moved points", len)?,
            tree: Quadtree::new(gpu, len, Rect::WORLD, KeyBits::Narrow, NODE_LEVEL)?,
            move_points: kernel("points/move"),
            place_chunks: kernel("points/place_chunks"),
        })
    }

    pub fn ticks(seconds: f64) -> u32 {
        (seconds.rem_euclid(PERIOD) / PERIOD * 65_536.0) as u32
    }

    pub fn set_time(&self, gpu: &Gpu, seconds: f64) {
        gpu.write(&self.uniform, &[RebuildSettings { ticks: Self::ticks(seconds), ..self.settings }]);
    }

    /// Leaves the page's points in Morton order, and their chunks' bounds in the table.
    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet) {
        let len = self.settings.len;
        self.move_points.run(
            pass,
            &[&self.uniform, &set.centers[self.page], &self.moved],
            len.div_ceil(LANES),
        );
        for step in 0..self.tree.steps() {
            self.tree.record_step(pass, &self.moved, step);
        }
        let buffers = [&self.uniform, self.tree.positions(), &set.slots.pages[self.page], &set.table];
        self.place_chunks.run(pass, &buffers, len.div_ceil(CHUNK_POINTS));
    }
}

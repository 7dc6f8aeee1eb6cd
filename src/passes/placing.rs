//! From a quadtree's order to a page of chunks, without the positions leaving the GPU.

use super::{WorkItem, shader};
use crate::batch::CHUNK_POINTS;
use crate::error::Result;
use crate::geo::{Position, Rect};
use crate::gpu::{Buffer, Gpu, Kernel};
use crate::spatial::{KeyBits, Quadtree};
use crate::store::{Page, PointPage};

pub struct Placing {
    len: u32,
    len_buffer: Buffer,
    kernel: Kernel,
}

impl Placing {
    pub fn new(gpu: &Gpu, len: u32) -> Result<Self> {
        let kernel = Kernel::new(gpu, &shader("passes/place_chunks").constant("CHUNK_POINTS", CHUNK_POINTS));
        Ok(Self { len, len_buffer: gpu.uniform("page length", &len)?, kernel })
    }

    /// Copies the tree's positions into `page`, and their chunks' bounds into `items`.
    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        tree: &Quadtree,
        page: &wgpu::Buffer,
        items: &wgpu::Buffer,
    ) {
        self.kernel.run(
            pass,
            &[&self.len_buffer, tree.positions(), page, items],
            self.len.div_ceil(CHUNK_POINTS),
        );
    }

    /// A page of `positions` in Morton order. It blocks, so it belongs on a worker.
    pub fn sorted_page(gpu: &Gpu, positions: &[Position]) -> Result<PointPage> {
        let (len, chunks) = (positions.len() as u32, (positions.len() as u32).div_ceil(CHUNK_POINTS));
        let words = gpu.storage::<Position>("a page of points", chunks * CHUNK_POINTS)?;
        let tree = Quadtree::build(gpu, positions, KeyBits::Narrow, 0)?;
        let (mut placing, items) = (Self::new(gpu, len)?, gpu.storage::<WorkItem>("chunk bounds", chunks)?);
        gpu.run(|pass| placing.record(pass, &tree, &words, &items))?;
        let chunks = gpu
            .read::<WorkItem>(&items, chunks)?
            .iter()
            .map(|item| Rect { min: item.low, max: item.high })
            .collect();
        Ok(PointPage { page: Page { words, lasting_mask: None }, len, chunks, homes: None })
    }
}

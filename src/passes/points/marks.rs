//! The places of a layer's discs, gathered from all its pages so that one draw shows them.

use super::{PerPage, PointMode, PointSieve, PointView, shader};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu};
use crate::primitives::LANES;
use crate::store::PointSet;

pub struct Marks {
    /// In pixels, as pairs of `f32`.
    pub places: Buffer,
    fetch: PerPage,
}

impl Marks {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            places: gpu.storage::<[f32; 2]>("marks", 1_u32)?,
            fetch: PerPage::new(shader("points/fetch_marks")),
        })
    }

    pub fn prepare(&mut self, gpu: &Gpu, set: &PointSet, sieve: &PointSieve, view: &PointView) -> Result<()> {
        let most = if view.is(PointMode::Markers) { view.counters() } else { sieve.capacity() };
        gpu.grow::<[f32; 2]>(&mut self.places, "marks", most)?;
        self.fetch.resize(gpu, set.slots.pages.len(), 1)
    }

    /// Places the points that the sieve has listed.
    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        sieve: &PointSieve,
        view: &wgpu::Buffer,
    ) {
        let groups = sieve.capacity().div_ceil(LANES);
        for ((fetch, number), page) in self.fetch.uses.iter_mut().zip(&set.slots.pages).filter(|_| groups > 0)
        {
            fetch.run(
                pass,
                &[view, number, &sieve.verdict, &sieve.survivors, &set.slot_table, page, &self.places],
                groups,
            );
        }
    }
}

//! Crowded points, counted for each pixel in compute.

use super::{PointView, Sieve, shader};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Kernel};
use crate::primitives::{Clear, LANES};
use crate::store::Page;

/// Counters that one lane measures.
const ITEMS: u32 = 16;

pub struct Density {
    pub counters: Buffer,
    pixels: u32,
    clear: Clear,
    /// One for each page, so that each keeps its bind group.
    accumulate: Vec<Kernel>,
    measure: Kernel,
}

impl Density {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            counters: gpu.storage::<u32>("pixel counters", 1_u32)?,
            pixels: 0,
            clear: Clear::new(gpu),
            accumulate: Vec::new(),
            measure: Kernel::new(gpu, &shader("passes/measure_density").constant("ITEMS", ITEMS)),
        })
    }

    pub fn resize(&mut self, gpu: &Gpu, view: &PointView, pages: usize) -> Result<()> {
        self.accumulate.resize_with(pages, || Kernel::new(gpu, &shader("passes/accumulate")));
        self.pixels = view.grid[0] * view.grid[1];
        gpu.grow::<u32>(&mut self.counters, "counting points for each pixel", self.pixels)
    }

    /// Follows the sieves' last stage, which decides whether anything is accumulated.
    pub fn record<'a>(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        view: &wgpu::Buffer,
        pages: impl Iterator<Item = (&'a Sieve, &'a Page)>,
        tallies: &wgpu::Buffer,
    ) {
        self.clear.record(pass, &self.counters);
        for (kernel, (sieve, page)) in self.accumulate.iter_mut().zip(pages) {
            let [kept, flags] = sieve.flagged();
            kernel.run_row(
                pass,
                &[view, &sieve.crowded, kept, flags, &page.words, &self.counters],
                sieve.striding_groups(),
            );
        }
        self.measure.run(pass, &[view, &self.counters, tallies], self.pixels.div_ceil(LANES * ITEMS));
    }
}

//! Draws points with heights, keeping the nearest in each pixel, and lights them.

use mapsieve_compute::gpu::{Gpu, Kernel};
use mapsieve_compute::primitives::LANES;
use mapsieve_core::Result;

use super::heatmap::ShadeBuffers;
use super::layout::{PointPage, shader};
use super::paged::{PageDispatch, PagedKernel};
use super::{CulledPoints, PointAttributes, PointView};
use crate::store::PointSet;

pub(super) struct CloudPass {
    splat: PagedKernel,
    shade: Kernel,
    /// The pages of style codes, which lie as those of the heights do.
    styles: Vec<wgpu::Buffer>,
    pixels: u32,
}

impl CloudPass {
    pub fn new(gpu: &Gpu, view: &PointView) -> Self {
        Self {
            splat: PagedKernel::new(shader("points/splat").constant("MASKED", view.masked)),
            shade: Kernel::new(gpu, &shader("points/shade_cloud")),
            styles: Vec::new(),
            pixels: 0,
        }
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        set: &PointSet,
        view: &PointView,
        attributes: &PointAttributes,
    ) -> Result<()> {
        let heights = attributes.heights.as_ref().map(|heights| &heights.pages);
        // Without styles the heights are bound twice, and the shading ignores what it takes for style codes.
        let styles = attributes.styles.as_ref().map(|styles| &styles.pages).or(heights);
        self.styles = styles
            .iter()
            .flat_map(|codes| &codes.pages)
            .map(|page| wgpu::Buffer::clone(&page.buffer))
            .collect();
        self.pixels = view.pixels();
        self.splat.resize(gpu, set.slots.pages.len(), PointPage::of_positions, heights)
    }

    pub fn splat(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        points: CulledPoints<'_>,
        counters: &wgpu::Buffer,
    ) {
        let CulledPoints { set, cull_pass, view, .. } = points;
        let (result, listed, mask) = (&cull_pass.cull_result, &cull_pass.listed, cull_pass.bound_mask(set));
        for (PageDispatch { kernel, uniform, page, codes, .. }, styles) in
            self.splat.dispatches.iter_mut().zip(self.styles.iter().cycle())
        {
            let (positions, heights) = (&set.slots.pages[*page], codes.as_ref().unwrap_or(styles));
            let buffers =
                [view, uniform, result, listed, &set.table, positions, counters, mask, styles, heights];
            kernel.run_row(pass, &buffers, cull_pass.striding_groups());
        }
    }

    pub fn shade(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        view: &wgpu::Buffer,
        buffers: ShadeBuffers<'_>,
    ) {
        let ShadeBuffers { counters, palette, colors, .. } = buffers;
        self.shade.run(pass, &[view, counters, colors, palette], self.pixels.div_ceil(LANES));
    }
}

//! Blurs a layer's counters into a heatmap, and colours that.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::LANES;
use mapsieve_core::Result;

use super::layout::shader;
use super::{CulledPoints, PointView};

/// The radius of a heatmap is this many standard deviations of its Gaussian kernel.
pub const RADIUS_DEVIATIONS: u32 = 4;

pub(super) struct HeatPass {
    /// Two planes of cells: the counters blurred across, and those blurred down.
    pub heat: Buffer,
    view: PointView,
    blurs: [Kernel; 2],
    shade: Kernel,
}

/// The buffers that all ways of shading counters share.
#[derive(Clone, Copy)]
pub(super) struct ShadeBuffers<'a> {
    pub counters: &'a wgpu::Buffer,
    pub histogram: &'a wgpu::Buffer,
    pub palette: &'a wgpu::Buffer,
    pub colors: &'a wgpu::Buffer,
}

impl HeatPass {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let blur = shader("points/blur").constant("RADIUS_DEVIATIONS", RADIUS_DEVIATIONS);
        Ok(Self {
            heat: gpu.storage::<f32>("a heatmap", 1_u32)?,
            view: PointView::default(),
            blurs: [false, true].map(|is_down| Kernel::new(gpu, &blur.clone().constant("DOWN", is_down))),
            shade: Kernel::new(gpu, &shader("points/shade_heat")),
        })
    }

    pub fn prepare(&mut self, gpu: &Gpu, view: &PointView) -> Result<()> {
        self.view = *view;
        gpu.grow::<f32>(&mut self.heat, "a heatmap", view.counters().saturating_mul(2))
    }

    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        points: CulledPoints<'_>,
        buffers: ShadeBuffers<'_>,
    ) {
        let (CulledPoints { view, frame_counts, .. }, heat) = (points, &self.heat);
        let ShadeBuffers { counters, histogram, palette, colors } = buffers;
        for blur in &mut self.blurs {
            let buffers = [view, counters, heat, frame_counts, histogram];
            blur.run(pass, &buffers, self.view.counters().div_ceil(LANES));
        }
        self.shade.run(pass, &[view, heat, histogram, colors, palette], self.view.pixels().div_ceil(LANES));
    }
}

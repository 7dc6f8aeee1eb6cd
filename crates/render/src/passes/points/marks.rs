//! The places of a layer's discs, gathered from all its pages so that one draw shows them.

use mapsieve_compute::gpu::{Buffer, Gpu, gpu_struct};
use mapsieve_compute::primitives::LANES;
use mapsieve_core::Result;
use mapsieve_style::PointMode;

use super::{PerPage, PointAttributes, PointCullPass, PointView, shader};
use crate::store::PointSet;

gpu_struct! {
    pub struct Mark {
        /// In pixels.
        x: f32,
        y: f32,
        paint: u32,
    }
}

pub struct Marks {
    pub places: Buffer,
    pub(super) palette: Buffer,
    fetch: PerPage,
}

impl Marks {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            places: gpu.storage::<Mark>("marks", 1_u32)?,
            palette: gpu.uniform("palette", &[0_u32; 256])?,
            fetch: PerPage::new(shader("points/fetch_marks")),
        })
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        set: &PointSet,
        cull_pass: &PointCullPass,
        view: &PointView,
        point_attributes: &PointAttributes,
    ) -> Result<()> {
        let most = if view.is(PointMode::Markers) { view.counters() } else { cull_pass.capacity() };
        gpu.grow::<Mark>(&mut self.places, "marks", most)?;
        if let Some(own) = &point_attributes.styles {
            gpu.write(&self.palette, &own.styles.palette);
        }
        self.fetch.resize(gpu, set.slots.pages.len(), |page| [page, 1], point_attributes.style_code_pages())
    }

    /// Places the points that the sieve has listed.
    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        cull_pass: &PointCullPass,
        view: &wgpu::Buffer,
    ) {
        let groups = cull_pass.capacity().div_ceil(LANES);
        for own in self.fetch.uses.iter_mut().filter(|_| groups > 0) {
            let (slots, page) = (&set.slot_table, &set.slots.pages[own.page]);
            // Something must be bound even where no tone is read.
            let styles = own.codes.as_ref().map_or(&**slots, |codes| &codes.0);
            let buffers = [
                view,
                &own.uniform,
                &cull_pass.verdict,
                &cull_pass.survivors,
                slots,
                page,
                &self.places,
                &self.palette,
                styles,
            ];
            own.kernel.run(pass, &buffers, groups);
        }
    }
}

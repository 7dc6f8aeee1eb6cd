//! The mask of the points that pass a layer's filters, which is rewritten only when those change, and the
//! charts of what is in view. [`FilterSet`] does the same on the CPU.

use mapsieve_analysis::FilterSet;
use mapsieve_compute::gpu::{Buffer, Gpu, Kernel, gpu_struct};
use mapsieve_compute::primitives::LANES;
use mapsieve_core::Result;

use super::layout::{CHUNK_WORDS, MASK_WORDS, PointPage, shader};
use super::paged::{PageDispatch, PagedKernel};
use super::{CulledPoints, PointAttributes, PointCullPass};
use crate::passes::Strategy;
use crate::store::PointSet;

/// The most workgroups for a chart. Each clears and adds up a histogram, so they are fewer than for other
/// passes.
const CHART_GROUPS: u32 = 1024;

gpu_struct! {
    struct MaskSettings {
        chunks: u32,
        has_typed_filter: u32,
    }
}

/// Applies the filter on one column to the mask.
struct Term {
    /// A bit for each code that passes.
    keep: Buffer,
    narrow: PagedKernel,
}

struct Chart {
    /// The index of the term that filters the chart's column.
    field_filter: Option<usize>,
    kernel: PagedKernel,
}

pub struct FilterPass {
    strategy: Strategy,
    chunks: u32,
    pub mask: Buffer,
    /// The points that fail just one term. It stays short while there are neither terms nor charts.
    fails_one: Buffer,
    settings: Buffer,
    filters: FilterSet,
    /// Whether `mask` is that of `filters`.
    is_current: bool,
    start: Kernel,
    field_filters: Vec<Term>,
    count: Kernel,
    charts: Vec<Chart>,
}

impl FilterPass {
    pub fn new(gpu: &Gpu, set: &PointSet, strategy: Strategy) -> Result<Self> {
        let chunks = (set.chunks().len() + set.hidden) as u32;
        let kernel = |name| Kernel::new(gpu, &shader(name).declare::<MaskSettings>());
        Ok(Self {
            strategy,
            chunks,
            mask: gpu.storage::<u32>("the filters' mask", chunks * MASK_WORDS)?,
            fails_one: gpu.storage::<u32>("the charts' mask", 1_u32)?,
            settings: gpu.uniform("mask settings", &MaskSettings::default())?,
            filters: FilterSet::default(),
            is_current: false,
            start: kernel("points/mask_start"),
            field_filters: Vec::new(),
            count: kernel("points/mask_count"),
            charts: Vec::new(),
        })
    }

    pub fn fits(&self, set: &PointSet) -> bool {
        self.chunks as usize == set.chunks().len() + set.hidden
    }

    /// Uploads changed filters, and places the charts in the frame's counts from word `chart_offset` on.
    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        PointAttributes { filters, charts, .. }: &PointAttributes,
        mut chart_offset: u32,
    ) -> Result<()> {
        if !filters.field_filters.is_empty() || !charts.is_empty() {
            let words = self.chunks * CHUNK_WORDS;
            if self.fails_one.size() < 4 * u64::from(words) {
                self.fails_one = gpu.storage::<u32>("the charts' mask", words)?;
            }
        }
        if !self.is_current || self.filters != *filters {
            self.is_current = false;
            self.field_filters.truncate(filters.field_filters.len());
            while self.field_filters.len() < filters.field_filters.len() {
                let keep = gpu.storage::<u32>("the codes that pass", (1_u32 << 16) / 32)?;
                self.field_filters
                    .push(Term { keep, narrow: PagedKernel::new(shader("points/mask_narrow")) });
            }
            for (Term { keep, narrow }, field_filter) in
                self.field_filters.iter_mut().zip(&filters.field_filters)
            {
                gpu.write(keep, &field_filter.keep.0);
                narrow.resize(gpu, 1, |_| PointPage::default(), Some(&field_filter.column.pages))?;
            }
            let has_typed_filter = filters.expression_mask.is_some().into();
            gpu.write(&self.settings, &[MaskSettings { chunks: self.chunks, has_typed_filter }]);
            self.filters = filters.clone();
        }
        let kernel = || PagedKernel::new(self.strategy.flags_in(shader("points/chart")));
        self.charts.resize_with(charts.len(), || Chart { field_filter: None, kernel: kernel() });
        for (Chart { field_filter, kernel }, column) in self.charts.iter_mut().zip(charts) {
            *field_filter =
                filters.field_filters.iter().position(|field_filter| field_filter.column == *column);
            let page =
                PointPage { chart_offset, is_filtered: field_filter.is_some().into(), ..Default::default() };
            kernel.resize(gpu, 1, |_| page, Some(&column.pages))?;
            chart_offset += column.buckets.len() as u32;
        }
        Ok(())
    }

    pub fn is_due(&self) -> bool {
        !self.is_current
    }

    pub fn has_charts(&self) -> bool {
        !self.charts.is_empty()
    }

    pub fn record_mask(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet) {
        if std::mem::replace(&mut self.is_current, true) {
            return;
        }
        let Self { settings, mask, fails_one, .. } = self;
        // Something must be bound even where it is not read.
        let typed = self
            .filters
            .expression_mask
            .as_ref()
            .map_or(&set.table, |expression_mask| &expression_mask.buffer);
        let groups = (self.chunks * CHUNK_WORDS).div_ceil(LANES);
        self.start.run(pass, &[settings, &set.table, typed, mask, fails_one], groups);
        for Term { keep, narrow } in &mut self.field_filters {
            for dispatch in &mut narrow.dispatches {
                let Some(codes) = &dispatch.codes else { continue };
                let groups = (dispatch.settings.coded * CHUNK_WORDS).div_ceil(LANES);
                dispatch.kernel.run(pass, &[&dispatch.uniform, codes, keep, mask, fails_one], groups);
            }
        }
        self.count.run(pass, &[settings, mask], self.chunks.div_ceil(LANES));
    }

    /// Records the charts. They belong between the cull's flags and its last stage.
    pub fn record_charts(&mut self, pass: &mut wgpu::ComputePass<'_>, points: CulledPoints<'_>) {
        let PointCullPass { listed, flags, .. } = points.cull_pass;
        let (mask, fails_one) = (&self.mask, &self.fails_one);
        let groups = points.cull_pass.striding_groups().min(CHART_GROUPS);
        for Chart { field_filter, kernel } in &mut self.charts {
            let keep = field_filter.map_or(fails_one, |field_filter| &self.field_filters[field_filter].keep);
            for PageDispatch { kernel, uniform, codes, .. } in &mut kernel.dispatches {
                let Some(codes) = codes else { continue };
                let buffers = [&**uniform, listed, flags, mask, fails_one, codes, keep, points.frame_counts];
                kernel.run_row(pass, &buffers, groups);
            }
        }
    }
}

//! The lasting mask of a set of points, which is written anew only when the filters change, and the charts
//! of what is in view. [`FilterSet`] is their CPU twin.

use mapsieve_analysis::FilterSet;
use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::LANES;
use mapsieve_core::Result;
use mapsieve_mesh::CHUNK_POINTS;

use super::{PerPage, PointAttributes, PointCullPass, shader};
use crate::passes::Strategy;
use crate::store::PointSet;

const CHUNK_WORDS: u32 = CHUNK_POINTS / 32;

/// A chunk's bits, and their number.
pub const MASK_WORDS: u32 = CHUNK_WORDS + 1;

/// Each empties a histogram of its own, so they are fewer than for other passes.
const CHART_GROUPS: u32 = 1024;

pub struct FilterPass {
    strategy: Strategy,
    chunks: u32,
    pub mask: Buffer,
    lone: Buffer,
    settings: Buffer,
    filters: FilterSet,
    /// Whether `mask` is that of `filters`.
    is_current: bool,
    start: Kernel,
    /// For each term, its codes that pass.
    terms: Vec<(Buffer, PerPage)>,
    count: Kernel,
    /// For each chart, its term.
    charts: Vec<(Option<usize>, PerPage)>,
}

impl FilterPass {
    pub fn new(gpu: &Gpu, set: &PointSet, strategy: Strategy) -> Result<Self> {
        let chunks = (set.chunks().len() + set.hidden) as u32;
        Ok(Self {
            strategy,
            chunks,
            mask: gpu.storage::<u32>("the filters' mask", chunks * MASK_WORDS)?,
            lone: gpu.storage::<u32>("the charts' mask", chunks * CHUNK_WORDS)?,
            settings: gpu.uniform("mask settings", &[chunks, 0])?,
            filters: FilterSet::default(),
            is_current: false,
            start: Kernel::new(gpu, &shader("points/mask_start")),
            terms: Vec::new(),
            count: Kernel::new(gpu, &shader("points/mask_count")),
            charts: Vec::new(),
        })
    }

    pub fn fits(&self, set: &PointSet) -> bool {
        self.chunks as usize == set.chunks().len() + set.hidden
    }

    /// The charts go into the tallies from word `first_chart` on.
    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        PointAttributes { filters, charts, .. }: &PointAttributes,
        mut first_chart: u32,
    ) -> Result<()> {
        if !self.is_current || self.filters != *filters {
            self.is_current = false;
            self.terms.truncate(filters.terms.len());
            while self.terms.len() < filters.terms.len() {
                let keep = gpu.storage::<u32>("the codes that pass", (1_u32 << 16) / 32)?;
                self.terms.push((keep, PerPage::new(shader("points/mask_narrow"))));
            }
            for ((keep, narrow), term) in self.terms.iter_mut().zip(&filters.terms) {
                gpu.write(keep, &term.keep.0);
                narrow.resize(gpu, 1, |_| [0; 2], Some(&term.column.pages))?;
            }
            gpu.write(&self.settings, &[self.chunks, filters.base.is_some().into()]);
            self.filters = filters.clone();
        }
        self.charts.resize_with(charts.len(), || {
            (None, PerPage::new(self.strategy.flags_in(shader("points/chart"))))
        });
        for ((term, chart), column) in self.charts.iter_mut().zip(charts) {
            *term = filters.terms.iter().position(|term| term.column == *column);
            chart.resize(gpu, 1, |_| [first_chart, term.is_some().into()], Some(&column.pages))?;
            first_chart += column.levels.len() as u32;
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
        let Self { settings, mask, lone, .. } = self;
        // Something must be bound even where it is not read.
        let typed = self.filters.base.as_ref().map_or(&set.table, |base| &base.buffer);
        self.start.run(
            pass,
            &[settings, &set.table, typed, mask, lone],
            (self.chunks * CHUNK_WORDS).div_ceil(LANES),
        );
        for (keep, narrow) in &mut self.terms {
            for own in &mut narrow.uses {
                let Some((codes, chunks)) = &own.codes else { continue };
                own.kernel.run(
                    pass,
                    &[&own.uniform, codes, keep, mask, lone],
                    (chunks * CHUNK_WORDS).div_ceil(LANES),
                );
            }
        }
        self.count.run(pass, &[settings, mask], self.chunks.div_ceil(LANES));
    }

    /// Between the sieve's flags and its last stage.
    pub fn record_charts(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        cull_pass: &PointCullPass,
        tallies: &wgpu::Buffer,
    ) {
        for (term, chart) in &mut self.charts {
            let keep = term.map_or(&self.lone, |term| &self.terms[term].0);
            for own in &mut chart.uses {
                let Some((codes, _)) = &own.codes else { continue };
                let buffers = [
                    &own.uniform,
                    cull_pass.listed(),
                    &cull_pass.flags,
                    &self.mask,
                    &self.lone,
                    codes,
                    keep,
                    tallies,
                ];
                own.kernel.run_row(pass, &buffers, cull_pass.striding_groups().min(CHART_GROUPS));
            }
        }
    }
}

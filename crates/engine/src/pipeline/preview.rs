//! What a layer with paged fields shows while its filters keep changing.
//!
//! If few points are in view, a worker filters just those. Otherwise the GPU filters a sample, in which one point
//! stands for 32 neighbours. Either way the colours of leaves come from the sample, so the frame is an estimate.

use std::collections::BTreeMap;
use std::time::Duration;

use mapsieve_analysis::{Column, FeatureIndex, FeatureStyles, FieldFilter, FilterSet, Mask, PointStyles};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Progress, Result, Shared, Task};
use mapsieve_render::passes::points::{Overlap, PointAttributes, PointView};

use super::context::Context;

/// Inputs that change within this time are those of a drag.
const REST: Duration = Duration::from_millis(50);

/// Keeps long work from starting during a drag, which would cancel it.
pub fn wait_for_rest(progress: &Progress) -> Result<()> {
    progress.check()?;
    std::thread::sleep(REST);
    progress.check()
}

/// The points that the cores filter in about a frame, and at most as many as the host has bytes for.
pub fn quick_points(gpu: &Gpu) -> usize {
    (4_000_000 * rayon::current_num_threads().max(8)).min(gpu.caps.host_bytes as usize / 16)
}

#[derive(Default)]
pub struct Preview {
    /// The samples of the columns that are filtered or charted.
    columns: BTreeMap<String, Task<Shared<Column>, Shared<Column>>>,
    styles: Task<Shared<FeatureStyles>, Shared<PointStyles>>,
    in_view: Task<(FilterSet, PointView), Shared<Mask>>,
    /// The last view, and whether it has more than [`quick_points`].
    crowding: Option<(PointView, bool)>,
}

impl Preview {
    /// Has samples of these columns and styles put on the GPU.
    pub fn prepare(
        &mut self,
        index: &Shared<FeatureIndex>,
        columns: &[&Shared<Column>],
        styles: Option<Shared<FeatureStyles>>,
        context: &Context<'_>,
    ) {
        let chunks = index.chunks();
        self.columns.retain(|field, _| columns.iter().any(|column| column.field == *field));
        for &column in columns {
            let (gpu, task) = (context.gpu.clone(), self.columns.entry(column.field.clone()).or_default());
            task.want(Some(column.clone()), context.waker, move |column, _| {
                column.sampled(&gpu, chunks).map(Shared::new)
            });
        }
        let (gpu, styles) = (context.gpu.clone(), styles.filter(|_| !columns.is_empty()));
        self.styles.want(styles, context.waker, move |styles, _| PointStyles::sampled(&gpu, styles, chunks));
    }

    pub fn is_crowded(&mut self, index: &FeatureIndex, context: &Context<'_>) -> bool {
        let Some(view) = context.view else { return false };
        self.crowding.take_if(|(counted, _)| *counted != view);
        let is_crowded = || {
            let chunks = (0..index.chunks()).map(|chunk| index.chunk(chunk));
            let (mut points, limit) = (0, quick_points(context.gpu));
            chunks.filter(|chunk| view.overlap(chunk.bounds) != Overlap::Outside).any(|chunk| {
                points += chunk.count as usize;
                points > limit
            })
        };
        self.crowding.get_or_insert_with(|| (view, is_crowded())).1
    }

    /// The filters and the styles on the samples, if all of those are ready.
    pub fn sampled(
        &self,
        filters: &FilterSet,
        styles: Option<&Shared<FeatureStyles>>,
    ) -> Option<PointAttributes> {
        let on_sample = |FieldFilter { column, keep }: &FieldFilter| {
            let (_, sample) = self.columns.get(&column.field)?.latest().filter(|(of, _)| *of == column)?;
            Some(FieldFilter { column: sample.clone(), keep: keep.clone() })
        };
        let field_filters = filters.field_filters.iter().map(on_sample).collect::<Option<_>>()?;
        let (of, sample) = self.styles.latest().unzip();
        (of == styles).then(|| PointAttributes {
            filters: FilterSet { expression_mask: filters.expression_mask.clone(), field_filters },
            styles: sample.cloned(),
            heights: None,
            charts: Vec::new(),
        })
    }

    /// The best that is at hand for `filters`. `sampled` is what [`Self::sampled`] gives for them.
    pub fn show(
        &mut self,
        index: &Shared<FeatureIndex>,
        filters: &FilterSet,
        sampled: PointAttributes,
        context: &Context<'_>,
    ) -> Option<PointAttributes> {
        let view =
            context.view.filter(|_| !self.is_crowded(index, context) && !filters.field_filters.is_empty());
        let (gpu, index) = (context.gpu.clone(), index.clone());
        let inputs = view.map(|view| (filters.clone(), view));
        let mask = self.in_view.want(inputs, context.waker, move |(filters, view), _| {
            let is_seen = |bounds| view.overlap(bounds) != Overlap::Outside;
            index.passing_points(&gpu, &filters, is_seen, &Progress::default()).map(Shared::new)
        });
        if view.is_none() {
            return Some(sampled);
        }
        let filters = FilterSet { expression_mask: Some(mask?.clone()), field_filters: Vec::new() };
        Some(PointAttributes { filters, ..sampled })
    }

    pub fn hide(&mut self) {
        self.in_view = Task::default();
    }

    /// Takes in the samples that are finished.
    pub fn collect(&mut self) {
        self.columns.values_mut().for_each(Task::collect);
        self.styles.collect();
    }

    pub fn is_busy(&self) -> bool {
        self.styles.is_busy() || self.columns.values().any(Task::is_busy)
    }
}

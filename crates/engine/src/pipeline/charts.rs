//! The charts and statistics that workers count: of shapes, of a selection, and of points whose fields are paged.

use std::collections::BTreeMap;

use mapsieve_analysis::{Bits, Column, Cover, FeatureIndex, FilterSet, Scope, Totals};
use mapsieve_core::{Progress, Result, Shared, Task};
use mapsieve_render::passes::points::PointView;

use super::context::Context;
use super::preview::{quick_points, wait_for_rest};

/// A column, and how many features have each of its codes.
pub type Chart = (Shared<Column>, Vec<u32>);

/// The features that are charted.
#[derive(Clone, PartialEq)]
pub enum Charted {
    /// Those in view. There is no view while the camera is off the map.
    View(Option<Box<PointView>>),
    Selection(Shared<Bits>),
}

impl Charted {
    fn with_scope<T>(&self, take: impl FnOnce(Scope<'_>) -> T) -> T {
        match self {
            Self::Selection(bits) => take(Scope::Selection(bits)),
            Self::View(view) => take(Scope::View(&|bounds| {
                view.as_ref().map_or(Cover::Outside, |view| view.overlap(bounds).into())
            })),
        }
    }

    /// Whether workers count the points too, and not the GPU.
    pub fn has_points(&self, index: &FeatureIndex) -> bool {
        index.pages_fields() || matches!(self, Self::Selection(_))
    }
}

#[derive(Clone, PartialEq)]
struct ChartInputs {
    column: Shared<Column>,
    /// The filters on the other columns, so that a drag of its own filter counts nothing again.
    others: FilterSet,
    charted: Charted,
}

impl ChartInputs {
    fn count(self, index: &FeatureIndex, step: usize, progress: &Progress) -> Result<Vec<u32>> {
        let Self { column, others, charted } = &self;
        charted.with_scope(|scope| {
            let mut counts = others.chart(column, index.shapes_in(scope));
            if charted.has_points(index) {
                let points = index.chart_points(scope, others, column, step, progress)?;
                counts
                    .iter_mut()
                    .zip(points)
                    .for_each(|(count, points)| *count = count.saturating_add(points));
            }
            Ok(counts)
        })
    }
}

#[derive(Default)]
struct Counter {
    exact: Task<ChartInputs, Vec<u32>>,
    /// Stands in until `exact` is done, if that takes long.
    estimate: Task<ChartInputs, Vec<u32>>,
}

#[derive(Clone, PartialEq)]
struct TotalsInputs {
    columns: Vec<Shared<Column>>,
    filters: FilterSet,
    charted: Charted,
}

#[derive(Default)]
pub struct HostCharts {
    counters: BTreeMap<String, Counter>,
    has_points: bool,
    /// No picture waits for this, so it does not count as busy.
    totals: Task<TotalsInputs, Vec<Totals>>,
}

impl HostCharts {
    /// Counts `columns`. If the points are `many`, an estimate comes first.
    pub fn update(
        &mut self,
        index: &Shared<FeatureIndex>,
        columns: &[Shared<Column>],
        (filters, charted): (&FilterSet, &Charted),
        are_many: bool,
        context: &Context<'_>,
    ) {
        let columns = if charted.has_points(index) || !index.shapes.is_empty() { columns } else { &[] };
        // The GPU's counts are added to those that have no points, so the two kinds must not be mixed.
        if std::mem::replace(&mut self.has_points, charted.has_points(index)) != self.has_points {
            self.counters.clear();
        }
        self.counters.retain(|field, _| columns.iter().any(|column| column.field == *field));
        let step = if are_many { (8 * index.first_shape()).div_ceil(quick_points(context.gpu)) } else { 1 };
        for column in columns {
            let Counter { exact, estimate } = self.counters.entry(column.field.clone()).or_default();
            let inputs = ChartInputs {
                column: column.clone(),
                others: filters.without(column),
                charted: charted.clone(),
            };
            let (all, sampled, is_first) = (index.clone(), index.clone(), exact.value().is_none());
            // Work that cannot be cancelled keeps results coming while its inputs change.
            exact.want(Some(inputs.clone()), context.waker, move |inputs, progress| {
                if step > 1 && !is_first {
                    wait_for_rest(progress)?;
                }
                let endless = Progress::default();
                inputs.count(&all, 1, if step > 1 { progress } else { &endless })
            });
            let inputs = (step > 1 && exact.is_busy()).then_some(inputs);
            estimate.want(inputs, context.waker, move |inputs, _| {
                inputs.count(&sampled, step, &Progress::default())
            });
        }
    }

    /// Has the totals of `columns` read from the source once the inputs rest.
    pub fn update_totals(
        &mut self,
        index: Shared<FeatureIndex>,
        columns: Vec<Shared<Column>>,
        (filters, charted): (&FilterSet, &Charted),
        context: &Context<'_>,
    ) {
        let inputs = (!columns.is_empty()).then(|| TotalsInputs {
            columns,
            filters: filters.clone(),
            charted: charted.clone(),
        });
        self.totals.want(
            inputs,
            context.waker,
            move |TotalsInputs { columns, filters, charted }, progress| {
                // This may read a whole field, so it waits until the picture and the charts have had their turn.
                (0..5).try_for_each(|_| wait_for_rest(progress))?;
                let fields: Vec<_> = columns.iter().map(|column| column.field.as_str()).collect();
                charted.with_scope(|scope| index.totals_in(scope, &filters, &fields, progress))
            },
        );
    }

    pub fn is_busy(&self) -> bool {
        self.counters.values().any(|counter| counter.exact.is_busy())
    }

    pub fn counts(&self, column: &Shared<Column>) -> Option<&Vec<u32>> {
        let Counter { exact, estimate } = self.counters.get(&column.field)?;
        let (inputs, counts) = estimate.latest().or(exact.latest())?;
        (inputs.column == *column).then_some(counts)
    }

    pub fn is_estimate(&self, column: &Column) -> bool {
        self.counters.get(&column.field).is_some_and(|counter| counter.estimate.value().is_some())
    }

    pub fn totals(&self, column: &Shared<Column>) -> Option<Totals> {
        let (inputs, totals) = self.totals.latest().filter(|_| !self.totals.is_busy())?;
        inputs.columns.iter().zip(totals).find(|(read, _)| *read == column).map(|(_, &totals)| totals)
    }
}

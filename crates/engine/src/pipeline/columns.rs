//! The columns that an inquiry uses. No other is read, or kept.

use std::collections::{BTreeMap, BTreeSet};

use mapsieve_analysis::{AreaAggregator, BucketSplits, Column, FeatureIndex, FilterSet, Region};
use mapsieve_core::{Error, Shared, Task};
use mapsieve_document::LayerQuery;

use super::Context;

pub const CHANNELS: [&str; 3] = ["red", "green", "blue"];

/// A number for each row.
type AreaValues = Shared<Vec<f64>>;

#[derive(Default)]
struct Reader {
    splits: BucketSplits,
    task: Task<(BucketSplits, Option<AreaValues>), Shared<Column>>,
}

#[derive(Default)]
pub struct Columns {
    readers: BTreeMap<String, Reader>,
    /// Whether some wait for their turn.
    are_waiting: bool,
    region: Task<(), Shared<Region>>,
    /// From the counted layer, its filters and the field to average.
    areas: Task<(Shared<FeatureIndex>, FilterSet, Option<String>), AreaValues>,
}

fn charted(query: &LayerQuery) -> BTreeSet<&str> {
    query.charts.iter().chain(query.time.as_ref().map(|time| &time.start)).map(String::as_str).collect()
}

impl Columns {
    pub fn update(
        &mut self,
        query: &LayerQuery,
        feature_index: &Shared<FeatureIndex>,
        context: &Context<'_>,
    ) {
        let values = self.update_areas(query, feature_index, context);
        let (restrictions, encodings) = (query.restrictions(), [&query.color_by, &query.size_by]);
        let mut fields = charted(query);
        fields.extend(restrictions.iter().map(|own| own.0));
        fields.extend(encodings.into_iter().flatten().map(|encoding| encoding.field.as_str()));
        fields.extend(query.time.iter().filter_map(|time| time.end.as_deref()));
        fields.extend(CHANNELS.into_iter().filter(|_| query.true_color));
        self.readers.retain(|field, _| fields.contains(field.as_str()));
        self.readers.values_mut().for_each(|reader| reader.task.collect());
        self.are_waiting = false;
        for field in fields {
            // One at a time: each takes every core, and memory of its own while it is read.
            let must_wait =
                self.readers.iter().any(|(other, reader)| other != field && reader.task.is_busy());
            let is_derived = query.areas.as_ref().is_some_and(|areas| areas.field() == field);
            let Reader { splits, task } = self.readers.entry(field.into()).or_default();
            if (must_wait && !task.is_busy()) || (is_derived && values.is_none()) {
                self.are_waiting |= must_wait;
                continue;
            }
            let own: Vec<_> = restrictions.iter().filter(|own| own.0 == field).map(|own| &own.1).collect();
            let breaks = encodings
                .into_iter()
                .flatten()
                .filter(|own| own.field == field)
                .flat_map(|own| own.breaks.clone());
            let breaks: Vec<_> = breaks.collect();
            // Twice, since a column that has just come may turn out to need pins.
            for _ in 0..2 {
                if let Some(column) = task.value() {
                    column.pin(&own, &breaks, splits);
                }
                let (gpu, feature_index, field) =
                    (context.gpu.clone(), feature_index.clone(), field.to_owned());
                let inputs = (splits.clone(), values.clone().filter(|_| is_derived));
                task.want(Some(inputs), context.waker, move |(splits, values), progress| {
                    match values {
                        Some(values) => {
                            Column::of_numbers(&gpu, &feature_index, &field, values.to_vec(), &splits)
                        }
                        None => Column::read(&gpu, &feature_index, &field, &splits, progress),
                    }
                    .map(Shared::new)
                });
            }
        }
    }

    fn update_areas(
        &mut self,
        query: &LayerQuery,
        feature_index: &Shared<FeatureIndex>,
        context: &Context<'_>,
    ) -> Option<AreaValues> {
        let (own, areas) = (feature_index.clone(), feature_index.row_source.rows as usize);
        let wanted = query.areas.as_ref().map(drop);
        let region = self
            .region
            .want(wanted, context.waker, move |(), progress| own.region(progress).map(Shared::new))
            .cloned();
        let inputs = match (&query.areas, &region, context.counted.clone()) {
            (Some(areas), Some(_), Some((counted, filters))) => Some((counted, filters, areas.mean.clone())),
            // The other layer is not ready, so the last values stay.
            (Some(_), Some(_), None) => self.areas.latest().map(|latest| latest.0.clone()),
            _ => None,
        };
        let aggregate = move |(counted, filters, mean): (Shared<FeatureIndex>, FilterSet, Option<String>),
                              _: &_| {
            let region = region.ok_or(Error::cancelled())?;
            counted.aggregate(AreaAggregator::new(&region, areas), &filters, mean.as_deref()).map(Shared::new)
        };
        self.areas.want(inputs, context.waker, aggregate).cloned()
    }

    pub fn area_value(&self, row: u32) -> Option<f64> {
        self.areas.value()?.get(row as usize).copied().filter(|value| !value.is_nan())
    }

    pub fn is_busy(&self) -> bool {
        self.are_waiting
            || self.region.is_busy()
            || self.areas.is_busy()
            || self.readers.values().any(|reader| reader.task.is_busy())
    }

    pub fn get(&self, field: &str) -> Option<&Shared<Column>> {
        self.readers.get(field)?.task.value()
    }

    pub fn ready(&self) -> impl Iterator<Item = (&str, &Shared<Column>)> {
        self.readers.iter().filter_map(|(field, reader)| Some((field.as_str(), reader.task.value()?)))
    }

    pub fn charts(&self, query: &LayerQuery) -> Vec<Shared<Column>> {
        charted(query).into_iter().filter_map(|field| self.get(field).cloned()).collect()
    }

    pub fn errors(&self) -> impl Iterator<Item = (Option<&str>, &Error)> {
        let own = self
            .readers
            .iter()
            .filter_map(|(field, reader)| Some((Some(field.as_str()), reader.task.error()?)));
        own.chain([self.region.error(), self.areas.error()].into_iter().flatten().map(|error| (None, error)))
    }
}

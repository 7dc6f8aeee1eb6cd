//! The first stage: reading the columns that a query uses. No other column is read, or kept.

use std::collections::{BTreeMap, BTreeSet};

use mapsieve_analysis::{
    AddedColumn, AreaAggregator, BucketSplits, Column, FeatureIndex, FieldFilter, Region, Statistic,
};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Shared, Task};
use mapsieve_document::{Heights, LayerQuery, Restriction};

use super::context::{Context, CountedLayer, Problem};

/// The fields that give true colour.
pub const CHANNELS: [&str; 3] = ["red", "green", "blue"];

/// What a count by area gives each row.
type AreaValues = Shared<Vec<f64>>;

#[derive(Clone, PartialEq)]
struct ColumnInputs {
    splits: BucketSplits,
    /// The values, if they come from a count by area and not from the source.
    values: Option<AreaValues>,
}

#[derive(Clone, PartialEq)]
struct AreaInputs {
    counted: CountedLayer,
    statistic: Statistic,
}

#[derive(Default)]
struct Reader {
    splits: BucketSplits,
    task: Task<ColumnInputs, Shared<Column>>,
}

#[derive(Default)]
pub struct Columns {
    readers: BTreeMap<String, Reader>,
    /// Whether some fields wait for their turn to be read.
    are_waiting: bool,
    region: Task<(), Shared<Region>>,
    areas: Task<AreaInputs, AreaValues>,
}

fn charted(query: &LayerQuery) -> BTreeSet<&str> {
    query.charts.iter().chain(query.time.as_ref().map(|time| &time.start)).map(String::as_str).collect()
}

fn restrictions_on<'a>(field: &str, all: &'a [(&str, Restriction)]) -> Vec<&'a Restriction> {
    all.iter().filter(|(name, _)| *name == field).map(|(_, restriction)| restriction).collect()
}

impl Columns {
    pub fn update(
        &mut self,
        query: &LayerQuery,
        index: &Shared<FeatureIndex>,
        counted: Option<&CountedLayer>,
        has_cells: bool,
        context: &Context<'_>,
    ) {
        let area_values = self.update_areas(query, index, counted, context);
        index.row_source.set_added(query.areas.as_ref().map(|areas| AddedColumn {
            name: areas.field(),
            values: area_values.clone(),
            is_whole: areas.mean.is_none() && areas.sum.is_none(),
        }));
        let (restrictions, encodings) = (query.restrictions(), query.color_by.iter().chain(&query.size_by));
        let mut fields = charted(query);
        fields.extend(restrictions.iter().map(|&(field, _)| field));
        fields.extend(encodings.clone().map(|encoding| encoding.field.as_str()));
        fields.extend(query.time.iter().filter_map(|time| time.end.as_deref()));
        let height = query.height_by.as_ref().map(|by| by.field.as_str());
        fields.extend(height.filter(|&field| !has_cells || field != Heights::COUNT));
        fields.extend(CHANNELS.into_iter().filter(|_| query.true_color));
        self.readers.retain(|field, _| fields.contains(field.as_str()));
        self.readers.values_mut().for_each(|reader| reader.task.collect());
        self.are_waiting = false;
        for field in fields {
            // Fields are read one at a time, since each takes every core and much memory.
            let must_wait =
                self.readers.iter().any(|(other, reader)| other != field && reader.task.is_busy());
            let is_derived = query.areas.as_ref().is_some_and(|areas| areas.field() == field);
            let Reader { splits, task } = self.readers.entry(field.into()).or_default();
            if (must_wait && !task.is_busy()) || (is_derived && area_values.is_none()) {
                self.are_waiting |= must_wait;
                continue;
            }
            let breaks = encodings
                .clone()
                .filter(|encoding| encoding.field == field)
                .flat_map(|encoding| encoding.breaks.clone());
            let (breaks, restrictions): (Vec<_>, _) =
                (breaks.collect(), restrictions_on(field, &restrictions));
            // A column that arrives in the first round may need further splits in the second.
            for _ in 0..2 {
                task.value().inspect(|column| column.request_splits(&restrictions, &breaks, splits));
                let (gpu, index, field) = (context.gpu.clone(), index.clone(), field.to_owned());
                let inputs = ColumnInputs {
                    splits: splits.clone(),
                    values: area_values.clone().filter(|_| is_derived),
                };
                task.want(Some(inputs), context.waker, move |ColumnInputs { splits, values }, progress| {
                    match values {
                        Some(values) => Column::of_numbers(&gpu, &index, &field, values.to_vec(), &splits),
                        None => Column::read(&gpu, &index, &field, &splits, progress),
                    }
                    .map(Shared::new)
                });
            }
        }
    }

    fn update_areas(
        &mut self,
        query: &LayerQuery,
        index: &Shared<FeatureIndex>,
        counted: Option<&CountedLayer>,
        context: &Context<'_>,
    ) -> Option<AreaValues> {
        let (polygons, rows) = (index.clone(), index.row_source.rows as usize);
        let wanted = query.areas.as_ref().map(drop);
        let region = self
            .region
            .want(wanted, context.waker, move |(), progress| polygons.region(progress).map(Shared::new))
            .cloned();
        let inputs = match (&query.areas, &region, counted) {
            (Some(areas), Some(_), Some(counted)) => Some(AreaInputs {
                counted: counted.clone(),
                statistic: Statistic::new(areas.mean.as_ref(), areas.sum.as_ref()),
            }),
            // The other layer is not ready, so the last values stay.
            (Some(_), Some(_), None) => self.areas.latest().map(|(inputs, _)| inputs.clone()),
            _ => None,
        };
        let aggregate = move |AreaInputs { counted, statistic }, _: &_| {
            let region = region.ok_or_else(Error::cancelled)?;
            counted
                .index
                .aggregate(AreaAggregator::new(&region, rows), &counted.filters, statistic)
                .map(Shared::new)
        };
        self.areas.want(inputs, context.waker, aggregate).cloned()
    }

    /// Copies the columns to a new device from their codes on the host.
    pub fn replace_device(&mut self, gpu: &Gpu, index: &FeatureIndex) {
        for reader in self.readers.values_mut() {
            reader.task.convert(|column| Ok(column.replica(column.on_device(gpu, index.resident_chunks())?)));
        }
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

    /// The columns that have been read from the source.
    pub fn of_source(&self) -> Vec<Shared<Column>> {
        let read = self.readers.values().filter_map(|reader| reader.task.latest());
        read.filter(|(inputs, _)| inputs.values.is_none()).map(|(_, column)| column.clone()).collect()
    }

    /// The query's restrictions on the columns that have been read.
    pub fn field_filters(&self, query: &LayerQuery) -> Vec<FieldFilter> {
        let all = query.restrictions();
        let filter = |(field, reader): (&String, &Reader)| {
            let (column, restrictions) = (reader.task.value()?, restrictions_on(field, &all));
            (!restrictions.is_empty())
                .then(|| FieldFilter { keep: column.keep(&restrictions), column: column.clone() })
        };
        self.readers.iter().filter_map(filter).collect()
    }

    /// The columns that have a chart or the timeline.
    pub fn charts(&self, query: &LayerQuery) -> Vec<Shared<Column>> {
        charted(query).into_iter().filter_map(|field| self.get(field).cloned()).collect()
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem<'_>> {
        let of_fields = self
            .readers
            .iter()
            .filter_map(|(field, reader)| Some(Problem { field: Some(field), error: reader.task.error()? }));
        of_fields.chain(
            [self.region.error(), self.areas.error()]
                .into_iter()
                .flatten()
                .map(|error| Problem { field: None, error }),
        )
    }
}

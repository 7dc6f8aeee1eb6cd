//! Counting and averaging features in the areas of a region.

use arrow_array::ArrayRef;
use mapsieve_core::{Error, Progress, Result};
use mapsieve_document::Outline;
use mapsieve_filter::{Cells, find_field};
use mapsieve_formats::Geometries;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{FeatureIndex, FilterSet, Region, ScanRequest};

#[derive(Clone, Copy, Default)]
struct Sums {
    features: u64,
    /// How many of the features have a value.
    valued: u64,
    total: f64,
}

/// The number of features in one area, and the mean of those that have a value.
#[derive(Clone, Copy)]
pub struct AreaTotal {
    pub count: u64,
    pub mean: Option<f64>,
}

/// Sums features up by area. A feature counts in every area that it has a point in.
pub struct AreaAggregator<'a> {
    region: &'a Region,
    /// The sums of each area, and last those of all together.
    sums: Mutex<Vec<Sums>>,
}

impl<'a> AreaAggregator<'a> {
    pub fn new(region: &'a Region, areas: usize) -> Self {
        Self { region, sums: Mutex::new(vec![Sums::default(); areas + 1]) }
    }

    /// The column of a field that is to be averaged. Fails if the field holds no numbers.
    pub fn find_mean(schema: &arrow_schema::Schema, field: &str) -> Result<usize> {
        let column = find_field(schema, field)?;
        let is_number =
            mapsieve_formats::attributes::value_type(schema.field(column).data_type()).is_numeric();
        is_number
            .then_some(column)
            .ok_or_else(|| Error::usage(format!("'{field}' has no mean, since it holds no numbers")))
    }

    /// Adds `rows` of a batch. `values` is the column to average.
    pub fn add(
        &self,
        geometries: &Geometries,
        values: Option<&ArrayRef>,
        rows: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let (cells, whole) = (values.map(Cells::of).transpose()?, self.sums.lock().len() as u32 - 1);
        let (mut areas, mut found) = (Vec::new(), Vec::new());
        for (row, shape) in rows.filter_map(|row| Some((row, geometries.shape(row)?))) {
            self.region.areas_meeting(shape, &mut areas);
            let value = cells.as_ref().and_then(|cells| cells.number(row));
            found.extend(areas.iter().chain(areas.first().map(|_| &whole)).map(|&area| (area, value)));
        }
        let sums = &mut *self.sums.lock();
        for (area, value) in found {
            let sums = &mut sums[area as usize];
            sums.features += 1;
            sums.valued += u64::from(value.is_some());
            sums.total += value.unwrap_or(0.0);
        }
        Ok(())
    }

    /// The features in any area, and each area's count and mean.
    pub fn finish(self) -> (u64, Vec<AreaTotal>) {
        let mut sums = self.sums.into_inner();
        let all = sums.pop().unwrap_or_default().features;
        let outcome = |sums: Sums| AreaTotal {
            count: sums.features,
            mean: (sums.valued > 0).then(|| sums.total / sums.valued as f64),
        };
        (all, sums.into_iter().map(outcome).collect())
    }
}

impl FeatureIndex {
    /// The layer's polygons, as a region with an area for each row.
    pub fn region(&self, progress: &Progress) -> Result<Region> {
        let outlines = Mutex::new(Vec::new());
        outlines.lock().resize_with(self.row_source.rows as usize, Outline::default);
        self.row_source.scan(ScanRequest { geometry: true, ..Default::default() }, progress, |batch| {
            let found: Vec<_> =
                (0..batch.len).map(|row| batch.geometries.shape(row).map(crate::outline_of)).collect();
            for (slot, outline) in outlines.lock()[batch.first_row as usize..].iter_mut().zip(found) {
                *slot = outline.unwrap_or_default();
            }
            Ok(())
        })?;
        Ok(Region::new(&outlines.into_inner()))
    }

    /// For each area, how many features in it pass the filters, or the mean of their field, which is NaN without any.
    pub fn aggregate(
        &self,
        aggregator: AreaAggregator<'_>,
        filters: &FilterSet,
        mean: Option<&str>,
    ) -> Result<Vec<f64>> {
        let column =
            mean.map(|field| AreaAggregator::find_mean(&*self.row_source.schema()?, field)).transpose()?;
        let rows = self.rows(&self.everything(), filters)?;
        let request = ScanRequest { columns: column.as_slice(), geometry: true, rows: Some(&rows) };
        // It is never cancelled, or it would not finish while time plays.
        self.row_source.scan(request, &Progress::default(), |batch| {
            aggregator.add(batch.geometries, batch.columns.first(), batch.wanted_offsets())
        })?;
        let value = |AreaTotal { count, mean: average }| {
            if mean.is_some() { average.unwrap_or(f64::NAN) } else { count as f64 }
        };
        let (_, by_area) = aggregator.finish();
        Ok(by_area.into_par_iter().map(value).collect())
    }
}

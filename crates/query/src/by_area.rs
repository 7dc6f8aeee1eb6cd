//! A layer of polygons that a query selects or counts by.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array};
use arrow_schema::{DataType, SchemaRef};
use mapsieve_analysis::Region;
use mapsieve_core::{Error, Progress, Result};
use mapsieve_document::Outline;
use mapsieve_formats::attributes::with_field;
use mapsieve_formats::{Rows, ScanReport};

use super::QuerySource;

pub struct Polygons {
    runs: Vec<Rows>,
    /// One for each row.
    outlines: Vec<Outline>,
}

impl Polygons {
    pub fn read(source: &QuerySource, progress: &Progress) -> Result<(Self, ScanReport)> {
        let mut own = Self { runs: Vec::new(), outlines: Vec::new() };
        let report = source.scan(progress, &mut |rows| {
            own.outlines.extend((0..rows.len()).map(|row| {
                rows.geometries.shape(row).map(mapsieve_analysis::outline_of).unwrap_or_default()
            }));
            own.runs.push(rows);
            Ok(())
        })?;
        if own.outlines.iter().all(|outline| outline.0.is_empty()) {
            return Err(Error::usage("it has no polygons"));
        }
        Ok((own, report))
    }

    pub fn len(&self) -> usize {
        self.outlines.len()
    }

    pub fn region(&self) -> Region {
        Region::new(&self.outlines)
    }

    /// The polygons' own, with `count` and for a field `mean_FIELD`.
    pub fn schema(own: &SchemaRef, mean: Option<&str>) -> SchemaRef {
        let counted = with_field(own, "count", DataType::Int64);
        mean.map_or(counted.clone(), |field| {
            with_field(&counted, &format!("mean_{field}"), DataType::Float64)
        })
    }

    /// Its rows with each area's count and, if `schema` has room for it, its mean.
    pub fn with_sums(self, schema: &SchemaRef, mut sums: &[(u64, Option<f64>)]) -> Result<Vec<Rows>> {
        let extend = |rows: Rows| {
            let own = sums.split_off(..rows.len()).unwrap_or_default();
            let added: [ArrayRef; 2] = [
                Arc::new(own.iter().map(|sums| sums.0 as i64).collect::<Int64Array>()),
                Arc::new(own.iter().map(|sums| sums.1).collect::<Float64Array>()),
            ];
            let columns =
                rows.attributes.columns().iter().cloned().chain(added).take(schema.fields().len()).collect();
            Rows::new(rows.first_row, rows.geometries, schema.clone(), columns)
        };
        self.runs.into_iter().map(extend).collect()
    }
}

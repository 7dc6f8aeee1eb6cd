//! What readers yield and writers take.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::{Schema, SchemaRef};
use mapsieve_core::{Error, Result};

use super::geometries::Geometries;

/// A run of rows, in WGS84. Those without usable geometry keep their place.
#[derive(Clone, Debug)]
pub struct Rows {
    /// Counted from 0 in the source. It means nothing in rows that were picked from a run.
    pub first_row: u64,
    pub geometries: Geometries,
    pub attributes: RecordBatch,
}

impl Rows {
    pub fn new(
        first_row: u64,
        geometries: Geometries,
        schema: SchemaRef,
        columns: Vec<ArrayRef>,
    ) -> Result<Self> {
        Ok(Self { first_row, attributes: batch(schema, columns, geometries.len())?, geometries })
    }

    pub fn without_attributes(first_row: u64, geometries: Geometries) -> Result<Self> {
        Self::new(first_row, geometries, Arc::new(Schema::empty()), Vec::new())
    }

    /// The rows at `indices` of a run that is given in parts.
    pub fn picked(
        geometries: &Geometries,
        schema: SchemaRef,
        columns: &[ArrayRef],
        indices: &[u32],
    ) -> Result<Self> {
        let columns = arrow_select::take::take_arrays(columns, &UInt32Array::from(indices.to_vec()), None);
        let geometries = Geometries::gather(indices.iter().map(|&row| geometries.shape(row as usize)));
        Self::new(0, geometries, schema, columns.map_err(Error::malformed)?)
    }

    pub fn len(&self) -> usize {
        self.geometries.len()
    }

    /// The rows at `indices`, in that order.
    pub fn take(&self, indices: &[u32]) -> Result<Self> {
        Self::interleave(&[self], &indices.iter().map(|&row| (0, row as usize)).collect::<Vec<_>>())
    }

    /// Joins runs that have the same columns.
    #[cfg(any(test, feature = "testing"))]
    pub fn concat(runs: &[Self]) -> Result<Self> {
        let picks =
            runs.iter().enumerate().flat_map(|(run, rows)| (0..rows.len()).map(move |row| (run, row)));
        Self::interleave(&runs.iter().collect::<Vec<_>>(), &picks.collect::<Vec<_>>())
    }

    /// The rows that `picks` name as (run, row), from runs that have the same columns.
    pub fn interleave(runs: &[&Self], picks: &[(usize, usize)]) -> Result<Self> {
        let Some(first) = runs.first() else { return Self::without_attributes(0, Geometries::default()) };
        let column = |index: usize| {
            let arrays: Vec<_> = runs.iter().map(|rows| rows.attributes.column(index).as_ref()).collect();
            arrow_select::interleave::interleave(&arrays, picks).map_err(Error::malformed)
        };
        let columns = (0..first.attributes.num_columns()).map(column).collect::<Result<_>>()?;
        Ok(Self {
            first_row: first.first_row,
            geometries: Geometries::gather(picks.iter().map(|&(run, row)| runs[run].geometries.shape(row))),
            attributes: batch(first.attributes.schema(), columns, picks.len())?,
        })
    }
}

/// Unlike `RecordBatch::try_new`, this allows rows without columns.
pub(super) fn batch(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options).map_err(Error::malformed)
}

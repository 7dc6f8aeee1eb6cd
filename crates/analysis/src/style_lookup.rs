//! The style codes of rows as they are read, from their values.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use mapsieve_filter::Cells;

use super::{Column, Unit};

/// The bits that one field adds to style codes.
pub struct StyleLookup {
    pub field: String,
    null: u16,
    /// The greatest number of each range that has the same bits, and those bits. Texts without a name take the last.
    highs: Vec<f64>,
    bits: Vec<u16>,
    names: Option<HashMap<String, u16, RandomState>>,
}

impl StyleLookup {
    pub(super) fn new(column: &Column, by_code: &[u16]) -> Self {
        let buckets = column.buckets.iter().zip(by_code.iter().copied()).skip(1);
        let with_names = buckets.clone().filter_map(|(bucket, bits)| Some((bucket.name.clone()?, bits)));
        let names = (column.unit == Unit::Text).then(|| with_names.collect());
        let buckets: Vec<_> = buckets.collect();
        let ranges = buckets.chunk_by(|(_, a), (_, b)| a == b).filter_map(<[_]>::last);
        let (highs, bits) = ranges.map(|&(bucket, bits)| (bucket.high, bits)).unzip();
        Self { field: column.field.clone(), null: by_code[0], highs, bits, names }
    }

    #[inline]
    pub fn bits(&self, cells: &Cells, row: usize) -> u16 {
        let bits = match &self.names {
            Some(names) => cells.text(row).and_then(|text| names.get(text).or(self.bits.last())),
            None => cells.number(row).and_then(|number| {
                self.bits.get(self.highs.partition_point(|&high| high < number)).or(self.bits.last())
            }),
        };
        bits.copied().unwrap_or(self.null)
    }
}

//! Which items pass the filters. This is also the CPU twin of the passes that write the mask.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_filter::Filter;
use rayon::prelude::*;

use super::memory::check_room_to_list;
use super::{Bits, Column, FeatureIndex, ScanRequest};

/// A bit for each item, with the bits of the points also on the GPU.
pub struct Mask {
    pub bits: Bits,
    pub buffer: Buffer,
}

impl Mask {
    pub fn new(gpu: &Gpu, bits: Bits, points: usize) -> Result<Self> {
        Ok(Self { buffer: gpu.upload("a filter's mask", &bits.0[..points / 32])?, bits })
    }
}

impl FeatureIndex {
    /// The items whose rows pass a filter expression.
    pub fn matching(&self, text: &str, progress: &Progress) -> Result<Bits> {
        let filter = Filter::new(text, &*self.row_source.schema()?)?;
        if self.items() == 0 {
            return Ok(Bits::default());
        }
        let by_row: Vec<_> = (0..self.row_source.rows.div_ceil(32)).map(|_| AtomicU32::new(0)).collect();
        let request = ScanRequest { columns: &filter.columns, ..Default::default() };
        self.row_source.scan(request, progress, |batch| {
            let (keeps, first) = (filter.over(batch.columns)?, batch.first_row as usize);
            let rows = first..first + batch.len;
            for (index, word) in by_row.iter().enumerate().take(rows.end.div_ceil(32)).skip(first / 32) {
                let bits = (32 * index..32 * index + 32).map(|row| rows.contains(&row) && keeps(row - first));
                word.fetch_or(Bits::pack(bits), Relaxed);
            }
            Ok(())
        })?;
        let by_row = Bits(by_row.into_iter().map(AtomicU32::into_inner).collect());
        self.checked(Bits::from_fn(self.items(), |item| {
            self.row_of(item).is_some_and(|row| by_row.get(row as usize))
        }))
    }

    /// The rows of those of `items` that pass, in ascending order.
    pub fn rows(&self, items: &Bits, filters: &FilterSet) -> Result<Vec<u32>> {
        check_room_to_list(filters.count(items))?;
        let items = filters.passing(items).flat_map_iter(|(index, word)| Bits::unpack(index, word));
        let mut rows: Vec<_> = items.filter_map(|item| self.row_of(item)).collect();
        rows.par_sort_unstable();
        self.checked(rows)
    }
}

/// The codes of one column that pass.
#[derive(Clone, PartialEq)]
pub struct FieldFilter {
    pub column: Shared<Column>,
    pub keep: Bits,
}

/// All the filters on a layer. An item must pass each.
#[derive(Clone, Default, PartialEq)]
pub struct FilterSet {
    /// The items that the filter expression keeps.
    pub expression_mask: Option<Shared<Mask>>,
    /// The filters on fields, at most one for each column.
    pub field_filters: Vec<FieldFilter>,
}

impl FilterSet {
    pub fn is_empty(&self) -> bool {
        self.expression_mask.is_none() && self.field_filters.is_empty()
    }

    #[inline]
    pub fn keeps(&self, item: usize) -> bool {
        self.expression_mask.as_ref().is_none_or(|expression_mask| expression_mask.bits.get(item))
            && self
                .field_filters
                .iter()
                .all(|field_filter| field_filter.keep.get(field_filter.column.codes.get(item).into()))
    }

    /// Which of the 32 items in the `index`th word pass.
    fn word(&self, index: usize) -> u32 {
        let start =
            self.expression_mask.as_ref().map_or(u32::MAX, |expression_mask| expression_mask.bits.0[index]);
        self.field_filters.iter().fold(start, |passing, FieldFilter { column, keep }| {
            passing
                & column.codes.with_run(32 * index, |codes| {
                    Bits::pack(codes.iter().take(32).map(|&code| keep.get(code.into())))
                })
        })
    }

    /// The index of each word of `items` that is not empty, and those of its bits that pass.
    fn passing<'a>(&'a self, items: &'a Bits) -> impl ParallelIterator<Item = (usize, u32)> {
        let words = items.0.par_iter().with_min_len(1024).enumerate().filter(|&(_, &word)| word != 0);
        words.map(|(index, word)| (index, word & self.word(index)))
    }

    /// How many of `items` pass.
    pub fn count(&self, items: &Bits) -> u64 {
        self.passing(items).map(|(_, word)| u64::from(word.count_ones())).sum()
    }

    /// The codes that the filter on a column keeps, if there is one.
    pub fn keep_of(&self, column: &Shared<Column>) -> Option<&Bits> {
        self.field_filters.iter().find(|filter| filter.column == *column).map(|filter| &filter.keep)
    }

    /// The filters, but for the one on a column.
    pub fn without(&self, column: &Shared<Column>) -> Self {
        let mut others = self.clone();
        others.field_filters.retain(|filter| filter.column != *column);
        others
    }

    /// For each code of a column, how many of `items` have it and pass every filter but the one on that column.
    pub fn chart(&self, column: &Shared<Column>, items: impl ParallelIterator<Item = usize>) -> Vec<u32> {
        let others = self.without(column);
        let empty = || vec![0; column.buckets.len()];
        let counts = items.filter(|&item| others.keeps(item)).fold(empty, |mut counts, item| {
            counts[usize::from(column.codes.get(item))] += 1;
            counts
        });
        counts.reduce(empty, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
    }
}
/// The features of a table or an export.
#[derive(Clone, PartialEq)]
pub struct FeatureSelection {
    pub feature_index: Shared<FeatureIndex>,
    /// The items to choose from, or `None` for all.
    pub within: Option<Shared<Bits>>,
    pub filters: FilterSet,
}

impl FeatureSelection {
    fn items(&self) -> Shared<Bits> {
        self.within.clone().unwrap_or_else(|| Shared::new(self.feature_index.everything()))
    }

    pub fn count(&self) -> u64 {
        self.filters.count(&self.items())
    }

    pub fn rows(&self) -> Result<Vec<u32>> {
        self.feature_index.rows(&self.items(), &self.filters)
    }
}

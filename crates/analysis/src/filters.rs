//! Which items pass the filters. This is also the CPU twin of the passes that write the mask.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_filter::Filter;
use rayon::prelude::*;

use super::{Bits, Column, FeatureIndex, ScanRequest};

/// A bit for each item, and on the GPU for each point.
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
    /// The items whose rows pass a typed filter.
    pub fn matching(&self, text: &str, progress: &Progress) -> Result<Bits> {
        let filter = Filter::new(text, &*self.row_source.schema()?)?;
        let by_row: Vec<_> = (0..self.row_source.rows.div_ceil(32)).map(|_| AtomicU32::new(0)).collect();
        self.row_source.scan(
            ScanRequest { columns: &filter.columns, ..Default::default() },
            progress,
            |batch| {
                let (keeps, first) = (filter.over(batch.columns)?, batch.first_row as usize);
                let rows = first..first + batch.len;
                for (index, word) in by_row.iter().enumerate().take(rows.end.div_ceil(32)).skip(first / 32) {
                    let bits =
                        (32 * index..32 * index + 32).map(|row| rows.contains(&row) && keeps(row - first));
                    word.fetch_or(Bits::pack(bits), Relaxed);
                }
                Ok(())
            },
        )?;
        let by_row = Bits(by_row.into_iter().map(AtomicU32::into_inner).collect());
        Ok(Bits::from_fn(self.items(), |item| self.row_of(item).is_some_and(|row| by_row.get(row as usize))))
    }
}

/// The codes of one column that pass.
#[derive(Clone, PartialEq)]
pub struct FieldFilter {
    pub column: Shared<Column>,
    pub keep: Bits,
}

#[derive(Clone, Default, PartialEq)]
pub struct FilterSet {
    /// What the typed filter keeps.
    pub base: Option<Shared<Mask>>,
    /// At most one for each column.
    pub terms: Vec<FieldFilter>,
}

impl FilterSet {
    pub fn is_empty(&self) -> bool {
        self.base.is_none() && self.terms.is_empty()
    }

    #[inline]
    pub fn keeps(&self, item: usize) -> bool {
        self.base.as_ref().is_none_or(|base| base.bits.get(item))
            && self.terms.iter().all(|term| term.keep.get(term.column.codes[item].into()))
    }

    /// Of 32 items, those that pass, and those that fail just one term.
    pub fn word(&self, index: usize) -> [u32; 2] {
        let start = [self.base.as_ref().map_or(u32::MAX, |base| base.bits.0[index]), 0];
        self.terms.iter().fold(start, |[all, lone], FieldFilter { column, keep }| {
            let passing =
                Bits::pack(column.codes[32 * index..].iter().take(32).map(|&code| keep.get(code.into())));
            [all & passing, (lone & passing) | (all & !passing)]
        })
    }

    /// The words of `items` that have any, with the bits of those that pass.
    pub(super) fn passing<'a>(&'a self, items: &'a Bits) -> impl ParallelIterator<Item = (usize, u32)> {
        let words = items.0.par_iter().with_min_len(1024).enumerate().filter(|&(_, &word)| word != 0);
        words.map(|(index, word)| (index, word & self.word(index)[0]))
    }

    /// How many of `items` pass.
    pub fn count(&self, items: &Bits) -> u64 {
        self.passing(items).map(|(_, word)| u64::from(word.count_ones())).sum()
    }

    pub fn keep_of(&self, column: &Shared<Column>) -> Option<&Bits> {
        self.terms.iter().find(|term| term.column == *column).map(|term| &term.keep)
    }

    /// For each code of a column, how many of `items` have it and pass all but that column's own term.
    pub fn chart(&self, column: &Shared<Column>, items: impl ParallelIterator<Item = usize>) -> Vec<u32> {
        let mut others = self.clone();
        others.terms.retain(|term| term.column != *column);
        let empty = || vec![0; column.levels.len()];
        let counts = items.filter(|&item| others.keeps(item)).fold(empty, |mut counts, item| {
            counts[usize::from(column.codes[item])] += 1;
            counts
        });
        counts.reduce(empty, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
    }
}

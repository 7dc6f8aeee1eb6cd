//! Keeps a column's codes beside a layer's index, so that the field is read only once.

use std::sync::Arc;

use mapsieve_core::{Progress, Result};
use mapsieve_index::StoredCodes;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::{Bucket, Codes, Column, FeatureIndex, FieldHome};

/// Whether a column is exact, its range, its percentiles and its buckets. Floats are bits, since JSON has no infinity.
type Description = (bool, [u64; 2], Vec<u64>, Vec<([u64; 3], u64, Option<String>)>);

impl FeatureIndex {
    /// The codes as this layer holds them.
    fn held(&self, stored: StoredCodes) -> Codes {
        if self.field_home == FieldHome::Disk {
            return Codes::Stored(Arc::new(stored));
        }
        let mut codes = vec![0; self.items()];
        codes.par_chunks_mut(256 * CHUNK).enumerate().for_each(|(batch, codes)| {
            codes.copy_from_slice(&stored.read(256 * batch..256 * batch + codes.len().div_ceil(CHUNK)));
        });
        Codes::Memory(Arc::new(codes))
    }
}

impl Column {
    /// Takes its buckets and codes from those that were kept under this name. Returns whether there were any.
    pub(super) fn restore(&mut self, index: &FeatureIndex, name: &str) -> bool {
        let found = index.fields.open(name, index.items()).and_then(|(codes, description)| {
            Some((codes, serde_json::from_slice::<Description>(&description).ok()?))
        });
        let Some((codes, (is_exact, range, percentiles, buckets))) = found else { return false };
        let bucket = |(numbers, count, name): ([u64; 3], _, _)| {
            let [low, high, mean] = numbers.map(f64::from_bits);
            Bucket { low, high, mean, count, name }
        };
        (self.is_exact, self.range) = (is_exact, range.map(f64::from_bits));
        self.percentiles = percentiles.into_iter().map(f64::from_bits).collect();
        (self.buckets, self.codes) = (buckets.into_iter().map(bucket).collect(), index.held(codes));
        true
    }

    /// Gives it the codes that `code_of_row` has, in the order of the items. With a name, they are kept if they can be.
    pub(super) fn fill(
        &mut self,
        index: &FeatureIndex,
        name: Option<&str>,
        code_of_row: impl Fn(u32) -> u16 + Sync,
        progress: &Progress,
    ) -> Result<()> {
        if index.field_home == FieldHome::Disk || name.is_some() && index.fields.keeps() {
            let bucket = |&Bucket { low, high, mean, count, ref name }: &Bucket| {
                ([low, high, mean].map(f64::to_bits), count, name.clone())
            };
            let percentiles = self.percentiles.iter().map(|number| number.to_bits()).collect();
            let description: Description = (
                self.is_exact,
                self.range.map(f64::to_bits),
                percentiles,
                self.buckets.iter().map(bucket).collect(),
            );
            let codes_of = |items: std::ops::Range<usize>| {
                // In two steps, so that the second waits for many rows at once.
                let rows: Vec<_> = items.map(|item| index.row_of(item)).collect();
                index.checked(rows.into_iter().map(|row| row.map_or(0, &code_of_row)).collect())
            };
            let description = serde_json::to_vec(&description).unwrap_or_default();
            match index.fields.write(name, &description, index.items(), codes_of, progress) {
                Ok(stored) => {
                    self.codes = index.held(stored);
                    return Ok(());
                }
                Err(error) if index.field_home == FieldHome::Disk => return Err(error),
                Err(error) => tracing::debug!(%error, "a field is not kept"),
            }
        }
        let codes = (0..index.items()).into_par_iter().map(|item| index.row_of(item).map_or(0, &code_of_row));
        self.codes = Codes::Memory(Arc::new(codes.collect()));
        Ok(())
    }
}

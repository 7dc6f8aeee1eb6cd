//! Making a [`Column`], in two scans: one finds the values, and one writes their codes.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::DataType;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Progress, Result};
use mapsieve_filter::{Cells, find_field};
use mapsieve_formats::FieldType;
use mapsieve_formats::attributes::value_type;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Bucket, Column, FeatureIndex, ScanRequest, Unit};
use crate::CodePages;

/// With more distinct values than this, codes are shared.
const MAX_VALUES: usize = 65_000;

/// Shared codes are cut at so many quantiles and even steps. Together they fit a workgroup's histogram.
const QUANTILES: usize = 3000;
const STEPS: u32 = 1000;

/// Pins beyond this many are ignored, so that codes stay within 16 bits.
const MAX_SPLITS: usize = 60_000;

const SAMPLE_ROWS: u32 = 1 << 17;

/// Values at which shared codes must part.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BucketSplits {
    pub edges: Vec<f64>,
    pub names: BTreeSet<String>,
}

/// Gives every run of values to a sink: the first one's row, how many, and their cells.
type Values<'a> = &'a dyn Fn(&(dyn Fn(u32, usize, &Cells) + Sync)) -> Result<()>;

struct Survey<T> {
    /// `None` if there are too many.
    distinct: Option<HashSet<T>>,
    /// The same in every run, whatever the order of the scan.
    sample: Vec<T>,
}

fn survey<T: Eq + Hash + Send>(
    rows: u32,
    values: Values<'_>,
    add: impl Fn(&Cells, usize, &mut HashSet<T>) + Sync,
) -> Result<Survey<T>> {
    let found = Mutex::new(Survey { distinct: Some(HashSet::new()), sample: Vec::new() });
    let stride = (rows / SAMPLE_ROWS) | 1;
    // Each thread has a set of its own, since most values are in it already.
    let idle = Mutex::new(Vec::<HashSet<T>>::new());
    values(&|first_row, len, cells| {
        let (mut sample, mut one) = (Vec::new(), HashSet::new());
        for row in (((stride - first_row % stride) % stride) as usize..len).step_by(stride as usize) {
            add(cells, row, &mut one);
            sample.extend(one.drain());
        }
        let mut own = idle.lock().pop().unwrap_or_default();
        if found.lock().distinct.is_some() {
            (0..len).for_each(|row| add(cells, row, &mut own));
        }
        let found = &mut *found.lock();
        found.sample.append(&mut sample);
        found.distinct.take_if(|_| own.len() > MAX_VALUES);
        idle.lock().push(own);
    })?;
    let mut found = found.into_inner();
    found
        .distinct
        .iter_mut()
        .for_each(|all| all.extend(std::mem::take(&mut *idle.lock()).into_iter().flatten()));
    found.distinct.take_if(|all| all.len() > MAX_VALUES);
    Ok(found)
}

/// The least and greatest of values in order, without those far beyond the middle 96%.
fn usual_range(sorted: &[f64], extremes: [f64; 2]) -> [f64; 2] {
    let Some(last) = sorted.len().checked_sub(1) else { return [0.0; 2] };
    let (low, high) =
        (sorted[last.div_ceil(50).min(last / 4)], sorted[last - last.div_ceil(50).min(last / 4)]);
    // Among few values, only one that is very far out is taken for a mistake.
    let reach = if high > low { (high - low) * if last < 200 { 10.0 } else { 1.0 } } else { f64::MAX };
    let usual = sorted.iter().chain(&extremes).filter(|value| (low - reach..=high + reach).contains(*value));
    usual.fold([low, high], |[from, to], &value| [from.min(value), to.max(value)])
}

fn sorted(bits: impl IntoIterator<Item = u64>) -> Vec<f64> {
    let mut values: Vec<_> = bits.into_iter().map(f64::from_bits).collect();
    values.par_sort_unstable_by(f64::total_cmp);
    values
}

struct Coder<'a> {
    feature_index: &'a FeatureIndex,
    values: Values<'a>,
    splits: &'a BucketSplits,
    column: Column,
}

impl Coder<'_> {
    /// Fills in the codes and the levels. `code` gives a row's code and its number.
    fn write(&mut self, levels: usize, code: impl Fn(&Cells, usize) -> (usize, f64) + Sync) -> Result<()> {
        let by_row: Vec<_> =
            (0..self.feature_index.row_source.rows).into_par_iter().map(|_| AtomicU16::new(0)).collect();
        // The least value, the greatest, their sum and their count.
        let empty = (f64::INFINITY, f64::NEG_INFINITY, 0.0, 0_u64);
        let idle = Mutex::new(Vec::new());
        (self.values)(&|first_row, len, cells| {
            let mut own = idle.lock().pop().unwrap_or_else(|| vec![empty; levels]);
            for (row, slot) in by_row[first_row as usize..][..len].iter().enumerate() {
                let (code, number) = code(cells, row);
                let (low, high, sum, count) = own[code];
                own[code] = (low.min(number), high.max(number), sum + number, count + 1);
                slot.store(code as u16, Relaxed);
            }
            idle.lock().push(own);
        })?;
        let (parts, mut last) = (idle.into_inner(), f64::NEG_INFINITY);
        let level = |code: usize| {
            let merged = parts
                .iter()
                .map(|part| part[code])
                .fold(empty, |a, b| (a.0.min(b.0), a.1.max(b.1), a.2 + b.2, a.3 + b.3));
            // An empty level repeats the one before, so that the levels stay in order.
            let (low, high, sum, count) = if merged.3 == 0 { (last, last, 0.0, 0) } else { merged };
            last = if code == 0 { last } else { high };
            Bucket { low, high, mean: (sum / count as f64).max(low).min(high), count, name: None }
        };
        self.column.levels = (0..levels).map(level).collect();
        let code_of =
            |item| self.feature_index.row_of(item).map_or(0, |row| by_row[row as usize].load(Relaxed));
        self.column.codes = (0..self.feature_index.items()).into_par_iter().map(code_of).collect();
        Ok(())
    }

    fn numbers(&mut self) -> Result<()> {
        let add = |cells: &Cells, row, set: &mut HashSet<_>| set.extend(cells.number(row).map(f64::to_bits));
        let Survey { distinct, sample } = survey(self.feature_index.row_source.rows, self.values, add)?;
        let (distinct, mut sample) = (distinct.map(sorted), sorted(sample));
        if sample.is_empty() {
            sample = distinct.clone().unwrap_or_default();
        }
        sample.retain(|value| value.is_finite());
        let quantile = |index: usize, of: usize| {
            sample.get(index * sample.len().saturating_sub(1) / of).copied().unwrap_or(0.0)
        };
        // Beyond 2^53, neighbouring integers round to one float.
        let is_rounded = |values: &Vec<f64>| {
            self.column.unit == Unit::Whole && values.iter().any(|value| value.abs() > 9e15)
        };
        self.column.is_exact = distinct.as_ref().is_some_and(|values| !is_rounded(values));
        let edges = distinct.unwrap_or_else(|| {
            let [from, to] = usual_range(&sample, [f64::NAN; 2]);
            let steps = (0..=STEPS).map(|step| from + (to - from) * f64::from(step) / f64::from(STEPS));
            let cuts = (0..QUANTILES)
                .map(|index| quantile(index, QUANTILES))
                .chain(steps)
                .chain([f64::NEG_INFINITY]);
            let mut edges = sorted(
                cuts.chain(self.splits.edges.iter().take(MAX_SPLITS).copied())
                    .filter(|edge| !edge.is_nan())
                    .map(f64::to_bits),
            );
            edges.dedup();
            edges
        });
        self.write(edges.len() + 1, |cells, row| {
            cells
                .number(row)
                .map_or((0, 0.0), |number| (edges.partition_point(|&edge| edge <= number), number))
        })?;
        let mut filled = self.column.levels[1..].iter().filter(|level| level.count > 0);
        let least = filled.clone().next().map_or(f64::NAN, |level| level.low);
        self.column.range =
            usual_range(&sample, [least, filled.next_back().map_or(f64::NAN, |level| level.high)]);
        self.column.percentiles = (0..=100).map(|index| quantile(index, 100)).collect();
        Ok(())
    }

    fn texts(&mut self) -> Result<()> {
        let add = |cells: &Cells, row, set: &mut HashSet<String>| {
            let fresh = cells.text(row).filter(|text| !set.contains(*text));
            set.extend(fresh.map(String::from));
        };
        let Survey { distinct, sample } = survey(self.feature_index.row_source.rows, self.values, add)?;
        self.column.is_exact = distinct.is_some();
        let names: BTreeSet<_> = distinct.map_or_else(
            || {
                let mut counts = BTreeMap::<_, u32>::new();
                for name in sample {
                    *counts.entry(name).or_default() += 1;
                }
                let mut common: Vec<_> = counts.into_iter().collect();
                common.sort_by_key(|&(_, count)| !count);
                let pinned = self.splits.names.iter().take(MAX_SPLITS).cloned();
                common.into_iter().take(QUANTILES).map(|(name, _)| name).chain(pinned).collect()
            },
            |all| all.into_iter().collect(),
        );
        let codes: HashMap<&str, _> = names.iter().map(Borrow::borrow).zip(1..).collect();
        let rest = names.len() + 1;
        self.write(rest + 1, |cells, row| {
            (cells.text(row).map_or(0, |text| *codes.get(text).unwrap_or(&rest)), 0.0)
        })?;
        for (level, name) in self.column.levels[1..].iter_mut().zip(names) {
            level.name = Some(name);
        }
        Ok(())
    }
}

impl Column {
    /// It blocks, so it belongs on a worker.
    pub fn read(
        gpu: &Gpu,
        feature_index: &FeatureIndex,
        field: &str,
        splits: &BucketSplits,
        progress: &Progress,
    ) -> Result<Self> {
        let schema = feature_index.row_source.schema()?;
        let place = find_field(&schema, field)?;
        let unit = match FieldType::of(schema.field(place)) {
            FieldType::Integer => Unit::Whole,
            FieldType::Float => Unit::Real,
            FieldType::Date | FieldType::Timestamp => {
                let has_zone =
                    matches!(value_type(schema.field(place).data_type()), DataType::Timestamp(_, Some(_)));
                Unit::Time { per_second: 1.0, has_zone }
            }
            _ => Unit::Text,
        };
        Self::code(gpu, feature_index, (field, unit), splits, &|sink| {
            feature_index.row_source.scan(
                ScanRequest { columns: &[place], ..Default::default() },
                progress,
                |batch| Cells::of(&batch.columns[0]).map(|cells| sink(batch.first_row, batch.len, &cells)),
            )
        })
    }

    /// Of a number for each row, with NaN for null.
    pub fn of_numbers(
        gpu: &Gpu,
        feature_index: &FeatureIndex,
        field: &str,
        by_row: Vec<f64>,
        splits: &BucketSplits,
    ) -> Result<Self> {
        let (len, cells) = (by_row.len(), Cells::Floats(by_row.into()));
        Self::code(gpu, feature_index, (field, Unit::Real), splits, &|sink| {
            sink(0, len, &cells);
            Ok(())
        })
    }

    fn code(
        gpu: &Gpu,
        feature_index: &FeatureIndex,
        (field, unit): (&str, Unit),
        splits: &BucketSplits,
        values: Values<'_>,
    ) -> Result<Self> {
        gpu.check_capacity(&format!("the field '{field}'"), 2 * feature_index.first_shape() as u64)?;
        let column = Self {
            field: field.into(),
            unit,
            levels: Vec::new(),
            is_exact: true,
            range: [0.0; 2],
            percentiles: Vec::new(),
            codes: Vec::new(),
            pages: CodePages::default(),
        };
        let mut coder = Coder { feature_index, values, splits, column };
        if unit == Unit::Text { coder.texts() } else { coder.numbers() }?;
        let column = coder.column;
        Ok(Self { pages: CodePages::new(gpu, feature_index.chunks(), |item| column.codes[item])?, ..column })
    }
}

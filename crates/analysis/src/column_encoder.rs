//! Makes a [`Column`] in two scans: one finds the values, and one writes their codes.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::RandomState;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Progress, Result};
use mapsieve_filter::{Cells, Zone, find_field};
use mapsieve_formats::FieldType;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::memory::check_room;
use super::{
    Bucket, BucketSplits, CodePages, Codes, Column, FeatureIndex, FieldHome, ScanRequest, Totals, Unit,
};

/// With more distinct values than this, codes are shared.
const MAX_VALUES: usize = 65_000;

/// Buckets are cut at so many quantiles and even steps. Together they fit a workgroup's histogram.
const QUANTILES: usize = 3000;
const STEPS: u32 = 1000;

/// Splits beyond this many are ignored, so that codes stay within 16 bits.
const MAX_SPLITS: usize = 60_000;

const SAMPLE_ROWS: u64 = 1 << 17;

/// Every value of a field is looked up, so the hash must be quick.
type HashSet<T> = std::collections::HashSet<T, RandomState>;

/// Scans a column, and gives every batch to a sink: its first row, its length and its cells.
type Values<'a> = &'a dyn Fn(&(dyn Fn(u64, usize, &Cells) + Sync)) -> Result<()>;

struct Survey<T> {
    /// Every distinct value, or `None` if there are too many.
    distinct: Option<HashSet<T>>,
    /// Values from evenly spaced rows: the same in every run, whatever the order of the scan.
    sample: Vec<T>,
}

fn survey<T: Eq + Hash + Send>(
    rows: u64,
    values: Values<'_>,
    add: impl Fn(&Cells, usize, &mut HashSet<T>) + Sync,
) -> Result<Survey<T>> {
    let found = Mutex::new(Survey { distinct: Some(HashSet::default()), sample: Vec::new() });
    let stride = (rows / SAMPLE_ROWS) | 1;
    // Each thread has a separate set, since most values are in it already.
    let pool = Mutex::new(Vec::<HashSet<T>>::new());
    values(&|first_row, len, cells| {
        let (mut sample, mut single) = (Vec::new(), HashSet::default());
        for row in (((stride - first_row % stride) % stride) as usize..len).step_by(stride as usize) {
            add(cells, row, &mut single);
            sample.extend(single.drain());
        }
        let mut seen = pool.lock().pop().unwrap_or_default();
        if found.lock().distinct.is_some() {
            (0..len).for_each(|row| add(cells, row, &mut seen));
        }
        let found = &mut *found.lock();
        found.sample.append(&mut sample);
        found.distinct.take_if(|_| seen.len() > MAX_VALUES);
        pool.lock().push(seen);
    })?;
    let mut found = found.into_inner();
    if let Some(all) = &mut found.distinct {
        all.extend(pool.into_inner().into_iter().flatten());
    }
    found.distinct.take_if(|all| all.len() > MAX_VALUES);
    Ok(found)
}

/// The least and greatest of sorted values and `extremes`, without those far beyond the middle 96%.
fn usual_range(sorted: &[f64], extremes: [f64; 2]) -> [f64; 2] {
    let Some(last) = sorted.len().checked_sub(1) else { return [0.0; 2] };
    let tail = last.div_ceil(50).min(last / 4);
    let (low, high) = (sorted[tail], sorted[last - tail]);
    // Among few values, only one that is very far out is taken for a mistake.
    let margin = if high > low { (high - low) * if last < 200 { 10.0 } else { 1.0 } } else { f64::MAX };
    let usual =
        sorted.iter().chain(&extremes).filter(|value| (low - margin..=high + margin).contains(*value));
    usual.fold([low, high], |[from, to], &value| [from.min(value), to.max(value)])
}

fn sorted(bits: impl IntoIterator<Item = u64>) -> Vec<f64> {
    let mut values: Vec<_> = bits.into_iter().map(f64::from_bits).collect();
    values.par_sort_unstable_by(f64::total_cmp);
    values
}

/// Finds a number among ascending edges. A table of even steps leaves few of them to be searched.
struct EdgeSearch<'a> {
    edges: &'a [f64],
    from: f64,
    steps_per_unit: f64,
    /// For each step, how many edges lie in the steps before it.
    before: Vec<u32>,
}

impl<'a> EdgeSearch<'a> {
    const STEPS: usize = 1 << 14;

    fn new(edges: &'a [f64]) -> Self {
        let finite = || edges.iter().copied().filter(|edge| edge.is_finite());
        let (from, to) = (finite().next().unwrap_or(0.0), finite().next_back().unwrap_or(0.0));
        let steps_per_unit =
            Some(Self::STEPS as f64 / (to - from)).filter(|steps| steps.is_normal()).unwrap_or(1.0);
        let search = Self { edges, from, steps_per_unit, before: Vec::new() };
        let before = |step: usize| edges.partition_point(|&edge| search.step_of(edge) < step) as u32;
        Self { before: (0..=Self::STEPS + 1).map(before).collect(), ..search }
    }

    fn step_of(&self, number: f64) -> usize {
        (((number - self.from) * self.steps_per_unit) as u32 as usize).min(Self::STEPS)
    }

    /// The number of edges that are at most `number`.
    fn count_up_to(&self, number: f64) -> usize {
        let step = self.step_of(number);
        let (start, end) = (self.before[step] as usize, self.before[step + 1] as usize);
        start + self.edges[start..end].partition_point(|&edge| edge <= number)
    }
}

struct Encoder<'a> {
    feature_index: &'a FeatureIndex,
    values: Values<'a>,
    splits: &'a BucketSplits,
    column: Column,
    /// The code of each row.
    by_row: Vec<AtomicU16>,
}

impl Encoder<'_> {
    /// Fills in the rows' codes and the column's buckets. `code` gives a row's code and its number.
    fn write(&mut self, buckets: usize, code: impl Fn(&Cells, usize) -> (usize, f64) + Sync) -> Result<()> {
        // A layer that is drawn as it is read has no items, and needs only the buckets.
        let rows = if self.feature_index.items() > 0 { self.feature_index.row_source.rows } else { 0 };
        let by_row: Vec<_> = (0..rows as usize).into_par_iter().map(|_| AtomicU16::new(0)).collect();
        let pool = Mutex::new(Vec::new());
        (self.values)(&|first_row, len, cells| {
            let mut totals = pool.lock().pop().unwrap_or_else(|| vec![Totals::EMPTY; buckets]);
            for row in 0..len {
                let (code, number) = code(cells, row);
                totals[code] = totals[code].merged(Totals::of(number));
                by_row.get(first_row as usize + row).inspect(|slot| slot.store(code as u16, Relaxed));
            }
            pool.lock().push(totals);
        })?;
        let (parts, mut last) = (pool.into_inner(), f64::NEG_INFINITY);
        let bucket = |code: usize| {
            let Totals { low, high, sum, count } =
                parts.iter().map(|part| part[code]).fold(Totals::EMPTY, Totals::merged);
            // An empty bucket repeats the one before, so that the buckets stay in order.
            let (low, high) = if count == 0 { (last, last) } else { (low, high) };
            last = if code == 0 { last } else { high };
            Bucket { low, high, mean: (sum / count as f64).max(low).min(high), count, name: None }
        };
        self.column.buckets = (0..buckets).map(bucket).collect();
        self.by_row = by_row;
        Ok(())
    }

    fn numbers(&mut self) -> Result<()> {
        let add = |cells: &Cells, row, set: &mut HashSet<_>| {
            _ = cells.number(row).map(|number| set.insert(number.to_bits()));
        };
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
            let quantiles = (0..QUANTILES).map(|index| quantile(index, QUANTILES));
            let splits = self.splits.edges.iter().take(MAX_SPLITS).copied();
            let cuts = quantiles.chain(steps).chain([f64::NEG_INFINITY]).chain(splits);
            let mut edges = sorted(cuts.filter(|edge| !edge.is_nan()).map(f64::to_bits));
            edges.dedup();
            edges
        });
        let search = EdgeSearch::new(&edges);
        let code_of = |number| (search.count_up_to(number), number);
        self.write(edges.len() + 1, |cells, row| cells.number(row).map_or((0, 0.0), code_of))?;
        let least = self.column.filled().next().map_or(f64::NAN, |bucket| bucket.low);
        let greatest = self.column.filled().next_back().map_or(f64::NAN, |bucket| bucket.high);
        self.column.range = usual_range(&sample, [least, greatest]);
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
        let names: BTreeSet<_> = if let Some(all) = distinct {
            all.into_iter().collect()
        } else {
            let mut counts = BTreeMap::<_, u32>::new();
            for name in sample {
                *counts.entry(name).or_default() += 1;
            }
            let mut common: Vec<_> = counts.into_iter().collect();
            common.sort_by_key(|&(_, count)| !count);
            let requested = self.splits.names.iter().take(MAX_SPLITS).cloned();
            common.into_iter().take(QUANTILES).map(|(name, _)| name).chain(requested).collect()
        };
        let codes: HashMap<&str, _, RandomState> = names.iter().map(Borrow::borrow).zip(1..).collect();
        let rest = names.len() + 1;
        self.write(rest + 1, |cells, row| {
            (cells.text(row).map_or(0, |text| *codes.get(text).unwrap_or(&rest)), 0.0)
        })?;
        for (bucket, name) in self.column.buckets[1..].iter_mut().zip(names) {
            bucket.name = Some(name);
        }
        Ok(())
    }
}

impl Column {
    /// Reads a field and encodes it. It blocks, so it belongs on a worker.
    pub fn read(
        gpu: &Gpu,
        feature_index: &FeatureIndex,
        field: &str,
        splits: &BucketSplits,
        progress: &Progress,
    ) -> Result<Self> {
        let schema = feature_index.row_source.schema()?;
        let index = find_field(&schema, field)?;
        let unit = match FieldType::of(schema.field(index)) {
            FieldType::Integer => Unit::Whole,
            FieldType::Float => Unit::Real,
            FieldType::Date | FieldType::Timestamp => {
                Unit::Time { per_second: 1.0, zone: Zone::of(schema.field(index).data_type())? }
            }
            _ => Unit::Text,
        };
        let request = ScanRequest { columns: &[index], ..Default::default() };
        let name = format!("{:?}", (schema.field(index).name(), schema.field(index).data_type(), splits));
        Self::empty(field, unit).encode(gpu, feature_index, Some(&name), splits, progress, &|sink| {
            feature_index.row_source.scan(request, progress, |batch| {
                Cells::of(&batch.columns[0]).map(|cells| sink(batch.first_row, batch.len, &cells))
            })
        })
    }

    /// Encodes a number for each row, with NaN for null.
    pub fn of_numbers(
        gpu: &Gpu,
        feature_index: &FeatureIndex,
        field: &str,
        by_row: Vec<f64>,
        splits: &BucketSplits,
    ) -> Result<Self> {
        let (len, cells) = (by_row.len(), Cells::Floats(by_row.into()));
        Self::empty(field, Unit::Real).encode(
            gpu,
            feature_index,
            None,
            splits,
            &Progress::default(),
            &|sink| {
                sink(0, len, &cells);
                Ok(())
            },
        )
    }

    fn empty(field: &str, unit: Unit) -> Self {
        Self {
            field: field.into(),
            unit,
            buckets: Vec::new(),
            is_exact: true,
            range: [0.0; 2],
            percentiles: Vec::new(),
            codes: Codes::Memory(Arc::default()),
            pages: CodePages::default(),
        }
    }

    /// `name` tells the result from every other of the layer, if it may be kept.
    fn encode(
        mut self,
        gpu: &Gpu,
        feature_index: &FeatureIndex,
        name: Option<&str>,
        splits: &BucketSplits,
        progress: &Progress,
        values: Values<'_>,
    ) -> Result<Self> {
        let (what, code_bytes) = (format!("the field '{}'", self.field), 2 * feature_index.items() as u64);
        let held_bytes = if feature_index.field_home == FieldHome::Disk { 0 } else { code_bytes };
        gpu.check_capacity(&what, (2 * CHUNK * feature_index.resident_chunks()) as u64)?;
        check_room(&what, held_bytes)?;
        if !name.is_some_and(|name| self.restore(feature_index, name)) {
            // The codes are first in the order of the rows.
            check_room(&what, code_bytes + held_bytes)?;
            let mut encoder = Encoder { feature_index, values, splits, column: self, by_row: Vec::new() };
            if encoder.column.unit == Unit::Text { encoder.texts() } else { encoder.numbers() }?;
            let Encoder { column, by_row, .. } = encoder;
            self = column;
            self.fill(feature_index, name, |row| by_row[row as usize].load(Relaxed), progress)?;
            tracing::debug!(self.field, buckets = self.buckets.len(), self.is_exact, "encoded a column");
        }
        let pages = CodePages::new(gpu, feature_index.resident_chunks(), CHUNK, |item| self.codes.get(item))?;
        feature_index.checked(Self { pages, ..self })
    }
}

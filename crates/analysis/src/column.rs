//! A field as 16-bit codes. Those of numbers and times keep their order.

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_document::Restriction;

use super::{Bits, BucketSplits, Unit};
use crate::CodePages;

/// The values that one code stands for. Code 0 is null.
#[derive(Clone, Debug, Default)]
pub struct Bucket {
    pub low: f64,
    pub high: f64,
    pub mean: f64,
    /// In the whole source.
    pub count: u64,
    /// Of text. The last level has none if it holds all the rarer values.
    pub name: Option<String>,
}

pub struct Column {
    pub field: String,
    pub unit: Unit,
    pub levels: Vec<Bucket>,
    /// Whether each code is one value.
    pub is_exact: bool,
    /// The least and greatest value, leaving out extreme outliers.
    pub range: [f64; 2],
    /// From the 0th to the 100th.
    pub percentiles: Vec<f64>,
    /// By item.
    pub codes: Vec<u16>,
    /// Those of the points.
    pub pages: CodePages,
}

impl Column {
    /// The same column on another device, made from the codes on the host.
    pub fn on_device(&self, gpu: &Gpu, chunks: usize) -> Result<Self> {
        Ok(Self {
            field: self.field.clone(),
            levels: self.levels.clone(),
            percentiles: self.percentiles.clone(),
            codes: self.codes.clone(),
            pages: CodePages::new(gpu, chunks, |place| self.codes[place])?,
            ..*self
        })
    }

    /// What a level is called as a category.
    pub fn name_of(&self, level: &Bucket) -> Option<String> {
        if self.unit == Unit::Text { level.name.clone() } else { Some(level.low.to_string()) }
    }

    /// A bit for each code that passes all of `restrictions`.
    pub fn keep(&self, restrictions: &[&Restriction]) -> Bits {
        let keeps = |code: usize, restriction: &Restriction| match (code, &self.levels[code]) {
            (0, _) => restriction.keeps_null(),
            (_, level) if self.unit == Unit::Text => restriction.keeps_name(level.name.as_deref()),
            (_, level) => restriction.keeps_number(level.low),
        };
        Bits::from_fn(self.levels.len(), |code| {
            restrictions.iter().all(|restriction| keeps(code, restriction))
        })
    }

    /// The level that has values both below `edge` and from it on.
    fn cut_by(&self, edge: f64) -> Option<&Bucket> {
        let levels = &self.levels[1..];
        levels.get(levels.partition_point(|level| level.high < edge)).filter(|level| level.low < edge)
    }

    /// A range that is widened until no code lies partly in it.
    pub fn snap(&self, [from, to]: [f64; 2]) -> [f64; 2] {
        [
            self.cut_by(from).map_or(from, |level| level.low),
            self.cut_by(to.next_up()).map_or(to, |level| level.high),
        ]
    }

    /// Adds to `splits` what needs a code of its own for [`Self::keep`] and `breaks` to be exact.
    pub fn pin(&self, restrictions: &[&Restriction], breaks: &[f64], splits: &mut BucketSplits) {
        if self.is_exact {
            return;
        }
        let mut edges = breaks.to_vec();
        for Restriction { range, without, only, except, .. } in restrictions {
            edges.extend(range.iter().flat_map(|&[from, to]| [from, to.next_up()]).chain(without.concat()));
            for name in only.iter().flatten().chain(except) {
                if self.unit != Unit::Text {
                    edges.extend(name.parse().into_iter().flat_map(|number: f64| [number, number.next_up()]));
                } else if self.levels.iter().all(|level| level.name.as_ref() != Some(name)) {
                    splits.names.insert(name.clone());
                }
            }
        }
        for edge in edges.into_iter().filter(|&edge| self.unit != Unit::Text && self.cut_by(edge).is_some()) {
            if !splits.edges.contains(&edge) {
                splits.edges.push(edge);
            }
        }
    }
}

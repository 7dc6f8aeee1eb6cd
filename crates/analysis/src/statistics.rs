//! From the number of features with each code to what a chart shows.

use super::unit::{multiple, round_step};
use super::{Bits, Column, Unit};

/// Even bins over a column's usual range. Outliers count in the first and the last.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// Where the first bin starts, in steps.
    first: f64,
    pub step: f64,
    pub bins: usize,
    /// Bins of times are even on the clocks of this unit's zone, so that days start at its midnight.
    unit: Unit,
}

impl Axis {
    /// An axis with at most about `bins` bins, of a round width.
    pub fn new(unit: Unit, [from, to]: [f64; 2], bins: usize) -> Self {
        let least = to / bins as f64 - from / bins as f64;
        let step = match unit {
            Unit::Time { per_second, .. } => {
                let spans = [
                    1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800,
                    604_800,
                ];
                let round =
                    spans.into_iter().map(|span| f64::from(span) * per_second).find(|&span| span >= least);
                round.filter(|_| least > per_second / 2.0).unwrap_or(least)
            }
            Unit::Whole => round_step(least.max(1.0)),
            _ => round_step(least),
        };
        let step = if step.is_normal() { step } else { 1.0 };
        // Short bins would run backwards where the clocks are put back.
        let is_short = matches!(unit, Unit::Time { per_second, .. } if step <= 3600.0 * per_second);
        let unit = if is_short { unit.fixed_at(from) } else { unit };
        let axis = Self { first: (unit.to_clock(from) / step + 1e-6).floor(), step, bins: 2 * bins, unit };
        Self { bins: axis.bin_of(to) + 1, ..axis }
    }

    /// Where bin `index` starts.
    pub fn edge(self, index: usize) -> f64 {
        self.unit.to_instant(multiple(self.first + index as f64, self.step))
    }

    /// A value's position on the axis, in bins from the start.
    pub fn place_of(self, value: f64) -> f64 {
        self.unit.to_clock(value) / self.step - self.first
    }

    pub fn value_at(self, place: f64) -> f64 {
        self.unit.to_instant((self.first + place) * self.step)
    }

    /// The least and the greatest value that a column has in some bins, or their edges if it has none.
    pub fn range_of(self, column: &Column, bins: std::ops::Range<usize>) -> [f64; 2] {
        let mut buckets = column.filled().filter(|bucket| bins.contains(&self.bin_of(bucket.mean)));
        let ends = buckets.clone().next().zip(buckets.next_back());
        ends.map_or([self.edge(bins.start), self.edge(bins.end) - self.step / 1e3], |(first, last)| {
            [first.low, last.high]
        })
    }

    /// The bin of a value. The allowance puts 4.1 in the bin that starts there, even if it was stored in 32 bits.
    pub fn bin_of(self, value: f64) -> usize {
        ((self.place_of(value) + 1e-5) as usize).min(self.bins - 1)
    }
}

/// The running totals of some numbers.
#[derive(Clone, Copy)]
pub struct Totals {
    pub low: f64,
    pub high: f64,
    pub sum: f64,
    pub count: u64,
}

impl Totals {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, sum: 0.0, count: 0 };

    pub fn of(number: f64) -> Self {
        Self { low: number, high: number, sum: number, count: 1 }
    }

    pub fn min_mean_max(self) -> Option<[f64; 3]> {
        (self.count > 0).then(|| [self.low, self.sum / self.count as f64, self.high])
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            sum: self.sum + other.sum,
            count: self.count + other.count,
        }
    }
}

/// Statistics of one column, over the features in view that pass every filter.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The number of features with a value.
    pub count: u64,
    pub nulls: u64,
    /// The least value, the mean and the greatest.
    pub min_mean_max: Option<[f64; 3]>,
}

impl Statistics {
    /// `counts` are by code, without the filter on this column; `keep` is that filter.
    pub fn new(column: &Column, counts: &[u32], keep: Option<&Bits>) -> Self {
        let kept =
            |code: usize| if keep.is_none_or(|keep| keep.get(code)) { u64::from(counts[code]) } else { 0 };
        let filled =
            (1..counts.len()).map(|code| (&column.buckets[code], kept(code))).filter(|&(_, count)| count > 0);
        let count = filled.clone().map(|(_, count)| count).sum();
        let sum: f64 = filled.clone().map(|(bucket, count)| bucket.mean * count as f64).sum();
        let ends =
            filled.clone().next().zip(filled.clone().next_back()).filter(|_| column.unit != Unit::Text);
        let min_mean_max = ends.map(|((first, _), (last, _))| [first.low, sum / count as f64, last.high]);
        Self { count, nulls: kept(0), min_mean_max }
    }

    /// For each bin, all its features and those that pass `keep`.
    pub fn bins(column: &Column, counts: &[u32], keep: Option<&Bits>, axis: Axis) -> Vec<[u64; 2]> {
        let mut bins = vec![[0; 2]; axis.bins];
        for (code, &count) in counts.iter().enumerate().skip(1).filter(|(_, count)| **count > 0) {
            let bin = &mut bins[axis.bin_of(column.buckets[code].mean)];
            bin[0] += u64::from(count);
            bin[1] += u64::from(count) * u64::from(keep.is_none_or(|keep| keep.get(code)));
        }
        bins
    }

    /// The codes of the commonest values.
    pub fn top(counts: &[u32], most: usize) -> Vec<usize> {
        let mut codes: Vec<_> = (1..counts.len()).filter(|&code| counts[code] > 0).collect();
        codes.sort_by_key(|&code| !counts[code]);
        codes.truncate(most);
        codes
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, RecordBatch, TimestampSecondArray};
    use mapsieve_filter::{Filter, Zone};
    use mapsieve_formats::attributes::as_text;

    use super::*;

    /// 2024-11-01 00:00 in New York, where clocks were put back two days later.
    const MIDNIGHT: f64 = 1_730_433_600.0;

    fn new_york() -> Unit {
        Unit::Time { per_second: 1.0, zone: Zone::parse("America/New_York") }
    }

    #[test]
    fn labels_table_cells_and_filters_show_one_time() {
        let evening = MIDNIGHT + 23.0 * 3600.0;
        let column: ArrayRef =
            Arc::new(TimestampSecondArray::from(vec![evening as i64]).with_timezone("America/New_York"));
        let unit = Unit::Time { per_second: 1.0, zone: Zone::of(column.data_type()).unwrap() };
        assert_eq!(unit.label(evening, 60.0), "2024-11-01 23:00");
        assert_eq!(unit.title("t"), "t (America/New_York)");
        assert_eq!(as_text(&column).unwrap().value(0), "2024-11-01T23:00:00-04:00");
        let table = RecordBatch::try_from_iter([("t", column)]).unwrap();
        let filter = Filter::new("t = '2024-11-01 23:00' AND hour(t) = 23", &table.schema()).unwrap();
        assert!(filter.over(table.columns()).unwrap()(0));
    }

    #[test]
    fn bins_of_days_start_at_the_zones_midnight_on_both_sides_of_a_clock_change() {
        let axis = Axis::new(new_york(), [MIDNIGHT + 60.0, MIDNIGHT + 5.5 * 86_400.0], 6);
        let edges: Vec<_> = (0..=axis.bins).map(|edge| new_york().label(axis.edge(edge), 60.0)).collect();
        assert_eq!(edges, (1..=7).map(|day| format!("2024-11-0{day} 00:00")).collect::<Vec<_>>());
        assert_eq!([axis.bin_of(axis.edge(4) - 60.0), axis.bin_of(axis.edge(4))], [3, 4]);
        assert!((axis.value_at(4.0) - axis.edge(4)).abs() < 1e-3);
    }

    #[test]
    fn an_hour_that_clocks_show_twice_has_two_bins() {
        let start = MIDNIGHT + 2.0 * 86_400.0;
        let axis = Axis::new(new_york(), [start, start + 3.5 * 3600.0], 4);
        let edges: Vec<_> = (0..axis.bins).map(|edge| new_york().label(axis.edge(edge), 60.0)).collect();
        assert_eq!(edges, ["00", "01", "01", "02"].map(|hour| format!("2024-11-03 {hour}:00")));
    }
}

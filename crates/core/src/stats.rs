//! Summaries of repeated timings.

/// Milliseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percentiles {
    pub median: f64,
    pub p99: f64,
}

impl Percentiles {
    /// By nearest rank. `None` if there are no samples.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<_> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let percentile =
            |percent: usize| sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Some(Self { median: percentile(50)?, p99: percentile(99)? })
    }
}

#[cfg(test)]
mod tests {
    use super::Percentiles;

    #[test]
    fn percentiles_are_samples() {
        assert_eq!(
            Percentiles::of((1..=200).rev().map(f64::from)),
            Some(Percentiles { median: 100.0, p99: 198.0 })
        );
        assert_eq!(Percentiles::of([]), None);
    }
}

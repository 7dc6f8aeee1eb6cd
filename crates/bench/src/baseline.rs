//! Comparing measurements with those of an earlier run.

use std::path::Path;

use mapsieve_core::{Error, Result};
use serde::Deserialize;

use crate::measure::{Measurement, Summary};

const MAX_MEBIBYTES: u64 = 64;

/// One line of `bench --json`. Earlier releases wrote fewer of these fields.
#[derive(Deserialize)]
struct Line {
    name: String,
    n: u64,
    adapter: String,
    median_ms: Option<f64>,
    noise_ms: Option<f64>,
    p99_ms: Option<f64>,
    p99_noise_ms: Option<f64>,
    wall_median_ms: Option<f64>,
    wall_noise_ms: Option<f64>,
    wall_p99_ms: Option<f64>,
    wall_p99_noise_ms: Option<f64>,
    wall_worst_ms: Option<f64>,
    descent_median_ms: Option<f64>,
}

/// The least by which a figure may rise by chance, however steady both runs were.
struct Allowance {
    field: &'static str,
    share: f64,
    milliseconds: f64,
}

/// The GPU's clock drifts between runs. A tail rests on few samples, and wall times also on the host's scheduler.
const MEDIAN: Allowance = Allowance { field: "median_ms", share: 0.03, milliseconds: 0.0 };
const P99: Allowance = Allowance { field: "p99_ms", share: 0.1, milliseconds: 0.05 };
const WALL_MEDIAN: Allowance = Allowance { field: "wall_median_ms", share: 0.1, milliseconds: 0.2 };
const WALL_P99: Allowance = Allowance { field: "wall_p99_ms", share: 0.25, milliseconds: 1.0 };
const WALL_WORST: Allowance = Allowance { field: "wall_worst_ms", share: 1.0, milliseconds: 10.0 };

impl Allowance {
    fn compare(&self, earlier_ms: Option<f64>, now_ms: f64, noise_ms: f64) -> Option<Comparison> {
        let earlier_ms = earlier_ms?;
        let limit_ms = earlier_ms + noise_ms.max(self.share * earlier_ms).max(self.milliseconds);
        Some(Comparison { field: self.field, earlier_ms, limit_ms, has_regressed: now_ms > limit_ms })
    }
}

/// How far the noise of two runs lets their medians differ.
fn median_noise(earlier_ms: Option<f64>, now_ms: f64) -> f64 {
    2.0 * (earlier_ms.unwrap_or(0.0) + now_ms)
}

/// How far the noise of two runs lets their p99s differ. It goes by the steadier run, since new stalls
/// raise the noise as well, and would excuse themselves.
fn tail_noise(earlier_ms: Option<f64>, now_ms: f64) -> f64 {
    4.0 * earlier_ms.unwrap_or(now_ms).min(now_ms)
}

/// How a median has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub ms: f64,
    /// Whether it is more than a baseline allows for chance.
    pub is_beyond_noise: bool,
}

impl Difference {
    /// `None` if either side has no times.
    pub fn between(before: &[f64], after: &[f64]) -> Option<Self> {
        let (before, after) = (Summary::of(before)?, Summary::of(after)?);
        let (least, most) = (before.median.min(after.median), before.median.max(after.median));
        let compared =
            MEDIAN.compare(Some(least), most, median_noise(Some(before.median_noise), after.median_noise))?;
        Some(Self { ms: after.median - before.median, is_beyond_noise: compared.has_regressed })
    }
}

/// What `bench --json` printed in an earlier run.
pub struct Baseline(Vec<Line>);

/// One figure of a measurement against the baseline's.
pub struct Comparison {
    /// The figure's name in the JSON.
    pub field: &'static str,
    pub earlier_ms: f64,
    /// The time above which it counts as slower.
    pub limit_ms: f64,
    pub has_regressed: bool,
}

impl Baseline {
    pub fn open(path: &Path, adapter: &str) -> Result<Self> {
        let text = mapsieve_io::text_file::read(path, MAX_MEBIBYTES);
        text.and_then(|text| Self::parse(&text, adapter)).map_err(|error| error.about(path.display()))
    }

    fn parse(text: &str, adapter: &str) -> Result<Self> {
        let lines = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Line>, _>>();
        let lines =
            lines.map_err(|cause| Error::malformed(cause).about("it is not the output of 'bench --json'"))?;
        match lines.iter().find(|line| line.adapter != adapter) {
            Some(line) => Err(Error::usage(format!("it was measured on {}, not on {adapter}", line.adapter))),
            None => Ok(Self(lines)),
        }
    }

    /// Compares each figure that both runs have for this work.
    pub fn compare(&self, name: &str, measured: &Measurement) -> Vec<Comparison> {
        let Some(line) = self.0.iter().rfind(|line| line.name == name && line.n == measured.n) else {
            return Vec::new();
        };
        // The flights of earlier releases ended with the descent.
        let (time, wall) = match measured.descent {
            Some(descent) if line.descent_median_ms.is_none() => (Some(descent), None),
            _ => (measured.time, measured.wall),
        };
        let mut comparisons = Vec::new();
        if let Some(time) = time {
            comparisons.extend([
                MEDIAN.compare(line.median_ms, time.median, median_noise(line.noise_ms, time.median_noise)),
                P99.compare(line.p99_ms, time.p99, tail_noise(line.p99_noise_ms, time.p99_noise)),
            ]);
        }
        if let Some(wall) = wall {
            let noise_ms = median_noise(line.wall_noise_ms, wall.median_noise);
            comparisons.extend([
                WALL_MEDIAN.compare(line.wall_median_ms, wall.median, noise_ms),
                WALL_P99.compare(
                    line.wall_p99_ms,
                    wall.p99,
                    tail_noise(line.wall_p99_noise_ms, wall.p99_noise),
                ),
                WALL_WORST.compare(line.wall_worst_ms, wall.worst, 0.0),
            ]);
        }
        comparisons.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Check;
    use crate::measure::{Summary, wall_sample};

    #[test]
    fn a_difference_is_beyond_noise_only_if_both_runs_are_steady_enough() {
        let (steady, slower, shaky) = ([1.0, 1.01, 1.0, 0.99, 1.0], [1.5; 5], [1.5, 0.9, 2.5, 1.4, 1.6]);
        let between = |before: [f64; 5], after: [f64; 5]| {
            Difference::between(&before, &after).map(|difference| (difference.ms, difference.is_beyond_noise))
        };
        assert_eq!(
            [between(steady, slower), between(slower, steady)],
            [Some((0.5, true)), Some((-0.5, true))]
        );
        assert_eq!(
            [between(steady, shaky), between(slower, slower)],
            [Some((0.5, false)), Some((0.0, false))]
        );
    }

    fn measured(gpu_ms: &[f64], wall_ms: &[f64]) -> Measurement {
        let samples: Vec<_> = gpu_ms.iter().copied().map(wall_sample).collect();
        Measurement { wall: Summary::of(wall_ms), ..Measurement::new(5_u32, &samples, Check::Passed) }
    }

    fn baseline(fields: &str) -> Baseline {
        Baseline::parse(&format!(r#"{{"name":"work","n":5,"adapter":"card",{fields}}}"#), "card").unwrap()
    }

    fn regressions(fields: &str, measured: &Measurement) -> Vec<&'static str> {
        let comparisons = baseline(fields).compare("work", measured);
        comparisons.iter().filter(|figure| figure.has_regressed).map(|figure| figure.field).collect()
    }

    /// 1,000 samples of 10 ms, but for a stall in each `period`.
    fn stalling(period: usize, stall_ms: f64) -> Vec<f64> {
        (0..1000).map(|index| if index % period == 0 { stall_ms } else { 10.0 }).collect()
    }

    #[test]
    fn only_a_loss_beyond_the_noise_of_both_runs_is_a_regression() {
        let fields = r#""median_ms":10,"noise_ms":0.25"#;
        let outcomes = [[10.4; 3], [10.6; 3], [10.5, 10.6, 10.7], [2.0; 3]]
            .map(|times| regressions(fields, &measured(&times, &[])).len());
        assert_eq!(outcomes, [0, 1, 0, 0]);
        let larger = Measurement { n: 6, ..measured(&[20.0; 3], &[]) };
        assert!(baseline(fields).compare("work", &larger).is_empty());
    }

    #[test]
    fn stalls_are_a_regression_although_the_median_stays() {
        let steady = r#""median_ms":10,"noise_ms":0,"p99_ms":10,"p99_noise_ms":0"#;
        assert!(regressions(steady, &measured(&stalling(49, 10.9), &[])).is_empty());
        assert_eq!(regressions(steady, &measured(&stalling(49, 11.1), &[])), ["p99_ms"]);
        // These all fall into one group of samples, which makes the run look noisy.
        assert_eq!(regressions(steady, &measured(&stalling(50, 30.0), &[])), ["p99_ms"]);
        let noisy = r#""median_ms":10,"noise_ms":0,"p99_ms":10,"p99_noise_ms":1"#;
        assert!(regressions(noisy, &measured(&stalling(50, 13.0), &[])).is_empty());
    }

    #[test]
    fn each_wall_figure_has_its_allowance() {
        let fields = r#""median_ms":1,"wall_median_ms":10,"wall_p99_ms":10,"wall_worst_ms":20"#;
        let slower = |wall_ms: &[f64]| regressions(fields, &measured(&[1.0], wall_ms));
        assert!(slower(&[10.9; 9]).is_empty() && slower(&stalling(49, 12.4)).is_empty());
        assert_eq!(slower(&[11.1; 9]), ["wall_median_ms"]);
        assert_eq!(slower(&stalling(49, 12.6)), ["wall_p99_ms"]);
        assert!(slower(&stalling(1000, 39.0)).is_empty());
        assert_eq!(slower(&stalling(1000, 41.0)), ["wall_worst_ms"]);
    }

    #[test]
    fn a_flight_of_the_first_release_is_compared_with_the_descent_alone() {
        let released = r#""median_ms":1,"p99_ms":1,"noise_ms":0,"wall_median_ms":2,"wall_p99_ms":2"#;
        let flight =
            |descent_ms| Measurement { descent: Summary::of(&[descent_ms]), ..measured(&[5.0], &[9.0]) };
        assert!(regressions(released, &flight(1.0)).is_empty());
        assert_eq!(regressions(released, &flight(2.0)), ["median_ms", "p99_ms"]);
        assert_eq!(regressions(&format!(r#"{released},"descent_median_ms":1"#), &flight(1.0)).len(), 4);
    }
}

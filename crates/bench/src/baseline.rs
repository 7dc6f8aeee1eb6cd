//! Comparing measurements with those of an earlier run.

use std::path::Path;

use mapsieve_core::{Error, Result};
use serde::Deserialize;

use super::Measurement;

/// The least share by which runs are taken to differ by chance, as their clocks do.
const LEAST_NOISE: f64 = 0.03;

#[derive(Deserialize)]
struct Line {
    name: String,
    n: u64,
    median_ms: Option<f64>,
    #[serde(default)]
    noise_ms: f64,
    adapter: String,
}

/// What `bench --json` printed.
pub struct Baseline(Vec<Line>);

pub struct Comparison {
    pub earlier_ms: f64,
    /// The median from which it counts as slower.
    pub limit_ms: f64,
    pub has_regressed: bool,
}

impl Baseline {
    pub fn open(path: &Path, adapter: &str) -> Result<Self> {
        let attempt = || {
            let text = mapsieve_io::text_file::read(path, super::route::MAX_MEBIBYTES)?;
            let lines =
                serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Line>, _>>();
            let lines = lines
                .map_err(|cause| Error::malformed(cause).about("it is not the output of 'bench --json'"))?;
            match lines.iter().find(|line| line.adapter != adapter) {
                Some(line) => {
                    Err(Error::usage(format!("it was measured on {}, not on {adapter}", line.adapter)))
                }
                None => Ok(Self(lines)),
            }
        };
        attempt().map_err(|error| error.about(path.display()))
    }

    /// `None` if it has no time for this work.
    pub fn compare(&self, name: &str, measured: &Measurement) -> Option<Comparison> {
        let line = self.0.iter().rfind(|line| line.name == name && line.n == measured.n)?;
        let earlier_ms = line.median_ms?;
        let limit_ms = earlier_ms + (2.0 * (line.noise_ms + measured.noise_ms)).max(LEAST_NOISE * earlier_ms);
        Some(Comparison { earlier_ms, limit_ms, has_regressed: measured.time?.median > limit_ms })
    }
}

#[cfg(test)]
mod tests {
    use mapsieve_compute::gpu::Timings;

    use super::*;

    #[test]
    fn only_a_loss_beyond_the_noise_of_both_runs_is_a_regression() {
        let line =
            Line { name: "scan".into(), n: 5, median_ms: Some(10.0), noise_ms: 0.25, adapter: String::new() };
        let baseline = Baseline(vec![line]);
        let has_regressed = |n: u32, times: [f64; 3]| {
            let samples = times.map(|time| Timings { total: Some(time), ..Default::default() });
            baseline.compare("scan", &Measurement::new(n, &samples, true)).map(|own| own.has_regressed)
        };
        let outcomes =
            [[10.4; 3], [10.6; 3], [10.5, 10.6, 10.7], [2.0; 3]].map(|times| has_regressed(5, times));
        assert_eq!((outcomes, has_regressed(6, [20.0; 3])), ([false, true, false, false].map(Some), None));
    }
}

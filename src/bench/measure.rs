//! Timing work on warm clocks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::gpu::{Gpu, PassTimer, Timings};
use crate::stats::Spread;

/// Data-centre cards idle at a fifth of their clock, and need this much unbroken work to wake.
const WARM_UP: Duration = Duration::from_millis(700);

/// As many samples as fit this time, within these bounds.
const SAMPLING: Duration = Duration::from_secs(1);
const SAMPLES: std::ops::RangeInclusive<u32> = 5..=300;

pub struct Measurement {
    pub n: u64,
    /// `None` without timestamps.
    pub time: Option<Spread>,
    pub verified: bool,
    /// The median of each pass.
    pub passes: Vec<(&'static str, Option<f64>)>,
    /// Further figures, by their name in the JSON.
    pub extras: BTreeMap<&'static str, f64>,
}

impl Measurement {
    pub fn new(n: impl Into<u64>, samples: &[Timings], verified: bool) -> Self {
        let time = Spread::of(samples.iter().filter_map(|sample| sample.total));
        let passes = Timings::spreads(samples.iter()).into_iter().map(|(name, spread)| (name, spread.map(|spread| spread.median))).collect();
        Self { n: n.into(), time, verified, passes, extras: BTreeMap::new() }
    }
}

/// Runs `record` back to back, and returns about how long one run takes.
pub fn warm_up(gpu: &Gpu, mut record: impl FnMut(&mut wgpu::CommandEncoder, &mut PassTimer)) -> Result<Duration> {
    let start = Instant::now();
    let (mut repeats, mut each) = (1, Duration::ZERO);
    while start.elapsed() < WARM_UP {
        let round = Instant::now();
        let mut encoder = gpu.encoder();
        for _ in 0..repeats {
            record(&mut encoder, &mut PassTimer::untimed());
        }
        gpu.finish(encoder)?;
        each = round.elapsed() / repeats;
        repeats = (0.05 / each.as_secs_f64()).clamp(1.0, 200.0) as u32;
    }
    Ok(each)
}

/// Times what `record` records, many times over.
pub fn sample(gpu: &Gpu, mut record: impl FnMut(&mut wgpu::CommandEncoder, &mut PassTimer)) -> Result<Vec<Timings>> {
    let mut timers = (0..*SAMPLES.end()).map(|_| PassTimer::new(gpu)).collect::<Result<Vec<_>>>()?;
    let each = warm_up(gpu, &mut record)?;
    timers.truncate((SAMPLING.div_duration_f64(each) as u32).max(*SAMPLES.start()) as usize);
    for timer in &mut timers {
        let mut encoder = gpu.encoder();
        record(&mut encoder, timer);
        gpu.queue.submit([encoder.finish()]);
    }
    gpu.finish(gpu.encoder())?;
    let mut encoder = gpu.encoder();
    timers.iter_mut().for_each(|timer| timer.resolve(&mut encoder));
    gpu.finish(encoder)?;
    timers.iter_mut().filter_map(|timer| timer.take().transpose()).collect()
}

//! Timing work on warm clocks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use mapsieve_compute::gpu::{Buffer, Gpu, PassTimer, Timings};
use mapsieve_compute::primitives::Copy;
use mapsieve_core::Result;
use mapsieve_core::stats::Percentiles;

/// Data-centre cards idle at a fifth of their clock, and need this much unbroken work to wake.
const WARM_UP: Duration = Duration::from_millis(700);

/// As many samples as fit this time, within these bounds.
const SAMPLING: Duration = Duration::from_secs(1);
const SAMPLES: std::ops::RangeInclusive<u32> = 5..=300;

const NOISE_PARTS: usize = 5;

pub struct Measurement {
    pub n: u64,
    /// `None` without timestamps.
    pub time: Option<Percentiles>,
    /// How far the median moves between parts of the samples.
    pub noise_ms: f64,
    pub verified: bool,
    /// The median of each pass.
    pub passes: Vec<(&'static str, Option<f64>)>,
    /// Further figures, by their name in the JSON.
    pub extras: BTreeMap<&'static str, f64>,
}

impl Measurement {
    pub fn new(n: impl Into<u64>, samples: &[Timings], verified: bool) -> Self {
        let time = Percentiles::of(samples.iter().filter_map(|sample| sample.total));
        let passes = Timings::percentiles(&samples.iter())
            .into_iter()
            .map(|(name, spread)| (name, spread.map(|spread| spread.median)))
            .collect();
        // Dealt out in turn, since the stretches of a flight differ by design.
        let part = |first| {
            Percentiles::of(samples.iter().skip(first).step_by(NOISE_PARTS).filter_map(|sample| sample.total))
        };
        let medians = (0..NOISE_PARTS).filter_map(part).map(|part| part.median);
        let noise_ms = medians
            .clone()
            .reduce(f64::max)
            .zip(medians.reduce(f64::min))
            .map_or(0.0, |(most, least)| most - least);
        Self { n: n.into(), time, noise_ms, verified, passes, extras: BTreeMap::new() }
    }
}

/// The same device outside its budget, which may be what is tested.
pub fn unbudgeted(gpu: &Gpu) -> Gpu {
    Gpu::from_device(gpu.device.clone(), gpu.queue.clone(), u64::MAX)
}

/// Memory traffic between samples. It keeps the clocks up, which short work does not, and empties
/// the cache, as the rest of a frame would.
pub struct WarmupLoad {
    copy: Copy,
    buffers: [Buffer; 2],
    repeats: u32,
}

impl WarmupLoad {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (words, repeats) = if gpu.is_software() { (4_u32, 1) } else { (1 << 25, 12) };
        let buffers = [gpu.scratch::<u32>("ballast", words)?, gpu.scratch::<u32>("ballast", words)?];
        Ok(Self { copy: Copy::new(gpu), buffers, repeats })
    }

    fn record(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let pass = &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        for _ in 0..self.repeats {
            self.copy.record(pass, &self.buffers[0], &self.buffers[1]);
        }
    }

    pub fn warm_up_beside(gpu: &Gpu) -> Result<()> {
        Self::new(&unbudgeted(gpu))?.warm_up(gpu)
    }

    fn warm_up(&mut self, gpu: &Gpu) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < WARM_UP && !gpu.is_software() {
            let mut encoder = gpu.encoder();
            (0..20).for_each(|_| self.record(&mut encoder));
            gpu.finish(encoder)?;
        }
        Ok(())
    }
}

/// Times what `record` records, many times over.
pub fn sample(
    gpu: &Gpu,
    mut record: impl FnMut(&mut wgpu::CommandEncoder, &mut PassTimer),
) -> Result<Vec<Timings>> {
    let mut warmup = WarmupLoad::new(gpu)?;
    let mut once = || {
        let (start, mut encoder) = (Instant::now(), gpu.encoder());
        record(&mut encoder, &mut PassTimer::untimed());
        gpu.finish(encoder).map(|()| start.elapsed())
    };
    // The first run compiles and clears; the second says how many samples there is time for.
    let each = once().and_then(|_| once())?;
    let count = (SAMPLING.div_duration_f64(each) as u32).clamp(*SAMPLES.start(), *SAMPLES.end());
    let mut timers = (0..count).map(|_| PassTimer::new(gpu)).collect::<Result<Vec<_>>>()?;
    warmup.warm_up(gpu)?;
    for timer in &mut timers {
        let mut encoder = gpu.encoder();
        warmup.record(&mut encoder);
        record(&mut encoder, timer);
        gpu.queue.submit([encoder.finish()]);
    }
    gpu.finish(gpu.encoder())?;
    let mut encoder = gpu.encoder();
    for timer in &mut timers {
        timer.resolve(&mut encoder);
    }
    gpu.finish(encoder)?;
    timers.iter_mut().filter_map(|timer| timer.take().transpose()).collect()
}

//! Building the quadtree: once, in every frame, and on the CPU instead.

use std::time::Instant;

use mapsieve_compute::gpu::Gpu;
use mapsieve_compute::primitives::check_fits;
use mapsieve_compute::spatial::{CPU_WINS_BELOW, KeyBits, Quadtree};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::{Error, Result};
use mapsieve_formats::demo::Demo;
use mapsieve_geo::Rect;
use mapsieve_render::passes::points::{Rebuild, reference};
use mapsieve_render::store::PointSet;

use crate::measure::{Measurement, milliseconds_since, sample, wall_sample};

const NODE_LEVEL: u32 = 12;

pub fn index(gpu: &Gpu, n: u32, bits: KeyBits) -> Result<Measurement> {
    check_fits::<[u32; 2]>(gpu, "a quadtree", n)?;
    let positions = Demo::points(n).shuffled();
    let (input, mut tree) = (
        gpu.upload("positions", &positions)?,
        Quadtree::new(gpu, n, Rect::around(&positions), bits, NODE_LEVEL)?,
    );
    let steps: Vec<_> = (0..tree.steps()).map(|step| (tree.step_name(step), step)).collect();
    let samples = sample(gpu, |encoder, timer| {
        for stage in steps.chunk_by(|(a, _), (b, _)| a == b) {
            let (name, _) = stage[0];
            let pass = &mut timer.compute_pass(encoder, name);
            for &(_, step) in stage {
                tree.record_step(pass, &input, step);
            }
        }
    })?;
    Ok(Measurement::new(n, &samples, tree.matches(&positions)?))
}

/// Times what a frame does for moving points: the move, the build, and the chunks' bounds.
pub fn rebuild(gpu: &Gpu, n: u32) -> Result<Measurement> {
    check_fits::<[u32; 2]>(gpu, "a quadtree", n)?;
    let homes = Demo::points(n).shuffled();
    let set = PointSet::moving(gpu, homes.clone())?;
    let Ok([mut rebuild]) = <[_; 1]>::try_from(Rebuild::of(gpu, &set)?) else {
        return Err(Error::usage("it times one page of points").with_advice("lower --n"));
    };
    let mut seconds = 0.0;
    let samples = sample(gpu, |encoder, timer| {
        seconds += 1.0 / 60.0;
        rebuild.set_time(gpu, seconds);
        rebuild.record(&mut timer.compute_pass(encoder, "rebuild"), &set);
    })?;
    Ok(Measurement::new(
        n,
        &samples,
        rebuild.tree.matches(&reference::moved(&homes, Rebuild::ticks(seconds)))?,
    ))
}

/// The least power of two at which a build from host memory takes less wall time on the GPU.
/// Each side builds `rounds` times, or 21 if that is less.
pub fn crossover(gpu: &Gpu, rounds: u32) -> Result<Measurement> {
    let (mut n, mut verified) = (1 << 10, true);
    loop {
        let positions = Demo::points(n).shuffled();
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..2 * rounds.min(21) as usize {
            let start = Instant::now();
            let tree = Quadtree::build_on(gpu, &positions, (KeyBits::Wide, 8), round % 2 == 0)?;
            times[round % 2].push(milliseconds_since(start));
            verified &= round > 1 || tree.matches(&positions)?;
        }
        let [host, device] =
            times.clone().map(|times| Percentiles::of(times).map_or(0.0, |times| times.median));
        if device < host || n >= if gpu.is_software() { 1 << 14 } else { 1 << 22 } {
            let samples: Vec<_> = times[1].iter().copied().map(wall_sample).collect();
            let mut measurement = Measurement::new(n, &samples, verified);
            measurement.extras.extend([("cpu_median_ms", host), ("threshold_in_use", CPU_WINS_BELOW as f64)]);
            return Ok(measurement);
        }
        n *= 2;
    }
}

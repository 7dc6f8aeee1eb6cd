//! Scan, compaction and sort, on the same inputs as `scripts/cub_reference.cu`.

use mapsieve_compute::gpu::Gpu;
use mapsieve_compute::primitives::{Compact, KeyType, Order, Scan, Sort, check_fits, reference};
use mapsieve_core::Result;
use rayon::prelude::*;

use crate::measure::{Measurement, sample};

fn hashed(gpu: &Gpu, n: u32, part: impl Fn(u64) -> u32 + Sync) -> Result<Vec<u32>> {
    check_fits::<u32>(gpu, "a benchmark", n)?;
    let hash = |index: u32| {
        let mixed = (u64::from(index) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        part((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93))
    };
    Ok((0..n).into_par_iter().map(hash).collect())
}

fn half_flagged(gpu: &Gpu, n: u32) -> Result<Vec<u32>> {
    hashed(gpu, n, |hash| (hash >> 40) as u32 & 1)
}

pub fn scan(gpu: &Gpu, n: u32) -> Result<Measurement> {
    let values = half_flagged(gpu, n)?;
    let (input, output, mut scan) =
        (gpu.upload("input", &values)?, gpu.storage::<u32>("output", n)?, Scan::new(gpu, n)?);
    let samples =
        sample(gpu, |encoder, timer| scan.record(&mut timer.compute_pass(encoder, "scan"), &input, &output))?;
    Ok(Measurement::new(n, &samples, scan.verify(&input, &output).is_ok()))
}

pub fn compact(gpu: &Gpu, n: u32, order: Order) -> Result<Measurement> {
    let (flags, values) = (half_flagged(gpu, n)?, (0..n).collect::<Vec<_>>());
    let buffers =
        [gpu.upload("values", &values)?, gpu.upload("flags", &flags)?, gpu.storage::<u32>("output", n)?];
    let mut compact = Compact::new(gpu, n, order)?;
    let samples = sample(gpu, |encoder, timer| {
        compact.record(&mut timer.compute_pass(encoder, "compact"), &buffers[0], &buffers[1], &buffers[2]);
    })?;
    let mut kept = gpu.read::<u32>(&buffers[2], gpu.read::<u32>(compact.arguments(), 1)?[0].min(n))?;
    if order == Order::Any {
        kept.par_sort_unstable();
    }
    Ok(Measurement::new(n, &samples, kept == reference::compact(&values, &flags)))
}

pub fn sort(gpu: &Gpu, n: u32) -> Result<Measurement> {
    let keys = hashed(gpu, n, |hash| (hash >> 32) as u32)?;
    let (input, mut sort) = (gpu.upload("keys", &keys)?, Sort::new(gpu, n, KeyType::U32)?);
    let samples =
        sample(gpu, |encoder, timer| sort.record(&mut timer.compute_pass(encoder, "sort"), &input))?;
    let order = reference::sort(&keys);
    let verified = gpu.read::<u32>(sort.indices(), n)? == order
        && gpu.read::<u32>(sort.keys(), n)? == reference::gather(&order, &keys);
    Ok(Measurement::new(n, &samples, verified))
}

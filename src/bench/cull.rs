//! The cull chain on points, and the copy that it is measured against.

use rayon::prelude::*;

use super::measure::{Measurement, sample};
use crate::batch::PointBatch;
use crate::error::Result;
use crate::geo::Position;
use crate::gpu::Gpu;
use crate::passes::{
    CullWindow, DrawRange, Elements, Sieve, SieveInputs, SieveSettings, Stage, Tallies, Tally, WorkItem,
    reference,
};
use crate::primitives::Copy;
use crate::source::demo::Demo;
use crate::store::PointSet;

pub fn copy(gpu: &Gpu, n: u32) -> Result<Measurement> {
    PointSet::check_room(gpu, n)?;
    let batch = PointBatch::new(Demo::points(n).shuffled());
    let set = PointSet::upload(gpu, &batch)?;
    let mut pages = Vec::new();
    for page in &set.pages {
        pages.push((Copy::new(gpu), page, gpu.storage::<Position>("the copy", page.page.words.size() / 8)?));
    }
    let samples = sample(gpu, |encoder, timer| {
        let pass = &mut timer.compute_pass(encoder, "copy");
        pages.iter_mut().for_each(|(copy, page, output)| copy.record(pass, &page.page.words, output));
    })?;
    let mut verified = true;
    for ((_, page, output), positions) in pages.iter().zip(batch.positions.chunks(set.pages[0].len as usize))
    {
        verified &= gpu.read::<Position>(output, page.len)? == positions;
    }
    Ok(Measurement::new(n, &samples, verified))
}

pub fn flat(gpu: &Gpu, n: u32) -> Result<Measurement> {
    PointSet::check_room(gpu, n)?;
    chain(gpu, &PointBatch::new(Demo::points(n).shuffled()), 0.5, false)
}

pub fn one_percent(gpu: &Gpu, n: u32) -> Result<Measurement> {
    PointSet::check_room(gpu, n)?;
    chain(gpu, &PointBatch::new(Demo::points(n).in_morton_order()), 0.01, true)
}

/// The square round Paris that holds `share` of the points.
fn window_holding(positions: &[Position], share: f64) -> CullWindow {
    let center = crate::geo::position(crate::geo::LonLat { lon: 2.35, lat: 48.86 }.to_world());
    let mut distances: Vec<_> =
        positions.par_iter().map(|at| at[0].abs_diff(center[0]).max(at[1].abs_diff(center[1]))).collect();
    let reach = *distances.select_nth_unstable((positions.len() as f64 * share) as usize).1;
    let origin = center.map(|at| at.saturating_sub(reach));
    let span = [0, 1].map(|axis| center[axis].saturating_add(reach) - origin[axis]);
    CullWindow { origin, span, tally: Tally::of_layer(0), ..Default::default() }
}

fn chain(gpu: &Gpu, batch: &PointBatch, share: f64, skip_chunks: bool) -> Result<Measurement> {
    let set = PointSet::upload(gpu, batch)?;
    let window = window_holding(&batch.positions, share);
    let windows = gpu.upload("window", &[window])?;
    let mut tallies = Tallies::new(gpu)?;
    let mut sieves = Vec::new();
    for page in &set.pages {
        let mut sieve = Sieve::new(gpu, Elements::Points)?;
        sieve.set_items(gpu, &WorkItem::of_points(page, 0))?;
        let range = DrawRange {
            first_item: 0,
            end_item: page.chunks.len() as u32,
            vertices: 6,
            instances: 1,
            tally: window.tally,
        };
        sieve.set_draws(
            gpu,
            &[range],
            SieveSettings {
                skip_chunks: skip_chunks.into(),
                ..SieveSettings::for_page(&page.page, page.len)
            },
        )?;
        sieves.push(sieve);
    }
    let samples = sample(gpu, |encoder, timer| {
        for (stage, name) in Stage::ALL {
            let pass = &mut timer.compute_pass(encoder, name);
            tallies.record(stage, pass);
            for (sieve, page) in sieves.iter_mut().zip(&set.pages) {
                sieve.record(
                    stage,
                    pass,
                    SieveInputs { page: &page.page, windows: &windows, tallies: &tallies.buffer },
                );
            }
        }
    })?;
    let mut verified = true;
    for (sieve, positions) in sieves.iter().zip(batch.positions.chunks(set.pages[0].len as usize)) {
        let expected = reference::surviving_points(&window, positions);
        verified &= gpu.read::<u32>(&sieve.draws, 4)? == [6 * expected.len() as u32, 1, 0, 0];
        verified &= gpu.read::<u32>(&sieve.survivors, expected.len() as u32)? == expected;
    }
    Ok(Measurement::new(set.count(), &samples, verified))
}

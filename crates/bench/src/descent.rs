//! Whole frames of a flight over a data layer, from the world down to a street where it is densest.

use std::f64::consts::TAU;
use std::time::Instant;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::stats::Percentiles;
use mapsieve_core::{Error, Result};
use mapsieve_engine::Source;
use mapsieve_formats::demo::Demo;
use mapsieve_geo::Camera;

use super::Workload;
use super::flight::{SIZE, ensure_complete, frame};
use super::measure::{Measurement, WarmupLoad};

const FRAMES: u32 = 1000;
const VERIFIED_FRAMES: u32 = 9;

/// From where the whole world shows to where a pixel is half a metre.
const ZOOMS: [f64; 2] = [1.0, 17.0];

/// The camera circles the densest place at this many pixels.
const ORBIT: f64 = 150.0;

/// Over `scene`, unless a source was given. No frame waits for its data, as none does in the window.
pub fn fly(gpu: &Gpu, workload: &Workload, scene: Demo) -> Result<Measurement> {
    let mut viewer = workload.open(gpu, scene)?;
    let place =
        viewer.engine.data().flat_map(Source::features).find_map(|(_, features)| features.densest_place());
    let place =
        place.ok_or_else(|| Error::usage("it needs a file or a scene; tiles-flight flies over tiles"))?;
    let camera = |index: u32| {
        let share = f64::from(index) / f64::from(FRAMES - 1);
        let zoom = ZOOMS[0] + (ZOOMS[1] - ZOOMS[0]) * share;
        Camera::new(UVec2::from(place).as_dvec2(), zoom).panned(DVec2::from_angle(5.0 * TAU * share) * ORBIT)
    };
    viewer.apply(mapsieve_document::Edit::SetCamera(camera(0)));
    viewer.draw_complete(SIZE, 1.0)?;

    WarmupLoad::warm_up_beside(gpu)?;
    let (mut frames, mut wall, mut waiting, mut peak) = (Vec::new(), Vec::new(), 0, 0);
    for index in 0..FRAMES {
        let start = Instant::now();
        frame(&mut viewer, camera(index), &mut frames)?;
        wall.push(start.elapsed().as_secs_f64() * 1e3);
        waiting += u32::from(viewer.engine.is_loading());
        peak = gpu.used_bytes().max(peak);
    }
    frames.extend(viewer.drain()?);

    let mut verified = frames.len() == FRAMES as usize && frames.iter().all(|frame| frame.overflow == 0);
    let mut checksum = flate2::Crc::new();
    for check in 0..VERIFIED_FRAMES {
        viewer
            .apply(mapsieve_document::Edit::SetCamera(camera(check * (FRAMES - 1) / (VERIFIED_FRAMES - 1))));
        viewer.draw_complete(SIZE, 1.0)?;
        ensure_complete(&viewer)?;
        verified &= viewer.verify().is_ok();
        checksum.update(viewer.renderer.read_picture()?.pixels.as_flattened());
    }

    let timings: Vec<_> = frames.into_iter().map(|frame| frame.timings).collect();
    let features: u64 = viewer.engine.resident();
    let mut measurement = Measurement::new(features, &timings, verified);
    let worst = (0..)
        .zip(&timings)
        .filter_map(|(index, timing)| Some((timing.total?, index)))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    measurement.extras.extend(
        worst.into_iter().flat_map(|(ms, index)| [("worst_ms", ms), ("worst_zoom", camera(index).zoom)]),
    );
    measurement.extras.extend(
        Percentiles::of(wall)
            .into_iter()
            .flat_map(|wall| [("wall_median_ms", wall.median), ("wall_p99_ms", wall.p99)]),
    );
    measurement.extras.extend([
        ("frames_lacking_detail", waiting.into()),
        ("peak_gpu_bytes", peak as f64),
        ("settled_pictures_crc", checksum.sum().into()),
    ]);
    Ok(measurement)
}

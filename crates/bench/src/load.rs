//! Wall time from opening a source to its first complete frame.

use std::time::{Duration, Instant};

use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::Result;
use mapsieve_document::Role;

use super::Workload;
use super::flight::{SIZE, ensure_complete, frame};
use super::measure::Measurement;

const RUNS: usize = 3;

/// While it loads, frames are drawn as a 60 Hz window would draw them.
const FRAME_INTERVAL: Duration = Duration::from_micros(16_667);

pub fn load(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let (mut samples, mut first_picture, mut features, mut verified) = (Vec::new(), 0.0, 0, true);
    for run in 0..RUNS {
        let mut viewer = workload.viewer(gpu)?;
        viewer.engine.follow_files();
        let start = Instant::now();
        let milliseconds = || start.elapsed().as_secs_f64() * 1e3;
        viewer.add_source(workload.source_or_world(), workload.options.clone(), Role::Data);
        let mut shown = None;
        while viewer.engine.is_loading() {
            let began = Instant::now();
            let camera = viewer.engine.camera();
            frame(&mut viewer, camera, &mut Vec::new())?;
            features = viewer.engine.resident();
            shown = shown.or((features > 0).then(milliseconds));
            std::thread::sleep(FRAME_INTERVAL.saturating_sub(began.elapsed()));
        }
        viewer.draw_complete(SIZE, 1.0)?;
        samples.push(Timings { total: Some(milliseconds()), ..Default::default() });
        first_picture = shown.unwrap_or_else(milliseconds).max(first_picture);
        ensure_complete(&viewer)?;
        verified &= run + 1 < RUNS || viewer.verify().is_ok();
    }
    let mut measurement = Measurement::new(features, &samples, verified);
    measurement.extras.insert("first_picture_ms", first_picture);
    measurement.extras.extend(
        measurement.time.map(|time| ("features_per_second", (features as f64 / time.median * 1e3).round())),
    );
    Ok(measurement)
}

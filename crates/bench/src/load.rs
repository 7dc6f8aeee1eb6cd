//! Wall time from opening a source to its first complete frame.

use std::time::{Duration, Instant};

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_io::SourceName;

use crate::check::{Check, check_last_frame, ensure_complete};
use crate::frames::{FrameLog, Missing};
use crate::measure::{Measurement, milliseconds_since, wall_sample};
use crate::workload::Workload;

const RUNS: usize = 3;

/// While it loads, frames are drawn as a 60 Hz window would draw them.
const FRAME_INTERVAL: Duration = Duration::from_micros(16_667);

pub fn load(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let (mut samples, mut first_picture_ms, mut features, mut check) = (Vec::new(), 0.0, 0, Check::Empty);
    for run in 1..=RUNS {
        let viewer = &mut workload.empty_viewer(gpu)?;
        viewer.engine.follow_files();
        let start = Instant::now();
        workload.add_source(viewer, SourceName::World);
        let (mut log, mut shown_ms) = (FrameLog::new(workload.size, 1.0, Missing::LeaveOut), None);
        while viewer.engine.is_loading() {
            let frame_start = Instant::now();
            // Any edit of the camera would keep it from being fitted to the data.
            log.draw(viewer, |_| ())?;
            features = viewer.engine.resident();
            shown_ms = shown_ms.or((features > 0).then(|| milliseconds_since(start)));
            std::thread::sleep(FRAME_INTERVAL.saturating_sub(frame_start.elapsed()));
        }
        viewer.draw_complete(workload.size, 1.0)?;
        let complete_ms = milliseconds_since(start);
        samples.push(wall_sample(complete_ms));
        first_picture_ms = shown_ms.unwrap_or(complete_ms).max(first_picture_ms);
        ensure_complete(viewer)?;
        if run == RUNS {
            check = check_last_frame(viewer)?;
        }
    }
    let mut measurement = Measurement::new(features, &samples, check);
    measurement.extras.insert("first_picture_ms", first_picture_ms);
    measurement.extras.extend(
        measurement.time.map(|time| ("features_per_second", (features as f64 / time.median * 1e3).round())),
    );
    Ok(measurement)
}

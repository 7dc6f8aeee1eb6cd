//! Wall time of a density frame of a layer's whole extent, which is what Datashader computes.

use std::time::Instant;

use glam::DVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_formats::demo::Demo;
use mapsieve_style::PointMode;

use crate::check::check_last_frame;
use crate::frames::{FrameLog, Missing};
use crate::measure::{Measurement, milliseconds_since, wall_sample};
use crate::workload::Workload;

const MAX_FRAMES: u32 = 15;

/// Each sample moves the camera, waits for the data, and ends with the picture in host memory.
pub fn whole_extent(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let viewer = &mut workload.open(gpu, Demo::points(workload.n))?;
    viewer.edit_appearance(|appearance| appearance.point_mode = PointMode::Density);
    viewer.draw_complete(workload.size, 1.0)?;
    let (mut log, mut samples) = (FrameLog::new(workload.size, 1.0, Missing::WaitFor), Vec::new());
    for _ in 0..workload.frames.min(MAX_FRAMES) {
        let drawn = log.draw_at(viewer, viewer.engine.camera().panned(DVec2::splat(0.3)))?;
        let start = Instant::now();
        viewer.renderer.read_picture()?;
        samples.push(wall_sample(drawn.finished_ms + milliseconds_since(start)));
    }
    Ok(log.finish(viewer)?.measurement_of(viewer.engine.resident(), &samples, check_last_frame(viewer)?))
}

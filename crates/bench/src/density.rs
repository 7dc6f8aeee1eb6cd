//! Wall time of a density frame of a layer's whole extent, which is what Datashader computes.

use std::time::Instant;

use glam::DVec2;
use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::Result;
use mapsieve_engine::Viewer;
use mapsieve_formats::demo::Demo;
use mapsieve_style::PointMode;

use super::Workload;
use super::flight::{SIZE, ensure_complete};
use super::measure::Measurement;

const FRAMES: u32 = 15;

/// Each frame waits for its data, moves the camera, and ends with the picture in host memory.
pub fn whole_extent(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let mut viewer = workload.open(gpu, Demo::points(workload.n))?;
    viewer.edit_appearance(|appearance| appearance.point_mode = PointMode::Density);
    viewer.draw_complete(SIZE, 1.0)?;
    let frame = |viewer: &mut Viewer| {
        let start = Instant::now();
        viewer.apply(mapsieve_document::Edit::SetCamera(viewer.engine.camera().panned(DVec2::splat(0.3))));
        viewer.draw_complete(SIZE, 1.0)?;
        viewer.renderer.read_picture()?;
        Ok(Timings { total: Some(start.elapsed().as_secs_f64() * 1e3), ..Default::default() })
    };
    let samples = (0..FRAMES).map(|_| frame(&mut viewer)).collect::<Result<Vec<_>>>()?;
    ensure_complete(&viewer)?;
    let features: u64 = viewer.engine.resident();
    Ok(Measurement::new(features, &samples, viewer.verify().is_ok()))
}

//! Whole frames of a scripted pan and zoom over a tile set.

use std::f64::consts::TAU;
use std::time::{Duration, Instant};

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::{Error, Result};
use mapsieve_document::Edit;
use mapsieve_engine::{LabelFade, Source, Viewer};
use mapsieve_geo::Camera;
use mapsieve_io::SourceName;
use mapsieve_render::draw::Detail;
use mapsieve_render::passes::LayerCounts;

use crate::check::{Check, check_view, ensure_complete};
use crate::frames::{FrameLog, Missing};
use crate::measure::{Measurement, WarmupLoad};
use crate::workload::Workload;

const CHECKED_FRAMES: usize = 10;

/// The cold flight keeps to a 240 Hz display, so that tiles have time to arrive during it.
const FRAME_INTERVAL: Duration = Duration::from_micros(4167);

/// The cost of profiling is measured over runs of this many frames.
const RUN_FRAMES: usize = 20;

/// The cameras from above the whole set down to `deepest` and back, circling its centre.
fn path(workload: &Workload, fitted: Camera, deepest: f64) -> Vec<Camera> {
    let highest = (fitted.zoom - 2.0).max(0.0);
    let camera = |frame: u32| {
        let turn = f64::from(frame) / f64::from(workload.frames) * TAU;
        let zoom = highest + (deepest - highest) * (1.0 - turn.cos()) / 2.0;
        workload
            .turned(Camera::new(fitted.center, zoom))
            .panned(DVec2::from_angle(3.0 * turn) * workload.scaled(400.0))
    };
    (0..workload.frames).map(camera).collect()
}

/// Flies twice: from a cold cache for the main thread's time while tiles arrive, and then with
/// every frame complete for the GPU's time and the wall's.
pub fn fly(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let (viewer, size) = (&mut workload.empty_viewer(gpu)?, workload.size);
    workload.add_source(viewer, SourceName::World);
    viewer.draw_complete(size, 1.0)?;
    ensure_complete(viewer)?;
    let last_zoom = viewer.engine.data().find_map(Source::max_zoom);
    let last_zoom = last_zoom.ok_or_else(|| Error::usage("tiles-flight needs a tile set"))?;
    let path = path(workload, viewer.engine.camera(), f64::from(last_zoom) + 2.0);

    viewer.engine.label_fade = LabelFade::TimeLimited;
    let arrivals = fly_cold(viewer, size, &path)?;
    WarmupLoad::warm_up_beside(gpu)?;
    let (mut log, mut most_labels) = (FrameLog::new(size, 1.0, Missing::WaitFor), 0);
    for &camera in &path {
        log.draw_at(viewer, camera)?;
        most_labels = most_labels.max(viewer.engine.labels().placed());
    }
    let (log, mut check) = (log.finish(viewer)?, Check::Empty);
    for step in 0..CHECKED_FRAMES {
        viewer.apply(Edit::SetCamera(path[step * path.len() / CHECKED_FRAMES / 2]));
        check &= check_view(viewer, size, 1.0)?;
    }

    let mut measurement = log.measurement(workload.frames, check);
    let most = |count: fn(&LayerCounts) -> u32| {
        let sums = log.stats.iter().map(|frame| frame.layers.iter().map(|(_, counts)| count(counts)).sum());
        f64::from(sums.fold(0, u32::max))
    };
    measurement.extras.extend([
        ("most_survivors", most(|counts| counts.survivors)),
        ("most_primitives", most(|counts| counts.drawn)),
        ("most_labels", most_labels as f64),
        ("profiling_adds_percent", profiling_cost(viewer, size, &path)?),
        ("frames_with_arrivals", arrivals.len() as f64),
    ]);
    let shares = Percentiles::of(log.stats.iter().filter_map(|frame| percent_in_passes(&frame.timings)));
    measurement.extras.extend(shares.map(|shares| ("passes_percent_of_frame", shares.median)));
    if let Some(Percentiles { median, p99 }) = Percentiles::of(arrivals) {
        measurement.extras.extend([("main_thread_median_ms", median), ("main_thread_p99_ms", p99)]);
    }
    Ok(measurement)
}

fn percent_in_passes(timings: &Timings) -> Option<f64> {
    Some(100.0 * timings.passes.iter().map(|&(_, time)| time).sum::<Option<f64>>()? / timings.total?)
}

/// Flies from an empty cache. Returns the main thread's time in each frame in which tiles were on their way.
fn fly_cold(viewer: &mut Viewer, size: UVec2, path: &[Camera]) -> Result<Vec<f64>> {
    viewer.engine.reload();
    let (mut log, mut times) = (FrameLog::new(size, 1.0, Missing::LeaveOut), Vec::new());
    for &camera in path {
        let (start, was_loading) = (Instant::now(), viewer.engine.is_loading());
        let wall = log.draw_at(viewer, camera)?;
        if was_loading || viewer.engine.is_loading() {
            times.push(wall.submitted_ms);
        }
        std::thread::sleep(FRAME_INTERVAL.saturating_sub(start.elapsed()));
    }
    log.finish(viewer).map(|_| times)
}

/// The percentage of wall time that timestamps and reading the arguments back add to a frame. It is the
/// median over short runs, each flown with and without them.
fn profiling_cost(viewer: &mut Viewer, size: UVec2, path: &[Camera]) -> Result<f64> {
    let mut ratios = Vec::new();
    for (index, run) in path.chunks(RUN_FRAMES).enumerate() {
        let mut seconds_with = |detail| {
            viewer.engine.debug.detail = detail;
            let start = Instant::now();
            FrameLog::new(size, 1.0, Missing::LeaveOut)
                .fly(viewer, run)
                .map(|_| start.elapsed().as_secs_f64())
        };
        // They take turns to go first.
        ratios.push(if index % 2 == 0 {
            let plain = seconds_with(Detail::Counts)?;
            seconds_with(Detail::Arguments)? / plain
        } else {
            seconds_with(Detail::Arguments)? / seconds_with(Detail::Counts)?
        });
    }
    Ok(Percentiles::of(ratios).map_or(0.0, |ratios| 100.0 * (ratios.median - 1.0)))
}

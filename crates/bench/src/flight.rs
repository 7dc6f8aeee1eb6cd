//! Whole frames of a scripted pan and zoom.

use std::f64::consts::TAU;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::{Error, Result};
use mapsieve_document::Role;
use mapsieve_engine::{LabelFade, Severity, Source, UploadMode, Viewer};
use mapsieve_geo::{Camera, View};
use mapsieve_render::draw::{Detail, Frame, FrameStats};

use super::Workload;
use super::measure::{Measurement, WarmupLoad};

pub const SIZE: UVec2 = UVec2::new(1920, 1080);
const FRAMES: u32 = 1000;
const VERIFIED_FRAMES: u32 = 10;

/// The cold flight keeps to a 240 Hz display, so that tiles have time to arrive during it.
const FRAME_INTERVAL: Duration = Duration::from_micros(4167);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// From above the whole set down past its last zoom and back, circling its centre.
struct Path {
    fitted: Camera,
    deepest: f64,
}

impl Path {
    fn camera(&self, frame: u32) -> Camera {
        let turn = f64::from(frame) / f64::from(FRAMES) * TAU;
        let highest = (self.fitted.zoom - 2.0).max(0.0);
        let zoom = highest + (self.deepest - highest) * (1.0 - turn.cos()) / 2.0;
        Camera::new(self.fitted.center, zoom).panned(DVec2::from_angle(3.0 * turn) * 400.0)
    }
}

/// Flies twice: from a cold cache for the main thread's time while tiles arrive, and then with
/// every frame complete for the GPU's time.
pub fn tiles(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let mut viewer = workload.viewer(gpu)?;
    viewer.add_source(workload.source_or_world(), workload.options.clone(), Role::Data);
    viewer.draw_complete(SIZE, 1.0)?;
    ensure_complete(&viewer)?;
    let last_zoom = viewer
        .engine
        .data()
        .find_map(Source::max_zoom)
        .ok_or_else(|| Error::usage("tiles-flight needs a tile set"))?;
    let path = Path { fitted: viewer.engine.camera(), deepest: f64::from(last_zoom) + 2.0 };

    viewer.engine.label_fade = LabelFade::TimeLimited;
    let arrivals = fly_cold(&mut viewer, &path)?;
    let (frames, most_labels) = fly_complete(&mut viewer, &path)?;
    let mut verified = frames.iter().all(|frame| frame.overflow == 0);
    for check in 0..VERIFIED_FRAMES {
        viewer.apply(mapsieve_document::Edit::SetCamera(path.camera(check * FRAMES / VERIFIED_FRAMES / 2)));
        viewer.draw_complete(SIZE, 1.0)?;
        verified &= viewer.verify().is_ok();
    }

    let timings: Vec<_> = frames.iter().map(|frame| frame.timings.clone()).collect();
    let mut measurement = Measurement::new(FRAMES, &timings, verified);
    let most = |count: fn(&mapsieve_render::passes::LayerCounts) -> u32| {
        frames.iter().map(|frame| frame.layers.iter().map(|layer| count(&layer.1)).sum::<u32>()).max()
    };
    measurement
        .extras
        .extend(most(|layer_counts| layer_counts.survivors).map(|most| ("most_survivors", most.into())));
    measurement
        .extras
        .extend(most(|layer_counts| layer_counts.drawn).map(|most| ("most_primitives", most.into())));
    measurement.extras.insert("most_labels", most_labels as f64);
    let share =
        |own: &Timings| Some(100.0 * own.passes.iter().map(|pass| pass.1).sum::<Option<f64>>()? / own.total?);
    measurement.extras.extend(
        Percentiles::of(timings.iter().filter_map(share))
            .map(|share| ("passes_percent_of_frame", share.median)),
    );
    measurement.extras.insert("profiling_adds_percent", profiling_cost(&mut viewer, &path)?);
    measurement.extras.insert("frames_with_arrivals", arrivals.len() as f64);
    if let Some(Percentiles { median, p99 }) = Percentiles::of(arrivals) {
        measurement.extras.extend([("main_thread_median_ms", median), ("main_thread_p99_ms", p99)]);
    }
    Ok(measurement)
}

pub fn ensure_complete(viewer: &Viewer) -> Result<()> {
    viewer
        .engine
        .notices()
        .into_iter()
        .find(|notice| notice.severity == Severity::Incomplete)
        .map_or(Ok(()), |notice| Err(Error::io(notice.text)))
}

/// Does what the window does for a frame, and returns the main thread's milliseconds.
pub fn frame(viewer: &mut Viewer, camera: Camera, finished: &mut Vec<FrameStats>) -> Result<f64> {
    frame_of(viewer, View { camera, size: SIZE, scale: 1.0 }, finished)
}

pub fn frame_of(
    viewer: &mut Viewer,
    View { camera, size, scale }: View,
    finished: &mut Vec<FrameStats>,
) -> Result<f64> {
    let (start, _span) = (Instant::now(), mapsieve_core::trace::span("frame"));
    viewer.apply(mapsieve_document::Edit::SetCamera(camera));
    let mut encoder = viewer.gpu.encoder();
    finished.extend(viewer.collect(&mut encoder)?);
    viewer.engine.update(size, scale, UploadMode::Interactive);
    let seconds =
        if viewer.engine.label_fade == LabelFade::TimeLimited { EPOCH.elapsed().as_secs_f64() } else { 0.0 };
    viewer.encode(&mut encoder, Frame { seconds, ..viewer.engine.view(size, scale).into() })?;
    viewer.gpu.queue.submit([encoder.finish()]);
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    viewer.gpu.finish(viewer.gpu.encoder())?;
    Ok(milliseconds)
}

/// The main thread's time in each frame in which tiles were on their way or arrived.
fn fly_cold(viewer: &mut Viewer, path: &Path) -> Result<Vec<f64>> {
    viewer.engine.reload();
    let mut times = Vec::new();
    for index in 0..FRAMES {
        let (start, was_loading) = (Instant::now(), viewer.engine.is_loading());
        let milliseconds = frame(viewer, path.camera(index), &mut Vec::new())?;
        if was_loading || viewer.engine.is_loading() {
            times.push(milliseconds);
        }
        std::thread::sleep(FRAME_INTERVAL.saturating_sub(start.elapsed()));
    }
    viewer.drain()?;
    Ok(times)
}

/// With the most labels in a frame.
fn fly_complete(viewer: &mut Viewer, path: &Path) -> Result<(Vec<FrameStats>, usize)> {
    WarmupLoad::warm_up_beside(&viewer.gpu)?;
    let (mut frames, mut labels) = (Vec::new(), 0);
    for index in 0..FRAMES {
        viewer.apply(mapsieve_document::Edit::SetCamera(path.camera(index)));
        viewer.load(SIZE, 1.0)?;
        ensure_complete(viewer)?;
        frame(viewer, path.camera(index), &mut frames)?;
        labels = labels.max(viewer.engine.labels().placed());
    }
    frames.extend(viewer.drain()?);
    Ok((frames, labels))
}

/// The wall time that timestamps and reading the arguments back add to a frame: the median over pairs of short stretches.
fn profiling_cost(viewer: &mut Viewer, path: &Path) -> Result<f64> {
    const STRETCH: u32 = 20;
    let mut ratios = Vec::new();
    for first in (0..FRAMES).step_by(STRETCH as usize) {
        let (mut details, mut seconds) = ([Detail::Counts, Detail::Arguments], [0.0; 2]);
        details.rotate_left((first / STRETCH % 2) as usize);
        for detail in details {
            viewer.engine.debug.detail = detail;
            let start = Instant::now();
            (first..first + STRETCH)
                .try_for_each(|index| frame(viewer, path.camera(index), &mut Vec::new()).map(drop))?;
            viewer.drain()?;
            seconds[usize::from(detail == Detail::Arguments)] = start.elapsed().as_secs_f64();
        }
        ratios.push(seconds[1] / seconds[0]);
    }
    Ok(Percentiles::of(ratios).map_or(0.0, |ratio| 100.0 * (ratio.median - 1.0)))
}

//! A flight over a file or a scene: down to a street where it is densest, and back up over its hardest views.

use std::f64::consts::TAU;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result};
use mapsieve_document::{Edit, Encoding, LayerQuery};
use mapsieve_engine::{Source, Viewer};
use mapsieve_formats::demo::Demo;
use mapsieve_geo::Camera;
use rayon::prelude::*;

use crate::check::{Check, check_view, ensure_complete};
use crate::feature_sample::FeatureSample;
use crate::frames::{FrameLog, Missing};
use crate::measure::{Measurement, Summary, WarmupLoad};
use crate::workload::{Workload, close_view, hovering_at};

/// The whole world shows at this zoom.
const WORLD_ZOOM: f64 = 1.0;

/// A pixel is half a metre at this zoom.
const STREET_ZOOM: f64 = 17.0;

/// The descent circles the densest place at this many pixels.
const ORBIT: f64 = 150.0;

/// The ascent looks for the fullest screen this often in each level of zoom.
const SEARCHES_PER_ZOOM: f64 = 4.0;

/// The ascent stays at each of two views for one in this many of a leg's frames. That is over 2% of the
/// flight, so its p99 is no less than the median of either view.
const STAY_SHARE: u32 = 20;

const CHECKED_ON_DESCENT: usize = 9;
const CHECKED_ON_ASCENT: usize = 3;

/// Evenly spaced shares from 0 to 1, and the zoom that lies so far from the world to a street.
fn zooms(frames: u32) -> impl Iterator<Item = (f64, f64)> {
    let shares = (0..frames).map(move |frame| f64::from(frame) / f64::from((frames - 1).max(1)));
    shares.map(|share| (share, WORLD_ZOOM + (STREET_ZOOM - WORLD_ZOOM) * share))
}

fn descent(workload: &Workload, densest: DVec2) -> Vec<Camera> {
    let orbit = |share: f64| DVec2::from_angle(5.0 * TAU * share) * workload.scaled(ORBIT);
    zooms(workload.frames)
        .map(|(share, zoom)| workload.turned(Camera::new(densest, zoom)).panned(orbit(share)))
        .collect()
}

/// Rises over the fullest screen of each zoom, and stays a while at each of `stays` as it passes their zoom.
pub fn ascent(workload: &Workload, sample: &FeatureSample, densest: DVec2, stays: &[Camera]) -> Vec<Camera> {
    let search_of = |zoom: f64| ((zoom - WORLD_ZOOM) * SEARCHES_PER_ZOOM) as usize;
    let fullest = |search: usize| {
        let camera = Camera::new(densest, WORLD_ZOOM + search as f64 / SEARCHES_PER_ZOOM);
        sample.fullest_screen(workload.size.as_dvec2() * camera.resolution()).unwrap_or(densest)
    };
    let centers: Vec<_> = (0..=search_of(STREET_ZOOM)).into_par_iter().map(fullest).collect();
    let rising = zooms(workload.frames).map(|(_, zoom)| Camera::new(centers[search_of(zoom)], zoom));
    let staying = stays.iter().flat_map(|&camera| hovering_at(camera, workload.frames.div_ceil(STAY_SHARE)));
    let mut cameras: Vec<_> = rising.chain(staying).map(|camera| workload.turned(camera)).collect();
    cameras.sort_by(|a, b| b.zoom.total_cmp(&a.zoom));
    cameras
}

/// `count` of the cameras at even intervals, with the first and the last.
fn evenly(cameras: &[Camera], count: usize) -> impl Iterator<Item = Camera> {
    (0..count).map(move |step| cameras[step * (cameras.len() - 1) / (count - 1)])
}

/// The longest of the frames' times, and the zoom of that frame.
fn worst(times: impl Iterator<Item = Option<f64>>, cameras: &[Camera]) -> Option<(f64, f64)> {
    let frames = times.zip(cameras).filter_map(|(time, camera)| Some((time?, camera.zoom)));
    frames.max_by(|(a, _), (b, _)| a.total_cmp(b))
}

/// Sets the window of any timeline for a frame: a tenth of all time, which crosses the rest in a leg of the flight.
fn play(viewer: &mut Viewer, frame: usize) {
    let window = viewer.engine.data_layers().find_map(|layer| {
        let column = layer.pipeline.column(&layer.settings.query.time.as_ref()?.start)?;
        let ([first, last], share) =
            (column.range, 0.9 * (frame as f64 / f64::from(Workload::FRAMES)).fract());
        Some(column.snap([share, share + 0.1].map(|share| first + (last - first) * share)))
    });
    if window.is_some() {
        viewer.edit_layers(
            |_| true,
            |settings| settings.query.time.iter_mut().for_each(|time| time.window = window),
        );
    }
}

/// Flies over `scene`, unless a source was given. No frame waits for its data, as none does in the window.
pub fn fly(gpu: &Gpu, workload: &Workload, scene: Demo) -> Result<Measurement> {
    let viewer = &mut workload.open(gpu, scene)?;
    let query =
        LayerQuery { color_by: workload.field.as_deref().map(Encoding::of), ..workload.query.clone() };
    viewer.edit_layers(|_| true, |settings| settings.query = query.clone());
    viewer.edit_appearance(|appearance| appearance.point_mode = workload.mode);
    let start = std::time::Instant::now();
    viewer.load(workload.size, 1.0)?;
    let preparing_ms = start.elapsed().as_secs_f64() * 1e3;
    ensure_complete(viewer)?;
    play(viewer, 0);
    let densest =
        viewer.engine.data().flat_map(Source::features).find_map(|(_, features)| features.densest_place());
    let densest = densest.ok_or_else(|| {
        Error::usage("it needs a file or a scene").with_advice("tiles-flight flies over tiles")
    })?;
    let densest = UVec2::from(densest).as_dvec2();
    let stays =
        [viewer.engine.camera(), close_view(viewer.engine.camera())].map(|camera| workload.turned(camera));
    let descent = descent(workload, densest);
    let ascent = ascent(workload, &FeatureSample::of(&viewer.engine), densest, &stays);
    viewer.apply(Edit::SetCamera(descent[0]));
    viewer.draw_complete(workload.size, 1.0)?;

    WarmupLoad::warm_up_beside(gpu)?;
    let new_log = || FrameLog::new(workload.size, 1.0, Missing::LeaveOut).playing(play);
    let mut log = new_log().fly_with_full_lists(viewer, &descent)?;
    let descent_time = Summary::of_totals(&log.gpu_timings());
    log.append(new_log().fly_with_full_lists(viewer, &ascent)?);

    let (mut check, mut checksum) = (Check::Empty, flate2::Crc::new());
    for camera in evenly(&descent, CHECKED_ON_DESCENT) {
        viewer.apply(Edit::SetCamera(camera));
        check &= check_view(viewer, workload.size, 1.0)?;
        checksum.update(viewer.renderer.read_picture()?.pixels.as_flattened());
    }
    for camera in evenly(&ascent, CHECKED_ON_ASCENT).chain(stays) {
        viewer.apply(Edit::SetCamera(camera));
        check &= check_view(viewer, workload.size, 1.0)?;
    }

    let mut measurement =
        Measurement { descent: descent_time, ..log.measurement(viewer.engine.resident(), check) };
    let (cameras, extras) = ([descent, ascent].concat(), &mut measurement.extras);
    if let Some((time, zoom)) = worst(log.stats.iter().map(|frame| frame.timings.total), &cameras) {
        extras.extend([("worst_ms", time), ("worst_zoom", zoom)]);
    }
    extras.extend(
        worst(log.wall_ms.iter().copied().map(Some), &cameras).map(|(_, zoom)| ("wall_worst_zoom", zoom)),
    );
    extras.extend([
        ("preparing_ms", preparing_ms),
        ("frames", cameras.len() as f64),
        ("frames_lacking_detail", log.lacking_detail.into()),
        ("peak_gpu_bytes", log.peak_gpu_bytes as f64),
        ("settled_pictures_crc", checksum.sum().into()),
    ]);
    Ok(measurement)
}

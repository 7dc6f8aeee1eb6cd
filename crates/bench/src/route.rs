//! A recorded camera path, and flying it again.

use std::path::Path;

use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result};
use mapsieve_formats::demo::Demo;
use mapsieve_geo::{Camera, LonLat, View};
use mapsieve_io::atomic_file::write_atomically;
use mapsieve_io::text_file;
use serde::{Deserialize, Serialize};

use super::Workload;
use super::flight::{ensure_complete, frame_of};
use super::measure::{Measurement, WarmupLoad};

const VERSION: u32 = 1;
pub(super) const MAX_MEBIBYTES: u64 = 64;
const VERIFIED_FRAMES: usize = 5;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CameraPath {
    version: u32,
    /// In physical pixels.
    size: [u32; 2],
    scale: f64,
    /// Longitude, latitude and zoom of each frame.
    cameras: Vec<[f64; 3]>,
}

impl CameraPath {
    pub fn starting_at(view: View) -> Self {
        Self { version: VERSION, size: view.size.into(), scale: view.scale, cameras: Vec::new() }
    }

    /// Unless it is where the route already ends.
    pub fn add(&mut self, camera: Camera) {
        let LonLat { lon, lat } = LonLat::from_world(camera.center);
        let stop = [lon, lat, camera.zoom];
        self.cameras.extend((self.cameras.last() != Some(&stop)).then_some(stop));
    }

    pub fn frames(&self) -> usize {
        self.cameras.len()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| serde_json::to_writer(file, self).map_err(Error::io))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let attempt = || {
            let route: Self = serde_json::from_str(&text_file::read(path, MAX_MEBIBYTES)?)
                .map_err(|cause| Error::malformed(cause).about("it is no camera path"))?;
            if route.version != VERSION {
                return Err(Error::malformed(format!(
                    "its format is version {}, which needs a newer mapsieve",
                    route.version
                )));
            }
            let is_usable =
                !route.cameras.is_empty() && !route.size.contains(&0) && (0.05..=16.0).contains(&route.scale);
            is_usable
                .then_some(route)
                .ok_or_else(|| Error::malformed("it needs a camera, a size, and a scale from 0.05 to 16"))
        };
        attempt().map_err(|error| error.about(path.display()))
    }

    fn views(&self) -> impl Iterator<Item = View> {
        let camera = |&[lon, lat, zoom]: &[f64; 3]| Camera::new(LonLat { lon, lat }.to_world(), zoom);
        self.cameras.iter().map(camera).map(|camera| View {
            camera,
            size: UVec2::from(self.size),
            scale: self.scale,
        })
    }
}

/// Every frame waits for its data, so that runs can be compared.
pub fn replay(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let route = workload
        .route
        .as_ref()
        .ok_or_else(|| Error::usage("it needs --path FILE.json, which the window's profiler records"))?;
    let (mut viewer, mut frames, mut verified) =
        (workload.open(gpu, Demo::points(workload.n))?, Vec::new(), true);
    // These also compile the passes and grow the lists.
    for view in route.views().step_by(route.frames().div_ceil(VERIFIED_FRAMES)) {
        viewer.apply(mapsieve_document::Edit::SetCamera(view.camera));
        viewer.draw_complete(view.size, view.scale)?;
        verified &= viewer.verify().is_ok();
    }
    WarmupLoad::warm_up_beside(gpu)?;
    for view in route.views() {
        viewer.apply(mapsieve_document::Edit::SetCamera(view.camera));
        viewer.load(view.size, view.scale)?;
        ensure_complete(&viewer)?;
        frame_of(&mut viewer, view, &mut frames)?;
    }
    frames.extend(viewer.drain()?);
    Ok(Measurement::new(
        route.frames() as u64,
        &frames.into_iter().map(|frame| frame.timings).collect::<Vec<_>>(),
        verified,
    ))
}

//! A recorded camera path.

use std::collections::BTreeMap;
use std::path::Path;

use mapsieve_core::{Error, Result};
use mapsieve_geo::{Camera, LonLat, View};
use mapsieve_io::atomic_file::write_atomically;
use mapsieve_io::text_file;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_MEBIBYTES: u64 = 64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CameraPath {
    version: u32,
    /// The picture's size in physical pixels.
    pub(crate) size: [u32; 2],
    pub(crate) scale: f64,
    /// Longitude, latitude and zoom of each frame.
    cameras: Vec<[f64; 3]>,
    /// The bearing and the pitch of the frames that have either, by their numbers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    angles: BTreeMap<usize, [f64; 2]>,
}

impl CameraPath {
    pub fn starting_at(view: View) -> Self {
        Self {
            version: VERSION,
            size: view.size.into(),
            scale: view.scale,
            cameras: Vec::new(),
            angles: BTreeMap::new(),
        }
    }

    /// Appends a frame, unless the path already ends at this camera.
    pub fn add(&mut self, camera: Camera) {
        let LonLat { lon, lat } = LonLat::from_world(camera.center);
        let (stop, angles) =
            ([lon, lat, camera.zoom], camera.is_turned().then_some([camera.bearing, camera.pitch]));
        if self.cameras.last() != Some(&stop) || self.angles.get(&(self.cameras.len() - 1)) != angles.as_ref()
        {
            self.angles.extend(angles.map(|angles| (self.cameras.len(), angles)));
            self.cameras.push(stop);
        }
    }

    pub fn frames(&self) -> usize {
        self.cameras.len()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| serde_json::to_writer(file, self).map_err(Error::io))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let attempt = || {
            let recorded: Self = serde_json::from_str(&text_file::read(path, MAX_MEBIBYTES)?)
                .map_err(|cause| Error::malformed(cause).about("it is no camera path"))?;
            if recorded.version != VERSION {
                return Err(Error::malformed(format!(
                    "its format is version {}, which needs a newer mapsieve",
                    recorded.version
                )));
            }
            let is_usable = !recorded.cameras.is_empty()
                && !recorded.size.contains(&0)
                && (0.05..=16.0).contains(&recorded.scale);
            is_usable
                .then_some(recorded)
                .ok_or_else(|| Error::malformed("it needs a camera, a size, and a scale from 0.05 to 16"))
        };
        attempt().map_err(|error| error.about(path.display()))
    }

    pub(crate) fn cameras(&self) -> Vec<Camera> {
        let camera = |(frame, &[lon, lat, zoom]): (usize, &[f64; 3])| {
            let [bearing, pitch] = self.angles.get(&frame).copied().unwrap_or_default();
            Camera::new(LonLat { lon, lat }.to_world(), zoom).turned(bearing, pitch)
        };
        self.cameras.iter().enumerate().map(camera).collect()
    }
}

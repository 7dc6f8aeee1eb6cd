//! Settings for studying the passes. They are no part of the document.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mapsieve_compute::gpu::{Gpu, shader_files};
use mapsieve_core::{Error, Revision, Waker};
use mapsieve_geo::View;
use mapsieve_render::draw::Detail;
use mapsieve_render::passes::Strategy;

use crate::watch::Watch;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct DebugOptions {
    pub strategy: Strategy,
    pub detail: Detail,
    /// The view by which the data is loaded and culled, wherever the camera goes.
    pub frozen: Option<View>,
    pub shows_overdraw: bool,
    /// The zoom of the data's tiles, in place of the camera's.
    pub tile_zoom: Option<u8>,
    /// Checks every frame against the CPU.
    pub verifies: bool,
}

impl DebugOptions {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        let strategy = Strategy { is_portable: !gpu.caps.subgroups, ..Default::default() };
        Self { strategy, verifies: gpu.verifies, ..Default::default() }
    }
}

/// A folder whose shaders take the place of the embedded ones, again whenever they change.
pub struct ShaderFolder {
    pub failure: Option<Error>,
    pub revision: Revision,
    path: PathBuf,
    watch: Watch,
}

impl ShaderFolder {
    pub fn open(path: &Path, gpu: &Gpu, waker: &Waker) -> Self {
        let files = shader_files(path);
        let watch = Watch::start(move || files.clone(), WATCH_INTERVAL, waker);
        Self { failure: gpu.read_shaders(path).err(), revision: Revision::next(), path: path.into(), watch }
    }

    pub fn poll(&mut self, gpu: &Gpu) {
        if self.watch.has_changed() {
            self.read(gpu);
        }
    }

    pub fn read(&mut self, gpu: &Gpu) {
        self.failure = gpu.read_shaders(&self.path).err();
        self.revision.advance();
    }
}

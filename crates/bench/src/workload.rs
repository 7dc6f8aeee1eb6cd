//! What the benchmarks work on.

use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_document::{LayerQuery, Role, StyleFile};
use mapsieve_engine::Viewer;
use mapsieve_formats::demo::Demo;
use mapsieve_geo::Camera;
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_render::passes::Cull;
use mapsieve_style::PointMode;

use crate::camera_path::CameraPath;
use crate::check::ensure_complete;

pub struct Workload {
    /// The number of elements, or of points in a scene.
    pub n: u32,
    /// The number of moving points.
    pub moving: u32,
    pub buildings: u32,
    /// The number of frames in one leg of a flight. Other benchmarks take a share of it.
    pub frames: u32,
    /// The picture's size in pixels.
    pub size: UVec2,
    pub source: Option<SourceName>,
    pub options: SourceOptions,
    /// The field that colours the flights, and that is filtered in place of the first with numbers.
    pub field: Option<String>,
    /// How the flights over data show their points. The time of the query plays.
    pub mode: PointMode,
    pub query: LayerQuery,
    /// The bearing and the pitch of the flights.
    pub angles: [f64; 2],
    pub cull: Cull,
    pub path: Option<CameraPath>,
    /// If the user has chosen, what to give to [`mapsieve_document::Appearance::choose_style`].
    pub style: Option<Option<StyleFile>>,
}

impl Workload {
    /// The [`Self::frames`] of all published figures.
    pub const FRAMES: u32 = 1000;

    /// The [`Self::size`] of all published figures.
    pub const SIZE: UVec2 = UVec2::new(1920, 1080);

    /// What `pixels` in a picture of [`Self::SIZE`] come to in this one.
    pub(crate) fn scaled(&self, pixels: f64) -> f64 {
        pixels * (f64::from(self.size.y) / f64::from(Self::SIZE.y))
    }

    pub(crate) fn turned(&self, camera: Camera) -> Camera {
        camera.turned(self.angles[0], self.angles[1])
    }

    pub(crate) fn empty_viewer(&self, gpu: &Gpu) -> Result<Viewer> {
        let mut viewer = Viewer::new(gpu, || ())?;
        viewer.engine.debug.strategy.cull = self.cull;
        if let Some(style) = &self.style {
            viewer.edit_appearance(|appearance| appearance.choose_style(style.clone()));
        }
        Ok(viewer)
    }

    /// Starts to open the source or, if none was given, `default`.
    pub(crate) fn add_source(&self, viewer: &mut Viewer, default: SourceName) {
        viewer.add_source(self.source.clone().unwrap_or(default), self.options.clone(), Role::Data);
    }

    /// Loads the source or, if none was given, `scene`. The camera is fitted to it.
    pub(crate) fn open(&self, gpu: &Gpu, scene: Demo) -> Result<Viewer> {
        let mut viewer = self.empty_viewer(gpu)?;
        self.add_source(&mut viewer, SourceName::Demo(scene.to_string()));
        viewer.load(self.size, 1.0)?;
        ensure_complete(&viewer).map(|()| viewer)
    }
}

/// The view that `strategies` times: two levels closer than the fitted one.
pub fn close_view(fitted: Camera) -> Camera {
    fitted.zoomed(2.0, glam::DVec2::ZERO)
}

/// Cameras that circle by a pixel, so that each frame has a new view of the same features.
pub fn hovering_at(camera: Camera, frames: u32) -> impl Iterator<Item = Camera> {
    (0..frames).map(move |frame| camera.panned(glam::DVec2::from_angle(frame.into())))
}

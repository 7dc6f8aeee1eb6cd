//! The engine's state, and keeping it in step with a document.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Instant;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Revision, Waker};
use mapsieve_document::{CameraSetting, Decorations, Document, Framing, Note, Role, SourceId};
use mapsieve_geo::{Bounds, Camera, Extent, TileId, View};
use mapsieve_labels::LabelPlacer;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::Placement;
use mapsieve_render::store::ShapeStore;
use mapsieve_style::{PointMode, Shade};

use crate::debug::{DebugOptions, ShaderFolder};
use crate::device::SharedGpu;
use crate::features::Features;
use crate::host_memory::trim_heap;
use crate::layer::Layer;
use crate::load_event::LoadContext;
use crate::paging::Pager;
use crate::source::{Content, Source};
use crate::streamed::SimplePicture;
use crate::styling::Styling;

/// How labels change from frame to frame.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LabelFade {
    /// Each frame is a still picture.
    #[default]
    Off,
    /// Labels hold their places from frame to frame, and fade.
    Exact,
    /// As `Exact`, but while frames come fast they share the work of finding room for new labels.
    TimeLimited,
}

/// Everything that is derived from a document.
pub struct Engine {
    /// In the document's order.
    pub sources: Vec<Source>,
    pub debug: DebugOptions,
    pub label_fade: LabelFade,
    /// Views whose tiles are loaded ahead, and kept.
    pub prefetch_views: Vec<View>,
    /// Whether the sources that are opened serve one picture, which is drawn in one part.
    pub draws_one_picture: bool,
    pub(crate) styling: Styling,
    pub(crate) decorations: Decorations,
    pub(crate) notes: Vec<Note>,
    /// A frame of the picture that is being made, whose greatest counts its legend gives.
    pub legend_frame: Option<FrameStats>,
    pub(crate) camera: Camera,
    /// How the camera follows the data, until that is open.
    pub(crate) framing: Option<Framing>,
    /// The copies of the world in view.
    pub(crate) world_copies: RangeInclusive<i32>,
    /// The view that features were last paged in for.
    pub(crate) paged_view: Option<View>,
    pub(crate) paged_at: Instant,
    /// When the document last changed, and the last such change that an update has carried out.
    pub(crate) synced: Revision,
    pub(crate) updated_for: Revision,
    pub(crate) labels: LabelPlacer,
    /// The clock of the frame that the labels were last placed for.
    pub(crate) labels_placed_at: f64,
    pub(crate) shaders: Option<ShaderFolder>,
    pub(crate) store: ShapeStore,
    pub(crate) gpu: Gpu,
    pub(crate) context: LoadContext,
    camera_setting: Option<CameraSetting>,
    revision: Revision,
}

impl Engine {
    pub(crate) fn new(gpu: &Gpu, waker: Waker) -> Self {
        Self {
            sources: Vec::new(),
            debug: DebugOptions::new(gpu),
            label_fade: LabelFade::Off,
            prefetch_views: Vec::new(),
            styling: Styling::default(),
            decorations: Decorations::default(),
            notes: Vec::new(),
            camera: Framing::default().camera(None, DVec2::splat(512.0)),
            framing: None,
            legend_frame: None,
            world_copies: 0..=0,
            paged_view: None,
            paged_at: Instant::now(),
            draws_one_picture: false,
            synced: Revision::default(),
            updated_for: Revision::default(),
            labels: LabelPlacer::default(),
            labels_placed_at: 0.0,
            shaders: None,
            store: ShapeStore::new(gpu),
            gpu: gpu.clone(),
            context: LoadContext {
                gpu: SharedGpu::new(gpu),
                waker,
                is_live: false,
                is_in_style: false,
                picture: None,
            },
            camera_setting: None,
            revision: Revision::next(),
        }
    }

    /// Has files that are opened from now on shown as they load, and read again when they change.
    pub fn follow_files(&mut self) {
        self.context.is_live = true;
    }

    /// Takes shaders from a folder, again whenever it changes.
    pub fn follow_shaders(&mut self, folder: &Path) {
        self.shaders = Some(ShaderFolder::open(folder, &self.gpu, &self.context.waker));
    }

    /// Opens, closes and reorders sources, and takes on the settings, as `document` has them.
    pub(crate) fn sync(&mut self, document: &Document) {
        self.synced.advance();
        self.context.picture = SimplePicture::of(document).filter(|_| self.draws_one_picture);
        let mut old = std::mem::take(&mut self.sources);
        for entry in &document.sources {
            let known =
                old.iter().position(|source| source.entry.id == entry.id).map(|index| old.remove(index));
            let mut source = known.unwrap_or_else(|| Source::open(entry.clone(), &self.context));
            source.sync(entry, &self.context);
            self.sources.push(source);
        }
        for mut removed in old {
            removed.set_content(Content::Nothing, &mut self.store);
            drop(removed);
            self.revision.advance();
            trim_heap();
        }
        self.supersede_basemap();
        self.styling.sync(&document.appearance, &self.context);
        self.decorations.clone_from(&document.decorations);
        self.notes.clone_from(&document.notes);
        if self.camera_setting.replace(document.camera) != Some(document.camera) {
            (self.camera, self.framing) = match document.camera {
                CameraSetting::Fixed(camera) => (camera, None),
                CameraSetting::Fit { framing, .. } => (self.camera, Some(framing.turned_like(self.camera))),
            };
        }
    }

    /// Hides the default basemap for as long as the data has land, or a chosen basemap has tiles to show.
    pub(crate) fn supersede_basemap(&mut self) {
        let is_working = |source: &Source| {
            source.entry.role == Role::Basemap && source.is_visible() && source.shows_tiles()
        };
        let has_land =
            self.data_layers().any(|layer| layer.style.is_land()) || self.sources.iter().any(is_working);
        for source in self.sources.iter_mut().filter(|source| source.entry.role == Role::DefaultBasemap) {
            source.revision.set(&mut source.is_superseded, has_land);
        }
    }

    /// `document` as it is shown: with the camera that was fitted, the style as it now is on disk, and the
    /// settings that are in effect. That is what a project file stores.
    pub fn resolve(&self, document: &Document) -> Document {
        let mut resolved = Document { camera: CameraSetting::Fixed(self.camera), ..document.clone() };
        resolved.appearance.style.clone_from(&self.styling.appearance.style);
        for (entry, source) in resolved.sources.iter_mut().zip(&self.sources) {
            entry.shared_query = mapsieve_document::LayerQuery::default();
            source.layers.iter().for_each(|(name, layer)| _ = entry.set_layer(name, layer.settings.clone()));
        }
        resolved
    }

    /// Carries on with another device. Its stores are filled from the host, so no source is read again.
    pub(crate) fn replace_device(&mut self, gpu: &Gpu) {
        (self.gpu, self.store) = (gpu.clone(), ShapeStore::new(gpu));
        self.context.gpu.replace(gpu);
        self.shaders.iter_mut().for_each(|folder| folder.read(gpu));
        self.sources.iter_mut().for_each(|source| source.replace_device(gpu, &mut self.store));
        self.debug.strategy.is_portable |= !gpu.caps.subgroups;
        self.revision.advance();
    }

    /// Moves whenever something that is drawn has been loaded, derived or dropped.
    pub fn revision(&self) -> Revision {
        let parts = self
            .sources
            .iter()
            .map(Source::revision)
            .chain(self.shaders.iter().map(|folder| folder.revision));
        parts.fold(self.revision.max(self.styling.revision), Revision::max)
    }

    /// Reads every source and the style anew, and leaves the camera where it is.
    pub fn reload(&mut self) {
        mapsieve_io::http::revalidate_cache();
        self.sources.iter_mut().for_each(|source| source.reload(&self.context));
        self.styling.reload();
    }

    /// Stops reading a file, and keeps what has been read.
    pub fn stop_loading(&mut self, id: SourceId) {
        self.sources.iter_mut().filter(|source| source.entry.id == id).for_each(Source::stop_loading);
    }

    pub(crate) fn pager(&mut self) -> Pager<'_> {
        Pager { sources: &mut self.sources, store: &mut self.store, gpu: &self.gpu }
    }

    /// Wakes the main thread. Tasks that panels start take it too.
    pub fn waker(&self) -> &Waker {
        &self.context.waker
    }

    pub fn camera(&self) -> Camera {
        self.camera
    }

    /// Whether the camera is still following data that is being opened.
    pub fn is_fitting(&self) -> bool {
        self.framing.is_some()
    }

    pub fn view(&self, size: UVec2, scale: f64) -> View {
        View::new(self.camera, size, scale)
    }

    pub fn mode_of(&self, layer: &Layer) -> PointMode {
        layer.settings.mode.unwrap_or(self.styling.appearance.point_mode)
    }

    /// How its points are drawn just now. They stay points until their cells or lines are ready.
    pub fn drawn_mode(&self, layer: &Layer) -> PointMode {
        match self.mode_of(layer) {
            _ if layer.pipeline.links().is_some() => PointMode::Links,
            _ if layer.pipeline.point_attributes().points.heights.is_some() => PointMode::Cloud,
            PointMode::Hex if layer.pipeline.cells().is_none() => PointMode::Auto,
            mode => mode,
        }
    }

    pub fn shade_of(&self, layer: &Layer) -> Shade {
        match layer.settings.shade.unwrap_or(self.styling.appearance.shade) {
            // Ranks would make a heatmap's faint fringes as bright as its middles.
            Shade::Equalised if self.mode_of(layer) == PointMode::Heatmap => Shade::Root,
            shade => shade,
        }
    }

    pub fn labels(&self) -> &LabelPlacer {
        &self.labels
    }

    /// The sources that are no basemaps.
    pub fn data(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.sources.iter().filter(|source| source.is_data())
    }

    pub fn data_layers(&self) -> impl Iterator<Item = &Layer> {
        self.data().flat_map(|source| source.layers.values())
    }

    /// The features of every layer of a file or a scene.
    pub(crate) fn features(&self) -> impl Iterator<Item = &Features> {
        self.sources.iter().flat_map(Source::features).map(|(_, features)| features)
    }

    /// The whole world, in each of its copies in view.
    pub(crate) fn worlds(&self) -> impl Iterator<Item = Placement> + use<> {
        self.world_copies.clone().map(|copy| Placement::whole(TileId::WORLD, copy))
    }

    /// The box round all data that is shown.
    pub fn data_bounds(&self) -> Option<Bounds> {
        self.data()
            .filter(|source| source.is_visible())
            .filter_map(Source::bounds)
            .map(Extent::of)
            .reduce(Extent::union)
            .map(Extent::narrowest)
    }
}

//! A document, its engine and a renderer, driven together.

use std::sync::Arc;
use std::time::Duration;

use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Revision};
use mapsieve_document::{Appearance, Document, Edit, Editor, LayerSettings, Role, SourceEntry, SourceId};
use mapsieve_geo::View;
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_render::draw::{Content, Detail, Frame, FrameStats, LayerId, Renderer, Scene, StyleLayer};
use mapsieve_render::passes::points::HistogramPass;
use mapsieve_style::{Color, Paint};
use parking_lot::{Condvar, Mutex};

use crate::debug::DebugOptions;
use crate::engine::Engine;
use crate::layer::Layer;
use crate::paging::UploadMode;
use crate::{decorations, labels};

/// All that a frame follows from. Another is due when any of it differs.
#[derive(Clone, Copy, PartialEq)]
struct FrameInputs {
    document: Revision,
    engine: Revision,
    /// A frame that comes between a change and the next update shows only a part of it, so these count too.
    updated_for: Revision,
    paged_view: Option<View>,
    debug: DebugOptions,
    view: View,
}

/// Raised by workers, for callers that have no event loop.
#[derive(Default)]
struct WakeFlag {
    is_raised: Mutex<bool>,
    raised: Condvar,
}

pub struct Viewer {
    pub gpu: Gpu,
    pub engine: Engine,
    pub renderer: Renderer,
    /// Enlarges a reduced picture, under decorations at full size.
    enlarger: Option<Renderer>,
    editor: Editor,
    /// The inputs of the last frame that was recorded.
    drawn: Option<FrameInputs>,
    wake_flag: Arc<WakeFlag>,
}

impl Viewer {
    /// Starts with an empty document. Workers call `wake` when [`Engine::update`] has something to take in.
    pub fn new(gpu: &Gpu, wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let wake_flag = Arc::<WakeFlag>::default();
        let flag = wake_flag.clone();
        let waker = Arc::new(move || {
            *flag.is_raised.lock() = true;
            flag.raised.notify_all();
            wake();
        });
        let engine = Engine::new(gpu, waker);
        let renderer = Renderer::new(gpu, engine.debug.strategy)?;
        let mut viewer = Self {
            gpu: gpu.clone(),
            engine,
            renderer,
            enlarger: None,
            editor: Editor::default(),
            drawn: None,
            wake_flag,
        };
        viewer.start_with(Document::default());
        Ok(viewer)
    }

    pub fn document(&self) -> &Document {
        self.editor.document()
    }

    pub fn editor(&self) -> &Editor {
        &self.editor
    }

    /// Shows `document`, with no history before it.
    pub fn start_with(&mut self, document: Document) {
        (self.editor, self.drawn) = (Editor::new(document), None);
        self.engine.sync(self.editor.document());
    }

    /// Applies edits, ends a step, undoes or redoes, and has the engine follow.
    pub fn with_editor(&mut self, change: impl FnOnce(&mut Editor)) {
        let before = self.editor.revision();
        change(&mut self.editor);
        if self.editor.revision() != before {
            self.engine.sync(self.editor.document());
        }
    }

    pub fn apply(&mut self, edit: Edit) {
        self.apply_all([edit]);
    }

    pub fn apply_all(&mut self, edits: impl IntoIterator<Item = Edit>) {
        self.with_editor(|editor| edits.into_iter().for_each(|edit| editor.apply(edit)));
    }

    /// Opens a source in the background.
    pub fn add_source(&mut self, name: SourceName, options: SourceOptions, role: Role) -> SourceId {
        let entry = SourceEntry::new(name, options, role);
        let id = entry.id;
        self.apply(Edit::AddSource(entry.into()));
        id
    }

    pub fn edit_appearance(&mut self, change: impl FnOnce(&mut Appearance)) {
        let mut appearance = self.document().appearance.clone();
        change(&mut appearance);
        self.apply(Edit::SetAppearance(appearance));
    }

    /// Changes the settings of the data's layers that `is_wanted` picks.
    pub fn edit_layers(
        &mut self,
        is_wanted: impl Fn(&Layer) -> bool,
        mut change: impl FnMut(&mut LayerSettings),
    ) {
        let edit = |layer: &Layer| {
            let mut settings = layer.settings.clone();
            change(&mut settings);
            // Even unchanged, they would write into the document the defaults that follow from the data.
            (settings != layer.settings).then(|| layer.edit(settings))
        };
        let edits: Vec<_> =
            self.engine.data_layers().filter(|layer| is_wanted(layer)).filter_map(edit).collect();
        self.apply_all(edits);
    }

    /// Keeps the fields and features of these data layers at hand for the panels. Those of tiles cost work as
    /// the camera moves, so they are given up again when they are no longer listed.
    pub fn inspect(&mut self, layers: &[LayerId]) {
        for source in self.engine.sources.iter_mut().filter(|source| source.is_data()) {
            let (is_tiled, is_visible) = (source.tiles().is_some(), source.is_visible());
            for Layer { id, pipeline, .. } in source.layers.values_mut() {
                let stays = pipeline.is_inspected && (!is_tiled || pipeline.is_counted);
                pipeline.is_inspected = stays || ((is_visible || pipeline.is_counted) && layers.contains(id));
            }
        }
    }

    /// Carries on with another device, after this one was lost. The document, its history and all that has been
    /// read stay as they are.
    pub fn replace_device(&mut self, gpu: &Gpu) -> Result<()> {
        tracing::warn!("moving to a new GPU device");
        self.engine.replace_device(gpu);
        self.enlarger = None;
        (self.gpu, self.renderer) = (gpu.clone(), Renderer::new(gpu, self.engine.debug.strategy)?);
        Ok(())
    }

    fn frame_inputs(&self, view: View) -> FrameInputs {
        FrameInputs {
            document: self.editor.revision(),
            engine: self.engine.revision(),
            updated_for: self.engine.updated_for,
            paged_view: self.engine.paged_view,
            debug: self.engine.debug,
            view,
        }
    }

    /// Whether anything that a picture of `view` follows from has changed since the last frame.
    pub fn has_changed(&self, view: View) -> bool {
        self.drawn != Some(self.frame_inputs(view))
    }

    /// Whether another frame is due although nothing has changed: to animate, or because the last was cut short.
    pub fn is_unsettled(&self) -> bool {
        self.renderer.is_stale() || self.engine.is_animated()
    }

    /// Records a frame, giving up data where the budget has no room for its scratch.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, frame: Frame) -> Result<()> {
        let debug = self.engine.debug;
        (self.renderer.strategy, self.renderer.detail) = (debug.strategy, debug.detail);
        self.renderer.is_frozen = debug.frozen.is_some();
        self.drawn = Some(self.frame_inputs(frame.view));
        let frame = Frame { cull: debug.frozen.unwrap_or(frame.cull), ..frame };
        if frame.histogram_pass == HistogramPass::First {
            labels::place(&mut self.engine, frame);
        }
        loop {
            let outcome =
                self.renderer.encode(encoder, &self.engine.scene(), self.engine.backdrop().as_ref(), frame);
            match outcome {
                Err(error) if error.is_too_large() && self.engine.pager().free_memory() => {
                    self.engine.cover(frame.cull);
                }
                outcome => return outcome,
            }
        }
    }

    /// Follows a reduced frame with a picture of the `full` view, in which the decorations are sharp. `None` if there
    /// are none.
    pub fn enlarge(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        full: View,
    ) -> Result<Option<&wgpu::TextureView>> {
        let sprites = decorations::lay_out(&self.engine, full).sprites;
        let Some(picture) = self.renderer.picture().filter(|_| !sprites.is_empty()) else { return Ok(None) };
        let whole = Paint { color: [1.0; 4], ..Default::default() };
        let layers = [Content::Picture(picture), Content::Sprites(&sprites)];
        let scene = Scene {
            background: Color([0; 4]),
            store: &self.engine.store,
            sources: vec![LayerId::UNCOUNTED],
            features: 0,
            has_shapes: false,
            layers: layers.map(|content| StyleLayer::new("decorations", 0, vec![whole], content)).into(),
        };
        let known =
            self.enlarger.take().map_or_else(|| Renderer::new(&self.gpu, self.engine.debug.strategy), Ok)?;
        let enlarger = self.enlarger.insert(known);
        enlarger.detail = Detail::Counts;
        enlarger.encode(encoder, &scene, None, full.into())?;
        Ok(enlarger.picture())
    }

    /// The counts and times of the frames that have finished. It does not wait.
    pub fn collect(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<Vec<FrameStats>> {
        self.renderer.collect(encoder).map(|frames| self.hand_out_charts(frames))
    }

    /// Waits for the counts and times of every frame so far.
    pub fn drain(&mut self) -> Result<Vec<FrameStats>> {
        self.renderer.drain().map(|frames| self.hand_out_charts(frames))
    }

    fn hand_out_charts(&mut self, mut frames: Vec<FrameStats>) -> Vec<FrameStats> {
        for mut charts in frames.iter_mut().map(|stats| std::mem::take(&mut stats.charts)) {
            let layers = self.engine.sources.iter_mut().flat_map(|source| source.layers.values_mut());
            layers.for_each(|layer| layer.pipeline.take_charts(&mut charts));
        }
        frames
    }

    /// Blocks until the view lacks nothing that can be had.
    pub fn load(&mut self, size: UVec2, scale: f64) -> Result<View> {
        self.renderer.resize(size)?;
        self.load_watched(size, scale, |_| ())
    }

    /// As [`Self::load`], showing `watch` the engine as it fills. The renderer should have its size already,
    /// so that the picture has its share of the budget.
    pub fn load_watched(&mut self, size: UVec2, scale: f64, watch: impl Fn(&Engine)) -> Result<View> {
        loop {
            let before = self.engine.revision();
            self.engine.update(size, scale, UploadMode::Repeatable);
            if self.engine.revision() != before {
                // Uploads hold their staging memory until they are submitted.
                self.gpu.finish(self.gpu.encoder())?;
            }
            if !self.engine.is_loading() {
                return Ok(self.engine.view(size, scale));
            }
            watch(&self.engine);
            self.wait();
        }
    }

    /// Blocks until a worker has finished something, or for a moment.
    pub fn wait(&self) {
        let _span = mapsieve_core::trace::span("wait for workers");
        let mut is_raised = self.wake_flag.is_raised.lock();
        self.wake_flag.raised.wait_while_for(
            &mut is_raised,
            |is_raised| !*is_raised,
            Duration::from_millis(100),
        );
        *is_raised = false;
    }

    /// Loads and draws the view, and waits for the whole picture and its counts.
    pub fn draw_complete(&mut self, size: UVec2, scale: f64) -> Result<FrameStats> {
        self.draw_frame(size, scale, |frame| frame)
    }

    /// As [`Self::draw_complete`], for what `adjust` makes of the view's frame.
    pub fn draw_frame(
        &mut self,
        size: UVec2,
        scale: f64,
        adjust: impl Fn(Frame) -> Frame,
    ) -> Result<FrameStats> {
        self.renderer.resize(adjust(self.engine.view(size, scale).into()).part_size)?;
        loop {
            let view = self.load_watched(size, scale, |_| ())?;
            let mut encoder = self.gpu.encoder();
            self.encode(&mut encoder, adjust(view.into()))?;
            self.gpu.finish(encoder)?;
            let stats = self.drain()?.pop();
            if let Some(stats) = stats.filter(|_| !self.renderer.is_stale() && !self.engine.is_loading()) {
                return Ok(stats);
            }
        }
    }

    /// Checks the last complete frame against the CPU. Returns whether all of it could be compared.
    pub fn verify(&self) -> Result<bool> {
        self.renderer.verify(&self.engine.scene())
    }
}

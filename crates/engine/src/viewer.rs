//! A map and its renderer, driven together.

use std::sync::Arc;
use std::time::Duration;

use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_geo::View;
use mapsieve_render::draw::{Frame, FrameStats, Renderer};
use mapsieve_render::passes::points::Sweep;
use parking_lot::{Condvar, Mutex};

use super::{Map, UploadMode};

pub struct Viewer {
    pub gpu: Gpu,
    pub map: Map,
    pub renderer: Renderer,
    /// Raised by workers, for callers that have no event loop.
    news: Arc<(Mutex<bool>, Condvar)>,
}

impl Viewer {
    /// `wake` is called from workers when [`Map::update`] has something to take in.
    pub fn new(gpu: &Gpu, wake: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let news = Arc::new((Mutex::new(false), Condvar::new()));
        let raised = news.clone();
        let waker = Arc::new(move || {
            *raised.0.lock() = true;
            raised.1.notify_all();
            wake();
        });
        let map = Map::new(gpu, waker);
        Ok(Self { gpu: gpu.clone(), renderer: Renderer::new(gpu, map.debug.strategy)?, map, news })
    }

    /// Records a frame, giving up tiles where the budget has no room for its scratch.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, frame: Frame) -> Result<()> {
        (self.renderer.strategy, self.renderer.detail) = (self.map.debug.strategy, self.map.debug.detail);
        let frame = Frame { cull: self.map.debug.frozen.unwrap_or(frame.cull), ..frame };
        if frame.sweep == Sweep::First {
            self.map.arrange(frame);
        }
        loop {
            let outcome =
                self.renderer.encode(encoder, &self.map.scene(), self.map.backdrop().as_ref(), frame);
            match outcome {
                Err(error) if error.is_too_large() && self.map.shed(frame.cull) => {}
                outcome => return outcome,
            }
        }
    }

    /// See [`Renderer::collect`]. The charts go to their layers.
    pub fn collect(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<Vec<FrameStats>> {
        self.renderer.collect(encoder).map(|frames| self.map.take_charts(frames))
    }

    /// Blocks until the view lacks nothing that can be had.
    pub fn load(&mut self, size: UVec2, scale: f64) -> Result<View> {
        self.renderer.resize(size)?;
        self.load_watched(size, scale, |_| ())
    }

    /// The same, showing `watch` the map as it fills. The picture should have its share of the budget already.
    pub fn load_watched(&mut self, size: UVec2, scale: f64, watch: impl Fn(&Map)) -> Result<View> {
        loop {
            if self.map.update(size, scale, UploadMode::Repeatable) {
                // Uploads hold their staging memory until they are submitted.
                self.gpu.finish(self.gpu.encoder())?;
            }
            if !self.map.is_loading() {
                return Ok(self.map.view(size, scale));
            }
            watch(&self.map);
            self.wait();
        }
    }

    /// Until a worker has finished something, or for a moment.
    pub fn wait(&self) {
        let mut raised = self.news.0.lock();
        self.news.1.wait_while_for(&mut raised, |raised| !*raised, Duration::from_millis(100));
        *raised = false;
    }

    /// Loads and draws the view, and waits for the whole picture and its counts.
    pub fn draw_complete(&mut self, size: UVec2, scale: f64) -> Result<FrameStats> {
        self.draw_frame(size, scale, |frame| frame)
    }

    /// The same, for what `adjust` makes of the view's frame.
    pub fn draw_frame(
        &mut self,
        size: UVec2,
        scale: f64,
        adjust: impl Fn(Frame) -> Frame,
    ) -> Result<FrameStats> {
        self.renderer.resize(adjust(self.map.view(size, scale).into()).part[1])?;
        loop {
            let view = self.load_watched(size, scale, |_| ())?;
            let mut encoder = self.gpu.encoder();
            self.encode(&mut encoder, adjust(view.into()))?;
            self.gpu.finish(encoder)?;
            let stats = self.drain()?.pop();
            if let Some(stats) = stats.filter(|_| !self.renderer.is_stale() && !self.map.is_loading()) {
                return Ok(stats);
            }
        }
    }

    /// Waits for the results of every frame so far.
    pub fn drain(&mut self) -> Result<Vec<FrameStats>> {
        self.renderer.drain().map(|frames| self.map.take_charts(frames))
    }

    /// Checks the last complete frame against the CPU.
    pub fn verify(&self) -> Result<()> {
        self.renderer.verify(&self.map.scene())
    }
}

//! A frame: its picture, its passes, and its results on their way back.

use std::sync::Arc;

use mapsieve_compute::gpu::{Gpu, PassTimer};
use mapsieve_core::{Error, Result};

use super::canvas::{Canvas, Image};
use super::frame_passes::FramePasses;
use super::readback::{DrawBuffer, ReadbackRing};
use super::render_passes;
use super::scene::{Frame, Scene};
use super::stats::{FrameSetup, FrameStats};
use crate::passes::{ShapeCullPass, Strategy};

/// What is read back of a frame. Each level includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Detail {
    Counts,
    #[default]
    Times,
    Arguments,
}

pub struct Renderer {
    pub strategy: Strategy,
    pub detail: Detail,
    /// Whether the view of the cull is frozen. It only marks the frames' results.
    pub is_frozen: bool,
    gpu: Gpu,
    passes: FramePasses,
    /// The passes for a scene that is drawn under the main one.
    backdrop: Option<FramePasses>,
    canvas: Option<Arc<Canvas>>,
    ring: ReadbackRing,
    stale: bool,
    /// Whether the last frame was left out, since its pipelines were compiling.
    has_skipped: bool,
}

impl Renderer {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            strategy,
            detail: Detail::default(),
            is_frozen: false,
            gpu: gpu.clone(),
            passes: FramePasses::new(gpu, strategy)?,
            backdrop: None,
            canvas: None,
            ring: ReadbackRing::default(),
            stale: false,
            has_skipped: false,
        })
    }

    /// Makes a renderer with other shaders or another strategy that draws into the same picture.
    pub fn beside(&self, gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        Ok(Self { canvas: self.canvas.clone(), ..Self::new(gpu, strategy)? })
    }

    /// Takes the picture's share of the budget, before features fill it.
    pub fn resize(&mut self, size: glam::UVec2) -> Result<Arc<Canvas>> {
        let fitting = self.canvas.take().filter(|canvas| canvas.size == size);
        let canvas = fitting.map_or_else(|| Canvas::new(&self.gpu, size).map(Arc::new), Ok)?;
        Ok(self.canvas.insert(canvas).clone())
    }

    /// Records a whole frame. If it fails, it has recorded nothing.
    /// A `backdrop` ends in the same layers. It is culled by the view that is drawn, and is not counted.
    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene<'_>,
        backdrop: Option<&Scene<'_>>,
        frame: Frame,
    ) -> Result<()> {
        let _span = mapsieve_core::trace::span("encode");
        if !self.passes.is_current(self.strategy) {
            (self.passes, self.backdrop) = (FramePasses::new(&self.gpu, self.strategy)?, None);
        }
        if !frame.may_skip || self.canvas.is_none() {
            self.resize(frame.draw().size)?;
        }
        self.has_skipped = !(self.passes.prepare(scene, frame)? && self.prepare_backdrop(backdrop, frame)?);
        if self.has_skipped {
            self.stale = true;
            return Ok(());
        }
        let canvas = self.resize(frame.draw().size)?;
        let arguments =
            if self.detail == Detail::Arguments { self.passes.arguments(scene) } else { Vec::new() };
        let argument_words = arguments.iter().map(DrawBuffer::words).sum::<u32>();
        let mut slot = self.ring.acquire(&self.gpu, scene.count_words() + argument_words)?;

        let submitted = self.passes.submitted(scene);
        let mut under = self.backdrop.as_mut().zip(backdrop);
        if let Some((passes, scene)) = &mut under {
            passes.compute(encoder, &mut PassTimer::untimed(), scene);
        }
        let mut untimed = PassTimer::untimed();
        let timer = slot
            .as_mut()
            .filter(|_| self.detail != Detail::Counts)
            .map_or(&mut untimed, |slot| &mut slot.timer);
        self.passes.compute(encoder, timer, scene);
        let mut all: Vec<_> = under.into_iter().chain([(&mut self.passes, scene)]).collect();
        let count = render_passes::draw(encoder, timer, &canvas, &mut all);

        // Unmeasured, the frame could have overflowed unseen.
        self.stale = slot.is_none();
        if let Some(slot) = slot {
            let pixels = canvas.size.element_product();
            let (strategy, shader_version) = (self.strategy, self.gpu.shader_version());
            let setup = FrameSetup { strategy, shader_version, is_frozen: self.is_frozen };
            let (kind, camera) = (frame.kind, Some(frame.view.camera));
            let stats =
                FrameStats { draws: count, pixels, submitted, kind, setup, camera, ..Default::default() };
            self.ring.send(slot, encoder, &self.passes.frame_counts.buffer, &arguments, scene, stats);
        }
        Ok(())
    }

    fn prepare_backdrop(&mut self, scene: Option<&Scene<'_>>, frame: Frame) -> Result<bool> {
        let (Some(scene), known) = (scene, self.backdrop.take()) else { return Ok(true) };
        let passes =
            self.backdrop.insert(known.map_or_else(|| FramePasses::new(&self.gpu, Strategy::default()), Ok)?);
        // Nothing of it is read back, so it must not overflow.
        passes.shapes.capacity = u32::MAX;
        passes.prepare(scene, Frame { cull: frame.view, ..frame })
    }

    /// Returns the results that have come back, oldest first, and records into `encoder` what the others
    /// still need.
    pub fn collect(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<Vec<FrameStats>> {
        _ = self.gpu.device.poll(wgpu::PollType::Poll);
        let finished = self.ring.collect(&self.gpu)?;
        self.ring.resolve(encoder);
        let needed = finished.iter().map(|stats| stats.overflow).max().unwrap_or(0);
        if needed > ShapeCullPass::max_capacity(&self.gpu) {
            let (what, limit) = ("the list of shapes in view", "the device's limit on one binding");
            return Err(Error::too_large(what, u64::from(needed) * 8, self.gpu.caps.binding_bytes, limit));
        }
        if needed > 0 {
            tracing::debug!(needed, "the list of surviving shapes overflowed, and grows");
            self.passes.shapes.capacity = self.passes.shapes.capacity.max(needed + needed / 4);
            self.stale = true;
        }
        Ok(finished)
    }

    /// Waits for the results of every frame so far.
    pub fn drain(&mut self) -> Result<Vec<FrameStats>> {
        let mut frames = Vec::new();
        while !self.is_drained() {
            let mut encoder = self.gpu.encoder();
            let collected = self.collect(&mut encoder);
            self.gpu.finish(encoder)?;
            frames.extend(collected?);
        }
        Ok(frames)
    }

    /// Whether the last frame has to be drawn again, though nothing in it has changed.
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    /// Whether every frame's results have been collected.
    pub fn is_drained(&self) -> bool {
        self.ring.is_drained()
    }

    /// The last frame, premultiplied.
    pub fn picture(&self) -> Option<&wgpu::TextureView> {
        self.canvas.as_ref().map(|canvas| &canvas.picture.view)
    }

    pub fn read_picture(&self) -> Result<Image> {
        self.canvas.as_ref().ok_or_else(|| Error::gpu("nothing has been drawn"))?.read(&self.gpu)
    }

    /// Fails if the last frame, which showed `scene`, differs from the CPU's. Returns whether all of it could be
    /// compared. It is slow, since it reads every page back.
    pub fn verify(&self, scene: &Scene<'_>) -> Result<bool> {
        if self.canvas.is_some() && !self.has_skipped { self.passes.verify(scene) } else { Ok(false) }
    }

    #[cfg(any(test, feature = "testing"))]
    pub fn set_capacity(&mut self, survivors: u32) {
        self.passes.shapes.capacity = survivors;
    }
}

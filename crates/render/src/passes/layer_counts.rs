//! The counters that a frame leaves behind.
//!
//! One buffer of words holds a [`LayerCounts`] for the frame, one for each layer, the charts' counts, and then
//! a bit for each shape feature, so that it counts once however many parts, style layers and world
//! copies draw it.

use std::mem::offset_of;

use mapsieve_compute::gpu::{Buffer, Gpu, Shader, gpu_struct};
use mapsieve_compute::primitives::Clear;
use mapsieve_core::Result;

use super::Stage;

gpu_struct! {
    pub struct LayerCounts {
        /// Distinct features that passed the cull.
        survivors: u32,
        /// Triangles, segments and markers.
        drawn: u32,
        /// The sum of the per-pixel counters.
        plotted: u32,
        /// The greatest per-pixel counter.
        peak: u32,
        /// Distinct features in view that a filter left out.
        filtered: u32,
        /// The chunks that the chunk cull kept.
        chunks: u32,
        /// The kept chunks whose leaves stood for their points.
        summed: u32,
        /// The points and parts of straddling chunks.
        tested: u32,
        /// In the counts of the whole frame: the longest survivor list that did not fit, or 0.
        overflow: u32,
    }
}

impl LayerCounts {
    const WORDS: u32 = size_of::<Self>() as u32 / 4;

    /// The word at which the counts of the frame's `layer`th layer start.
    pub fn of_layer(layer: usize) -> u32 {
        (1 + layer as u32) * Self::WORDS
    }

    pub fn declare_fields(shader: Shader) -> Shader {
        let fields = [
            ("SURVIVORS", offset_of!(Self, survivors)),
            ("DRAWN", offset_of!(Self, drawn)),
            ("PLOTTED", offset_of!(Self, plotted)),
            ("PEAK", offset_of!(Self, peak)),
            ("FILTERED", offset_of!(Self, filtered)),
            ("CHUNKS", offset_of!(Self, chunks)),
            ("SUMMED", offset_of!(Self, summed)),
            ("TESTED", offset_of!(Self, tested)),
            ("OVERFLOW", offset_of!(Self, overflow)),
        ];
        shader.constants(fields.map(|(name, offset)| (name, offset as u32 / 4)))
    }
}

pub struct CountBuffer {
    pub buffer: Buffer,
    clear: Clear,
}

impl CountBuffer {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { buffer: gpu.storage::<LayerCounts>("the frame's counts", 2_u32)?, clear: Clear::new(gpu) })
    }

    /// Grows the buffer to hold `count_words`, and after them a bit for each feature.
    pub fn resize(&mut self, gpu: &Gpu, count_words: u32, features: u32) -> Result<()> {
        gpu.grow::<u32>(&mut self.buffer, "the frame's counts", count_words + features.div_ceil(32))
    }

    /// Zeroes the buffer at the start of the first stage.
    pub fn record(&mut self, stage: Stage, pass: &mut wgpu::ComputePass<'_>) {
        if let Stage::Chunks = stage {
            self.clear.record(pass, &self.buffer);
        }
    }
}

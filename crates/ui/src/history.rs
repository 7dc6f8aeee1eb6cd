//! The recent frames that the profiler shows.

use std::collections::VecDeque;

use mapsieve_engine::Engine;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::LayerCounts;

pub const FRAMES: usize = 240;

#[derive(Default)]
pub struct History {
    pub frames: VecDeque<FrameStats>,
    pub cpu_ms: VecDeque<f64>,
    /// The number of frames that were verified.
    pub checks: u64,
    /// The first fault that verifying found.
    pub failed_check: Option<mapsieve_core::Error>,
}

impl History {
    pub fn add_frame(&mut self, stats: FrameStats) {
        push(&mut self.frames, stats);
    }

    /// Forgets the times, which would blur those that follow. The counts stay until new ones come.
    pub fn restart(&mut self) {
        self.frames.drain(..self.frames.len().saturating_sub(1));
        self.frames.iter_mut().for_each(|frame| frame.timings = mapsieve_compute::gpu::Timings::default());
        self.cpu_ms.clear();
    }

    pub fn add_check(&mut self, outcome: mapsieve_core::Result<bool>) {
        self.checks += u64::from(matches!(outcome, Ok(true)));
        self.failed_check = self.failed_check.take().or(outcome.err());
    }

    pub fn add_cpu_time(&mut self, milliseconds: f64) {
        push(&mut self.cpu_ms, milliseconds);
    }

    /// The number of the data's features that passed the latest frame's cull.
    pub fn survivors(&self, engine: &Engine) -> u64 {
        self.total(engine, |counts| counts.survivors)
    }

    /// A count of the latest frame, summed over the data's layers.
    pub fn total(&self, engine: &Engine, count: fn(LayerCounts) -> u32) -> u64 {
        self.frames
            .back()
            .map_or(0, |frame| engine.data_layers().map(|layer| u64::from(count(frame.of(layer.id)))).sum())
    }
}

fn push<T>(queue: &mut VecDeque<T>, value: T) {
    if queue.len() == FRAMES {
        queue.pop_front();
    }
    queue.push_back(value);
}

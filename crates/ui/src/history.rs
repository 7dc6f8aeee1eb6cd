//! The recent frames that the profiler shows.

use std::collections::VecDeque;

use mapsieve_compute::gpu::Timings;
use mapsieve_core::trace::FrameKind;
use mapsieve_engine::Engine;
use mapsieve_render::draw::FrameStats;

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
        if self.frames.back().is_some_and(|last| last.setup != stats.setup) {
            // The CPU's times come sooner, so the last is already of the new setup.
            self.cpu_ms.drain(..self.cpu_ms.len().saturating_sub(1));
        }
        push(&mut self.frames, stats);
    }

    /// The frames since the last change of strategy, shaders or freezing, newest first.
    pub fn since_change(&self) -> impl Iterator<Item = &FrameStats> + Clone {
        let setup = self.frames.back().map(|last| last.setup);
        self.frames.iter().rev().take_while(move |frame| Some(frame.setup) == setup)
    }

    /// The times that the medians are of, oldest first.
    pub fn timings(&self) -> impl Iterator<Item = &Timings> + Clone {
        let recent = self.frames.range(self.frames.len() - self.since_change().count()..);
        recent.filter(|frame| frame.kind == FrameKind::Normal).map(|frame| &frame.timings)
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
        let layers = engine.data_layers().map(|layer| layer.id);
        self.frames.back().map_or(0, |frame| frame.total(layers, |counts| counts.survivors))
    }
}

fn push<T>(queue: &mut VecDeque<T>, value: T) {
    if queue.len() == FRAMES {
        queue.pop_front();
    }
    queue.push_back(value);
}

#[cfg(test)]
mod tests {
    use mapsieve_render::draw::FrameSetup;
    use mapsieve_render::passes::{Cull, Strategy};

    use super::*;

    #[test]
    fn medians_start_again_at_each_change_and_leave_reduced_frames_out() {
        let plain = FrameSetup::default();
        let changes = [
            FrameSetup { shader_version: 1, ..plain },
            FrameSetup { is_frozen: true, ..plain },
            FrameSetup { strategy: Strategy { cull: Cull::Atomic, ..plain.strategy }, ..plain },
        ];
        for changed in changes {
            let (mut history, normal) = (History::default(), FrameKind::Normal);
            let frames = [
                (changed, normal),
                (plain, normal),
                (changed, normal),
                (changed, FrameKind::Reduced),
                (changed, normal),
            ];
            for (ms, (setup, kind)) in (1..).map(f64::from).zip(frames) {
                let timings = Timings { total: Some(ms), ..Default::default() };
                history.add_frame(FrameStats { timings, kind, setup, ..Default::default() });
            }
            assert_eq!(history.timings().filter_map(|timings| timings.total).collect::<Vec<_>>(), [3.0, 5.0]);
        }
    }
}

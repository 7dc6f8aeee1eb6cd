//! Counts and timestamps on their way back from the GPU. Nothing here waits.

use std::collections::VecDeque;

use super::LayerId;
use crate::error::Result;
use crate::gpu::{Download, Gpu, PassTimer, Timings};
use crate::passes::Tally;

/// Frames whose results may be under way. Further ones are drawn but not measured.
const DEPTH: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct FrameStats {
    pub layers: Vec<(LayerId, Tally)>,
    pub timings: Timings,
    pub draws: u32,
    /// In the picture.
    pub pixels: u32,
    /// The length of a survivor list that did not fit, or 0. The picture then lacks shapes.
    pub overflow: u32,
}

impl FrameStats {
    /// A layer with both points and shapes has a tally for each, and one for its dots.
    pub fn of(&self, layer: LayerId) -> Tally {
        self.layers.iter().filter(|entry| entry.0 == layer).fold(Tally::default(), |sum, (_, tally)| Tally {
            survivors: sum.survivors + tally.survivors,
            drawn: sum.drawn + tally.drawn,
            plotted: sum.plotted + tally.plotted,
            ..sum
        })
    }
}

pub struct Slot {
    pub timer: PassTimer,
    counts: Download,
    stats: FrameStats,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    Drawing,
    /// The counts are here, so the frame is complete.
    Counted,
    Resolving,
}

#[derive(Default)]
pub struct Ring {
    free: Vec<Slot>,
    busy: VecDeque<Slot>,
}

impl Ring {
    /// `None` if the ring is full.
    pub fn acquire(&mut self, gpu: &Gpu, layers: usize) -> Result<Option<Slot>> {
        let bytes = u64::from(Tally::of_layer(layers)) * 4;
        self.free.retain(|slot| slot.counts.staging().size() >= bytes);
        if self.busy.len() == DEPTH || !self.free.is_empty() {
            return Ok(self.free.pop());
        }
        let (timer, counts) = (PassTimer::new(gpu)?, Download::new(gpu, bytes.next_multiple_of(1024))?);
        Ok(Some(Slot { timer, counts, stats: FrameStats::default(), progress: Progress::Drawing }))
    }

    pub fn send(
        &mut self,
        mut slot: Slot,
        encoder: &mut wgpu::CommandEncoder,
        tallies: &wgpu::Buffer,
        layers: &[LayerId],
        (draws, pixels): (u32, u32),
    ) {
        slot.counts.copy(encoder, tallies, 0, u64::from(Tally::of_layer(layers.len())) * 4);
        slot.stats = FrameStats {
            layers: layers.iter().map(|&id| (id, Tally::default())).collect(),
            draws,
            pixels,
            ..Default::default()
        };
        slot.progress = Progress::Drawing;
        self.busy.push_back(slot);
    }

    /// Adds the timestamps of complete frames to the submission that is being recorded.
    pub fn resolve(&mut self, encoder: &mut wgpu::CommandEncoder) {
        for slot in self.busy.iter_mut().filter(|slot| slot.progress == Progress::Counted) {
            slot.timer.resolve(encoder);
            slot.progress = Progress::Resolving;
        }
    }

    /// The frames whose results are all here, oldest first.
    pub fn collect(&mut self) -> Result<Vec<FrameStats>> {
        for slot in self.busy.iter_mut().filter(|slot| slot.progress == Progress::Drawing) {
            let mut tallies = Vec::<Tally>::new();
            if slot.counts.take(1 + slot.stats.layers.len(), &mut tallies)? {
                slot.stats.overflow = tallies[0].overflow;
                slot.stats.layers.iter_mut().zip(&tallies[1..]).for_each(|(entry, &tally)| entry.1 = tally);
                slot.progress = Progress::Counted;
            }
        }
        let mut finished = Vec::new();
        while let Some(slot) = self.busy.front_mut().filter(|slot| slot.progress == Progress::Resolving)
            && let Some(timings) = slot.timer.take()?
        {
            finished.push(FrameStats { timings, ..std::mem::take(&mut slot.stats) });
            self.free.extend(self.busy.pop_front());
        }
        Ok(finished)
    }

    pub fn is_drained(&self) -> bool {
        self.busy.is_empty()
    }
}

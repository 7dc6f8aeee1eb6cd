//! Counts and timestamps on their way back from the GPU. Nothing here waits.

use std::collections::VecDeque;

use super::{LayerId, Scene};
use crate::analysis::{Column, Shared};
use crate::error::Result;
use crate::gpu::{Download, Gpu, PassTimer, Timings};
use crate::passes::Tally;

/// Frames whose results may be under way. Further ones are drawn but not measured.
const DEPTH: usize = 8;

#[derive(Clone, Default)]
pub struct FrameStats {
    pub layers: Vec<(LayerId, Tally)>,
    /// The points in view by their code; see [`crate::analysis::Sift::chart`].
    pub charts: Vec<(Shared<Column>, Vec<u32>)>,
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
    words: u32,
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
    pub fn acquire(&mut self, gpu: &Gpu, words: u32) -> Result<Option<Slot>> {
        let bytes = u64::from(words) * 4;
        self.free.retain(|slot| slot.counts.staging().size() >= bytes);
        if self.busy.len() == DEPTH || !self.free.is_empty() {
            return Ok(self.free.pop());
        }
        let (timer, counts) = (PassTimer::new(gpu)?, Download::new(gpu, bytes.next_multiple_of(1024))?);
        Ok(Some(Slot { timer, counts, words, stats: FrameStats::default(), progress: Progress::Drawing }))
    }

    pub fn send(
        &mut self,
        mut slot: Slot,
        encoder: &mut wgpu::CommandEncoder,
        tallies: &wgpu::Buffer,
        scene: &Scene<'_>,
        (draws, pixels): (u32, u32),
    ) {
        slot.words = scene.count_words();
        slot.counts.copy(encoder, tallies, 0, u64::from(slot.words) * 4);
        slot.stats = FrameStats {
            layers: scene.sources.iter().map(|&id| (id, Tally::default())).collect(),
            charts: scene.charts().map(|column| (column.clone(), Vec::new())).collect(),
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
            let mut words = Vec::<u32>::new();
            if slot.counts.take(slot.words as usize, &mut words)? {
                let (tallies, mut rest) = words.split_at(Tally::of_layer(slot.stats.layers.len()) as usize);
                let tallies: &[Tally] = bytemuck::cast_slice(tallies);
                for (column, counts) in &mut slot.stats.charts {
                    *counts = rest.split_off(..column.levels.len()).unwrap_or_default().into();
                }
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

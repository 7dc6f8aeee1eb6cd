//! Counts and timestamps on their way back from the GPU. Nothing here waits.

use std::collections::VecDeque;
use std::time::Instant;

use mapsieve_analysis::Column;
use mapsieve_compute::gpu::{Download, Gpu, PassTimer, Timings};
use mapsieve_core::{Result, Shared};

use super::chain::Arguments;
use super::traffic::Submitted;
use super::{LayerId, Scene};
use crate::passes::LayerCounts;

/// Frames whose results may be under way. Further ones are drawn but not measured.
const DEPTH: usize = 8;

#[derive(Clone, Default)]
pub struct FrameStats {
    pub layers: Vec<(LayerId, LayerCounts)>,
    /// For each of `layers`.
    pub submitted: Vec<Submitted>,
    /// Those of each `draw_indirect`, if they were asked for.
    pub arguments: Vec<(LayerId, [u32; 4])>,
    /// The points in view by their code; see [`mapsieve_analysis::FilterSet::chart`].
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
    pub fn of(&self, layer: LayerId) -> LayerCounts {
        self.layers.iter().filter(|entry| entry.0 == layer).fold(
            LayerCounts::default(),
            |sum, (_, layer_counts)| LayerCounts {
                survivors: sum.survivors + layer_counts.survivors,
                drawn: sum.drawn + layer_counts.drawn,
                plotted: sum.plotted + layer_counts.plotted,
                filtered: sum.filtered + layer_counts.filtered,
                chunks: sum.chunks + layer_counts.chunks,
                ..sum
            },
        )
    }

    /// Those that went into the chunk cull.
    pub fn chunks_of(&self, layer: LayerId) -> u32 {
        self.layers
            .iter()
            .zip(&self.submitted)
            .filter(|(entry, _)| entry.0 == layer)
            .map(|(_, own)| own.chunks)
            .sum()
    }

    fn trace(&self, encoded: Instant) {
        let total =
            |count: fn(&LayerCounts) -> u32| self.layers.iter().map(|entry| u64::from(count(&entry.1))).sum();
        mapsieve_core::trace::add_frame(mapsieve_core::trace::Frame {
            encoded,
            gpu_ms: self.timings.total,
            passes: self.timings.spans.clone(),
            survivors: total(|layer_counts| layer_counts.survivors),
            drawn: total(|layer_counts| layer_counts.drawn + layer_counts.plotted),
        });
    }
}

pub struct Slot {
    pub timer: PassTimer,
    counts: Download,
    words: u32,
    stats: FrameStats,
    progress: Progress,
    encoded: Instant,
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
        Ok(Some(Slot {
            timer,
            counts,
            words,
            stats: FrameStats::default(),
            progress: Progress::Drawing,
            encoded: Instant::now(),
        }))
    }

    pub fn send(
        &mut self,
        mut slot: Slot,
        encoder: &mut wgpu::CommandEncoder,
        (tallies, arguments): (&wgpu::Buffer, &[Arguments]),
        scene: &Scene<'_>,
        mut stats: FrameStats,
    ) {
        slot.words = scene.count_words();
        for (buffer, sources) in arguments {
            encoder.copy_buffer_to_buffer(
                buffer,
                0,
                slot.counts.staging(),
                u64::from(slot.words) * 4,
                16 * sources.len() as u64,
            );
            slot.words += 4 * sources.len() as u32;
            stats.arguments.extend(sources.iter().map(|&source| (scene.sources[source], [0; 4])));
        }
        slot.counts.copy(encoder, tallies, 0, u64::from(scene.count_words()) * 4);
        slot.stats = FrameStats {
            layers: scene.sources.iter().map(|&id| (id, LayerCounts::default())).collect(),
            charts: scene.charts().map(|column| (column.clone(), Vec::new())).collect(),
            ..stats
        };
        (slot.progress, slot.encoded) = (Progress::Drawing, Instant::now());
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
                let (tallies, mut rest) =
                    words.split_at(LayerCounts::of_layer(slot.stats.layers.len()) as usize);
                let tallies: &[LayerCounts] = bytemuck::cast_slice(tallies);
                for (column, counts) in &mut slot.stats.charts {
                    *counts = rest.split_off(..column.levels.len()).unwrap_or_default().into();
                }
                slot.stats
                    .arguments
                    .iter_mut()
                    .zip(rest.as_chunks().0)
                    .for_each(|(entry, &words)| entry.1 = words);
                slot.stats.overflow = tallies[0].overflow;
                slot.stats
                    .layers
                    .iter_mut()
                    .zip(&tallies[1..])
                    .for_each(|(entry, &layer_counts)| entry.1 = layer_counts);
                slot.progress = Progress::Counted;
            }
        }
        let mut finished = Vec::new();
        while let Some(slot) = self.busy.front_mut().filter(|slot| slot.progress == Progress::Resolving)
            && let Some(timings) = slot.timer.take()?
        {
            let stats = FrameStats { timings, ..std::mem::take(&mut slot.stats) };
            stats.trace(slot.encoded);
            finished.push(stats);
            self.free.extend(self.busy.pop_front());
        }
        Ok(finished)
    }

    pub fn is_drained(&self) -> bool {
        self.busy.is_empty()
    }
}

//! The bytes that each pass reads and writes, worked out from a frame's counts and the buffers' layouts.
//! Caches, atomics and blending are left out, so these are the least that a pass can get by with.

use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_PARTS, CHUNK_POINTS};

use super::FrameStats;
use crate::passes::LayerCounts;

/// What the host gave the passes for one tally.
#[derive(Clone, Copy, Default)]
pub struct Submitted {
    pub chunks: u32,
    pub are_points: bool,
    pub has_word_flags: bool,
    pub has_styles: bool,
    /// The words that points are accumulated in.
    pub counters: u32,
    pub terms: u32,
    pub charts: u32,
}

impl FrameStats {
    /// `None` for a pass that has no such account.
    pub fn bytes_of(&self, pass: &str) -> Option<u64> {
        let picture = if pass == "draw" { 4 * u64::from(self.pixels) } else { 0 };
        let layers = self.layers.iter().zip(&self.submitted);
        layers
            .map(|((_, layer_counts), own)| own.bytes(pass, *layer_counts, self.pixels.into()))
            .sum::<Option<u64>>()
            .map(|bytes| bytes + picture)
    }
}

impl Submitted {
    fn bytes(self, pass: &str, layer_counts: LayerCounts, pixels: u64) -> Option<u64> {
        let [all, kept, tested, summed, drawn] =
            [self.chunks, layer_counts.chunks, layer_counts.tested, layer_counts.summed, layer_counts.drawn]
                .map(u64::from);
        let [points, counters, terms, charts] =
            [CHUNK_POINTS, self.counters, self.terms, self.charts].map(u64::from);
        let flags = |elements: u64| if self.has_word_flags { 4 * elements } else { elements / 8 };
        let (parts, style_code) = (kept * u64::from(CHUNK_PARTS), 2 * u64::from(self.has_styles));
        let is_crowded = u64::from(layer_counts.plotted > 0 || drawn < layer_counts.survivors.into());
        Some(match (pass, self.are_points) {
            ("scan", _) => 12 * all,
            ("chunk cull", true) => 36 * all + 12 * kept,
            ("chunk cull", false) => 60 * all + 4 * kept,
            ("flag", true) => 8 * tested + flags(tested),
            ("flag", false) => 16 * tested + 12 * u64::from(layer_counts.survivors) + flags(parts),
            ("compact", true) => (1 - is_crowded) * (flags(tested) + 4 * drawn),
            ("compact", false) => flags(parts) + 8 * u64::from(layer_counts.survivors) + 8 * drawn,
            ("arguments", true) => (1 - is_crowded) * (24 + style_code) * drawn,
            ("filter", true) => all * points / 8 * (3 + 20 * terms),
            ("charts", true) => charts * kept * points * 9 / 4,
            ("accumulate", true) => {
                4 * counters
                    + is_crowded
                        * (points * (8 * (kept - summed) + style_code * kept)
                            + 8 * u64::from(CHUNK_LEAVES) * summed)
            }
            ("shade", true) => 4 * counters + is_crowded * 4 * (counters + pixels),
            ("draw", true) => 12 * drawn + is_crowded * 4 * pixels,
            ("draw", false) => 32 * drawn,
            ("rebuild", _) => return None,
            _ => 0,
        })
    }
}

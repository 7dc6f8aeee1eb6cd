//! The shapes of a data layer, in blocks that each serve one region at some detail levels.

use mapsieve_geo::{Rect, morton};
use rayon::prelude::*;

use super::shapes::{Kind, LayerWriter, Part, ShapeBatch};

/// Parts to a block: a few hundred kilobytes, so that a view needs little beyond its edge.
const BLOCK_VERTICES: usize = 1 << 15;

/// What becomes of features beyond the last of some levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    /// A simpler version takes over.
    Simplified,
    /// They become dots, and before that fills without an outline.
    Solid,
    /// They become dots, and are too thin to lose their outline first.
    Stroke,
}

/// The [detail levels](mapsieve_geo::View::level) from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Levels {
    pub start: u8,
    pub end: u8,
    pub ending: Ending,
}

pub struct Block {
    pub levels: Levels,
    pub bounds: Rect,
    /// One layer.
    pub batch: ShapeBatch,
}

impl Block {
    pub fn new(levels: Levels, batch: ShapeBatch) -> Self {
        let bounds = batch.chunks.iter().map(|chunk| chunk.bounds).fold(Rect::EMPTY, Rect::union);
        Self { levels, bounds, batch }
    }

    /// Deals the parts of blocks of the same levels into new ones, in Morton order. Each old block comes
    /// with the number that is added to its rows.
    pub fn regroup(blocks: &[(u32, &Self)]) -> Vec<Self> {
        let chunks: Vec<_> = blocks
            .iter()
            .flat_map(|&(first_row, block)| {
                block.batch.chunks.iter().map(move |chunk| (first_row, &block.batch, chunk))
            })
            .collect();
        let mut parts = Vec::new();
        for (index, &(_, batch, chunk)) in (0_u32..).zip(&chunks) {
            parts.extend((0..chunk.parts).map(|part| {
                let (Part { bounds, .. }, vertices) = batch.part(chunk, part);
                (morton::encode(bounds.middle()), index, part as u16, vertices.len() as u16)
            }));
        }
        parts.par_sort_unstable();
        let mut filled = 0;
        let cuts: Vec<_> = parts
            .split_inclusive(|part| {
                filled = if filled >= BLOCK_VERTICES { 0 } else { filled } + usize::from(part.3);
                filled >= BLOCK_VERTICES
            })
            .collect();
        let write = |parts: &[(u64, u32, u16, u16)]| {
            let mut block = ShapeBatch::default();
            let mut writer = LayerWriter::new(&mut block, "");
            for &(_, index, part, _) in parts {
                let (first_row, batch, chunk) = chunks[index as usize];
                let (Part { row, distance, .. }, vertices) = batch.part(chunk, part.into());
                writer.push_part(chunk.kind, first_row + row, vertices, distance);
            }
            writer.finish();
            block.words.shrink_to_fit();
            Self::new(blocks[0].1.levels, block)
        };
        cuts.into_par_iter().map(write).collect()
    }

    pub fn has_fills(&self) -> bool {
        self.batch.chunks.iter().any(|chunk| chunk.kind == Kind::Fill)
    }
}

//! The shapes of a data layer, in blocks that each serve one region at some detail levels.

use mapsieve_geo::{Rect, morton};
use rayon::prelude::*;

use crate::shapes::{Kind, LayerWriter, Part, ShapeBatch};

/// The vertices in a block. That is a few hundred kilobytes, so that a view needs little beyond its edge.
const BLOCK_VERTICES: usize = 1 << 15;

/// What becomes of a block's features when the view zooms out beyond its last level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LevelEnding {
    /// A simpler version takes over.
    Simplified,
    /// The features become dots, and before that fills without an outline.
    Solid,
    /// The features become dots, and are too thin to lose their outline first.
    Stroke,
}

/// The [detail levels](mapsieve_geo::View::level) from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Levels {
    pub start: u8,
    pub end: u8,
    pub ending: LevelEnding,
}

/// Sorts a part by its position, and says where to find it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PartKey {
    morton: u64,
    chunk: u32,
    part: u16,
    vertices: u16,
}

/// Reads a block's shapes from disk. What cannot be read is left out.
type ReadBatch = dyn Fn() -> ShapeBatch + Send + Sync;

/// Some shapes, which are all of one layer.
pub struct Block {
    pub levels: Levels,
    pub bounds: Rect,
    /// One more than the greatest row.
    pub rows: u32,
    pub has_fills: bool,
    /// Empty if the block is stored.
    pub batch: ShapeBatch,
    pub stored: Option<Box<ReadBatch>>,
}

impl Block {
    pub fn new(levels: Levels, batch: ShapeBatch) -> Self {
        let bounds = batch.chunks.iter().map(|chunk| chunk.bounds).fold(Rect::EMPTY, Rect::union);
        let has_fills = batch.chunks.iter().any(|chunk| chunk.kind == Kind::Fill);
        Self { levels, bounds, rows: batch.layers[0].rows, has_fills, batch, stored: None }
    }

    /// Sorts the parts of blocks of the same levels into new blocks, in Morton order. Each old block comes with
    /// the number that is added to its rows.
    pub fn regroup(blocks: &[(u32, &Self)]) -> Vec<Self> {
        let Some((_, Self { levels, .. })) = blocks.first() else { return Vec::new() };
        let chunks: Vec<_> = blocks
            .iter()
            .flat_map(|&(first_row, block)| {
                block.batch.chunks.iter().map(move |chunk| (first_row, &block.batch, chunk))
            })
            .collect();
        let mut keys = Vec::new();
        for (index, &(_, batch, chunk)) in (0_u32..).zip(&chunks) {
            keys.extend((0..chunk.parts).map(|part| {
                let (Part { bounds, .. }, vertices) = batch.part(chunk, part);
                let morton = morton::encode(bounds.middle());
                PartKey { morton, chunk: index, part: part as u16, vertices: vertices.len() as u16 }
            }));
        }
        keys.par_sort_unstable();
        let mut filled = 0;
        let groups = keys.split_inclusive(|key| {
            filled = if filled >= BLOCK_VERTICES { 0 } else { filled } + usize::from(key.vertices);
            filled >= BLOCK_VERTICES
        });
        let write = |keys: &[PartKey]| {
            let mut block = ShapeBatch::default();
            let mut writer = LayerWriter::new(&mut block, "");
            for key in keys {
                let (first_row, batch, chunk) = chunks[key.chunk as usize];
                let (Part { row, distance, .. }, vertices) = batch.part(chunk, key.part.into());
                writer.push_part(chunk.kind, first_row + row, vertices, distance);
            }
            writer.finish();
            block.words.shrink_to_fit();
            Self::new(*levels, block)
        };
        groups.collect::<Vec<_>>().into_par_iter().map(write).collect()
    }
}

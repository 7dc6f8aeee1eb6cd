//! The points of a data layer.

use rayon::prelude::*;

use crate::geo::{Position, Rect};

/// Points to a chunk: what one workgroup flags.
pub const CHUNK_POINTS: u32 = 4096;

pub struct PointBatch {
    pub positions: Vec<Position>,
    /// The bounds of each run of [`CHUNK_POINTS`] positions.
    pub chunks: Vec<Rect>,
}

impl PointBatch {
    pub fn new(positions: Vec<Position>) -> Self {
        let chunks = positions.par_chunks(CHUNK_POINTS as usize).map(Rect::around).collect();
        Self { positions, chunks }
    }
}

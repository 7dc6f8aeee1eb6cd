//! Morton keys over one extent for each data set.

use mapsieve_core::{Error, Result};
use mapsieve_geo::{Position, Rect, morton};

use crate::gpu::{Shader, gpu_struct};
use crate::primitives::{CompactArguments, KeyType};

/// How finely keys divide the extent's longer side. Cells are square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyBits {
    /// 16 bits an axis: over the whole world, cells of 611 m.
    Narrow,
    /// 32 bits an axis, which tells all positions apart.
    Wide,
}

impl KeyBits {
    pub(super) fn key_type(self) -> KeyType {
        if self == Self::Narrow { KeyType::U32 } else { KeyType::U64 }
    }
}

gpu_struct! {
    /// The parameters of a quadtree, as kernels take them.
    pub struct Tree {
        low: [u32; 2],
        high: [u32; 2],
        /// Scales the extent's longer side up to 32 bits. A power of two keeps cell borders on whole positions.
        shift: u32,
        len: u32,
        /// The level of the node table, or of a thinning.
        level: u32,
        /// The last level that the keys order.
        depth: u32,
    }
}

gpu_struct! {
    /// An occupied cell.
    pub struct Node {
        /// Its least 64-bit key, the low word first. A 32-bit key is the high word.
        prefix: [u32; 2],
        /// Its first point.
        start: u32,
        /// One past its last point.
        end: u32,
    }
}

impl Tree {
    pub fn new(len: u32, extent: Rect, bits: KeyBits, level: u32) -> Result<Self> {
        let (low, high) = (extent.min, [0, 1].map(|axis| extent.max[axis].max(extent.min[axis])));
        let shift = (high[0] - low[0]).max(high[1] - low[1]).leading_zeros().min(31);
        Self { low, high, shift, len, level: 0, depth: if bits == KeyBits::Narrow { 16 } else { 32 } }
            .at_level(level)
    }

    pub fn at_level(self, level: u32) -> Result<Self> {
        if level > self.depth {
            return Err(Error::usage(format!("these keys have levels 0 to {}, not {level}", self.depth)));
        }
        Ok(Self { level, ..self })
    }

    /// The least key in the cell of `level` that holds `at`. Positions outside the extent are clamped to it.
    pub fn prefix(&self, at: Position, level: u32) -> u64 {
        let key =
            morton::encode([0, 1].map(|axis| {
                (at[axis].clamp(self.low[axis], self.high[axis]) - self.low[axis]) << self.shift
            }));
        key & !u64::MAX.checked_shr(2 * level).unwrap_or(0)
    }

    /// The most cells of its level that can be occupied.
    pub fn max_cells(&self) -> u32 {
        4_u32.checked_pow(self.level).map_or(self.len, |cells| cells.min(self.len))
    }

    pub fn declare_in(shader: Shader) -> Shader {
        shader.declare::<Self>().declare::<CompactArguments>()
    }
}

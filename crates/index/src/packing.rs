//! Positions as offsets within their chunk's box, in as few whole bytes as that box needs.

use mapsieve_geo::{Position, Rect};

fn bits(bounds: Rect, axis: usize) -> u32 {
    32 - (bounds.max[axis] - bounds.min[axis]).leading_zeros()
}

/// The bytes of one position.
pub fn width(bounds: Rect) -> usize {
    (bits(bounds, 0) + bits(bounds, 1)).div_ceil(8) as usize
}

pub fn pack(positions: &[Position], bounds: Rect, out: &mut Vec<u8>) {
    let (shift, width) = (bits(bounds, 0), width(bounds));
    for [x, y] in positions {
        let offsets = u64::from(x - bounds.min[0]) | u64::from(y - bounds.min[1]) << shift;
        // A copy of fixed length is a single store.
        out.extend(offsets.to_le_bytes());
        out.truncate(out.len() - 8 + width);
    }
}

/// Adds `count` positions to `out`. Eight more bytes of any value must follow them in `bytes`.
pub fn unpack(bytes: &[u8], bounds: Rect, count: usize, out: &mut Vec<Position>) {
    let (shift, width) = (bits(bounds, 0), width(bounds));
    let masks = [0, 1].map(|axis| (1_u64 << bits(bounds, axis)) - 1);
    let position = |index: usize| {
        let word = u64::from_le(bytemuck::pod_read_unaligned(&bytes[index * width..][..8]));
        let [x, y] = [word & masks[0], word >> shift & masks[1]];
        [bounds.min[0].wrapping_add(x as u32), bounds.min[1].wrapping_add(y as u32)]
    };
    out.extend((0..count).map(position));
}

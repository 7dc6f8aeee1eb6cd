//! Morton (Z-order) keys: x in the even bits, y in the odd ones.

use rayon::prelude::*;

use super::Position;

#[inline]
pub fn encode([x, y]: Position) -> u64 {
    spread(x) | spread(y) << 1
}

#[inline]
pub fn decode(key: u64) -> Position {
    [gather(key), gather(key >> 1)]
}

/// Sorts positions by their Morton keys, in place and on every core.
pub fn sort(positions: &mut [Position]) {
    let halves = |key: u64| [key as u32, (key >> 32) as u32];
    let whole = |[low, high]: Position| u64::from(high) << 32 | u64::from(low);
    positions.par_iter_mut().for_each(|at| *at = halves(encode(*at)));
    positions.par_sort_unstable_by_key(|&key| whole(key));
    positions.par_iter_mut().for_each(|key| *key = decode(whole(*key)));
}

const MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

#[inline]
fn spread(value: u32) -> u64 {
    (0..5).rev().fold(u64::from(value), |bits, step| (bits | bits << (1 << step)) & MASKS[step])
}

#[inline]
fn gather(key: u64) -> u32 {
    (0..5).fold(key & MASKS[0], |bits, step| (bits | bits >> (1 << step)) & MASKS[step + 1]) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_interleave_bits_and_decode() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let [x, y] = [random.u32(..), random.u32(..)];
            let pair = |bit: u32| u64::from(x >> bit & 1 | (y >> bit & 1) << 1) << (2 * bit);
            assert_eq!(encode([x, y]), (0..32).map(pair).sum::<u64>());
            assert_eq!(decode(encode([x, y])), [x, y]);
        }
    }
}

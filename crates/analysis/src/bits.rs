//! A bit set.

use rayon::prelude::*;

/// A bit set in which index `n` is bit `n % 32` of word `n / 32`, as on the GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bits(pub Vec<u32>);

impl Bits {
    pub(super) fn zeroed(len: usize) -> Self {
        Self(vec![0; len.div_ceil(32)])
    }

    pub fn from_fn(len: usize, is_set: impl Fn(usize) -> bool + Sync) -> Self {
        let word = |word: usize| Self::pack((32 * word..len.min(32 * word + 32)).map(&is_set));
        Self((0..len.div_ceil(32)).into_par_iter().with_min_len(4096).map(word).collect())
    }

    /// Packs up to 32 bits into a word, the lowest first.
    #[inline]
    pub fn pack(bits: impl Iterator<Item = bool>) -> u32 {
        bits.enumerate().fold(0, |word, (place, bit)| word | u32::from(bit) << place)
    }

    /// The indices of the bits that are set in `word`, which is the `index`th of its bit set.
    pub(super) fn unpack(index: usize, mut word: u32) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let place = (word != 0).then_some(word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some(32 * index + place)
        })
    }

    #[inline]
    pub fn get(&self, index: usize) -> bool {
        self.0[index / 32] >> (index % 32) & 1 == 1
    }

    pub fn set(&mut self, index: usize) {
        self.0[index / 32] |= 1 << (index % 32);
    }
}

//! The mask, the charts and the colours of points whose fields the GPU cannot hold. Workers make them in place of the GPU.

use std::ops::Range;

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared};
use mapsieve_geo::Rect;
use mapsieve_mesh::CHUNK_LEAVES;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::{
    Bits, CATEGORIES, CodePages, Coloring, Column, Cover, FeatureIndex, FeatureStyles, FilterSet, LeafCodes,
    Mask, NO_VALUE, SELECTED_BIT,
};

/// The style codes that stand for a chunk: one for each leaf, one for all its points, and one that fills the word.
pub const CHUNK_LEAF_CODES: usize = CHUNK_LEAVES as usize + 2;

/// The chunks whose codes are read at once. They stay in a core's cache.
const BATCH_CHUNKS: usize = 16;

/// Style codes, combined as those in one counter are.
#[derive(Clone, Copy, Default)]
struct StyleSum {
    top: u16,
    /// The votes for each category, or else the number of values and their sums.
    sums: [u32; CATEGORIES + 2],
}

impl StyleSum {
    /// Adds each code as often as the 0 or 1 that comes with it.
    fn of(coloring: Coloring, codes: impl Iterator<Item = (u16, u32)> + Clone) -> Self {
        let top = codes.clone().map(|(code, kept)| (code >> 8) * kept as u16).max().unwrap_or(0);
        let mut sums = [0; CATEGORIES + 2];
        match coloring {
            Coloring::None | Coloring::Plain => {}
            Coloring::Category => {
                codes.for_each(|(code, kept)| sums[usize::from(code as u8).min(CATEGORIES + 1)] += kept);
            }
            Coloring::Ramp => {
                let valued = codes
                    .map(|(code, kept)| (u32::from(code as u8), kept * u32::from(code as u8 != NO_VALUE)));
                (sums[0], sums[1]) =
                    valued.fold((0, 0), |(count, sum), (index, kept)| (count + kept, sum + index * kept));
            }
            Coloring::True => codes.for_each(|(code, kept)| {
                sums[0] += kept;
                (0..3).for_each(|channel| sums[1 + channel] += kept * u32::from(code >> (5 * channel) & 31));
            }),
        }
        Self { top, sums }
    }

    fn add(&mut self, other: Self) {
        self.top = self.top.max(other.top);
        self.sums.iter_mut().zip(other.sums).for_each(|(sum, other)| *sum += other);
    }

    /// The mean or the commonest colour, with the greatest size, and selected if any is.
    fn code(self, coloring: Coloring) -> u16 {
        let mean = |sum: usize| {
            (self.sums[sum] + self.sums[0] / 2).checked_div(self.sums[0]).map(|mean| mean as u16)
        };
        match coloring {
            Coloring::None | Coloring::Plain => self.top << 8,
            Coloring::Ramp => self.top << 8 | mean(1).unwrap_or(NO_VALUE.into()),
            Coloring::Category => {
                let commonest = (0..self.sums.len()).rev().max_by_key(|&category| self.sums[category]);
                self.top << 8
                    | commonest.filter(|&category| category <= CATEGORIES).unwrap_or(NO_VALUE.into()) as u16
            }
            Coloring::True => (0..3).fold(self.top << 8 & SELECTED_BIT, |code, channel| {
                code | mean(1 + channel).unwrap_or(0) << (5 * channel)
            }),
        }
    }
}

/// A byte for each bit, the lowest first.
fn spread(bits: u8) -> [u8; 8] {
    let chosen = (u64::from(bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
    ((chosen + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101).to_le_bytes()
}

impl FilterSet {
    /// A bit for each slot of some chunks, which is set if its point passes.
    fn words_of(&self, chunks: Range<usize>) -> Vec<u32> {
        let range = chunks.start * CHUNK / 32..chunks.end * CHUNK / 32;
        let mut words = self
            .expression_mask
            .as_ref()
            .map_or(vec![u32::MAX; range.len()], |mask| mask.bits.0[range].to_vec());
        for filter in &self.field_filters {
            let mut keeps = vec![0_u8; 1 << 16];
            (0..filter.column.buckets.len()).for_each(|code| keeps[code] = filter.keep.get(code).into());
            for (word, codes) in
                words.iter_mut().zip(filter.column.codes.of_chunks(chunks.clone()).as_chunks::<32>().0)
            {
                *word &= (0..32)
                    .fold(0, |bits, place| bits | u32::from(keeps[usize::from(codes[place])]) << place);
            }
        }
        words
    }
}

impl FeatureIndex {
    fn batch(&self, number: usize) -> Range<usize> {
        number * BATCH_CHUNKS..self.chunks().min((number + 1) * BATCH_CHUNKS)
    }

    /// One mask for all filters on the points.
    pub fn passing_points(&self, gpu: &Gpu, filters: &FilterSet) -> Result<Mask> {
        let mut bits = Bits::zeroed(self.first_shape());
        let batches = bits.0.par_chunks_mut(BATCH_CHUNKS * CHUNK / 32).enumerate();
        batches.for_each(|(number, words)| words.copy_from_slice(&filters.words_of(self.batch(number))));
        Mask::new(gpu, self.checked(bits)?, self.first_shape())
    }

    pub fn leaf_codes(&self, gpu: &Gpu, styles: &FeatureStyles, mask: Option<&Mask>) -> Result<LeafCodes> {
        let (mut codes, coloring) = (vec![0; self.chunks() * CHUNK_LEAF_CODES], styles.coloring);
        codes.par_chunks_mut(BATCH_CHUNKS * CHUNK_LEAF_CODES).enumerate().for_each(|(number, codes)| {
            let (of_points, mut kept) = (styles.of_chunks(self.batch(number)), [1_u8; CHUNK]);
            for ((chunk, codes), of_points) in
                self.batch(number).zip(codes.chunks_mut(CHUNK_LEAF_CODES)).zip(of_points.chunks(CHUNK))
            {
                // A byte for each point lets the sums be vectorised.
                let words = mask.iter().flat_map(|mask| &mask.bits.0[chunk * CHUNK / 32..]);
                for (kept, word) in kept.as_chunks_mut::<32>().0.iter_mut().zip(words) {
                    *kept = bytemuck::cast(word.to_le_bytes().map(spread));
                }
                let (mut all, mut start) = (StyleSum::default(), 0);
                for (code, leaf) in codes
                    .iter_mut()
                    .zip(self.leaves_of(chunk).iter())
                    .take_while(|(_, leaf)| leaf.count() > 0)
                {
                    let places = start..CHUNK.min(start + leaf.count() as usize);
                    let members = of_points[places.clone()].iter().zip(&kept[places.clone()]);
                    let sum = StyleSum::of(coloring, members.map(|(&code, &kept)| (code, kept.into())));
                    (*code, start) = (sum.code(coloring), places.end);
                    all.add(sum);
                }
                codes[CHUNK_LEAVES as usize] = all.code(coloring);
            }
        });
        let pages = CodePages::new(gpu, self.chunks(), CHUNK_LEAF_CODES, |index| codes[index])?;
        self.checked(LeafCodes { codes, pages })
    }

    /// Does what [`FilterSet::chart`] does, for the points in the view that `cover` describes.
    pub fn chart_points(
        &self,
        filters: &FilterSet,
        column: &Shared<Column>,
        cover: impl Fn(Rect) -> Cover + Sync,
    ) -> Vec<u32> {
        let (others, empty) = (filters.without(column), || vec![0; column.buckets.len()]);
        let add = |mut counts: Vec<u32>, number: usize| {
            let covers: Vec<_> = self.batch(number).map(|chunk| cover(self.chunk(chunk).bounds)).collect();
            if covers.iter().all(|&cover| cover == Cover::Outside) {
                return counts;
            }
            let (words, codes) =
                (others.words_of(self.batch(number)), column.codes.of_chunks(self.batch(number)));
            for (index, chunk) in
                self.batch(number).enumerate().filter(|&(index, _)| covers[index] != Cover::Outside)
            {
                let places = index * CHUNK..index * CHUNK + self.chunk(chunk).count as usize;
                let mut count =
                    |place: usize| counts[usize::from(codes[place])] += words[place / 32] >> (place % 32) & 1;
                if covers[index] == Cover::Inside {
                    places.for_each(count);
                } else {
                    let positions = self.positions_of(chunk);
                    let seen = places
                        .zip(positions.iter())
                        .filter(|&(_, &at)| cover(Rect { min: at, max: at }) != Cover::Outside);
                    seen.for_each(|(place, _)| count(place));
                }
            }
            counts
        };
        let batches = (0..self.chunks().div_ceil(BATCH_CHUNKS)).into_par_iter().with_min_len(16);
        batches.fold(empty, add).reduce(empty, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_are_spread_over_bytes() {
        assert!((0..=u8::MAX).all(|bits| spread(bits) == std::array::from_fn(|place| bits >> place & 1)));
    }

    #[test]
    fn a_leaf_has_the_mean_or_the_commonest_colour_of_the_points_that_pass() {
        let code =
            |coloring, codes: &[(u16, u32)]| StyleSum::of(coloring, codes.iter().copied()).code(coloring);
        let codes = [(0x2003, 1), (0xa008, 1), (0x2008, 1), (0x30ff, 1), (0xf003, 0), (0x2003, 0)];
        assert_eq!(
            [Coloring::Plain, Coloring::Ramp, Coloring::Category].map(|coloring| code(coloring, &codes)),
            [0xa000, 0xa006, 0xa008]
        );
        assert_eq!(
            [Coloring::Ramp, Coloring::Category].map(|coloring| code(coloring, &[(0x20ff, 1)])),
            [0x20ff; 2]
        );
        assert_eq!(
            code(Coloring::True, &[(0x8000 | 31 << 10 | 4, 1), (1 << 10 | 2 << 5, 1)]),
            0x8000 | 16 << 10 | 1 << 5 | 2
        );
    }
}

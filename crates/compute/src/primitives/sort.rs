//! A stable least-significant-digit radix sort.
//!
//! A survey finds which digits vary and whether the keys are in order already. Then each *round*
//! counts one digit in every tile, scans the counts, and scatters. The digits that vary take the
//! last rounds and the earlier ones do nothing, so the result always ends in the same buffers and
//! the host never needs to know how many rounds ran.

use mapsieve_core::Result;

use super::{Clear, LANES, Scan, check_fits, check_holds, ensure, pass};
use crate::gpu::{Buffer, Gpu, Kernel, Shader, gpu_struct};

const DIGIT_BITS: u32 = 8;
const RADIX: u32 = 1 << DIGIT_BITS;

/// How keys are stored and ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyType {
    /// `u32`.
    U32,
    /// `u64`, the low word first.
    U64,
    /// `f32` in numeric order. The two zeros are equal; every NaN is equal, and comes last.
    F32,
}

impl KeyType {
    fn words(self) -> u32 {
        if self == Self::U64 { 2 } else { 1 }
    }

    fn digits(self) -> u32 {
        self.words() * 32 / DIGIT_BITS
    }

    pub(crate) fn shader_part(self) -> &'static str {
        match self {
            Self::U32 => "primitives/key_u32",
            Self::U64 => "primitives/key_u64",
            Self::F32 => "primitives/key_f32",
        }
    }

    /// An integer that orders as the key with these bits does.
    pub(super) fn rank(self, bits: u64) -> u64 {
        let number = f32::from_bits(bits as u32) + 0.0;
        match self {
            Self::F32 if number.is_nan() => u64::MAX,
            Self::F32 if number < 0.0 => (!number.to_bits()).into(),
            Self::F32 => (number.to_bits() | 1 << 31).into(),
            _ => bits,
        }
    }
}

gpu_struct! {
    struct SortRound {
        len: u32,
        tiles: u32,
        round: u32,
    }
}

/// How a tile of keys is laid over a workgroup.
struct TileLayout {
    lanes: u32,
    items: u32,
    /// The most groups of lanes that rank together: subgroups, or runs of 32.
    teams: u32,
    by_subgroup: bool,
}

impl TileLayout {
    fn new(gpu: &Gpu, keys: KeyType) -> Self {
        // The fastest on an H100; a few more items cost registers, and with them a workgroup on each core.
        let (lanes, items) = (512, if keys == KeyType::U64 { 7 } else { 11 });
        let fitting = [lanes, LANES].into_iter().find_map(|lanes| {
            let teams = lanes / gpu.caps.min_subgroup_lanes;
            // Each team counts every digit in 16 bits; the keys then pass through the same memory.
            let bytes = (teams * RADIX * 2).max(lanes * items * 4) + RADIX * 4 + lanes;
            let fits = lanes <= gpu.caps.workgroup_lanes && bytes <= gpu.caps.workgroup_bytes;
            (gpu.caps.subgroups && fits).then_some(Self { lanes, items, teams, by_subgroup: true })
        });
        fitting.unwrap_or(Self { lanes: LANES, items: 13, teams: LANES / 32, by_subgroup: false })
    }

    fn shader(&self, gpu: &Gpu, name: &'static str, keys: KeyType) -> Shader {
        let constants = [
            ("LANES", self.lanes),
            ("ITEMS", self.items),
            ("DIGIT_BITS", DIGIT_BITS),
            ("ROUNDS", keys.digits()),
            ("TEAMS", self.teams),
            ("BALLOT_WORDS", gpu.caps.max_subgroup_lanes.div_ceil(32)),
        ];
        Shader::new(name).declare::<SortRound>().with(keys.shader_part()).constants(constants)
    }
}

struct Pairs {
    keys: Buffer,
    indices: Buffer,
}

/// The parts of a round, which can be timed apart.
#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Histogram,
    Scan,
    Scatter,
}

impl Phase {
    pub const ALL: [(Self, &str); 3] =
        [(Self::Histogram, "sort: histogram"), (Self::Scan, "sort: scan"), (Self::Scatter, "sort: scatter")];
}

struct Round {
    settings: Buffer,
    count: Kernel,
    scatter: Kernel,
}

/// Sorts keys, and gives each one's index in the input. Equal keys keep their order.
///
/// Use a [`Gather`](super::Gather) to put other columns in that order.
pub struct Sort {
    gpu: Gpu,
    len: u32,
    key_type: KeyType,
    tiles: u32,
    /// The buffers that the rounds alternate between. The last round writes the first of them.
    pairs: [Pairs; 2],
    survey: Buffer,
    counts: Buffer,
    offsets: Buffer,
    clear: Clear,
    take_survey: Kernel,
    scan: Scan,
    rounds: Vec<Round>,
}

impl Sort {
    pub fn new(gpu: &Gpu, len: u32, key_type: KeyType) -> Result<Self> {
        let key_words = len.max(1).saturating_mul(key_type.words());
        check_fits::<u32>(gpu, "a sort", key_words)?;
        let layout = TileLayout::new(gpu, key_type);
        let tiles = len.div_ceil(layout.lanes * layout.items);
        let counters = tiles * RADIX;
        let what = format!("sorting {} keys", mapsieve_core::text::grouped(len.into()));
        gpu.check_capacity(&what, 8 * (u64::from(key_words) + u64::from(len) + u64::from(counters)))?;
        let pair = || {
            let keys = gpu.scratch::<u32>("sorted keys", key_words)?;
            gpu.scratch::<u32>("sorted indices", len).map(|indices| Pairs { keys, indices })
        };
        let count = |survey: bool| {
            Kernel::new(
                gpu,
                &layout.shader(gpu, "primitives/sort_count", key_type).constant("SURVEY", survey),
            )
        };
        let ranking =
            if layout.by_subgroup { "primitives/sort_rank_ballots" } else { "primitives/sort_rank_bitmaps" };
        let scatter = layout.shader(gpu, "primitives/sort_scatter", key_type).with(ranking);
        let round = |round| {
            Ok(Round {
                settings: gpu.uniform("sort round", &SortRound { len, tiles, round })?,
                count: count(false),
                scatter: Kernel::new(gpu, &scatter),
            })
        };
        Ok(Self {
            gpu: gpu.clone(),
            len,
            key_type,
            tiles,
            pairs: [pair()?, pair()?],
            survey: gpu.storage::<u32>("sort survey", 4_u32)?,
            counts: gpu.scratch::<u32>("digit counts", counters)?,
            offsets: gpu.scratch::<u32>("digit offsets", counters)?,
            clear: Clear::new(gpu),
            take_survey: count(true),
            scan: Scan::new(gpu, counters)?,
            rounds: (0..key_type.digits()).map(round).collect::<Result<_>>()?,
        })
    }

    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, keys: &wgpu::Buffer) -> Result<()> {
        (0..self.steps()).try_for_each(|step| self.encode_step(encoder, keys, step))
    }

    pub fn steps(&self) -> usize {
        self.rounds.len()
    }

    pub fn encode_step(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        keys: &wgpu::Buffer,
        step: usize,
    ) -> Result<()> {
        check_holds::<u32>(&[keys], self.len.max(1) * self.key_type.words())?;
        self.record_step(&mut pass(encoder, "sort"), keys, step);
        Ok(())
    }

    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, keys: &wgpu::Buffer) {
        (0..self.steps()).for_each(|step| self.record_step(pass, keys, step));
    }

    pub fn record_step(&mut self, pass: &mut wgpu::ComputePass<'_>, input: &wgpu::Buffer, step: usize) {
        for (phase, _) in Phase::ALL {
            self.record_phase(pass, input, step, phase);
        }
    }

    pub(crate) fn record_phase(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        input: &wgpu::Buffer,
        step: usize,
        phase: Phase,
    ) {
        let later = self.steps() - 1 - step;
        let (Pairs { keys, indices }, earlier) = (&self.pairs[later % 2], &self.pairs[1 - later % 2]);
        let Round { settings, count, scatter } = &mut self.rounds[step];
        let counting: [&wgpu::Buffer; 5] = [settings, input, &earlier.keys, &self.survey, &self.counts];
        match phase {
            Phase::Histogram if step == 0 => {
                self.clear.record(pass, &self.survey);
                self.take_survey.run(pass, &counting, self.tiles);
            }
            Phase::Histogram => count.run(pass, &counting, self.tiles),
            Phase::Scan => self.scan.record(pass, &self.counts, &self.offsets),
            Phase::Scatter => {
                let (survey, offsets) = (&self.survey, &self.offsets);
                let buffers =
                    [settings, input, &earlier.keys, survey, offsets, &earlier.indices, keys, indices];
                scatter.run(pass, &buffers, self.tiles);
            }
        }
    }

    pub fn keys(&self) -> &wgpu::Buffer {
        &self.pairs[0].keys
    }

    /// For each sorted key, its index in the input.
    pub fn indices(&self) -> &wgpu::Buffer {
        &self.pairs[0].indices
    }

    /// Reads the last sort back, and checks that it is an ordered permutation of `input`.
    pub fn verify(&self, input: &wgpu::Buffer) -> Result<()> {
        let (before, after) = (self.read_keys(input)?, self.read_keys(self.keys())?);
        ensure(after.is_sorted_by_key(|&key| self.key_type.rank(key)), "sorted keys decrease")?;
        let indices = self.gpu.read::<u32>(self.indices(), self.len)?;
        let is_permutation = checksum(&before, 0..) == checksum(&after, indices);
        ensure(is_permutation, "sorted pairs are no permutation of the input")?;
        self.scan.verify(&self.counts, &self.offsets)
    }

    pub(super) fn read_keys(&self, keys: &wgpu::Buffer) -> Result<Vec<u64>> {
        if self.key_type == KeyType::U64 {
            return self.gpu.read(keys, self.len);
        }
        Ok(self.gpu.read::<u32>(keys, self.len)?.into_iter().map(u64::from).collect())
    }

    /// The number of rounds that scattered, as the survey decided.
    #[cfg(test)]
    pub(super) fn varying_digits(&self) -> u32 {
        let [low, high, unsorted] = self.gpu.read::<[u32; 3]>(&self.survey, 1).unwrap()[0];
        unsorted
            * [low, high].map(u32::to_le_bytes).as_flattened().iter().filter(|&&digit| digit != 0).count()
                as u32
    }

    #[cfg(test)]
    pub(super) fn ranks_by_subgroup(gpu: &Gpu) -> bool {
        TileLayout::new(gpu, KeyType::U32).by_subgroup
    }
}

/// A checksum of keys and their indices that does not depend on their order.
fn checksum(keys: &[u64], indices: impl IntoIterator<Item = u32>) -> u64 {
    let hash = |seed: u64| fastrand::Rng::with_seed(seed).u64(..);
    keys.iter().zip(indices).fold(0, |sum, (&key, index)| sum.wrapping_add(hash(key ^ hash(index.into()))))
}

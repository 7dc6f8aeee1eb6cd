//! The ways in which the culls can do their work, so that they can be compared.

use mapsieve_compute::gpu::{Gpu, Shader};
use mapsieve_compute::primitives::LANES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Cull {
    /// Survivors keep their order, by a prefix sum.
    #[default]
    Scan,
    /// Each chunk takes its place from an atomic counter, so overlapping features may flicker.
    Atomic,
    /// All that is submitted is drawn.
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    pub cull: Cull,
    /// Whether to use a `u32` for each flag and a scan over each, as in textbooks, in place of a bit and a
    /// count for each chunk.
    pub has_word_flags: bool,
    pub skips_chunks: bool,
    pub is_portable: bool,
    /// Invocations to a workgroup of the chunk cull, the flags and the compaction.
    pub lanes: u32,
}

impl Default for Strategy {
    fn default() -> Self {
        Self { cull: Cull::Scan, has_word_flags: false, skips_chunks: true, is_portable: false, lanes: LANES }
    }
}

/// The name of a choice, and the function that makes it.
pub type Choice = (&'static str, fn(Strategy) -> Strategy);

impl Strategy {
    /// Every choice, in groups whose members exclude each other.
    pub const CHOICES: [&[Choice]; 5] = [
        &[
            ("scan", |base| Self { cull: Cull::Scan, ..base }),
            ("atomic", |base| Self { cull: Cull::Atomic, ..base }),
            ("no culling", |base| Self { cull: Cull::Off, ..base }),
        ],
        &[
            ("one-bit flags", |base| Self { has_word_flags: false, ..base }),
            ("u32 flags", |base| Self { has_word_flags: true, ..base }),
        ],
        &[
            ("skip chunks", |base| Self { skips_chunks: true, ..base }),
            ("test every chunk", |base| Self { skips_chunks: false, ..base }),
        ],
        &[
            ("subgroups", |base| Self { is_portable: false, ..base }),
            ("portable", |base| Self { is_portable: true, ..base }),
        ],
        &[
            ("128 lanes", |base| Self { lanes: 128, ..base }),
            ("256 lanes", |base| Self { lanes: 256, ..base }),
            ("512 lanes", |base| Self { lanes: 512, ..base }),
            ("1024 lanes", |base| Self { lanes: 1024, ..base }),
        ],
    ];

    /// Whether the strategy reads every point, and so needs them all on the GPU.
    pub fn reads_all(self) -> bool {
        self.cull == Cull::Off || !self.skips_chunks
    }

    pub fn runs_on(self, gpu: &Gpu) -> bool {
        (self.is_portable || gpu.caps.subgroups) && self.lanes <= gpu.caps.workgroup_lanes
    }

    /// A handle to the same device that compiles the kernels which this strategy calls for.
    pub fn device(self, gpu: &Gpu) -> Gpu {
        let mut gpu = gpu.clone();
        gpu.caps.subgroups &= !self.is_portable;
        gpu
    }

    /// The words that the flags of so many elements take.
    pub fn flag_words(self, elements: u64) -> u64 {
        if self.has_word_flags { elements } else { elements / 32 }
    }

    /// Tells a shader how the flags are stored.
    pub(super) fn flags_in(self, shader: Shader) -> Shader {
        shader.constant("WORD_FLAGS", self.has_word_flags)
    }

    /// Sets the constants of a shader that is a stage of a cull.
    pub(super) fn applied_to(self, shader: Shader) -> Shader {
        self.flags_in(shader).constant("LANES", self.lanes).constant("ATOMIC", self.cull == Cull::Atomic)
    }
}

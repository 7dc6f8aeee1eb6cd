//! The ways in which the chains can do their work, so that they can be compared.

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
    /// A `u32` for each flag and a scan over each, as in textbooks, in place of a bit and a count for each chunk.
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

/// A name, and what it changes.
pub type Choice = (&'static str, fn(Strategy) -> Strategy);

impl Strategy {
    /// In groups that exclude each other.
    pub const CHOICES: [&[Choice]; 5] = [
        &[
            ("scan", |own| Self { cull: Cull::Scan, ..own }),
            ("atomic", |own| Self { cull: Cull::Atomic, ..own }),
            ("no culling", |own| Self { cull: Cull::Off, ..own }),
        ],
        &[
            ("one-bit flags", |own| Self { has_word_flags: false, ..own }),
            ("u32 flags", |own| Self { has_word_flags: true, ..own }),
        ],
        &[
            ("skip chunks", |own| Self { skips_chunks: true, ..own }),
            ("test every chunk", |own| Self { skips_chunks: false, ..own }),
        ],
        &[
            ("subgroups", |own| Self { is_portable: false, ..own }),
            ("portable", |own| Self { is_portable: true, ..own }),
        ],
        &[
            ("128 lanes", |own| Self { lanes: 128, ..own }),
            ("256 lanes", |own| Self { lanes: 256, ..own }),
            ("512 lanes", |own| Self { lanes: 512, ..own }),
            ("1024 lanes", |own| Self { lanes: 1024, ..own }),
        ],
    ];

    /// Whether it reads every point, and so needs them all on the GPU.
    pub fn reads_all(self) -> bool {
        self.cull == Cull::Off || !self.skips_chunks
    }

    pub fn runs_on(self, gpu: &Gpu) -> bool {
        (self.is_portable || gpu.caps.subgroups) && self.lanes <= gpu.caps.workgroup_lanes
    }

    /// The same device, with the kernels that it calls for.
    pub fn device(self, gpu: &Gpu) -> Gpu {
        let mut gpu = gpu.clone();
        gpu.caps.subgroups &= !self.is_portable;
        gpu
    }

    /// The words that the flags of so many elements take.
    pub fn flag_words(self, elements: u64) -> u64 {
        if self.has_word_flags { elements } else { elements / 32 }
    }

    /// For a shader that reads the flags.
    pub(super) fn flags_in(self, shader: Shader) -> Shader {
        shader.constant("WORD_FLAGS", self.has_word_flags.into())
    }

    /// For a shader of the chain.
    pub(super) fn applied_to(self, shader: Shader) -> Shader {
        self.flags_in(shader)
            .constant("LANES", self.lanes)
            .constant("ATOMIC", (self.cull == Cull::Atomic).into())
    }
}

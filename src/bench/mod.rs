//! Measurements of the product's own passes. Each checks its output against the CPU.

mod cull;
mod flight;
mod measure;

pub use measure::Measurement;

use crate::error::Result;
use crate::gpu::Gpu;
use crate::source::{SourceName, SourceOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Benchmark {
    Copy,
    CullFlat,
    #[value(name = "cull-1pct")]
    CullOnePercent,
    TilesFlight,
}

/// What the benchmarks work on.
pub struct Workload {
    pub n: u32,
    pub source: SourceName,
    pub options: SourceOptions,
}

impl Benchmark {
    pub fn run(self, gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
        let measured = match self {
            Self::Copy => cull::copy(gpu, workload.n),
            Self::CullFlat => cull::flat(gpu, workload.n),
            Self::CullOnePercent => cull::one_percent(gpu, workload.n),
            Self::TilesFlight => flight::tiles(gpu, workload),
        };
        gpu.trim();
        measured
    }
}

//! What the culls of shapes and of points share: their stages, and the scan over their chunks.

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_compute::primitives::Scan;
use mapsieve_core::Result;

use super::Cull;

#[derive(Clone, Copy)]
pub enum Stage {
    Chunks,
    Flags,
    Scan,
    Compact,
    Arguments,
}

impl Stage {
    pub const ALL: [(Self, &'static str); 5] = [
        (Self::Chunks, "chunk cull"),
        (Self::Flags, "flag"),
        (Self::Scan, "scan"),
        (Self::Compact, "compact"),
        (Self::Arguments, "arguments"),
    ];
}

/// The number of survivors in each chunk, and where they start in the survivor list.
pub(crate) struct ChunkOffsets {
    /// The number of entries. It must exceed that of the chunks, so that the last offset is the total.
    pub len: u32,
    pub counts: Buffer,
    pub offsets: Buffer,
    /// `None` where atomic counters give the offsets.
    scan: Option<Scan>,
}

impl ChunkOffsets {
    pub fn new(gpu: &Gpu, len: u32, cull: Cull) -> Result<Self> {
        let (counts, offsets) =
            (gpu.storage::<u32>("block counts", len)?, gpu.storage::<u32>("block offsets", len)?);
        Ok(Self {
            len,
            counts,
            offsets,
            scan: (cull != Cull::Atomic).then(|| Scan::new(gpu, len)).transpose()?,
        })
    }

    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        self.scan.iter_mut().for_each(|scan| scan.record(pass, &self.counts, &self.offsets));
    }

    /// Checks the last frame's scan.
    pub fn verify(&self) -> Result<()> {
        self.scan.iter().try_for_each(|scan| scan.verify(&self.counts, &self.offsets))
    }
}

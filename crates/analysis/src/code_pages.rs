//! 16 bits for each place in each chunk of a set of points. They stay on the GPU.

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::Result;
use mapsieve_mesh::CHUNK_POINTS;
use rayon::prelude::*;

const CHUNK: usize = CHUNK_POINTS as usize;

/// Chunks to an upload: 16 MB.
const UPLOAD_CHUNKS: usize = 2048;

#[derive(Default)]
pub struct CodePages {
    /// Each with its first chunk and its number of chunks.
    pub pages: Vec<(Buffer, [u32; 2])>,
}

impl CodePages {
    /// It blocks, so it belongs on a worker.
    pub fn new(gpu: &Gpu, chunks: usize, code: impl Fn(usize) -> u16 + Sync) -> Result<Self> {
        let per_page = gpu.caps.binding_bytes.min(1 << 30) as usize / (2 * CHUNK);
        let page = |first: usize| {
            let end = chunks.min(first + per_page);
            let buffer = gpu.storage::<u16>("an attribute", ((end - first) * CHUNK) as u64)?;
            for start in (first..end).step_by(UPLOAD_CHUNKS) {
                let places = start * CHUNK..end.min(start + UPLOAD_CHUNKS) * CHUNK;
                let codes: Vec<_> = places.into_par_iter().map(&code).collect();
                gpu.queue.write_buffer(
                    &buffer,
                    (2 * (start - first) * CHUNK) as u64,
                    bytemuck::cast_slice(&codes),
                );
                gpu.finish(gpu.encoder())?;
            }
            Ok((buffer, [first as u32, (end - first) as u32]))
        };
        Ok(Self { pages: (0..chunks).step_by(per_page).map(page).collect::<Result<_>>()? })
    }
}

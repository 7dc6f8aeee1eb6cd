//! Features on the GPU, in pages that each fit one binding.

mod points;
mod shapes;

pub use points::{PointPage, PointSet};
pub use shapes::{ShapeStore, StoredChunk, StoredShapes};

use crate::gpu::Buffer;

pub struct Page {
    /// 8-byte words: positions, or the columns of shape chunks.
    pub words: Buffer,
    /// A bit for each word. If there is one, a point or part survives only where its first word's is set.
    pub lasting_mask: Option<Buffer>,
}

//! Features on the GPU, in pages that each fit one binding.

mod blocks;
mod points;
mod shapes;
mod slots;

pub use blocks::BlockSet;
pub use points::{ChunkEntry, Paging, PointSet};
pub use shapes::{Page, ShapeStore, StoredChunk, StoredShapes};

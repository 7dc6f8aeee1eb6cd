//! Features on the GPU, in pages that each fit one binding.

mod blocks;
mod codes;
mod points;
mod shapes;
mod slots;

pub use blocks::BlockSet;
pub use codes::CodePages;
pub use points::{ChunkEntry, Paging, PointSet};
pub use shapes::{Page, ShapeStore, StoredChunk, StoredShapes};

//! Features on the GPU, in pages that each fit one binding.

mod blocks;
mod points;
mod shapes;
mod slots;

pub use blocks::{BlockSet, ReadBlocks};
pub use points::{ChunkEntry, GROUP_CHUNKS, PointSet};
pub use shapes::{Page, ShapeStore, StoredChunk, StoredShapes};
pub(crate) use slots::{ABSENT, SLOT_BITS};

/// Whether a view's features are all on the GPU, and if not, why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Paging {
    #[default]
    Complete,
    /// The budget cannot hold the rest.
    OverBudget,
    InProgress,
}

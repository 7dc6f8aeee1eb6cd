//! The index of a large layer's geometry on disk: sorting it within a limit of memory, and reading it in parts.
//!
//! A segment holds the points and shapes of some consecutive files. A [`Catalog`] finds the segments of a layer, builds
//! those that are missing, and joins them as a [`StoredLayer`]. `docs/index.md` describes the format.

mod block_packing;
mod builder;
mod catalog;
mod counts;
mod decimals;
mod fields;
mod format;
mod layer;
mod packing;
mod point_sorter;
mod segment;
mod shape_writer;
mod tables;
#[cfg(test)]
mod tests;
mod writer;

pub use builder::{MAX_ROWS, check_rows, write_segment};
pub use catalog::{Built, Catalog};
pub use counts::CellCounts;
pub use fields::{FieldStore, StoredCodes};
pub use layer::StoredLayer;
pub use tables::{SegmentTables, Window};

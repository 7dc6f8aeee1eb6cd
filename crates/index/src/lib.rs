//! The index of a large layer's points on disk: sorting them within a limit of memory, and reading them by chunk.
//!
//! A [`Segment`] holds the points of some consecutive files. A [`Catalog`] finds the segments of a layer in the
//! cache, and gives a [`SegmentBuilder`] for the files that have none. `docs/index.md` describes the format.

mod builder;
mod catalog;
pub mod decimals;
mod format;
mod packing;
mod segment;
mod sorter;
#[cfg(test)]
mod tests;

pub use builder::SegmentBuilder;
pub use catalog::{Catalog, Span};
pub use format::Summary;
pub use segment::{Segment, StoredPoints};

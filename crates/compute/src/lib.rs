//! The GPU device and its memory, and the general kernels on it: scan, compaction, sort and the quadtree.
//! It knows nothing of layers or styles.

pub mod gpu;
pub mod primitives;
pub mod spatial;

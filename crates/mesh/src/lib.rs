//! Turns geometry into the columns that the GPU draws: clipping, simplifying and triangulating shapes, and
//! packing shapes and points into chunks.

mod blocks;
pub mod clip;
mod points;
mod shapes;
mod simplify;
mod tessellate;
mod triangulate;
mod world;

pub use blocks::{Block, LevelEnding, Levels};
pub use points::{CHUNK_LEAVES, CHUNK_POINTS, Leaf, PointChunk, PointRun, StoredChunks};
#[cfg(any(test, feature = "testing"))]
pub use shapes::read_parts;
pub use shapes::{BatchLayer, CHUNK_PARTS, Chunk, Kind, MAX_CHUNK_WORDS, Part, ShapeBatch, Word, length_of};
pub use simplify::{MAX_LIFETIME, lifetimes};
pub use tessellate::{Clip, Tessellator};
pub use world::{WorldTessellator, place};

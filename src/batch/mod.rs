//! Features as columns, ready for the GPU. Sources produce batches; the store keeps them.

mod clip;
mod points;
mod shapes;
mod tessellate;
mod triangulate;
mod world;

pub use points::{CHUNK_POINTS, PointBatch};
pub use shapes::{BatchLayer, CHUNK_PARTS, Chunk, Kind, MAX_CHUNK_WORDS, ShapeBatch, Word, read_parts};
pub use tessellate::{Clip, Tessellator};
pub use world::{WorldTessellator, place};

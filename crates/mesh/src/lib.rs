//! Turns geometry into the columns that the GPU draws: clipping, simplifying and triangulating shapes, and
//! packing shapes and points into chunks.

mod blocks;
pub mod clip;
mod layer_mesh;
mod points;
mod shape_table;
mod shapes;
mod simplify;
mod tessellate;
mod triangulate;
mod world;

pub use blocks::{Block, LevelEnding, Levels};
pub use layer_mesh::{LayerMesh, PlacedBlock};
pub use points::{CHUNK_LEAVES, CHUNK_POINTS, Leaf, PointChunk, PointRun, StoredChunks};
pub use shape_table::{GROUP_SHAPES, IndexedShape, ShapeGroup, ShapeTable};
#[cfg(any(test, feature = "testing"))]
pub use shapes::read_parts;
pub use shapes::{
    BatchLayer, CHUNK_PARTS, Chunk, Kind, LayerWriter, MAX_CHUNK_WORDS, Part, ShapeBatch, Word, length_of,
};
pub use simplify::{MAX_LIFETIME, lifetimes};
pub use tessellate::{Clip, Tessellator};
pub use world::{WorldTessellator, place};

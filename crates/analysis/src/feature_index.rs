//! A layer's features as numbered items: its points chunk by chunk, and then its shapes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_geo::{Position, TileId};
use mapsieve_index::FieldStore;
use mapsieve_mesh::{CHUNK_POINTS, LayerMesh, Leaf, PointChunk, PointRun, ShapeTable};
use rayon::prelude::*;

use super::bits::set_bits;
use super::{Bits, RowSource};

pub const CHUNK: usize = CHUNK_POINTS as usize;

/// The words that hold a bit for each item of a chunk.
pub const CHUNK_WORDS: usize = CHUNK / 32;

/// The chunks whose codes are read at once. They stay in a core's cache.
pub const BATCH_CHUNKS: usize = 16;

/// Runs of points whose chunks are numbered through. Each chunk takes [`CHUNK_POINTS`] slots, however full it is.
struct Chunks {
    runs: Vec<Arc<PointRun>>,
    chunks: Vec<ChunkAddress>,
}

#[derive(Clone, Copy)]
struct ChunkAddress {
    run: u32,
    /// The chunk's index within its run.
    chunk: u32,
}

impl Chunks {
    fn new(runs: Vec<Arc<PointRun>>) -> Self {
        let chunks = (0..).zip(&runs).flat_map(|(run, points)| {
            (0..points.chunks.len() as u32).map(move |chunk| ChunkAddress { run, chunk })
        });
        Self { chunks: chunks.collect(), runs }
    }

    #[inline]
    fn id_of(&self, slot: usize) -> Option<u32> {
        let ChunkAddress { run, chunk } = self.chunks[slot / CHUNK];
        self.runs[run as usize].id_of(chunk as usize * CHUNK + slot % CHUNK)
    }
}

/// What two fields and the style codes take for each point, with room for one more.
const FIELD_BYTES: u64 = 8;

/// Where the codes of a layer's columns are held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldHome {
    /// In memory, and those of the points all on the GPU too.
    Gpu,
    Memory,
    Disk,
}

impl FieldHome {
    /// The quickest that has room for so many points.
    pub fn of(points: u64, gpu: &Gpu) -> Self {
        match points * FIELD_BYTES {
            bytes if bytes > gpu.free_host_bytes() => Self::Disk,
            bytes if bytes > gpu.budget() => Self::Memory,
            _ => Self::Gpu,
        }
    }
}

/// Numbers a layer's features as items, and leads from each item to its source row.
pub struct FeatureIndex {
    pub row_source: RowSource,
    points: Chunks,
    /// The bounds and the row of each shape.
    pub shapes: ShapeTable,
    /// The dots that stand for small shapes. Their ids are the indices of those shapes.
    dots: Chunks,
    /// Where its columns are kept between runs.
    pub fields: FieldStore,
    pub field_home: FieldHome,
    /// For tiles: the shape that each stored feature is a piece of, or `u32::MAX`.
    pub pieces: Vec<u32>,
    /// Where each tile's features start in `pieces`.
    pub tiles: HashMap<TileId, u32>,
}

impl FeatureIndex {
    pub fn new(row_source: RowSource, mesh: &LayerMesh) -> Self {
        let ([points, dots], shapes) =
            ([mesh.points(), mesh.dots.clone()].map(Chunks::new), mesh.shapes.clone());
        Self {
            row_source,
            points,
            shapes,
            dots,
            fields: FieldStore::default(),
            field_home: FieldHome::Gpu,
            pieces: Vec::new(),
            tiles: HashMap::new(),
        }
    }

    pub fn chunks(&self) -> usize {
        self.points.chunks.len()
    }

    pub fn dot_chunks(&self) -> usize {
        self.dots.chunks.len()
    }

    pub fn chunk(&self, index: usize) -> &PointChunk {
        let ChunkAddress { run, chunk } = self.points.chunks[index];
        &self.points.runs[run as usize].chunks[chunk as usize]
    }

    /// The positions of a chunk, which may have to be read from disk.
    pub fn positions_of(&self, index: usize) -> Cow<'_, [Position]> {
        let ChunkAddress { run, chunk } = self.points.chunks[index];
        self.points.runs[run as usize].positions_of(chunk as usize)
    }

    pub(super) fn run_of(&self, chunk: usize) -> &PointRun {
        &self.points.runs[self.points.chunks[chunk].run as usize]
    }

    /// The chunks of points in a batch.
    pub(super) fn batch(&self, number: usize) -> Range<usize> {
        number * BATCH_CHUNKS..self.chunks().min((number + 1) * BATCH_CHUNKS)
    }

    pub(super) fn leaves_in(&self, chunks: Range<usize>) -> Vec<Leaf> {
        let of_run = |addresses: &[ChunkAddress]| {
            let ChunkAddress { run, chunk } = addresses[0];
            self.points.runs[run as usize].leaves_of(chunk as usize..chunk as usize + addresses.len())
        };
        let runs = self.points.chunks[chunks]
            .chunk_by(|a, b| a.run == b.run)
            .map(|addresses| of_run(addresses).into_owned());
        runs.reduce(|front, back| [front, back].concat()).unwrap_or_default()
    }

    /// Has its columns held where there is room for them.
    pub fn sized_for(self, gpu: &Gpu) -> Self {
        Self { field_home: FieldHome::of(self.first_shape() as u64, gpu), ..self }
    }

    /// Whether the GPU gets the points' codes only as the view needs them, so that workers filter and chart them.
    pub fn pages_fields(&self) -> bool {
        self.field_home != FieldHome::Gpu
    }

    /// The chunks whose codes the GPU holds all at once.
    pub fn resident_chunks(&self) -> usize {
        if self.pages_fields() { 0 } else { self.chunks() }
    }

    /// Whether some of its stored geometry could not be read, so that nothing that follows from it can be trusted.
    pub fn is_damaged(&self) -> bool {
        // Every segment has a run of points, if only an empty one.
        self.points.runs.iter().any(|run| run.is_damaged()) || self.fields.is_damaged()
    }

    pub fn is_remote(&self) -> bool {
        self.points.runs.iter().any(|run| run.is_remote())
    }

    /// Passes on what was worked out from its geometry, unless that is damaged.
    pub fn checked<T>(&self, result: T) -> Result<T> {
        let damaged = || Error::new(ErrorKind::Changed, "its index is damaged, and is being built again");
        (!self.is_damaged()).then_some(result).ok_or_else(damaged)
    }

    /// The item of the first shape, which is also the number of slots for points.
    pub fn first_shape(&self) -> usize {
        self.chunks() * CHUNK
    }

    pub fn items(&self) -> usize {
        self.first_shape() + self.shapes.len()
    }

    /// An item's source row. `None` for the slots that a chunk leaves unused.
    #[inline]
    pub fn row_of(&self, item: usize) -> Option<u32> {
        match item.checked_sub(self.first_shape()) {
            Some(shape) => Some(self.shapes.get(shape).row),
            None => self.points.id_of(item),
        }
    }

    /// The item of the shape that a dot stands for.
    #[inline]
    pub fn item_of_dot(&self, slot: usize) -> Option<usize> {
        self.dots.id_of(slot).map(|shape| self.first_shape() + shape as usize)
    }

    /// The set of all items that have a row.
    pub fn everything(&self) -> Bits {
        let mut bits = Bits::zeroed(self.items());
        bits.0.par_chunks_mut(CHUNK_WORDS).enumerate().for_each(|(chunk, words)| {
            let filled = if chunk < self.chunks() {
                self.chunk(chunk).count as usize
            } else {
                self.items() - chunk * CHUNK
            };
            set_bits(words, 0, filled);
        });
        bits
    }
}

//! A layer's features as numbered items: its points chunk by chunk, and then its shapes.

use std::collections::HashMap;
use std::sync::Arc;

use mapsieve_core::Shared;
use mapsieve_geo::{Position, Rect, TileId};
use mapsieve_mesh::{CHUNK_POINTS, PointChunk, PointRun};
use rayon::prelude::*;

use super::{Bits, FilterSet, RowSource};

pub const CHUNK: usize = CHUNK_POINTS as usize;

/// Runs of points whose chunks are numbered through. Each takes [`CHUNK_POINTS`] places, however full it is.
#[derive(Default)]
pub struct Chunks {
    runs: Vec<Arc<PointRun>>,
    /// The run of each chunk, and its place there.
    chunks: Vec<(u32, u32)>,
}

impl Chunks {
    fn new(runs: Vec<Arc<PointRun>>) -> Self {
        let chunks = (0..)
            .zip(&runs)
            .flat_map(|(index, run)| (0..run.chunks.len() as u32).map(move |chunk| (index, chunk)));
        Self { chunks: chunks.collect(), runs }
    }

    #[inline]
    fn id_of(&self, place: usize) -> Option<u32> {
        let (run, chunk) = self.chunks[place / CHUNK];
        self.runs[run as usize].id_of(chunk as usize * CHUNK + place % CHUNK)
    }
}

pub struct FeatureIndex {
    pub row_source: RowSource,
    points: Chunks,
    /// The bounds and the row of each shape.
    pub shapes: Vec<(Rect, u32)>,
    /// The ids of dots are those of their shapes.
    dots: Chunks,
    /// For tiles: the shape that each stored feature is a piece of, or `u32::MAX`.
    pub pieces: Vec<u32>,
    /// Where each tile's features start in `pieces`.
    pub tiles: HashMap<TileId, u32>,
}

impl FeatureIndex {
    pub fn new(
        row_source: RowSource,
        [points, dots]: [Vec<Arc<PointRun>>; 2],
        shapes: Vec<(Rect, u32)>,
    ) -> Self {
        let [points, dots] = [points, dots].map(Chunks::new);
        Self { row_source, points, shapes, dots, pieces: Vec::new(), tiles: HashMap::new() }
    }

    pub fn chunks(&self) -> usize {
        self.points.chunks.len()
    }

    pub fn dot_chunks(&self) -> usize {
        self.dots.chunks.len()
    }

    pub fn chunk(&self, index: usize) -> (&PointChunk, &[Position]) {
        let (run, chunk) = self.points.chunks[index];
        let run = &self.points.runs[run as usize];
        (&run.chunks[chunk as usize], run.positions_of(chunk as usize))
    }

    /// The item of the first shape.
    pub fn first_shape(&self) -> usize {
        self.chunks() * CHUNK
    }

    pub fn items(&self) -> usize {
        self.first_shape() + self.shapes.len()
    }

    /// `None` for the numbers that a chunk leaves unused.
    #[inline]
    pub fn row_of(&self, item: usize) -> Option<u32> {
        match item.checked_sub(self.first_shape()) {
            Some(shape) => self.shapes.get(shape).map(|shape| shape.1),
            None => self.points.id_of(item),
        }
    }

    /// The item of the shape that a dot stands for.
    #[inline]
    pub fn item_of_dot(&self, place: usize) -> Option<usize> {
        self.dots.id_of(place).map(|shape| self.first_shape() + shape as usize)
    }

    /// The rows of those of `items` that pass, in ascending order.
    pub fn rows(&self, items: &Bits, filters: &FilterSet) -> Vec<u32> {
        let items = filters.passing(items).flat_map_iter(|(index, word)| Bits::unpack(index, word));
        let mut rows: Vec<_> = items.filter_map(|item| self.row_of(item)).collect();
        rows.par_sort_unstable();
        rows
    }

    pub fn everything(&self) -> Bits {
        Bits::from_fn(self.items(), |item| self.row_of(item).is_some())
    }
}

/// The features of a table or an export.
#[derive(Clone, PartialEq)]
pub struct FeatureSelection {
    pub feature_index: Shared<FeatureIndex>,
    /// `None` for all items.
    pub within: Option<Shared<Bits>>,
    pub filters: FilterSet,
}

impl FeatureSelection {
    fn items(&self) -> Shared<Bits> {
        self.within.clone().unwrap_or_else(|| Shared::new(self.feature_index.everything()))
    }

    pub fn count(&self) -> u64 {
        self.filters.count(&self.items())
    }

    pub fn rows(&self) -> Vec<u32> {
        self.feature_index.rows(&self.items(), &self.filters)
    }
}

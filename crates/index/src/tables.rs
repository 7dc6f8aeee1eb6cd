//! What the tables of a segment tell of a view, before any geometry is read.

use mapsieve_geo::{Bounds, Position, Rect};
use mapsieve_io::ranges::Ranges;

use crate::format::{Footer, rect};

/// A box that may cross 180°, or the whole map.
pub struct Window(Vec<Rect>);

impl Window {
    pub fn new(bounds: Option<Bounds>) -> Self {
        Self(bounds.map_or(vec![Rect::WORLD], Bounds::covering_rects))
    }

    pub fn holds(&self, bounds: Rect) -> bool {
        self.0.iter().any(|&part| part.union(bounds) == part)
    }

    /// Whether it meets the box between two corners.
    pub fn meets(&self, [min, max]: [Position; 2]) -> bool {
        self.0
            .iter()
            .any(|part| (0..2).all(|axis| min[axis] <= part.max[axis] && part.min[axis] <= max[axis]))
    }
}

pub struct SegmentTables(Footer);

impl SegmentTables {
    /// `None` if the file cannot be read, or is no whole segment of this version.
    pub fn read(file: &dyn Ranges) -> Option<Self> {
        Footer::read(file).map(Self)
    }

    /// The box and the number of features of each chunk of points and each group of shapes.
    pub fn boxes(&self) -> impl Iterator<Item = (Rect, u64)> {
        let points = &self.0.chunks[..self.0.manifest.first_dot_chunk];
        let shapes = self.0.groups.iter().map(|group| (rect(group.bounds), group.count() as u64));
        points.iter().map(|chunk| (rect(chunk.bounds), chunk.count.into())).chain(shapes)
    }

    /// The most bytes that a view of a detail level reads.
    pub fn bytes_in(&self, window: &Window, level: u8) -> u64 {
        let chunks = self.0.chunks.iter().filter(|chunk| window.meets(chunk.bounds));
        let points = chunks.map(|chunk| {
            chunk.leaves.length + if chunk.level <= level.into() { chunk.positions.length } else { 0 }
        });
        let blocks = self.0.blocks.iter().filter(|block| window.meets(block.bounds));
        let drawn = blocks.filter(|block| (block.levels[0]..block.levels[1]).contains(&level.into()));
        points.chain(drawn.map(|block| block.parts.length)).map(u64::from).sum()
    }
}

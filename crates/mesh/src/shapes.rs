//! Markers, lines and fills, packed into chunks of columns.
//!
//! A feature becomes one or more *parts*, each a bounded run of primitives with bounds of its own.
//! A chunk of `n` parts is these columns, one after the other, in 8-byte words:
//!
//! | Words | Column |
//! | --- | --- |
//! | n | least corner of each part |
//! | n | greatest corner |
//! | n | first vertex, counted from the chunk's start, and number of primitives, in 16 bits each; and as `f32` how far along its line the part starts |
//! | n / 2, rounded up | row of the part's feature, two to a word |
//! | the rest | vertices |
//!
//! A chunk refers to nothing outside itself, so the store can put it anywhere.

use std::ops::Range;

use glam::UVec2;
use mapsieve_geo::{Position, Rect};

/// The 8-byte unit in which chunks and GPU pages are addressed.
pub type Word = [u32; 2];

/// The most parts in a chunk, which is as many as one workgroup flags.
pub const CHUNK_PARTS: u32 = 256;

/// The most primitives in a part. Longer shapes are split, so that little is drawn outside the view.
const PART_PRIMITIVES: usize = 64;

/// The most vertices in a chunk. It bounds the work of the workgroup that expands one, and the smallest page.
const CHUNK_VERTICES: usize = 8192;
pub const MAX_CHUNK_WORDS: u32 = CHUNK_VERTICES as u32 + 4 * CHUNK_PARTS;

/// How a part is drawn, in paint order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// Three vertices to a triangle.
    Fill,
    /// Segment `i` runs from vertex `i` to `i + 1`; `i - 1` and `i + 2` are its neighbours' far
    /// ends, or repeat its own ends where it has none.
    Line,
    /// One vertex.
    Marker,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Fill, Self::Line, Self::Marker];

    /// Whether a part can have so many vertices.
    pub fn allows(self, vertices: usize) -> bool {
        match self {
            Self::Fill => vertices.is_multiple_of(3) && (1..=PART_PRIMITIVES).contains(&(vertices / 3)),
            Self::Line => (4..=PART_PRIMITIVES + 3).contains(&vertices),
            Self::Marker => vertices == 1,
        }
    }

    /// The number of words from one primitive to the next.
    pub fn stride(self) -> u32 {
        if self == Self::Fill { 3 } else { 1 }
    }
}

/// Some parts of one layer and kind.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// Index into the batch's layers.
    pub layer: u32,
    pub kind: Kind,
    pub bounds: Rect,
    pub parts: u32,
    pub primitives: u32,
    /// Where its columns lie: in the batch's words, and once stored in its page's.
    pub words: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct BatchLayer {
    pub name: String,
    /// One more than the greatest row.
    pub rows: u32,
    /// The features that have at least one part.
    pub features: u32,
}

/// The shapes of one tile, or of one batch of a file's rows.
#[derive(Clone, Debug, Default)]
pub struct ShapeBatch {
    pub layers: Vec<BatchLayer>,
    /// The chunks in the order of `words`. Those of one layer and kind are in paint order.
    pub chunks: Vec<Chunk>,
    pub words: Vec<Word>,
}

/// A chunk's entry for one part.
#[derive(Clone, Copy)]
pub struct Part {
    pub bounds: Rect,
    /// Its first vertex, counted from the chunk's start.
    pub first: u32,
    pub primitives: u32,
    pub row: u32,
    /// World units from the start of its line.
    pub distance: f32,
}

impl Part {
    /// Reads entry number `part` of the chunk that starts `words` and holds `parts` entries.
    pub fn read(words: &[Word], parts: u32, part: u32) -> Self {
        let column = |column: u32, index: u32| words[(column * parts + index) as usize];
        let [range, distance] = column(2, part);
        Self {
            bounds: Rect { min: column(0, part), max: column(1, part) },
            first: range & 0xffff,
            primitives: range >> 16,
            row: column(3, part / 2)[part as usize % 2],
            distance: f32::from_bits(distance),
        }
    }
}

impl ShapeBatch {
    /// A part's entry, and its vertices as they were written.
    pub fn part(&self, chunk: &Chunk, part: u32) -> (Part, &[Position]) {
        let words = &self.words[chunk.words.start as usize..];
        let part @ Part { first, primitives, .. } = Part::read(words, chunk.parts, part);
        let vertices = match chunk.kind {
            Kind::Line => first - 1..first + primitives + 2,
            kind => first..first + primitives * kind.stride(),
        };
        (part, &words[vertices.start as usize..vertices.end as usize])
    }
}

/// A path's length in world units.
pub fn length_of(path: &[Position]) -> f64 {
    path.windows(2)
        .map(|ends| UVec2::from(ends[0]).as_dvec2().distance(UVec2::from(ends[1]).as_dvec2()))
        .sum()
}

/// The chunk of one kind that is being filled.
#[derive(Default)]
struct OpenChunk {
    /// Each `first` counts from the start of `vertices`.
    parts: Vec<Part>,
    vertices: Vec<Position>,
}

/// Appends one layer to a batch. A row's parts must be added one after the other.
pub struct LayerWriter<'a> {
    batch: &'a mut ShapeBatch,
    layer: BatchLayer,
    open: [OpenChunk; 3],
    last_row: Option<u32>,
}

impl<'a> LayerWriter<'a> {
    pub fn new(batch: &'a mut ShapeBatch, name: &str) -> Self {
        Self {
            batch,
            layer: BatchLayer { name: name.into(), rows: 0, features: 0 },
            open: Default::default(),
            last_row: None,
        }
    }

    pub fn marker(&mut self, row: u32, at: Position) {
        self.push_part(Kind::Marker, row, &[at], 0.0);
    }

    /// Adds a line, in which no vertex may repeat the one before it.
    pub fn line(&mut self, row: u32, path: &[Position]) {
        let (Some(&first), Some(&last)) = (path.first(), path.last()) else { return };
        let closed = path.len() > 3 && first == last;
        let (before, after) = if closed { (path[path.len() - 2], path[1]) } else { (first, last) };
        let padded = [&[before], path, &[after]].concat();
        let mut distance = 0.0;
        for start in (0..path.len() - 1).step_by(PART_PRIMITIVES) {
            distance += length_of(&path[start.saturating_sub(PART_PRIMITIVES)..=start]);
            let end = (start + PART_PRIMITIVES + 3).min(padded.len());
            self.push_part(Kind::Line, row, &padded[start..end], distance as f32);
        }
    }

    pub fn triangles(&mut self, row: u32, corners: &[Position]) {
        for part in corners.chunks(3 * PART_PRIMITIVES) {
            self.push_part(Kind::Fill, row, part, 0.0);
        }
    }

    pub fn finish(mut self) {
        for kind in Kind::ALL {
            self.close_chunk(kind);
        }
        self.batch.layers.push(self.layer);
    }

    /// Adds a part as [`ShapeBatch::part`] gives it.
    pub fn push_part(&mut self, kind: Kind, row: u32, vertices: &[Position], distance: f32) {
        let open = &self.open[kind as usize];
        if open.parts.len() == CHUNK_PARTS as usize || open.vertices.len() + vertices.len() > CHUNK_VERTICES {
            self.close_chunk(kind);
        }
        let (neighbours, primitives) = match kind {
            Kind::Line => (1, vertices.len() as u32 - 3),
            _ => (0, vertices.len() as u32 / kind.stride()),
        };
        let open = &mut self.open[kind as usize];
        let bounds = Rect::around(&vertices[neighbours..vertices.len() - neighbours]);
        let first = (open.vertices.len() + neighbours) as u32;
        open.parts.push(Part { bounds, first, primitives, row, distance });
        open.vertices.extend_from_slice(vertices);
        self.layer.features += u32::from(self.last_row.replace(row) != Some(row));
        self.layer.rows = self.layer.rows.max(row + 1);
    }

    fn close_chunk(&mut self, kind: Kind) {
        let open = std::mem::take(&mut self.open[kind as usize]);
        let parts = open.parts.len() as u32;
        if parts == 0 {
            return;
        }
        let words = &mut self.batch.words;
        let start = words.len() as u32;
        let header = 3 * parts + parts.div_ceil(2);
        words.extend(open.parts.iter().map(|part| part.bounds.min));
        words.extend(open.parts.iter().map(|part| part.bounds.max));
        let range = |part: &Part| (header + part.first) | part.primitives << 16;
        words.extend(open.parts.iter().map(|part| [range(part), part.distance.to_bits()]));
        words.extend(open.parts.chunks(2).map(|pair| [pair[0].row, pair[pair.len() - 1].row]));
        words.extend(open.vertices);
        self.batch.chunks.push(Chunk {
            layer: self.batch.layers.len() as u32,
            kind,
            bounds: open.parts.iter().map(|part| part.bounds).fold(Rect::EMPTY, Rect::union),
            parts,
            primitives: open.parts.iter().map(|part| part.primitives).sum(),
            words: start..words.len() as u32,
        });
    }
}

/// Reads back the chunk at `start`: each part's bounds, its primitives' addresses, and its row.
#[cfg(any(test, feature = "testing"))]
pub fn read_parts(words: &[Word], start: u32, parts: u32, stride: u32) -> Vec<(Rect, Vec<u32>, u32)> {
    let read = |part: u32| {
        let Part { bounds, first, primitives, row, .. } = Part::read(&words[start as usize..], parts, part);
        (bounds, (0..primitives).map(|index| start + first + index * stride).collect(), row)
    };
    (0..parts).map(read).collect()
}

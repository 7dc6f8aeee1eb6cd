//! The layout of a segment's file, and what it says about itself.

use std::io;

use bytemuck::{Pod, Zeroable};
use mapsieve_core::Error;
use mapsieve_formats::ScanReport;
use mapsieve_geo::{MAX_LEVEL, Position, Rect};
use mapsieve_io::ranges::Ranges;
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS, GROUP_SHAPES, Leaf, LevelEnding, Levels, PointChunk};
use serde::{Deserialize, Serialize};

use crate::packing;

const _: () = assert!(cfg!(target_endian = "little"), "records are written as they lie in memory");

/// Ends every file. Its digit is the version of the format.
const MAGIC: [u8; 8] = *b"MSINDEX2";

/// More than the tables of four billion points and the names of a million files take.
const MAX_FOOTER_BYTES: u64 = 512 << 20;

/// More than the vertices of a block can take.
const MAX_BLOCK_BYTES: u32 = 4 << 20;

pub const LEAF_BYTES: usize = CHUNK_LEAVES as usize * size_of::<Leaf>();

/// The ways in which a block's levels can end, in the order of their numbers.
pub const ENDINGS: [LevelEnding; 3] = [LevelEnding::Simplified, LevelEnding::Solid, LevelEnding::Stroke];

/// Some bytes of the file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub offset: u64,
    pub length: u32,
    pub crc: u32,
}

impl Span {
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.length.into())
    }
}

/// A chunk of points or of dots.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ChunkRecord {
    pub leaves: Span,
    pub positions: Span,
    pub ids: Span,
    pub bounds: [Position; 2],
    pub count: u16,
    pub level: u16,
    pub leaf_size: u32,
}

pub fn rect([min, max]: [Position; 2]) -> Rect {
    Rect { min, max }
}

fn is_box([min, max]: [Position; 2]) -> bool {
    min[0] <= max[0] && min[1] <= max[1]
}

impl ChunkRecord {
    pub fn chunk(&self) -> PointChunk {
        let Self { bounds, count, leaf_size, level, .. } = *self;
        PointChunk { bounds: rect(bounds), count: count.into(), leaf_size, level: level as u8 }
    }

    fn is_valid(&self) -> bool {
        let lengths = [self.leaves, self.positions, self.ids].map(|span| span.length as usize);
        let count = usize::from(self.count);
        (1..=CHUNK_POINTS as usize).contains(&count)
            && self.level <= MAX_LEVEL.into()
            && is_box(self.bounds)
            && lengths == [LEAF_BYTES, count * packing::width(rect(self.bounds)), 4 * count]
    }
}

/// A shape's entry in its group.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ShapeRecord {
    pub bounds: [Position; 2],
    pub row: u32,
}

/// A group of shapes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct GroupRecord {
    pub shapes: Span,
    pub bounds: [Position; 2],
}

impl GroupRecord {
    pub fn count(&self) -> usize {
        self.shapes.length as usize / size_of::<ShapeRecord>()
    }
}

/// A block of triangles, segments and markers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BlockRecord {
    pub parts: Span,
    pub bounds: [Position; 2],
    /// The shape from which its parts count theirs, and one more than the greatest of those counts.
    pub first_shape: u32,
    pub shapes: u32,
    pub levels: [u16; 2],
    pub ending: u16,
    pub has_fills: u16,
}

impl BlockRecord {
    pub fn levels(&self) -> Levels {
        let [start, end] = self.levels.map(|level| level as u8);
        Levels { start, end, ending: ENDINGS[usize::from(self.ending)] }
    }

    fn is_valid(&self, shapes: usize) -> bool {
        self.parts.length <= MAX_BLOCK_BYTES
            && is_box(self.bounds)
            && self.first_shape as usize + self.shapes as usize <= shapes
            && self.levels.iter().all(|&level| level <= u16::from(MAX_LEVEL) + 1)
            && usize::from(self.ending) < ENDINGS.len()
    }
}

/// What reading a segment's files has shown, so that they need not be read again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub rows: u64,
    skipped: u64,
    first_skipped: Option<(u64, String)>,
    at_origin: u64,
    crossing: u64,
    remarks: Vec<String>,
    first_view: [Position; 2],
    /// Whether the exact coordinates of every point [follow from its position](crate::decimals).
    pub is_recoverable: bool,
}

impl Summary {
    pub fn new(report: &ScanReport, first_view: Rect, is_recoverable: bool) -> Self {
        Self {
            rows: report.rows,
            skipped: report.skipped,
            first_skipped: report.first_skipped.as_ref().map(|(row, reason)| (*row, reason.to_string())),
            at_origin: report.at_origin,
            crossing: report.crossing,
            remarks: report.remarks.clone(),
            first_view: [first_view.min, first_view.max],
            is_recoverable,
        }
    }

    /// The report of the scan, for a segment that starts at `first_row` of its layer.
    pub fn report(&self, first_row: u64) -> ScanReport {
        let Self { rows, skipped, first_skipped, at_origin, crossing, remarks, .. } = self.clone();
        let first_skipped = first_skipped.map(|(row, reason)| (first_row + row, Error::malformed(reason)));
        ScanReport { rows, skipped, first_skipped, at_origin, crossing, remarks, ..Default::default() }
    }

    pub fn first_view(&self) -> Rect {
        let [min, max] = self.first_view;
        Rect { min, max }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// A hash of the state of each of its files.
    pub files: Vec<String>,
    /// The first chunks hold the points away from 0,0, the next those at 0,0, and the rest dots by their level.
    pub first_origin_chunk: usize,
    pub first_dot_chunk: usize,
    pub summary: Summary,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    tables_offset: u64,
    /// The numbers of chunks, groups and blocks.
    counts: [u32; 3],
    /// Of the tables and the manifest.
    crc: u32,
    magic: [u8; 8],
}

/// The end of a file, which says where all else lies.
pub struct Footer {
    pub chunks: Vec<ChunkRecord>,
    pub groups: Vec<GroupRecord>,
    pub blocks: Vec<BlockRecord>,
    pub manifest: Manifest,
}

fn take_table<T: Pod>(bytes: &mut &[u8], count: u32) -> Option<Vec<T>> {
    bytes.split_off(..count as usize * size_of::<T>()).map(bytemuck::pod_collect_to_vec)
}

impl Footer {
    /// Its bytes, if it starts at `offset`.
    pub fn to_bytes(&self, offset: u64) -> io::Result<Vec<u8>> {
        let Self { chunks, groups, blocks, manifest } = self;
        let tables: [&[u8]; 3] =
            [bytemuck::cast_slice(chunks), bytemuck::cast_slice(groups), bytemuck::cast_slice(blocks)];
        let mut bytes = tables.concat();
        serde_json::to_writer(&mut bytes, manifest)?;
        let counts = [chunks.len(), groups.len(), blocks.len()].map(|count| count as u32);
        let trailer = Trailer { tables_offset: offset, counts, crc: crc32fast::hash(&bytes), magic: MAGIC };
        bytes.extend(bytemuck::bytes_of(&trailer));
        Ok(bytes)
    }

    /// `None` if the file is damaged or of another version.
    pub fn read(file: &dyn Ranges) -> Option<Self> {
        let end = file.ask_length().ok()?.checked_sub(size_of::<Trailer>() as u64)?;
        let trailer: Trailer =
            bytemuck::try_pod_read_unaligned(&file.read(end, size_of::<Trailer>() as u64).ok()?).ok()?;
        let length = end.checked_sub(trailer.tables_offset);
        let length = length.filter(|&length| trailer.magic == MAGIC && length <= MAX_FOOTER_BYTES)?;
        let bytes = read_spans(
            file,
            &[Span { offset: trailer.tables_offset, length: length as u32, crc: trailer.crc }],
        )?;
        let (rest, [chunks, groups, blocks]) = (&mut &bytes[..], trailer.counts);
        let (chunks, groups, blocks) =
            (take_table(rest, chunks)?, take_table(rest, groups)?, take_table(rest, blocks)?);
        Some(Self { chunks, groups, blocks, manifest: serde_json::from_slice(rest).ok()? })
            .filter(Self::is_valid)
    }

    pub fn shapes(&self) -> usize {
        self.groups.iter().map(GroupRecord::count).sum()
    }

    /// The runs of chunks: the points away from 0,0, those at 0,0, and then the dots of each level.
    pub fn runs(&self) -> impl Iterator<Item = &[ChunkRecord]> {
        let (points, dots) = self.chunks.split_at(self.manifest.first_dot_chunk);
        let points: [_; 2] = points.split_at(self.manifest.first_origin_chunk).into();
        points.into_iter().chain(dots.chunk_by(|a, b| a.level == b.level))
    }

    /// A file from elsewhere may have the right checksum and yet make no sense.
    fn is_valid(&self) -> bool {
        let (Manifest { first_origin_chunk, first_dot_chunk, summary, .. }, shapes) =
            (&self.manifest, self.shapes());
        let is_packed = |run: &[ChunkRecord]| {
            run.iter().rev().skip(1).all(|chunk| u32::from(chunk.count) == CHUNK_POINTS)
        };
        (*first_origin_chunk..=self.chunks.len()).contains(first_dot_chunk)
            && shapes as u64 <= summary.rows
            && self.chunks.iter().all(ChunkRecord::is_valid)
            && self.runs().all(is_packed)
            && self
                .groups
                .iter()
                .all(|group| is_box(group.bounds) && (1..=GROUP_SHAPES).contains(&group.count()))
            && self.blocks.iter().all(|block| block.is_valid(shapes))
    }
}

/// Reads spans one after the other, those that adjoin at once. `None` if any is missing or has changed.
pub fn read_spans(file: &dyn Ranges, spans: &[Span]) -> Option<Vec<u8>> {
    let length = spans.iter().map(|span| u64::from(span.length)).sum();
    let (mut all, _traced) = (Vec::new(), mapsieve_core::trace::span("read from the index").of_bytes(length));
    for spans in spans.chunk_by(|a, b| a.end() == b.offset) {
        let bytes = file.read(spans[0].offset, spans[spans.len() - 1].end() - spans[0].offset).ok()?;
        let mut rest = &bytes[..];
        for span in spans {
            rest.split_off(..span.length as usize).filter(|bytes| crc32fast::hash(bytes) == span.crc)?;
        }
        if all.is_empty() { all = bytes } else { all.extend(bytes) }
    }
    Some(all)
}

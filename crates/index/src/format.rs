//! The layout of a segment's file, and what it says about itself.

use std::io;

use bytemuck::{Pod, Zeroable};
use mapsieve_core::Error;
use mapsieve_formats::ScanReport;
use mapsieve_geo::{Position, Rect};
use mapsieve_mesh::{CHUNK_LEAVES, Leaf, PointChunk};
use positioned_io::{RandomAccessFile, ReadAt};
use serde::{Deserialize, Serialize};

/// Ends every file. Its digit is the version of the format.
const MAGIC: [u8; 8] = *b"MSINDEX1";

/// The leaves of all chunks start the file, and those of each take this much.
pub const LEAF_BYTES: usize = CHUNK_LEAVES as usize * size_of::<Leaf>();

/// A chunk's row in the table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ChunkRecord {
    /// Where its packed positions start. Its rows follow them.
    pub offset: u64,
    pub min: Position,
    pub max: Position,
    pub count: u32,
    pub leaf_size: u32,
    pub leaves_crc: u32,
    pub positions_crc: u32,
    pub rows_crc: u32,
    pub padding: u32,
}

impl ChunkRecord {
    pub fn chunk(&self) -> PointChunk {
        let Self { min, max, count, leaf_size, .. } = *self;
        PointChunk { bounds: Rect { min, max }, count, leaf_size, level: 0 }
    }
}

/// What reading a segment's files has shown, so that they need not be read again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub rows: u64,
    skipped: u64,
    first_skipped: Option<(u64, String)>,
    at_origin: u64,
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
            remarks: report.remarks.clone(),
            first_view: [first_view.min, first_view.max],
            is_recoverable,
        }
    }

    /// The report of the scan, for a segment that starts at `first_row` of its layer.
    pub fn report(&self, first_row: u64) -> ScanReport {
        let Self { rows, skipped, first_skipped, at_origin, remarks, .. } = self.clone();
        let first_skipped = first_skipped.map(|(row, reason)| (first_row + row, Error::malformed(reason)));
        ScanReport { rows, skipped, first_skipped, at_origin, remarks, ..Default::default() }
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
    /// The chunks from this one on hold the points at 0,0.
    pub first_origin_chunk: usize,
    pub summary: Summary,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    table_offset: u64,
    chunks: u32,
    /// Of the table and the manifest.
    crc: u32,
    magic: [u8; 8],
}

/// The end of a file: the table, which starts at `table_offset`, the manifest and the trailer.
pub fn footer(table_offset: u64, table: &[ChunkRecord], manifest: &Manifest) -> io::Result<Vec<u8>> {
    let mut bytes = bytemuck::cast_slice(table).to_vec();
    serde_json::to_writer(&mut bytes, manifest)?;
    let trailer =
        Trailer { table_offset, chunks: table.len() as u32, crc: crc32fast::hash(&bytes), magic: MAGIC };
    bytes.extend(bytemuck::bytes_of(&trailer));
    Ok(bytes)
}

/// Reads the end of a file of `length` bytes. `None` if it is damaged or of another version.
pub fn read_footer(file: &RandomAccessFile, length: u64) -> Option<(Vec<ChunkRecord>, Manifest)> {
    /// More than the table of four billion points and the names of a million files take.
    const MAX_FOOTER_BYTES: u64 = 128 << 20;
    let (mut trailer, end) = (Trailer::zeroed(), length.checked_sub(size_of::<Trailer>() as u64)?);
    file.read_exact_at(end, bytemuck::bytes_of_mut(&mut trailer)).ok().filter(|()| trailer.magic == MAGIC)?;
    let length = end.checked_sub(trailer.table_offset).filter(|&length| length <= MAX_FOOTER_BYTES)?;
    let bytes = read_checked(file, trailer.table_offset, length as usize, trailer.crc)?;
    let (table, manifest) = bytes.split_at_checked(trailer.chunks as usize * size_of::<ChunkRecord>())?;
    Some((bytemuck::pod_collect_to_vec(table), serde_json::from_slice(manifest).ok()?))
}

pub fn read_checked(file: &RandomAccessFile, offset: u64, length: usize, crc: u32) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(offset, &mut bytes).ok()?;
    (crc32fast::hash(&bytes) == crc).then_some(bytes)
}

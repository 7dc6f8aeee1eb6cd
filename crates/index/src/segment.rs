//! Reads the chunks of a segment, and notices when they are damaged.

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::Revision;
use mapsieve_formats::ScanReport;
use mapsieve_geo::{Position, Rect};
use mapsieve_io::disk_cache::{DiskCache, Key};
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS, Leaf, PointRun, StoredChunks};
use positioned_io::{RandomAccessFile, ReadAt};

use crate::format::{self, ChunkRecord, LEAF_BYTES, Manifest};
use crate::packing;

/// The points of some consecutive files of a layer, in Morton order. Its rows count from the first of those files.
pub struct Segment {
    file: RandomAccessFile,
    table: Vec<ChunkRecord>,
    pub(crate) manifest: Manifest,
    /// Where it is kept, unless it goes when it is closed.
    entry: Option<(Arc<DiskCache>, Key)>,
    is_damaged: AtomicBool,
}

impl Segment {
    /// Returns `None` if the file is no whole segment of this version.
    pub(crate) fn open(file: File, entry: Option<(Arc<DiskCache>, Key)>) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        let file = RandomAccessFile::try_new(file).ok()?;
        let (table, manifest) = format::read_footer(&file, length)?;
        Some(Self { file, table, manifest, entry, is_damaged: AtomicBool::new(false) })
    }

    /// Takes a segment out of the cache if something could not be read, so that it is built again.
    fn checked<T>(&self, read: Option<T>) -> Option<T> {
        if read.is_none() && !self.is_damaged.swap(true, Relaxed) {
            tracing::warn!("an index is damaged");
            self.entry.iter().for_each(|(cache, key)| cache.remove(key));
        }
        read
    }
}

/// The points of a layer's segments, as runs whose ids are rows of the layer.
#[derive(Default)]
pub struct StoredPoints {
    /// The points away from 0,0.
    pub elsewhere: Vec<Arc<PointRun>>,
    pub at_origin: Vec<Arc<PointRun>>,
    /// The box that the first view shows of each segment.
    pub first_views: Vec<Rect>,
    pub report: ScanReport,
    /// Whether the coordinates of some points do not [follow from their positions](crate::decimals).
    pub needs_source: bool,
}

impl StoredPoints {
    /// Adds the segment of the files that come next.
    pub fn push(&mut self, segment: Segment) {
        let (first_row, summary) = (self.report.rows, &segment.manifest.summary);
        self.report.add(summary.report(first_row));
        self.needs_source |= !summary.is_recoverable;
        self.first_views.extend(Some(summary.first_view()).filter(|&view| view != Rect::EMPTY));
        let (split, end, segment) =
            (segment.manifest.first_origin_chunk, segment.table.len(), Arc::new(segment));
        let run = |chunks: Range<usize>| {
            let (segment, first_chunk, first_row) = (segment.clone(), chunks.start, first_row as u32);
            let chunks = segment.table[chunks].iter().map(ChunkRecord::chunk).collect();
            let stored = SegmentRun { segment, first_chunk, first_row, serial: Revision::next() };
            Arc::new(PointRun::stored(chunks, Box::new(stored)))
        };
        self.elsewhere.push(run(0..split));
        self.at_origin.push(run(split..end));
    }

    pub fn runs(&self) -> impl Iterator<Item = &Arc<PointRun>> {
        self.elsewhere.iter().chain(&self.at_origin)
    }
}

struct SegmentRun {
    segment: Arc<Segment>,
    first_chunk: usize,
    first_row: u32,
    /// Tells it from every other run.
    serial: Revision,
}

/// The rows of one chunk of one run.
#[derive(Default)]
struct ChunkRows {
    of: (Revision, usize),
    rows: Vec<u32>,
}

thread_local! {
    /// Loops over a layer's points go chunk by chunk, so each thread keeps the last rows that it has read.
    static LAST_ROWS: RefCell<ChunkRows> = RefCell::default();
}

impl SegmentRun {
    fn rows(&self, chunk: usize) -> Vec<u32> {
        let Segment { file, table, .. } = &*self.segment;
        let record = &table[self.first_chunk + chunk];
        let count = record.count as usize;
        let offset = record.offset + (count * packing::width(record.chunk().bounds)) as u64;
        let bytes = self.segment.checked(format::read_checked(file, offset, 4 * count, record.rows_crc));
        bytemuck::pod_collect_to_vec(&bytes.unwrap_or_default())
    }
}

impl StoredChunks for SegmentRun {
    fn positions(&self, chunk: usize) -> Vec<Position> {
        let Segment { file, table, .. } = &*self.segment;
        let record = &table[self.first_chunk + chunk];
        let (bounds, count) = (record.chunk().bounds, record.count as usize);
        let bytes =
            format::read_checked(file, record.offset, count * packing::width(bounds), record.positions_crc);
        let bytes = self.segment.checked(bytes);
        bytes.map_or_else(|| vec![bounds.min; count], |bytes| packing::unpack(bytes, bounds, count))
    }

    fn id(&self, index: usize) -> Option<u32> {
        let (chunk, place) = (index / CHUNK_POINTS as usize, index % CHUNK_POINTS as usize);
        LAST_ROWS.with_borrow_mut(|last| {
            if last.of != (self.serial, chunk) {
                *last = ChunkRows { of: (self.serial, chunk), rows: self.rows(chunk) };
            }
            last.rows.get(place).map(|row| self.first_row + row)
        })
    }

    fn leaves(&self, chunks: Range<usize>) -> Vec<Leaf> {
        let Segment { file, table, .. } = &*self.segment;
        let first = self.first_chunk + chunks.start;
        let mut leaves = bytemuck::zeroed_vec::<Leaf>(chunks.len() * CHUNK_LEAVES as usize);
        let bytes = bytemuck::cast_slice_mut(&mut leaves);
        let read = file.read_exact_at((first * LEAF_BYTES) as u64, bytes).ok();
        let is_intact = |(bytes, record): (&[u8], &ChunkRecord)| crc32fast::hash(bytes) == record.leaves_crc;
        if self
            .segment
            .checked(read.filter(|()| bytes.chunks(LEAF_BYTES).zip(&table[first..]).all(is_intact)))
            .is_none()
        {
            bytes.fill(0);
        }
        leaves
    }

    fn is_damaged(&self) -> bool {
        self.segment.is_damaged.load(Relaxed)
    }
}

//! Reads the parts of a segment, and notices when they are damaged.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_geo::Position;
use mapsieve_io::disk_cache::{DiskCache, Key};
use mapsieve_io::ranges::Ranges;
use mapsieve_mesh::{CHUNK_LEAVES, IndexedShape, Leaf, ShapeBatch};

use crate::format::{self, BlockRecord, ChunkRecord, Footer, ShapeRecord, Span, rect};
use crate::{block_packing, packing};

/// The geometry of some consecutive files of a layer, in Morton order. Its rows count from the first of those files.
///
/// What cannot be read is replaced by values of the right length, so no result holds once it is damaged.
pub struct Segment {
    pub file: Arc<dyn Ranges>,
    pub footer: Footer,
    /// Where the cache keeps it.
    entry: Option<(Arc<DiskCache>, Key)>,
    is_damaged: AtomicBool,
}

impl Segment {
    /// Returns `None` if the file is no whole segment of this version.
    pub fn open(file: Arc<dyn Ranges>, entry: Option<(Arc<DiskCache>, Key)>) -> Option<Self> {
        Some(Self { footer: Footer::read(&*file)?, file, entry, is_damaged: AtomicBool::new(false) })
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    /// Reads and decodes some spans. If that fails, the segment leaves the cache, so that it is built again.
    fn read<T>(&self, spans: &[Span], decode: impl FnOnce(Vec<u8>) -> Option<T>) -> Option<T> {
        let read = (!self.is_damaged()).then(|| format::read_spans(&*self.file, spans))?.and_then(decode);
        if read.is_none() && !self.is_damaged.swap(true, Relaxed) {
            tracing::warn!("an index is damaged");
            self.entry.iter().for_each(|(cache, key)| cache.remove(key));
        }
        read
    }

    pub fn positions(&self, chunks: Range<usize>) -> Vec<Position> {
        let records = &self.footer.chunks[chunks];
        let spans: Vec<_> = records.iter().map(|record| record.positions).collect();
        let length: usize = spans.iter().map(|span| span.length as usize).sum();
        let mut bytes = self.read(&spans, Some).unwrap_or_default();
        bytes.resize(length + 8, 0);
        let mut positions = Vec::with_capacity(records.iter().map(|record| usize::from(record.count)).sum());
        let mut start = 0;
        for &ChunkRecord { positions: span, bounds, count, .. } in records {
            packing::unpack(&bytes[start..], rect(bounds), count.into(), &mut positions);
            start += span.length as usize;
        }
        positions
    }

    /// The ids of a chunk, which must lie below `end`. There are none if they cannot be read.
    pub fn ids(&self, chunk: usize, end: u32) -> Vec<u32> {
        let decode = |bytes: Vec<u8>| {
            let ids: Vec<u32> = bytemuck::pod_collect_to_vec(&bytes);
            (ids.iter().copied().max()? < end).then_some(ids)
        };
        self.read(&[self.footer.chunks[chunk].ids], decode).unwrap_or_default()
    }

    pub fn leaves(&self, chunks: Range<usize>) -> Vec<Leaf> {
        let spans: Vec<_> = self.footer.chunks[chunks].iter().map(|record| record.leaves).collect();
        let leaves = self.read(&spans, |bytes| Some(bytemuck::pod_collect_to_vec(&bytes)));
        leaves.unwrap_or_else(|| bytemuck::zeroed_vec(spans.len() * CHUNK_LEAVES as usize))
    }

    pub fn shapes(&self, group: usize) -> Vec<IndexedShape> {
        let (record, rows) = (&self.footer.groups[group], self.footer.manifest.summary.rows);
        let shape = |bytes: &[u8]| {
            let ShapeRecord { bounds: bounds @ [min, max], row } = bytemuck::pod_read_unaligned(bytes);
            (u64::from(row) < rows && min[1] <= max[1]).then(|| IndexedShape { bounds: rect(bounds), row })
        };
        let shapes = self.read(&[record.shapes], |bytes| {
            bytes.chunks_exact(size_of::<ShapeRecord>()).map(shape).collect()
        });
        shapes.unwrap_or_else(|| vec![IndexedShape { bounds: rect(record.bounds), row: 0 }; record.count()])
    }

    pub fn batch(&self, block: usize) -> ShapeBatch {
        let BlockRecord { parts, shapes, .. } = self.footer.blocks[block];
        self.read(&[parts], |bytes| block_packing::unpack(&bytes, shapes)).unwrap_or_default()
    }
}

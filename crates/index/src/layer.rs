//! Joins a layer's segments, and numbers their rows and shapes through.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use mapsieve_core::Revision;
use mapsieve_formats::ScanReport;
use mapsieve_geo::{Bounds, FirstView, LonLat, Position, Rect};
use mapsieve_mesh::{
    Block, CHUNK_POINTS, IndexedShape, LayerMesh, Leaf, PlacedBlock, PointRun, ShapeBatch, ShapeGroup,
    ShapeTable, StoredChunks,
};

use crate::fields::FieldStore;
use crate::format::{ChunkRecord, rect};
use crate::segment::Segment;
use crate::tables::Window;

/// A layer's geometry on disk. Only the boxes of its chunks, groups and blocks are in memory.
#[derive(Default)]
pub struct StoredLayer {
    pub mesh: LayerMesh,
    pub fields: FieldStore,
    pub report: ScanReport,
    /// The box that the first view shows of each segment.
    first_views: Vec<Rect>,
}

/// A segment, and how many rows and groups of shapes come before it.
struct PlacedSegment {
    segment: Arc<Segment>,
    first_row: u32,
    first_group: usize,
}

impl StoredLayer {
    /// Given a `window`, it has only the chunks of points and dots that meet that.
    pub(crate) fn of(segments: Vec<Segment>, window: Option<Bounds>, fields: FieldStore) -> Self {
        let (mut layer, mut groups, mut placed) =
            (Self { fields, ..Default::default() }, Vec::new(), Vec::new());
        for segment in segments.into_iter().map(Arc::new) {
            let first_row = layer.report.rows as u32;
            placed.push(PlacedSegment { segment: segment.clone(), first_row, first_group: groups.len() });
            layer.add(&segment, &Window::new(window), &mut groups);
        }
        layer.mesh.blocks.sort_by_key(|stored| stored.block.levels);
        let read = move |group: usize| {
            let PlacedSegment { segment, first_row, first_group } =
                &placed[placed.partition_point(|placed| placed.first_group <= group) - 1];
            let shapes = segment.shapes(group - first_group).into_iter();
            shapes.map(|shape| IndexedShape { row: first_row + shape.row, ..shape }).collect()
        };
        layer.mesh.shapes = ShapeTable::stored(groups, Arc::new(read));
        layer
    }

    fn add(&mut self, segment: &Arc<Segment>, window: &Window, groups: &mut Vec<ShapeGroup>) {
        let (footer, first_row) = (&segment.footer, self.report.rows);
        let summary = &footer.manifest.summary;
        self.report.add(summary.report(first_row));
        self.first_views.extend(Some(summary.first_view()).filter(|&view| view != Rect::EMPTY));
        let first_shape = groups.last().map_or(0, |group| group.shapes.end);
        let mut end = first_shape;
        for record in &footer.groups {
            end += record.count();
            groups.push(ShapeGroup { shapes: end - record.count()..end, bounds: rect(record.bounds) });
        }
        let (rows, shapes) = (first_row as u32..self.report.rows as u32, first_shape as u32..end as u32);
        let mut first_chunk = 0;
        for (number, records) in footer.runs().enumerate() {
            let (runs, ids) = match number {
                0 => (&mut self.mesh.elsewhere, rows.clone()),
                1 => (&mut self.mesh.at_origin, rows.clone()),
                _ => (&mut self.mesh.dots, shapes.clone()),
            };
            let mut push = |first_chunk, records: &[ChunkRecord]| {
                let stored = SegmentRun {
                    segment: segment.clone(),
                    first_chunk,
                    ids: ids.clone(),
                    serial: Revision::next(),
                };
                runs.push(Arc::new(PointRun::stored(
                    records.iter().map(ChunkRecord::chunk).collect(),
                    Box::new(stored),
                )));
            };
            let is_wanted = |record: &ChunkRecord| window.meets(record.bounds);
            if !records.iter().any(is_wanted) {
                // Even an empty run tells whether its segment is damaged.
                push(first_chunk, &[]);
            }
            for alike in records.chunk_by(|a, b| is_wanted(a) == is_wanted(b)) {
                if is_wanted(&alike[0]) {
                    push(first_chunk, alike);
                }
                first_chunk += alike.len();
            }
        }
        for (index, record) in footer.blocks.iter().enumerate() {
            let segment = segment.clone();
            let block = Arc::new(Block {
                levels: record.levels(),
                bounds: rect(record.bounds),
                rows: record.shapes,
                has_fills: record.has_fills != 0,
                batch: ShapeBatch::default(),
                stored: Some(Box::new(move || segment.batch(index))),
            });
            self.mesh.blocks.push(PlacedBlock { block, first_shape: shapes.start + record.first_shape });
        }
    }

    pub fn first_view(&self) -> Rect {
        match self.first_views[..] {
            [only] => only,
            _ => FirstView::of(&[], &self.first_views).rect(),
        }
    }
}

struct SegmentRun {
    segment: Arc<Segment>,
    first_chunk: usize,
    /// The layer's rows or shapes that the segment has.
    ids: Range<u32>,
    /// Tells it from every other run.
    serial: Revision,
}

/// The ids of one chunk of one run.
#[derive(Default)]
struct ChunkIds {
    of: (Revision, usize),
    ids: Vec<u32>,
}

thread_local! {
    /// Loops over a layer's points go chunk by chunk, so each thread keeps the last ids that it has read.
    static LAST_IDS: RefCell<ChunkIds> = RefCell::default();
}

impl SegmentRun {
    fn in_segment(&self, chunks: Range<usize>) -> Range<usize> {
        self.first_chunk + chunks.start..self.first_chunk + chunks.end
    }
}

impl StoredChunks for SegmentRun {
    fn positions(&self, chunks: Range<usize>) -> Vec<Position> {
        self.segment.positions(self.in_segment(chunks))
    }

    fn id(&self, index: usize) -> Option<u32> {
        let (chunk, place) = (index / CHUNK_POINTS as usize, index % CHUNK_POINTS as usize);
        LAST_IDS.with_borrow_mut(|last| {
            if last.of != (self.serial, chunk) {
                let ids = self.segment.ids(self.first_chunk + chunk, self.ids.len() as u32);
                *last = ChunkIds { of: (self.serial, chunk), ids };
            }
            last.ids.get(place).map(|id| self.ids.start + id)
        })
    }

    fn leaves(&self, chunks: Range<usize>) -> Vec<Leaf> {
        self.segment.leaves(self.in_segment(chunks))
    }

    fn source_place(&self, position: Position) -> Option<LonLat> {
        self.segment.footer.manifest.summary.is_recoverable.then(|| crate::decimals::recover(position))?
    }

    fn is_damaged(&self) -> bool {
        self.segment.is_damaged()
    }

    fn is_remote(&self) -> bool {
        self.segment.file.is_remote()
    }
}

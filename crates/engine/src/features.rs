//! What a file's layer or a synthetic scene holds, and how it comes onto the GPU as the view needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use mapsieve_analysis::{FeatureIndex, IndexedShape, MAX_SIZE_FACTOR, RowSource};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Revision, Shared, Waker};
use mapsieve_formats::shapes::Drawable;
use mapsieve_geo::{Position, Rect, View};
use mapsieve_index::{SegmentBuilder, StoredPoints};
use mapsieve_mesh::{Block, Levels, PointRun};
use mapsieve_render::passes::points::{Overlap, PointRenderParams, PointView, in_morton_order, joined};
use mapsieve_render::store::{BlockSet, Paging, PointSet, ShapeStore};

use crate::first_view::FirstView;
use crate::paged_points::PagedPoints;

/// Where 0,0 lies.
pub const ORIGIN: Position = [1 << 31; 2];

/// Logical pixels from which the paint of a shape outside the picture can still show.
const PAINT_MARGIN: f64 = 10.0;

/// A run of rows as it was read, in no spatial order. Clones share its data. Rows count from its first.
#[derive(Clone)]
pub struct Run {
    first_row: u32,
    points: Arc<PointRun>,
    /// The position of the file's 0,0, and the rows that lie there.
    origin: Position,
    at_origin: Vec<u32>,
    dots: Vec<Arc<PointRun>>,
    blocks: Vec<Arc<Block>>,
    shapes: Arc<[IndexedShape]>,
}

impl Run {
    /// If rows were left out before `drawable` was made, `kept` lists the others.
    pub fn new(
        first_row: u64,
        drawable: Drawable,
        kept: Option<&[u32]>,
        origin: Position,
    ) -> (Self, FirstView) {
        let Drawable { mut points, mut point_rows, shapes, mut shape_rows, dots, blocks } = drawable;
        if let Some(kept) = kept {
            point_rows.iter_mut().chain(&mut shape_rows).for_each(|row| *row = kept[*row as usize]);
        }
        let mut places = points.iter();
        let at_origin = point_rows.extract_if(.., |_| places.next() == Some(&origin)).collect();
        points.retain(|&at| at != origin);
        let view = FirstView::of(&points, &shapes);
        let dots = dots.into_iter().map(|(level, members)| {
            let middles = members.iter().map(|&shape| shapes[shape as usize].middle()).collect();
            Arc::new(PointRun::plain(middles, level).with_ids(members))
        });
        let run = Self {
            first_row: first_row as u32,
            origin,
            at_origin,
            points: Arc::new(PointRun::plain(points, 0).with_ids(point_rows)),
            dots: dots.collect(),
            blocks: blocks.into_iter().map(Arc::new).collect(),
            shapes: shapes
                .into_iter()
                .zip(shape_rows)
                .map(|(bounds, row)| IndexedShape { bounds, row })
                .collect(),
        };
        (run, view)
    }

    pub fn add_points_to(&self, builder: &SegmentBuilder) -> Result<()> {
        builder.add(self.first_row, &self.points, &self.at_origin)
    }

    pub fn has_shapes(&self) -> bool {
        !self.shapes.is_empty()
    }

    /// The run without its points, if anything is left.
    pub fn shapes_only(self) -> Option<Self> {
        let points = Arc::new(PointRun::plain(Vec::new(), 0));
        self.has_shapes().then(|| Self { points, at_origin: Vec::new(), ..self })
    }

    pub fn features(&self) -> u64 {
        (self.points.positions.len() + self.at_origin.len() + self.shapes.len()) as u64
    }

    pub fn host_bytes(&self) -> u64 {
        let points: usize = self.dots.iter().chain([&self.points]).map(|run| run.positions.len()).sum();
        let blocks: usize = self.blocks.iter().map(|block| size_of_val(&*block.batch.words)).sum();
        (12 * points + size_of_val(&*self.shapes) + blocks) as u64
    }
}

/// Where the points of a layer come from.
#[derive(Clone, Copy)]
pub(crate) enum Points<'a> {
    /// From its runs, in no spatial order.
    Unordered,
    /// From its runs, which are in Morton order already.
    Ordered,
    Stored(&'a StoredPoints),
}

/// The geometry of one layer. All of it stays in memory or on disk, so it outlives the device.
pub struct Features {
    pub points: PagedPoints,
    /// The middles of the shapes, which stand for them once they are under two pixels wide.
    pub dots: PagedPoints,
    pub blocks: BlockSet,
    /// Absent while the layer loads, and for moving points.
    pub index: Option<Shared<FeatureIndex>>,
    /// The number of points at 0,0. They are the last of `points`, so that they can be left out.
    pub at_origin: u64,
    origin_chunks: usize,
    origin: Position,
    shapes: u32,
    /// A preview holds what has been read so far, in no spatial order.
    is_preview: bool,
    block_paging: Paging,
    block_revision: Revision,
    gpu: Gpu,
}

impl Features {
    pub(crate) fn empty_preview(gpu: &Gpu) -> Result<Self> {
        Ok(Self { is_preview: true, ..Self::of_points(gpu, PointSet::new(gpu, [])?)? })
    }

    pub(crate) fn of_points(gpu: &Gpu, points: PointSet) -> Result<Self> {
        Ok(Self {
            points: PagedPoints::new(points),
            dots: PagedPoints::new(PointSet::new(gpu, [])?),
            blocks: BlockSet::default(),
            index: None,
            at_origin: 0,
            origin_chunks: 0,
            origin: ORIGIN,
            shapes: 0,
            is_preview: false,
            block_paging: Paging::InProgress,
            block_revision: Revision::default(),
            gpu: gpu.clone(),
        })
    }

    pub(crate) fn extend_preview(&mut self, runs: &[Run]) -> Result<()> {
        for run in runs {
            run.blocks.iter().for_each(|block| self.blocks.push(block.clone(), self.shapes));
            self.shapes += run.shapes.len() as u32;
        }
        self.points.set.extend(runs.iter().map(|run| run.points.clone()))?;
        self.dots.set.extend(runs.iter().flat_map(|run| run.dots.clone()))
    }

    /// Puts all `runs` in Morton order. It blocks, so it belongs on a worker.
    pub(crate) fn indexed(
        gpu: &Gpu,
        runs: &[Run],
        points: Points<'_>,
        row_source: RowSource,
    ) -> Result<Self> {
        let _span = mapsieve_core::trace::span("index a layer");
        let index = |(positions, ids), level| Arc::new(PointRun::indexed(positions, level).with_ids(ids));
        let mut runs: Vec<_> = runs.iter().collect();
        runs.sort_by_key(|run| run.first_row);
        let (elsewhere, at_origin) = if let Points::Stored(stored) = points {
            (stored.elsewhere.clone(), stored.at_origin.clone())
        } else {
            let numbered: Vec<_> = runs.iter().map(|run| (run.first_row, &*run.points)).collect();
            let sorted = if let Points::Ordered = points {
                joined(&numbered)
            } else {
                in_morton_order(gpu, &numbered)?
            };
            let rows: Vec<_> =
                runs.iter().flat_map(|run| run.at_origin.iter().map(|row| run.first_row + row)).collect();
            let origin = runs.first().map_or(ORIGIN, |run| run.origin);
            (vec![index(sorted, 0)], vec![index((vec![origin; rows.len()], rows), 0)])
        };
        let points = [&elsewhere[..], &at_origin].concat();
        let mut features = Self::of_points(gpu, PointSet::new(gpu, points.clone())?)?;

        let (mut dots, mut blocks) = (BTreeMap::<u8, Vec<_>>::new(), BTreeMap::<Levels, Vec<_>>::new());
        let mut shapes = Vec::new();
        for run in runs {
            let first = shapes.len() as u32;
            run.dots
                .iter()
                .for_each(|run| dots.entry(run.chunks[0].level).or_default().push((first, &**run)));
            run.blocks
                .iter()
                .for_each(|block| blocks.entry(block.levels).or_default().push((first, &**block)));
            shapes.extend(
                run.shapes.iter().map(|&shape| IndexedShape { row: run.first_row + shape.row, ..shape }),
            );
        }
        let dots = dots.into_iter().map(|(level, middles)| Ok(index(in_morton_order(gpu, &middles)?, level)));
        let dots = dots.collect::<Result<Vec<_>>>()?;
        features.dots.set = PointSet::new(gpu, dots.clone())?;
        for block in blocks.values().flat_map(|blocks| Block::regroup(blocks)) {
            features.blocks.push(Arc::new(block), 0);
        }
        let origin_chunks = at_origin.iter().flat_map(|run| &run.chunks);
        features.origin = origin_chunks.clone().next().map_or(ORIGIN, |chunk| chunk.bounds.min);
        features.at_origin = origin_chunks.clone().map(|chunk| u64::from(chunk.count)).sum();
        (features.origin_chunks, features.shapes) = (origin_chunks.count(), shapes.len() as u32);
        features.index = Some(Shared::new(FeatureIndex::new(row_source, [points, dots], shapes)));
        // What a device has sorted while it was being lost cannot be trusted.
        gpu.check().map(|()| features)
    }

    /// Uploads all positions if there is ample room, so that no view waits for them. It blocks.
    pub(crate) fn preload(&mut self) -> Result<()> {
        self.points.set.preload().and_then(|()| self.dots.set.preload())
    }

    /// Copies the features to `gpu` from the host, unless they are on it already.
    pub(crate) fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        if self.gpu.is_same(gpu) {
            return Ok(());
        }
        (self.gpu, self.blocks, self.block_paging) =
            (gpu.clone(), self.blocks.unloaded(), Paging::InProgress);
        self.points = PagedPoints::new(self.points.set.on_device(gpu)?);
        self.dots = PagedPoints::new(self.dots.set.on_device(gpu)?);
        if self.index.is_some() { self.preload() } else { Ok(()) }
    }

    /// The box that the first view shows, given that of the features away from 0,0.
    pub(crate) fn first_view(&self, elsewhere: Rect) -> Rect {
        if elsewhere == Rect::EMPTY && self.at_origin > 0 { Rect::around(&[self.origin]) } else { elsewhere }
    }

    /// The number of features that are shown.
    pub fn count(&self) -> u64 {
        self.points.set.count() + u64::from(self.shapes)
    }

    pub(crate) fn hide_origin(&mut self, hidden: bool) {
        self.points.set.hidden = if hidden { self.origin_chunks } else { 0 };
    }

    /// The middle of the smallest full chunk. Points at 0,0 are left out, since they mostly stand for no place.
    pub fn densest_place(&self) -> Option<Position> {
        let chunks = self.points.set.chunks().iter().chain(self.dots.set.chunks());
        let densest = chunks.min_by_key(|chunk| {
            (chunk.bounds == Rect::around(&[self.origin]), !chunk.count, chunk.bounds.longer_side())
        });
        densest.map(|chunk| chunk.bounds.middle())
    }

    /// Uploads a frame's share of what `view` needs. Without a view the layer is hidden.
    pub(crate) fn page_in(&mut self, store: &mut ShapeStore, view: Option<View>, params: PointRenderParams) {
        self.points.page_in(view, params);
        self.dots.page_in(view, params.dots());
        let growth =
            if self.points.attributes.applied_to(params).is_sized { MAX_SIZE_FACTOR.into() } else { 1.0 };
        let near = view
            .and_then(|view| PointView::covering(view, (PAINT_MARGIN * growth * view.scale).ceil() as u32));
        let is_wanted = |&Block { levels, bounds, .. }: &Block| {
            near.is_some_and(|near| {
                (levels.start..levels.end).contains(&(near.level as u8))
                    && near.overlap(bounds) != Overlap::Outside
            })
        };
        let has_uploaded;
        (self.block_paging, has_uploaded) = self.blocks.page_in(store, is_wanted);
        if has_uploaded {
            self.block_revision.advance();
        }
    }

    /// Reads the points that the view lacks, and has the CPU count those that the budget has no room for.
    pub(crate) fn fetch_missing(&mut self, is_at_rest: bool, waker: &Waker) {
        self.points.read_missing(waker);
        if !self.is_preview {
            self.points.count_missing(is_at_rest, waker);
            self.dots.count_missing(is_at_rest, waker);
        }
    }

    /// Moves whenever the GPU gets more of the features.
    pub(crate) fn revision(&self) -> Revision {
        self.block_revision.max(self.points.revision).max(self.dots.revision)
    }

    /// Whether the points, the dots or the blocks are in this state.
    pub(crate) fn has_paging(&self, paging: Paging) -> bool {
        [self.points.paging, self.dots.paging, self.block_paging].contains(&paging)
    }

    /// Whether shapes in view are missing because the budget has no room for them.
    pub(crate) fn lacks_shapes(&self) -> bool {
        !self.is_preview && self.block_paging == Paging::OverBudget
    }

    /// Gives up something that the view can spare or, if it `must`, a page of points. Returns whether it did.
    pub(crate) fn evict(&mut self, store: &mut ShapeStore, must: bool) -> bool {
        let has_evicted =
            self.blocks.evict(store).is_some() || self.points.evict(must) || self.dots.evict(must);
        if has_evicted {
            self.points.paging = Paging::InProgress;
        }
        has_evicted
    }
}

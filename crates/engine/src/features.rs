//! What a file's layer or a synthetic scene holds, and how it comes onto the GPU as the view needs it.

use std::ops::Range;

use mapsieve_analysis::{FeatureIndex, MAX_SIZE_FACTOR};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Job, Priority, Result, Revision, Shared, Waker, scheduler};
use mapsieve_geo::{Position, Rect, View};
use mapsieve_mesh::LayerMesh;
use mapsieve_render::passes::points::{Overlap, PointAttributes, PointRenderParams, PointView};
use mapsieve_render::store::{BlockSet, Paging, PointSet, ReadBlocks, ShapeStore};

use crate::paged_points::PagedPoints;
use crate::pipeline::GatheredCells;
use crate::run::{ORIGIN, Run};

/// Logical pixels from which the paint of a shape outside the picture can still show.
const PAINT_MARGIN: f64 = 10.0;

/// The geometry of one layer. All of it stays in memory or on disk, so it outlives the device.
pub struct Features {
    pub points: PagedPoints,
    /// The middles of the shapes, which stand for them once they are under two pixels wide.
    pub dots: PagedPoints,
    pub blocks: BlockSet,
    /// Absent while the layer loads, and for moving points.
    pub index: Option<Shared<FeatureIndex>>,
    /// The polygons of the cells that its points are gathered in.
    pub(crate) cells: Option<Box<CellFeatures>>,
    /// The cells that the next paging is to show, and the attributes of their dots.
    pub(crate) next_cells: Option<(Shared<GatheredCells>, PointAttributes)>,
    /// The number of points at 0,0. They are the last of `points`, so that they can be left out.
    pub at_origin: u64,
    origin_chunks: usize,
    origin: Position,
    shapes: u32,
    /// A preview holds what has been read so far, in no spatial order.
    is_preview: bool,
    block_paging: Paging,
    block_revision: Revision,
    /// Reads stored blocks, so that no frame waits for the disk.
    reading: Option<Job<ReadBlocks>>,
    gpu: Gpu,
}

pub struct CellFeatures {
    pub of: Shared<GatheredCells>,
    pub features: Features,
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
            cells: None,
            next_cells: None,
            at_origin: 0,
            origin_chunks: 0,
            origin: ORIGIN,
            shapes: 0,
            is_preview: false,
            block_paging: Paging::InProgress,
            block_revision: Revision::default(),
            reading: None,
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

    /// Uploads the leaves, which blocks.
    pub(crate) fn of_mesh(gpu: &Gpu, mesh: &LayerMesh, index: FeatureIndex) -> Result<Self> {
        Ok(Self { index: Some(Shared::new(index.sized_for(gpu))), ..Self::without_index(gpu, mesh)? })
    }

    fn without_index(gpu: &Gpu, mesh: &LayerMesh) -> Result<Self> {
        let mut features = Self::of_points(gpu, PointSet::new(gpu, mesh.points())?)?;
        features.dots.set = PointSet::new(gpu, mesh.dots.clone())?;
        mesh.blocks.iter().for_each(|placed| features.blocks.push(placed.block.clone(), placed.first_shape));
        let origin_chunks = mesh.at_origin.iter().flat_map(|run| &run.chunks);
        features.origin = origin_chunks.clone().next().map_or(ORIGIN, |chunk| chunk.bounds.min);
        features.at_origin = origin_chunks.clone().map(|chunk| u64::from(chunk.count)).sum();
        (features.origin_chunks, features.shapes) = (origin_chunks.count(), mesh.shapes.len() as u32);
        Ok(features)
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
        (self.cells, self.next_cells) = (None, None);
        self.points = PagedPoints::new(self.points.set.on_device(gpu)?);
        self.dots = PagedPoints::new(self.dots.set.on_device(gpu)?);
        if self.index.is_some() { self.preload() } else { Ok(()) }
    }

    /// Gives up what it has in the store.
    pub(crate) fn release(&mut self, store: &mut ShapeStore) {
        self.blocks.release(store);
        self.cells.take().into_iter().for_each(|mut cells| cells.features.release(store));
    }

    fn cell_features(&mut self) -> Option<&mut Self> {
        self.cells.as_mut().map(|cells| &mut cells.features)
    }

    /// New cells come in at once, or the map would flash between them and the old ones.
    fn page_in_cells(&mut self, store: &mut ShapeStore, view: Option<View>, params: PointRenderParams) {
        let (next, dots) = self.next_cells.clone().unzip();
        if let Some(mut old) = self.cells.take_if(|cells| Some(&cells.of) != next.as_ref()) {
            old.features.release(store);
        }
        if let Some(of) = next.filter(|_| self.cells.is_none()) {
            self.cells = Self::without_index(&self.gpu, &of.mesh)
                .ok()
                .map(|features| CellFeatures { of, features }.into());
        }
        if let Some((cells, dots)) = self.cell_features().zip(dots) {
            cells.dots.attributes = dots;
            cells.page_in(store, view, params, u64::MAX);
        }
    }

    /// The box that the first view shows, given that of the features away from 0,0.
    pub(crate) fn first_view(&self, elsewhere: Rect) -> Rect {
        if elsewhere == Rect::EMPTY && self.at_origin > 0 { Rect::around(&[self.origin]) } else { elsewhere }
    }

    /// The number of features that are shown.
    pub fn count(&self) -> u64 {
        self.points.streamed.as_ref().map_or(self.points.set.count(), |streamed| streamed.features)
            + u64::from(self.shapes)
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

    /// Uploads about `max_bytes` of each kind of what `view` needs. Without a view the layer is hidden.
    pub(crate) fn page_in(
        &mut self,
        store: &mut ShapeStore,
        view: Option<View>,
        params: PointRenderParams,
        max_bytes: u64,
    ) {
        self.page_in_cells(store, view, params);
        self.points.page_in(view, params, max_bytes);
        self.dots.page_in(view, params.dots(), max_bytes);
        if let Some(read) = self.reading.as_ref().and_then(Job::poll) {
            self.reading = None;
            self.blocks.finish_read(read.unwrap_or_default());
        }
        let growth =
            if self.points.attributes.applied_to(params).is_sized { MAX_SIZE_FACTOR.into() } else { 1.0 };
        let near = view.and_then(|view| {
            PointView::of_ground(view, (PAINT_MARGIN * growth * view.scale).ceil() as u32, true)
        });
        let is_wanted = |levels: Range<u8>, bounds: Rect| {
            near.is_some_and(|near| {
                levels.contains(&(near.level as u8)) && near.overlap(bounds) != Overlap::Outside
            })
        };
        let has_uploaded;
        (self.block_paging, has_uploaded) = self.blocks.page_in(store, max_bytes, is_wanted);
        if has_uploaded {
            self.block_revision.advance();
        }
    }

    /// Reads what the view lacks, and has the CPU count the points that the budget has no room for.
    pub(crate) fn fetch_missing(&mut self, is_at_rest: bool, waker: &Waker) {
        self.cell_features().into_iter().for_each(|cells| cells.fetch_missing(is_at_rest, waker));
        let is_remote = self.index.as_ref().is_some_and(|index| index.is_remote());
        self.points.read_missing(is_remote, waker);
        self.dots.read_missing(is_remote, waker);
        if self.reading.is_none()
            && let Some(read) = self.blocks.pending_read()
        {
            self.reading = Some(Job::start("read shapes", Priority::Interactive, waker, move |_| {
                Ok(scheduler::overlapping(is_remote, read))
            }));
        }
        if !self.is_preview {
            self.points.count_missing(is_at_rest, waker);
            self.dots.count_missing(is_at_rest, waker);
        }
    }

    /// Moves whenever the GPU gets more of the features.
    pub(crate) fn revision(&self) -> Revision {
        let of_cells = self.cells.as_ref().map(|cells| cells.features.revision()).unwrap_or_default();
        self.block_revision.max(self.points.revision).max(self.dots.revision).max(of_cells)
    }

    /// Whether the points, the dots or the blocks are in this state.
    pub(crate) fn has_paging(&self, paging: Paging) -> bool {
        [self.points.paging, self.dots.paging, self.block_paging].contains(&paging)
            || self.cells.as_ref().is_some_and(|cells| cells.features.has_paging(paging))
    }

    /// Whether shapes in view are missing because the budget has no room for them.
    pub(crate) fn lacks_shapes(&self) -> bool {
        let lacks_cells = self.next_cells.is_some()
            && self.cells.as_ref().is_none_or(|cells| cells.features.lacks_shapes());
        !self.is_preview && self.block_paging == Paging::OverBudget || lacks_cells
    }

    /// Gives up something that the view can spare or, if it `must`, a page of points. Returns whether it did.
    pub(crate) fn evict(&mut self, store: &mut ShapeStore, must: bool) -> bool {
        let has_evicted = self.blocks.evict(store).is_some()
            || self.cell_features().is_some_and(|cells| cells.evict(store, must))
            || self.points.evict(must)
            || self.dots.evict(must);
        if has_evicted {
            self.points.paging = Paging::InProgress;
        }
        has_evicted
    }
}

//! What a file's layer or a synthetic scene holds, and how it comes onto the GPU as the view needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use mapsieve_analysis::{FeatureIndex, MAX_SIZE_FACTOR, RowSource};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared, Waker};
use mapsieve_formats::shapes::Drawable;
use mapsieve_geo::{Position, Rect, View};
use mapsieve_mesh::{Block, CHUNK_POINTS, Levels, PointRun};
use mapsieve_render::passes::points::{Overlap, PointRenderParams, PointView, in_morton_order, joined};
use mapsieve_render::store::{BlockSet, Paging, PointSet, ShapeStore};

use super::cloud::PagedPoints;
use super::first_view::FirstView;

/// Where 0,0 lies.
const ORIGIN: Position = [1 << 31; 2];

/// Logical pixels from which the paint of a shape outside the picture can still show.
const PAINT_REACH: f64 = 10.0;

/// A run of rows as it was read, in no spatial order. Clones share its data. Rows count from its first.
#[derive(Clone)]
pub struct Run {
    first_row: u32,
    points: Arc<PointRun>,
    at_origin: Vec<u32>,
    dots: Vec<Arc<PointRun>>,
    blocks: Vec<Arc<Block>>,
    shapes: Arc<[(Rect, u32)]>,
}

impl Run {
    /// If rows were left out before `drawable` was made, `kept` are the others.
    pub fn new(first_row: u64, drawable: Drawable, kept: Option<&[u32]>) -> (Self, FirstView) {
        let Drawable { mut points, mut point_rows, shapes, mut shape_rows, dots, blocks } = drawable;
        if let Some(kept) = kept {
            point_rows.iter_mut().chain(&mut shape_rows).for_each(|row| *row = kept[*row as usize]);
        }
        let mut places = points.iter();
        let at_origin = point_rows.extract_if(.., |_| places.next() == Some(&ORIGIN)).collect();
        points.retain(|&at| at != ORIGIN);
        let view = FirstView::of(&points, &shapes);
        let dots = dots.into_iter().map(|(level, own)| {
            let middles = own.iter().map(|&shape| shapes[shape as usize].middle()).collect();
            Arc::new(PointRun::plain(middles, level).with_ids(own))
        });
        let run = Self {
            first_row: first_row as u32,
            at_origin,
            points: Arc::new(PointRun::plain(points, 0).with_ids(point_rows)),
            dots: dots.collect(),
            blocks: blocks.into_iter().map(Arc::new).collect(),
            shapes: shapes.into_iter().zip(shape_rows).collect(),
        };
        (run, view)
    }

    pub fn features(&self) -> u64 {
        (self.points.positions.len() + self.at_origin.len() + self.shapes.len()) as u64
    }

    /// In host memory.
    pub fn bytes(&self) -> u64 {
        let points: usize = self.dots.iter().chain([&self.points]).map(|run| run.positions.len()).sum();
        (12 * points
            + size_of_val(&*self.shapes)
            + 8 * self.blocks.iter().map(|block| block.batch.words.len()).sum::<usize>()) as u64
    }
}

pub struct Features {
    pub points: PagedPoints,
    /// The middles of the shapes, which stand for them once they are under two pixels wide.
    pub dots: PagedPoints,
    pub blocks: BlockSet,
    /// Absent while it loads, and for moving points.
    pub feature_index: Option<Shared<FeatureIndex>>,
    shapes: u32,
    /// The points at 0,0 are the last of `points`, so that they can be left out.
    pub at_origin: u64,
    /// In Morton order. Otherwise it is a preview of what has been read so far.
    is_indexed: bool,
    /// Of the points, the dots and the blocks.
    paging: [Paging; 3],
}

impl Features {
    /// An empty preview.
    pub fn preview(gpu: &Gpu) -> Result<Self> {
        Ok(Self { is_indexed: false, ..Self::of_points(gpu, PointSet::new(gpu, [])?)? })
    }

    pub fn of_points(gpu: &Gpu, points: PointSet) -> Result<Self> {
        Ok(Self {
            points: PagedPoints::new(points),
            dots: PagedPoints::new(PointSet::new(gpu, [])?),
            blocks: BlockSet::default(),
            feature_index: None,
            shapes: 0,
            at_origin: 0,
            is_indexed: true,
            paging: [Paging::InProgress; 3],
        })
    }

    pub fn extend_preview(&mut self, runs: &[Run]) -> Result<()> {
        for run in runs {
            run.blocks.iter().for_each(|block| self.blocks.push(block.clone(), self.shapes));
            self.shapes += run.shapes.len() as u32;
        }
        self.points.set.extend(runs.iter().map(|run| run.points.clone()))?;
        self.dots.set.extend(runs.iter().flat_map(|run| run.dots.clone()))
    }

    /// Puts all `runs` in Morton order, unless they `are_ordered`. It blocks, so it belongs on a worker.
    pub fn indexed(gpu: &Gpu, mut runs: Vec<Run>, are_ordered: bool, row_source: RowSource) -> Result<Self> {
        let _span = mapsieve_core::trace::span("index a layer");
        let index = |(positions, ids), level| Arc::new(PointRun::indexed(positions, level).with_ids(ids));
        runs.sort_by_key(|run| run.first_row);
        let points: Vec<_> = runs.iter().map(|run| (run.first_row, &*run.points)).collect();
        let points = if are_ordered { joined(&points) } else { in_morton_order(gpu, &points)? };
        let at_origin: Vec<_> =
            runs.iter().flat_map(|run| run.at_origin.iter().map(|row| run.first_row + row)).collect();
        let count_at_origin = at_origin.len();
        let points = vec![index(points, 0), index((vec![ORIGIN; count_at_origin], at_origin), 0)];
        let mut features = Self {
            at_origin: count_at_origin as u64,
            ..Self::of_points(gpu, PointSet::new(gpu, points.clone())?)?
        };

        let (mut dots, mut blocks) = (BTreeMap::<u8, Vec<_>>::new(), BTreeMap::<Levels, Vec<_>>::new());
        let mut shapes = Vec::new();
        for run in &runs {
            let first = shapes.len() as u32;
            run.dots
                .iter()
                .for_each(|run| dots.entry(run.chunks[0].level).or_default().push((first, &**run)));
            run.blocks
                .iter()
                .for_each(|block| blocks.entry(block.levels).or_default().push((first, &**block)));
            shapes.extend(run.shapes.iter().map(|&(bounds, row)| (bounds, run.first_row + row)));
        }
        let dots = dots.into_iter().map(|(level, middles)| Ok(index(in_morton_order(gpu, &middles)?, level)));
        let dots = dots.collect::<Result<Vec<_>>>()?;
        features.dots.set = PointSet::new(gpu, dots.clone())?;
        for block in blocks.values().flat_map(|blocks| Block::regroup(blocks)) {
            features.blocks.push(Arc::new(block), 0);
        }
        drop(runs);
        features.shapes = shapes.len() as u32;
        features.feature_index = Some(Shared::new(FeatureIndex::new(row_source, [points, dots], shapes)));
        features.points.set.preload()?;
        features.dots.set.preload()?;
        Ok(features)
    }

    /// The box that the first view shows, given that of the features away from 0,0.
    pub fn first_view(&self, elsewhere: Rect) -> Rect {
        if elsewhere == Rect::EMPTY && self.at_origin > 0 { Rect::around(&[ORIGIN]) } else { elsewhere }
    }

    /// Those that are shown.
    pub fn count(&self) -> u64 {
        self.points.set.count() + u64::from(self.shapes)
    }

    pub fn hide_origin(&mut self, hidden: bool) {
        self.points.set.hidden =
            if hidden { self.at_origin.div_ceil(CHUNK_POINTS.into()) as usize } else { 0 };
    }

    /// The middle of the smallest full chunk.
    pub fn densest_place(&self) -> Option<Position> {
        let chunks = self.points.set.chunks().iter().chain(self.dots.set.chunks());
        chunks
            .min_by_key(|chunk| (!chunk.count, chunk.bounds.longer_side()))
            .map(|chunk| chunk.bounds.middle())
    }

    /// Uploads a frame's share of what `sight` needs, and returns whether anything came in.
    pub fn page_in(&mut self, store: &mut ShapeStore, sight: Option<(View, PointRenderParams)>) -> bool {
        let near = sight.and_then(|(view, render_params)| {
            let growth = if self.points.point_attributes.applied_to(render_params).is_sized {
                MAX_SIZE_FACTOR.into()
            } else {
                1.0
            };
            PointView::covering(view, (PAINT_REACH * growth * view.scale).ceil() as u32)
        });
        let is_wanted = |&Block { levels, bounds, .. }: &Block| {
            near.is_some_and(|near| {
                (levels.start..levels.end).contains(&(near.level as u8))
                    && near.reach(bounds) != Overlap::Outside
            })
        };
        let outcomes = [
            self.points.page_in(sight),
            self.dots.page_in(sight.map(|(view, render_params)| (view, render_params.dots()))),
            self.blocks.page_in(store, is_wanted),
        ];
        self.paging = outcomes.map(|outcome| outcome.0);
        outcomes.iter().any(|outcome| outcome.1)
    }

    /// Has the host count the points that found no room. Returns whether it has just finished.
    pub fn cpu_fallback(&mut self, is_at_rest: bool, waker: &Waker) -> bool {
        let mut finished = false;
        for (cloud, paging) in [&mut self.points, &mut self.dots].into_iter().zip(&mut self.paging) {
            if self.is_indexed && *paging == Paging::OverBudget {
                let outcome = cloud.cpu_fallback(is_at_rest, waker);
                (*paging, finished) = (outcome.0, finished | outcome.1);
            }
        }
        finished
    }

    pub fn is(&self, paging: Paging) -> bool {
        self.paging.contains(&paging)
    }

    /// Whether shapes in view are missing for lack of room.
    pub fn lacks_shapes(&self) -> bool {
        self.is_indexed && self.paging[2] == Paging::OverBudget
    }

    /// Gives up something that the view can spare or, if it `must`, a page of points. Returns whether it did.
    pub fn give_way(&mut self, store: &mut ShapeStore, must: bool) -> bool {
        let gave = self.blocks.evict(store).is_some() || self.points.shrink(must) || self.dots.shrink(must);
        if gave {
            self.paging[0] = Paging::InProgress;
        }
        gave
    }
}

//! What a file's layer or a synthetic scene holds, and how it comes onto the GPU as the view needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cloud::PagedCloud;
use super::first_view::FirstView;
use crate::batch::{Block, CHUNK_POINTS, Levels, PointRun};
use crate::error::Result;
use crate::geo::{Position, Rect, View};
use crate::gpu::Gpu;
use crate::passes::points::{Look, PointView, Reach, in_morton_order};
use crate::source::files::shapes::Drawable;
use crate::source::tiles::Waker;
use crate::store::{BlockSet, Paging, PointSet, ShapeStore};

/// Where 0,0 lies.
const ORIGIN: Position = [1 << 31; 2];

/// Logical pixels from which the paint of a shape outside the picture can still show.
const PAINT_REACH: f64 = 10.0;

/// A run of rows as it was read, in no spatial order. Clones share its data.
#[derive(Clone)]
pub struct Run {
    pub first_row: u64,
    points: Arc<PointRun>,
    at_origin: usize,
    dots: Vec<Arc<PointRun>>,
    blocks: Vec<Arc<Block>>,
    shapes: u32,
}

impl Run {
    pub fn new(first_row: u64, Drawable { mut points, shapes, dots, blocks }: Drawable) -> (Self, FirstView) {
        let all = points.len();
        points.retain(|&at| at != ORIGIN);
        let view = FirstView::of(&points, &shapes);
        let run = Self {
            first_row,
            at_origin: all - points.len(),
            points: Arc::new(PointRun::plain(points, 0)),
            dots: dots
                .into_iter()
                .map(|(level, middles)| Arc::new(PointRun::plain(middles, level)))
                .collect(),
            blocks: blocks.into_iter().map(Arc::new).collect(),
            shapes: shapes.len() as u32,
        };
        (run, view)
    }

    pub fn features(&self) -> u64 {
        (self.points.positions.len() + self.at_origin) as u64 + u64::from(self.shapes)
    }

    /// In host memory.
    pub fn bytes(&self) -> u64 {
        let points = self.dots.iter().chain([&self.points]).map(|run| run.positions.len());
        8 * points.chain(self.blocks.iter().map(|block| block.batch.words.len())).sum::<usize>() as u64
    }
}

pub struct Features {
    pub points: PagedCloud,
    /// The middles of the shapes, which stand for them once they are under two pixels wide.
    pub dots: PagedCloud,
    pub blocks: BlockSet,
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
            points: PagedCloud::new(points),
            dots: PagedCloud::new(PointSet::new(gpu, [])?),
            blocks: BlockSet::default(),
            shapes: 0,
            at_origin: 0,
            is_indexed: true,
            paging: [Paging::UnderWay; 3],
        })
    }

    pub fn extend_preview(&mut self, runs: &[Run]) -> Result<()> {
        for run in runs {
            run.blocks.iter().for_each(|block| self.blocks.push(block.clone(), self.shapes));
            self.shapes += run.shapes;
        }
        self.points.set.extend(runs.iter().map(|run| run.points.clone()))?;
        self.dots.set.extend(runs.iter().flat_map(|run| run.dots.clone()))
    }

    /// Puts all `runs` in Morton order, unless they `are_ordered`. It blocks, so it belongs on a worker.
    pub fn indexed(gpu: &Gpu, mut runs: Vec<Run>, are_ordered: bool) -> Result<Self> {
        runs.sort_by_key(|run| run.first_row);
        let points: Vec<_> = runs.iter().map(|run| &run.points.positions[..]).collect();
        let points = if are_ordered { points.concat() } else { in_morton_order(gpu, &points)? };
        let at_origin = runs.iter().map(|run| run.at_origin).sum();
        let points =
            [points, vec![ORIGIN; at_origin]].map(|positions| Arc::new(PointRun::indexed(positions, 0)));
        let mut features =
            Self { at_origin: at_origin as u64, ..Self::of_points(gpu, PointSet::new(gpu, points)?)? };

        let (mut dots, mut blocks) = (BTreeMap::<u8, Vec<_>>::new(), BTreeMap::<Levels, Vec<_>>::new());
        for run in &runs {
            run.dots
                .iter()
                .for_each(|run| dots.entry(run.chunks[0].level).or_default().push(&run.positions[..]));
            run.blocks
                .iter()
                .for_each(|block| blocks.entry(block.levels).or_default().push((features.shapes, &**block)));
            features.shapes += run.shapes;
        }
        let index = |(level, middles): (u8, Vec<_>)| {
            Ok(Arc::new(PointRun::indexed(in_morton_order(gpu, &middles)?, level)))
        };
        features.dots.set = PointSet::new(gpu, dots.into_iter().map(index).collect::<Result<Vec<_>>>()?)?;
        for block in blocks.values().flat_map(|blocks| Block::regroup(blocks)) {
            features.blocks.push(Arc::new(block), 0);
        }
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

    pub fn is_origin_hidden(&self) -> bool {
        self.points.set.hidden > 0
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
    pub fn page_in(&mut self, store: &mut ShapeStore, sight: Option<(View, Look)>) -> bool {
        let near =
            sight.and_then(|(view, _)| PointView::covering(view, (PAINT_REACH * view.scale).ceil() as u32));
        let is_wanted = |&Block { levels, bounds, .. }: &Block| {
            near.is_some_and(|near| {
                (levels.start..levels.end).contains(&(near.level as u8))
                    && near.reach(bounds) != Reach::Outside
            })
        };
        let outcomes = [
            self.points.page_in(sight),
            self.dots.page_in(sight.map(|(view, _)| (view, Look::DOTS))),
            self.blocks.page_in(store, is_wanted),
        ];
        self.paging = outcomes.map(|outcome| outcome.0);
        outcomes.iter().any(|outcome| outcome.1)
    }

    /// Has the host count the points that found no room. Returns whether it has just finished.
    pub fn spill(&mut self, is_at_rest: bool, waker: &Waker) -> bool {
        let mut finished = false;
        for (cloud, paging) in [&mut self.points, &mut self.dots].into_iter().zip(&mut self.paging) {
            if self.is_indexed && *paging == Paging::Starved {
                let outcome = cloud.spill(is_at_rest, waker);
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
        self.is_indexed && self.paging[2] == Paging::Starved
    }

    /// Gives up something that the view can spare or, if it `must`, a page of points. Returns whether it did.
    pub fn give_way(&mut self, store: &mut ShapeStore, must: bool) -> bool {
        let gave = self.blocks.evict(store).is_some() || self.points.shrink(must) || self.dots.shrink(must);
        if gave {
            self.paging[0] = Paging::UnderWay;
        }
        gave
    }
}

//! The worker that reads a file's layers into pages of points and batches of shapes.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::first_view::FirstView;
use crate::batch::{CHUNK_POINTS, PointBatch, ShapeBatch};
use crate::error::{Error, Result};
use crate::geo::{Bounds, Position, Rect};
use crate::gpu::Gpu;
use crate::passes::Placing;
use crate::source::files::shapes::to_batches;
use crate::source::files::{Columns, Dataset, Progress, Rows, ScanReport};
use crate::source::tiles::Waker;
use crate::store::{PointPage, PointSet};

/// Where 0,0 lies.
const ORIGIN: Position = [1 << 31; 2];

/// Each page is sorted on its own, which takes about this many bytes a point for a while.
const SORT_BYTES_PER_POINT: u64 = 48;
const MAX_PAGE_POINTS: u64 = 1 << 24;

/// How long points wait for their page to fill before they are shown anyway.
const PATIENCE: Duration = Duration::from_millis(150);

/// Runs, or arrivals, that may wait before their producer does.
const BACKLOG: usize = 64;

pub enum Arrival {
    Points(PointPage),
    /// The points at 0,0. They come last, so that they can be taken off again.
    Origin(PointPage),
    Shapes(ShapeBatch),
    FirstView(Rect),
    Finished(Result<ScanReport>),
}

/// What to load, and how.
#[derive(Clone)]
pub struct Job {
    pub gpu: Gpu,
    pub waker: Waker,
    /// Only features that touch it are kept.
    pub bbox: Option<Bounds>,
    /// Show features as they are read. Otherwise they arrive in the same order in every run.
    pub streams: bool,
}

/// A run of rows, ready for the store.
struct Run {
    first_row: u64,
    points: Vec<Position>,
    at_origin: usize,
    shapes: ShapeBatch,
    view: FirstView,
}

impl Job {
    /// Arrivals carry the index of their dataset.
    pub fn start(self, datasets: Vec<Arc<Dataset>>, progress: Arc<Progress>) -> Receiver<(usize, Arrival)> {
        let (arrivals, receiver) = sync_channel(BACKLOG);
        std::thread::spawn(move || {
            for (index, dataset) in datasets.iter().enumerate() {
                let send = |arrival| {
                    arrivals.send((index, arrival)).map(|()| (self.waker)()).map_err(|_| Error::Cancelled)
                };
                let outcome = self.load(dataset, &progress, &send);
                self.gpu.trim();
                _ = send(Arrival::Finished(outcome));
            }
        });
        receiver
    }

    fn load(
        &self,
        dataset: &Dataset,
        progress: &Progress,
        send: &dyn Fn(Arrival) -> Result<()>,
    ) -> Result<ScanReport> {
        let (runs, decoded) = sync_channel(BACKLOG);
        std::thread::scope(|scope| {
            let scan = scope.spawn(move || {
                dataset.scan(Columns::None, progress, &|rows| self.prepare(rows, dataset.name(), &runs))
            });
            let mut pager = Pager::new(&self.gpu, dataset.is_morton_ordered(), send);
            let stored = if self.streams {
                decoded.into_iter().try_for_each(|run| pager.add(run, true))
            } else {
                let mut runs: Vec<Run> = decoded.into_iter().collect();
                runs.sort_by_key(|run| run.first_row);
                runs.into_iter().try_for_each(|run| pager.add(run, false))
            };
            let report = scan.join().unwrap_or_else(|_| Err(Error::malformed("reading it crashed")));
            // Whatever was read before a failure or a cancellation is still shown.
            stored.and_then(|()| pager.finish()).and(report)
        })
    }

    fn prepare(&self, mut rows: Rows, layer: &str, runs: &SyncSender<Run>) -> Result<()> {
        if let Some(bbox) = self.bbox {
            rows = rows.take(&rows.geometries.touching(bbox))?;
        }
        let (mut points, shapes) = to_batches(&rows, layer);
        let all = points.len();
        points.retain(|&at| at != ORIGIN);
        let shape_rows = (0..rows.len())
            .filter(|_| !shapes.chunks.is_empty())
            .filter(|&row| rows.geometries.point(row).is_none());
        let bounds: Vec<_> = shape_rows.filter_map(|row| rows.geometries.bounds(row)).map(Rect::of).collect();
        let run = Run {
            first_row: rows.first_row,
            at_origin: all - points.len(),
            view: FirstView::of(&points, &bounds),
            points,
            shapes,
        };
        runs.send(run).map_err(|_| Error::Cancelled)
    }
}

/// Gathers runs into pages.
struct Pager<'a> {
    gpu: &'a Gpu,
    send: &'a dyn Fn(Arrival) -> Result<()>,
    is_sorted: bool,
    capacity: usize,
    waiting: Vec<Position>,
    shown: usize,
    at_origin: usize,
    view: FirstView,
    last_shown: Instant,
}

impl<'a> Pager<'a> {
    fn new(gpu: &'a Gpu, is_sorted: bool, send: &'a dyn Fn(Arrival) -> Result<()>) -> Self {
        let fitting =
            (gpu.budget() / 4 / SORT_BYTES_PER_POINT).min(gpu.caps.binding_bytes / 8).min(MAX_PAGE_POINTS);
        let capacity = (fitting as u32 / CHUNK_POINTS).max(1) as usize * CHUNK_POINTS as usize;
        Self {
            gpu,
            send,
            is_sorted,
            capacity,
            waiting: Vec::new(),
            shown: 0,
            at_origin: 0,
            view: FirstView::default(),
            last_shown: Instant::now(),
        }
    }

    fn add(&mut self, run: Run, streams: bool) -> Result<()> {
        self.view.add(run.view);
        self.at_origin += run.at_origin;
        if !run.shapes.chunks.is_empty() {
            (self.send)(Arrival::Shapes(run.shapes))?;
        }
        let mut points = &run.points[..];
        while self.waiting.len() + points.len() >= self.capacity {
            let fitting;
            (fitting, points) = points.split_at(self.capacity - self.waiting.len());
            self.waiting.extend(fitting);
            self.show()?;
        }
        self.waiting.extend(points);
        // Pages grow with what is shown, so a slow file does not end up in thousands of them.
        if streams && self.last_shown.elapsed() > PATIENCE && self.waiting.len() >= self.shown / 2 {
            self.show()?;
        }
        Ok(())
    }

    fn show(&mut self) -> Result<()> {
        (self.send)(Arrival::FirstView(self.view.rect()))?;
        if self.is_sorted {
            let set = PointSet::upload(self.gpu, &PointBatch::new(self.waiting.clone()))?;
            set.pages.into_iter().try_for_each(|page| (self.send)(Arrival::Points(page)))?;
        } else if !self.waiting.is_empty() {
            (self.send)(Arrival::Points(Placing::sorted_page(self.gpu, &self.waiting)?))?;
        }
        self.shown += self.waiting.len();
        self.waiting.clear();
        self.last_shown = Instant::now();
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if self.at_origin > 0 && self.view.rect() == Rect::EMPTY {
            self.view = FirstView::of(&[ORIGIN], &[]);
        }
        self.show()?;
        let origin = PointSet::upload(self.gpu, &PointBatch::new(vec![ORIGIN; self.at_origin]))?;
        origin.pages.into_iter().try_for_each(|page| (self.send)(Arrival::Origin(page)))
    }
}

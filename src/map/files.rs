//! The layers of a file on the map, while they load and afterwards.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, TryRecvError};

use super::Notice;
use super::file_loader::{Arrival, Job};
use crate::batch::Kind;
use crate::error::{Error, Result};
use crate::geo::{Bounds, Rect};
use crate::source::files::{Dataset, Progress, ScanReport};
use crate::store::{PointPage, PointSet, ShapeStore, StoredShapes};

pub struct FileLayer {
    pub dataset: Arc<Dataset>,
    pub points: PointSet,
    pub shapes: Vec<StoredShapes>,
    /// How many of the last pages of `points` hold the points at 0,0, and those pages while hidden.
    origin_pages: usize,
    hidden: Vec<PointPage>,
    first_view: Rect,
    /// `None` while it loads.
    pub outcome: Option<Result<ScanReport>>,
}

impl FileLayer {
    pub fn resident(&self) -> u64 {
        self.points.count()
            + self
                .shapes
                .iter()
                .flat_map(|shapes| &shapes.layers)
                .map(|layer| u64::from(layer.features))
                .sum::<u64>()
    }

    pub fn has_fills(&self) -> bool {
        self.shapes.iter().any(|shapes| !shapes.chunks(0, Kind::Fill).is_empty())
    }

    /// The number of points at 0,0, and whether they are hidden.
    pub fn origin(&self) -> (u64, bool) {
        let shown = self.points.pages.iter().rev().take(self.origin_pages - self.hidden.len());
        (shown.chain(&self.hidden).map(|page| u64::from(page.len)).sum(), !self.hidden.is_empty())
    }

    pub fn toggle_origin(&mut self) {
        if self.hidden.is_empty() {
            self.hidden = self.points.pages.split_off(self.points.pages.len() - self.origin_pages);
        } else {
            self.points.pages.append(&mut self.hidden);
        }
    }

    fn notices(&self) -> Vec<Notice> {
        let notes = self.dataset.notes().iter().cloned().map(Notice::note);
        let outcome = match &self.outcome {
            Some(Ok(report)) => report.warnings().into_iter().map(Notice::warning).collect(),
            Some(Err(Error::Cancelled)) => {
                vec![Notice::incomplete("loading was stopped, so only a part is shown".into())]
            }
            Some(Err(error @ Error::TooLarge { .. })) => {
                vec![Notice::incomplete(format!("{error}; raise that, or load a part with --bbox"))]
            }
            Some(Err(error)) => vec![Notice::incomplete(error.to_string())],
            None => Vec::new(),
        };
        notes.chain(outcome).collect()
    }
}

pub struct FileSet {
    pub layers: Vec<FileLayer>,
    progress: Arc<Progress>,
    /// `None` once the worker is done.
    arrivals: Option<Receiver<(usize, Arrival)>>,
    is_cropped: bool,
}

impl FileSet {
    pub fn start(datasets: Vec<Arc<Dataset>>, job: Job) -> Self {
        let layer = |dataset: &Arc<Dataset>| FileLayer {
            dataset: dataset.clone(),
            points: PointSet { pages: Vec::new() },
            shapes: Vec::new(),
            origin_pages: 0,
            hidden: Vec::new(),
            first_view: Rect::EMPTY,
            outcome: None,
        };
        let progress = Arc::<Progress>::default();
        Self {
            layers: datasets.iter().map(layer).collect(),
            is_cropped: job.bbox.is_some(),
            arrivals: Some(job.start(datasets, progress.clone())),
            progress,
        }
    }

    /// The share that has been read, while it loads.
    pub fn progress(&self) -> Option<f32> {
        self.arrivals.as_ref().map(|_| {
            self.progress.done.load(Relaxed) as f32 / self.progress.total.load(Relaxed).max(1) as f32
        })
    }

    /// Keeps what has been read.
    pub fn cancel(&self) {
        self.progress.cancelled.store(true, Relaxed);
    }

    /// Takes in one arrival, if there is one, and returns the words that it uploaded.
    pub fn receive(&mut self, store: &mut ShapeStore) -> Option<usize> {
        let (index, arrival) = match self.arrivals.as_ref()?.try_recv() {
            Ok(arrival) => arrival,
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => {
                self.stop(&Error::malformed("reading it crashed"));
                return Some(0);
            }
        };
        let layer = &mut self.layers[index];
        match arrival {
            Arrival::Points(page) => layer.points.pages.push(page),
            Arrival::Origin(page) => {
                layer.points.pages.push(page);
                layer.origin_pages += 1;
            }
            Arrival::FirstView(rect) => layer.first_view = rect,
            Arrival::Shapes(batch) => {
                match store.insert(&batch) {
                    Ok(shapes) => layer.shapes.push(shapes),
                    Err(error) => self.stop(&error),
                }
                return Some(batch.words.len());
            }
            Arrival::Finished(outcome) => {
                layer.outcome = Some(outcome);
                self.arrivals.take_if(|_| index + 1 == self.layers.len());
            }
        }
        Some(0)
    }

    fn stop(&mut self, cause: &Error) {
        self.cancel();
        self.arrivals = None;
        for layer in &mut self.layers {
            layer.outcome.get_or_insert_with(|| Err(cause.clone()));
        }
    }

    pub fn release(mut self, store: &mut ShapeStore) {
        self.cancel();
        self.layers
            .iter_mut()
            .flat_map(|layer| layer.shapes.drain(..))
            .for_each(|shapes| store.remove(shapes));
    }

    pub fn bounds(&self) -> Option<Bounds> {
        self.layers.iter().map(|layer| layer.first_view).fold(Rect::EMPTY, Rect::union).to_bounds()
    }

    pub fn notices(&self) -> Vec<Notice> {
        let cropped =
            self.is_cropped.then(|| Notice::note("only the features round --bbox are loaded".into()));
        self.layers.iter().flat_map(FileLayer::notices).chain(cropped).collect()
    }
}

//! The layers of a file on the map, while they load and afterwards.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, TryRecvError};

use mapsieve_core::{Error, ErrorKind, Progress, Result};
use mapsieve_formats::{Dataset, ScanReport};
use mapsieve_geo::{Bounds, Rect};
use mapsieve_render::store::ShapeStore;

use super::Notice;
use super::features::Features;
use super::file_loader::{Arrival, Job};

pub struct FileLayer {
    pub dataset: Arc<Dataset>,
    pub features: Features,
    first_view: Rect,
    /// `None` while it loads.
    pub outcome: Option<Result<ScanReport>>,
}

impl FileLayer {
    fn notices(&self) -> Vec<Notice> {
        let notes = self.dataset.notes().iter().cloned().map(Notice::note);
        let outcome = match &self.outcome {
            Some(Ok(report)) => report.warnings().into_iter().map(Notice::warning).collect(),
            Some(Err(error)) if *error.kind() == ErrorKind::Cancelled => {
                vec![Notice::incomplete("loading was stopped, so only a part is shown".into())]
            }
            Some(Err(error)) if error.is_too_large() => {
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
    pub fn start(datasets: Vec<Arc<Dataset>>, job: Job) -> Result<Self> {
        let layer = |dataset: &Arc<Dataset>| {
            let features = Features::preview(&job.gpu)?;
            Ok(FileLayer { dataset: dataset.clone(), features, first_view: Rect::EMPTY, outcome: None })
        };
        let progress = Arc::<Progress>::default();
        Ok(Self {
            layers: datasets.iter().map(layer).collect::<Result<_>>()?,
            is_cropped: job.bbox.is_some(),
            arrivals: Some(job.start(datasets, progress.clone())),
            progress,
        })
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

    /// Takes in what the worker has ready, and returns whether there was anything.
    pub fn receive(&mut self, store: &mut ShapeStore) -> bool {
        let (mut previews, mut received) = (vec![Vec::new(); self.layers.len()], false);
        while let Some(arrival) = self.arrivals.as_ref().map(Receiver::try_recv) {
            match arrival {
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => {
                    self.arrivals = None;
                    for layer in &mut self.layers {
                        layer.outcome.get_or_insert_with(|| Err(Error::malformed("reading it crashed")));
                    }
                }
                Ok((index, Arrival::Preview(run))) => previews[index].push(run),
                Ok((index, Arrival::FirstView(rect))) => self.layers[index].first_view = rect,
                Ok((index, Arrival::Indexed(features))) => {
                    previews[index].clear();
                    let mut preview = std::mem::replace(&mut self.layers[index].features, *features);
                    preview.blocks.release(store);
                    // Freeing gigabytes would cost the window a few frames.
                    rayon::spawn(move || drop(preview));
                }
                Ok((index, Arrival::Finished(outcome))) => {
                    self.layers[index].outcome = Some(outcome);
                    self.arrivals.take_if(|_| index + 1 == self.layers.len());
                }
            }
            received = true;
        }
        for (layer, runs) in self.layers.iter_mut().zip(previews) {
            // A preview that has no room to grow stays as it is.
            _ = layer.features.extend_preview(&runs);
        }
        received
    }

    pub fn release(self, store: &mut ShapeStore) {
        self.cancel();
        self.layers.into_iter().for_each(|mut layer| layer.features.blocks.release(store));
    }

    pub fn bounds(&self) -> Option<Bounds> {
        let views = self.layers.iter().map(|layer| layer.features.first_view(layer.first_view));
        views.fold(Rect::EMPTY, Rect::union).to_bounds()
    }

    pub fn notices(&self) -> Vec<Notice> {
        let cropped =
            self.is_cropped.then(|| Notice::note("only the features round --bbox are loaded".into()));
        self.layers.iter().flat_map(FileLayer::notices).chain(cropped).collect()
    }
}

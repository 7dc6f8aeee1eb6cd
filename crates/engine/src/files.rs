//! The layers of a file on the map, while they load and afterwards.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, ErrorKind, Job, Result, Revision, Waker, scheduler};
use mapsieve_formats::{Dataset, ScanReport};
use mapsieve_geo::{Bounds, Extent, Rect};
use mapsieve_render::passes::points::PointAttributes;
use mapsieve_render::store::{PointSet, ShapeStore};

use crate::features::Features;
use crate::file_loader;
use crate::layer::{Layer, LayerView};
use crate::load_event::{LoadContext, LoadEvent};
use crate::notice::Notice;
use crate::paged_points::PagedPoints;
use crate::streamed::{Stream, Surprise};

pub struct FileLayer {
    pub dataset: Arc<Dataset>,
    pub(crate) features: Features,
    first_view: Rect,
    /// `None` while the layer loads.
    outcome: Option<Result<ScanReport>>,
    is_cropped: bool,
    stream: Option<Box<Stream>>,
}

impl FileLayer {
    fn notices(&self) -> Vec<Notice> {
        let notes = self.dataset.notes().iter().cloned().map(Notice::note);
        let outcome = match &self.outcome {
            Some(Ok(report)) => report.warnings().into_iter().map(Notice::warning).collect(),
            Some(Err(error)) => vec![Notice::incomplete(match error.kind() {
                ErrorKind::Cancelled => "loading was stopped, so only a part is shown".into(),
                ErrorKind::TooLarge { .. } => {
                    error.clone().with_advice("raise that, or load a part with --bbox").to_string()
                }
                _ => error.to_string(),
            })],
            None => Vec::new(),
        };
        notes
            .chain(
                self.stream
                    .iter()
                    .filter_map(|stream| stream.advice)
                    .map(|advice| Notice::note(advice.into())),
            )
            .chain(outcome)
            .collect()
    }

    /// If the layer is drawn as it is read, has it read for the view, and takes in the result. Returns whether the
    /// picture has changed.
    pub(crate) fn stream(&mut self, layer: &Layer, view: LayerView, gpu: &Gpu, waker: &Waker) -> bool {
        let Some(stream) = &mut self.stream else { return false };
        let points = &mut self.features.points;
        let known = points.streamed.clone();
        match stream.update(layer, view, gpu, waker) {
            Some(Ok(streamed)) if known.as_ref() != Some(&streamed) => {
                self.first_view = streamed.first_view.unwrap_or(self.first_view);
                let set = PointSet::new(gpu, [streamed.listed.clone()]);
                self.outcome =
                    Some(set.map(|set| *points = PagedPoints::new(set)).map(|()| streamed.report.clone()));
                points.streamed = Some(streamed);
            }
            Some(Err(error)) => self.outcome = Some(Err(error)),
            _ => {}
        }
        let styles = points.streamed.as_ref().and_then(|streamed| streamed.styles.clone());
        points.attributes = PointAttributes { styles, ..Default::default() };
        known != points.streamed
    }
}

pub struct FileSet {
    pub layers: Vec<FileLayer>,
    pub(crate) revision: Revision,
    job: Job<()>,
    /// `None` once the job is done.
    events: Option<Receiver<(usize, LoadEvent)>>,
    started: Instant,
}

impl FileSet {
    /// Starts to load the features that touch `bbox`, or all.
    pub(crate) fn start(
        datasets: Vec<Arc<Dataset>>,
        bbox: Option<Bounds>,
        context: LoadContext,
    ) -> Result<Self> {
        let layer = |dataset: &Arc<Dataset>| {
            let features = context.gpu.run(Features::empty_preview)?;
            Ok(FileLayer {
                dataset: dataset.clone(),
                features,
                first_view: Rect::EMPTY,
                outcome: None,
                is_cropped: bbox.is_some(),
                stream: None,
            })
        };
        let layers = datasets.iter().map(layer).collect::<Result<_>>()?;
        let (job, events) = file_loader::start(datasets, bbox, context);
        Ok(Self { layers, revision: Revision::next(), job, events: Some(events), started: Instant::now() })
    }

    /// The share that has been read, while the file loads.
    pub(crate) fn progress(&self) -> Option<f32> {
        self.events.as_ref().map(|_| self.job.progress().share())
    }

    /// How long loading will still take, once that can be told.
    pub fn time_left(&self) -> Option<Duration> {
        let (share, elapsed) = (self.progress()?, self.started.elapsed());
        (elapsed.as_secs() > 0 && (0.02..1.0).contains(&share))
            .then(|| elapsed.mul_f32((1.0 - share) / share))
    }

    /// Why a layer could not be read to its end.
    pub(crate) fn failure(&self) -> Option<Error> {
        self.layers.iter().find_map(|layer| layer.outcome.as_ref()?.as_ref().err().cloned())
    }

    /// Whether an index has turned out to be damaged.
    pub(crate) fn is_damaged(&self) -> bool {
        self.layers.iter().any(|layer| layer.features.index.as_ref().is_some_and(|index| index.is_damaged()))
    }

    fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.layers.iter().filter_map(|layer| layer.stream.as_deref())
    }

    /// Whether a layer is drawn as it is read.
    pub(crate) fn is_streamed(&self) -> bool {
        self.streams().next().is_some()
    }

    /// The share of such a layer that has been read, while that goes on.
    pub(crate) fn stream_progress(&self) -> Option<f32> {
        self.streams().find_map(Stream::progress)
    }

    /// Why such a layer has to be opened again.
    pub(crate) fn surprise(&self) -> Option<Surprise> {
        self.streams().find_map(Stream::surprise)
    }

    /// Stops loading, and keeps what is shown.
    pub(crate) fn cancel(&self) {
        self.job.cancel();
    }

    /// Takes in what the job has ready.
    pub(crate) fn receive(&mut self, gpu: &Gpu, store: &mut ShapeStore) -> Result<()> {
        let mut previews = vec![Vec::new(); self.layers.len()];
        while let Some(event) = self.events.as_ref().map(Receiver::try_recv) {
            match event {
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => {
                    self.events = None;
                    self.layers
                        .iter_mut()
                        .for_each(|layer| _ = layer.outcome.get_or_insert(Err(Error::cancelled())));
                }
                Ok((index, LoadEvent::Preview(run))) => previews[index].push(run),
                Ok((index, LoadEvent::FirstView(rect))) => self.layers[index].first_view = rect,
                Ok((index, LoadEvent::Indexed(mut features))) => {
                    features.move_to(gpu)?;
                    previews[index].clear();
                    let mut preview = std::mem::replace(&mut self.layers[index].features, *features);
                    preview.release(store);
                    // Freeing gigabytes would cost the window a few frames.
                    scheduler::drop_later(preview);
                }
                Ok((index, LoadEvent::Streamed(stream))) => self.layers[index].stream = Some(stream),
                Ok((index, LoadEvent::Uncropped)) => self.layers[index].is_cropped = false,
                Ok((index, LoadEvent::Finished(outcome))) => {
                    tracing::debug!(
                        layer = self.layers[index].dataset.name(),
                        ok = outcome.is_ok(),
                        "loaded a layer"
                    );
                    self.layers[index].outcome = Some(outcome);
                    self.events.take_if(|_| index + 1 == self.layers.len());
                }
            }
            self.revision.advance();
        }
        for (layer, runs) in self.layers.iter_mut().zip(previews) {
            // A preview that has no room to grow stays as it is.
            _ = layer.features.extend_preview(&runs);
        }
        Ok(())
    }

    pub(crate) fn bounds(&self) -> Option<Bounds> {
        let views = self.layers.iter().map(|layer| layer.features.first_view(layer.first_view));
        views.filter_map(Rect::to_bounds).map(Extent::of).reduce(Extent::union).map(Extent::narrowest)
    }

    pub(crate) fn notices(&self) -> Vec<Notice> {
        let cropped = self.layers.iter().any(|layer| layer.is_cropped).then(|| {
            Notice::note(
                worded(
                    "only the features round --bbox are loaded",
                    "only the features round the first view are loaded",
                )
                .into(),
            )
        });
        self.layers.iter().flat_map(FileLayer::notices).chain(cropped).collect()
    }
}

//! The worker that reads a file's layers, and then puts each in Morton order.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use mapsieve_analysis::RowSource;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Progress, Result, Waker};
use mapsieve_formats::shapes::Drawable;
use mapsieve_formats::{Columns, Dataset, Rows, ScanReport};
use mapsieve_geo::{Bounds, Rect};
use mapsieve_render::store::PointSet;
use parking_lot::Mutex;

use super::features::{Features, Run};
use super::first_view::FirstView;
use super::room::check_host_memory;

/// A point and its row as they were read, again in Morton order, and its share of the leaves. No feature takes less.
const POINT_BYTES: u64 = 25;

/// A software adapter reads every point of a preview in every frame, on the cores that read the file.
const SOFTWARE_PREVIEW: u64 = 2_000_000;

pub enum Arrival {
    Preview(Run),
    FirstView(Rect),
    /// Takes the place of the preview.
    Indexed(Box<Features>),
    Finished(Result<ScanReport>),
}

/// What to load, and how.
#[derive(Clone)]
pub struct Job {
    pub gpu: Gpu,
    pub waker: Waker,
    /// Only features that touch it are kept.
    pub bbox: Option<Bounds>,
    /// Show features as they are read.
    pub streams: bool,
}

/// What has been read of a layer.
#[derive(Default)]
struct Gathered {
    runs: Vec<Run>,
    view: FirstView,
    features: u64,
    /// One more than the greatest row.
    rows: u64,
    bytes: u64,
}

struct Outbox<'a> {
    arrivals: &'a Sender<(usize, Arrival)>,
    layer: usize,
    waker: &'a Waker,
}

impl Outbox<'_> {
    fn send(&self, arrival: Arrival) -> Result<()> {
        self.arrivals.send((self.layer, arrival)).map(|()| (self.waker)()).map_err(|_| Error::cancelled())
    }
}

impl Job {
    /// Arrivals carry the index of their dataset.
    pub fn start(self, datasets: Vec<Arc<Dataset>>, progress: Arc<Progress>) -> Receiver<(usize, Arrival)> {
        let (arrivals, receiver) = channel();
        std::thread::spawn(move || {
            for (layer, dataset) in datasets.iter().enumerate() {
                let outbox = Outbox { arrivals: &arrivals, layer, waker: &self.waker };
                _ = outbox.send(Arrival::Finished(self.load(dataset, &progress, &outbox)));
            }
        });
        receiver
    }

    fn load(&self, dataset: &Arc<Dataset>, progress: &Progress, outbox: &Outbox<'_>) -> Result<ScanReport> {
        let room = self.gpu.free_host_bytes();
        if let Some(rows) = dataset.rows().filter(|_| self.bbox.is_none()) {
            check_host_memory(rows, rows.saturating_mul(POINT_BYTES), room)?;
            PointSet::check_capacity(&self.gpu, rows)?;
        }
        let gathered = Mutex::new(Gathered::default());
        let report =
            dataset.scan(Columns::None, progress, &|rows| self.gather(rows, &gathered, room, outbox));
        // Whatever was read before a failure or a cancellation is still shown.
        let Gathered { runs, view, rows, .. } = gathered.into_inner();
        outbox.send(Arrival::FirstView(view.rect()))?;
        let is_whole = report.as_ref().is_ok_and(|report| report.rows == rows);
        let row_source = RowSource::of_file(dataset.clone(), rows.min(u32::MAX.into()) as u32, is_whole);
        let features = Features::indexed(&self.gpu, runs, dataset.is_morton_ordered(), row_source)?;
        outbox.send(Arrival::Indexed(Box::new(features)))?;
        report
    }

    fn gather(
        &self,
        mut rows: Rows,
        gathered: &Mutex<Gathered>,
        room: u64,
        outbox: &Outbox<'_>,
    ) -> Result<()> {
        let (end, kept) =
            (rows.first_row + rows.len() as u64, self.bbox.map(|bbox| rows.geometries.touching(bbox)));
        if let Some(kept) = &kept {
            rows = rows.take(kept)?;
        }
        let (run, view) = Run::new(rows.first_row, Drawable::of(&rows.geometries), kept.as_deref());
        let gathered = &mut *gathered.lock();
        gathered.rows = gathered.rows.max(end);
        let (before, features, bytes) =
            (gathered.features, gathered.features + run.features(), gathered.bytes + run.bytes());
        check_host_memory(features, bytes / 12 * POINT_BYTES, room)?;
        (gathered.features, gathered.bytes) = (features, bytes);
        gathered.view.add(view);
        gathered.runs.push(run.clone());
        // Each time that the features have doubled, since it goes through the whole sample.
        if self.streams && before.leading_zeros() != features.leading_zeros() {
            outbox.send(Arrival::FirstView(gathered.view.rect()))?;
        }
        if self.streams && (before < SOFTWARE_PREVIEW || !self.gpu.is_software()) {
            outbox.send(Arrival::Preview(run))?;
        }
        Ok(())
    }
}

//! The job that reads a file's layers, and then puts each in Morton order.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use mapsieve_analysis::RowSource;
use mapsieve_core::{Error, Job, Priority, Progress, Result, Waker, catch_panic};
use mapsieve_formats::shapes::Drawable;
use mapsieve_formats::{Columns, Dataset, Rows, ScanReport};
use mapsieve_geo::{Bounds, Position, Rect};
use mapsieve_render::store::PointSet;
use parking_lot::Mutex;

use crate::device::SharedGpu;
use crate::features::{Features, Run};
use crate::first_view::FirstView;
use crate::host_memory::check_host_memory;

/// A point and its row as they were read, again in Morton order, and its share of the leaves. No feature takes less.
const POINT_BYTES: u64 = 25;

/// A software adapter reads every point of a preview in every frame, on the cores that read the file.
const MAX_SOFTWARE_PREVIEW: u64 = 2_000_000;

/// What the job has to tell of one layer.
pub enum LoadEvent {
    Preview(Run),
    FirstView(Rect),
    /// Takes the place of the preview.
    Indexed(Box<Features>),
    Finished(Result<ScanReport>),
}

/// What opening and loading a source needs.
#[derive(Clone)]
pub struct LoadContext {
    pub gpu: SharedGpu,
    pub waker: Waker,
    /// Files are shown as they load, and read again when they change.
    pub is_live: bool,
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

struct LayerLoader<'a> {
    context: &'a LoadContext,
    /// Only features that touch this box are kept.
    bbox: Option<Bounds>,
    origin: Position,
    free_host_bytes: u64,
    is_software: bool,
    send: &'a (dyn Fn(LoadEvent) -> Result<()> + Sync),
}

/// Loads the datasets one after another. Each event comes after the index of its dataset.
pub fn start(
    datasets: Vec<Arc<Dataset>>,
    bbox: Option<Bounds>,
    context: LoadContext,
) -> (Job<()>, Receiver<(usize, LoadEvent)>) {
    let (sender, events) = channel();
    let job = Job::start("read a file", Priority::Loading, &context.waker.clone(), move |progress| {
        for (layer, dataset) in datasets.iter().enumerate() {
            let send = &|event| {
                sender.send((layer, event)).map(|()| (context.waker)()).map_err(|_| Error::cancelled())
            };
            let gpu = context.gpu.current();
            let loader = LayerLoader {
                context: &context,
                bbox,
                origin: mapsieve_mesh::place(dataset.origin()),
                free_host_bytes: gpu.free_host_bytes(),
                is_software: gpu.is_software(),
                send,
            };
            send(LoadEvent::Finished(catch_panic(|| loader.load(dataset, progress))))?;
        }
        Ok(())
    });
    (job, events)
}

impl LayerLoader<'_> {
    fn load(&self, dataset: &Arc<Dataset>, progress: &Progress) -> Result<ScanReport> {
        if let Some(rows) = dataset.rows().filter(|_| self.bbox.is_none()) {
            check_host_memory(rows, rows.saturating_mul(POINT_BYTES), self.free_host_bytes)?;
            PointSet::check_capacity(&self.context.gpu.current(), rows)?;
        }
        let gathered = Mutex::new(Gathered::default());
        let report = dataset.scan(Columns::None, progress, &|rows| self.gather(rows, &gathered));
        // Whatever was read before a failure or a cancellation is still shown.
        let Gathered { runs, view, rows, .. } = gathered.into_inner();
        (self.send)(LoadEvent::FirstView(view.rect()))?;
        let is_whole = report.as_ref().is_ok_and(|report| report.rows == rows);
        let mut features = self.context.gpu.run(|gpu| {
            let row_source = RowSource::of_file(dataset.clone(), rows.min(u32::MAX.into()) as u32, is_whole);
            Features::indexed(gpu, &runs, dataset.is_morton_ordered(), row_source)
        })?;
        drop(runs);
        // This fails only with the device, and then the features are copied to the next.
        _ = catch_panic(|| features.preload());
        (self.send)(LoadEvent::Indexed(Box::new(features)))?;
        report
    }

    fn gather(&self, mut rows: Rows, gathered: &Mutex<Gathered>) -> Result<()> {
        let end = rows.first_row + rows.len() as u64;
        let kept = self.bbox.map(|bbox| rows.geometries.touching(bbox));
        if let Some(kept) = &kept {
            rows = rows.take(kept)?;
        }
        let (run, view) =
            Run::new(rows.first_row, Drawable::of(&rows.geometries), kept.as_deref(), self.origin);
        let gathered = &mut *gathered.lock();
        gathered.rows = gathered.rows.max(end);
        let (before, features, bytes) =
            (gathered.features, gathered.features + run.features(), gathered.bytes + run.host_bytes());
        check_host_memory(features, bytes / 12 * POINT_BYTES, self.free_host_bytes)?;
        (gathered.features, gathered.bytes) = (features, bytes);
        gathered.view.add(view);
        gathered.runs.push(run.clone());
        // The first view goes through the whole sample, so it is sent only when the features have doubled.
        if self.context.is_live && before.leading_zeros() != features.leading_zeros() {
            (self.send)(LoadEvent::FirstView(gathered.view.rect()))?;
        }
        if self.context.is_live && (before < MAX_SOFTWARE_PREVIEW || !self.is_software) {
            (self.send)(LoadEvent::Preview(run))?;
        }
        Ok(())
    }
}

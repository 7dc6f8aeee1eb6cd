//! Workers that fetch, decode and triangulate the tiles that the view wants.

use std::collections::{HashSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use mapsieve_core::{Error, Result, Shared, Waker};
use mapsieve_geo::TileId;
use mapsieve_io::SourceOptions;
use mapsieve_io::retry::CONNECTIONS;
use mapsieve_mesh::{BatchLayer, ShapeBatch};
use mapsieve_style::Style;
use parking_lot::{Condvar, Mutex};

use super::{RASTER_LAYER, TileImage, TileSource, TileStats, TileStyleData, image_format, outlines};

/// Finished tiles that may wait for the main thread before the workers wait too.
const BACKLOG: usize = 32;

pub struct LoadedTile {
    pub batch: ShapeBatch,
    /// Broken features that were left out.
    pub skipped: u32,
    /// As inflated. Attributes are read from it when they are asked for.
    pub bytes: Arc<[u8]>,
    pub weight: TileStats,
    pub image: Option<TileImage>,
    /// With the outlines that its style needs.
    pub style_data: Option<(Shared<TileStyleData>, ShapeBatch)>,
}

impl LoadedTile {
    /// What it takes to upload, in words of 8 bytes.
    pub fn words(&self) -> usize {
        let outlines = self.style_data.as_ref().map_or(0, |style_data| style_data.1.words.len());
        self.batch.words.len() + outlines + self.image.as_ref().map_or(0, |image| image.texels.len() / 8)
    }
}

/// `None` if the set has no such tile.
type Outcome = Result<Option<LoadedTile>>;

#[derive(Default)]
struct Jobs {
    waiting: VecDeque<TileId>,
    wanted: HashSet<TileId>,
    /// Taken by a worker, and neither given up nor collected.
    started: HashSet<TileId>,
    style: Option<Shared<Style>>,
    closed: bool,
}

struct Work {
    source: Arc<dyn TileSource>,
    options: SourceOptions,
    jobs: Mutex<Jobs>,
    new_jobs: Condvar,
}

pub struct Loader {
    shared: Arc<Work>,
    finished: Receiver<(TileId, Outcome)>,
}

impl Loader {
    pub fn start(source: Arc<dyn TileSource>, options: SourceOptions, waker: &Waker) -> Self {
        let workers =
            if source.describe().remote { CONNECTIONS } else { rayon::current_num_threads().min(8) };
        let shared = Arc::new(Work { source, options, jobs: Mutex::default(), new_jobs: Condvar::new() });
        let (sender, finished) = sync_channel(BACKLOG);
        let (work, waker) = (shared.clone(), waker.clone());
        // Starting them all would cost the caller a good part of a frame.
        std::thread::spawn(move || {
            std::thread::scope(|scope| {
                (0..workers).for_each(|_| _ = scope.spawn(|| work.work(&sender, &waker)));
            });
        });
        Self { shared, finished }
    }

    /// Replaces the queue with `tiles`, most urgent first. Work on any other tile is given up.
    pub fn want(&self, tiles: &[TileId]) {
        let jobs = &mut *self.shared.jobs.lock();
        jobs.wanted = tiles.iter().copied().collect();
        jobs.waiting = tiles.iter().copied().filter(|id| !jobs.started.contains(id)).collect();
        if !jobs.waiting.is_empty() {
            self.shared.new_jobs.notify_all();
        }
    }

    /// For the tiles that are loaded from now on. Returns whether it is another.
    pub fn wear(&self, style: Option<Shared<Style>>) -> bool {
        let mut jobs = self.shared.jobs.lock();
        std::mem::replace(&mut jobs.style, style) != jobs.style
    }

    pub fn collect(&self) -> Option<(TileId, Outcome)> {
        let (id, outcome) = self.finished.try_recv().ok()?;
        self.shared.jobs.lock().started.remove(&id);
        Some((id, outcome))
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        *self.shared.jobs.lock() = Jobs { closed: true, ..Default::default() };
        self.shared.new_jobs.notify_all();
    }
}

impl Work {
    fn work(&self, finished: &SyncSender<(TileId, Outcome)>, waker: &Waker) {
        while let Some(id) = self.next_job() {
            // Without an outcome the view would wait for this tile for ever.
            let outcome = catch_unwind(AssertUnwindSafe(|| self.load(id).transpose()));
            match outcome.unwrap_or_else(|_| Some(Err(Error::malformed("decoding it crashed")))) {
                Some(Ok(Step::GivenUp)) => continue,
                Some(Ok(Step::Loaded(tile))) => _ = finished.send((id, Ok(Some(*tile)))),
                Some(Err(error)) => _ = finished.send((id, Err(error))),
                None => _ = finished.send((id, Ok(None))),
            }
            waker();
        }
    }

    fn next_job(&self) -> Option<TileId> {
        let mut jobs = self.jobs.lock();
        self.new_jobs.wait_while(&mut jobs, |jobs| jobs.waiting.is_empty() && !jobs.closed);
        let id = jobs.waiting.pop_front()?;
        jobs.started.insert(id);
        Some(id)
    }

    /// Decides under the lock, so that a tile that is wanted again is queued again.
    fn gives_up(&self, id: TileId) -> bool {
        let mut jobs = self.jobs.lock();
        let unwanted = !jobs.wanted.contains(&id);
        if unwanted {
            jobs.started.remove(&id);
        }
        unwanted
    }

    fn load(&self, id: TileId) -> Result<Option<Step>> {
        let read = TileStats::fetch(&*self.source, id);
        if self.gives_up(id) {
            return Ok(Some(Step::GivenUp));
        }
        let Some((bytes, weight)) = read? else { return Ok(None) };
        let _span = mapsieve_core::trace::span("decode and triangulate a tile");
        let (batch, kept) = (ShapeBatch::default(), bytes[..].into());
        let mut tile = LoadedTile { batch, skipped: 0, bytes: kept, weight, image: None, style_data: None };
        if let Some(format) = image_format(&bytes) {
            tile.batch.layers.push(BatchLayer { name: RASTER_LAYER.into(), rows: 0, features: 0 });
            (tile.image, tile.bytes) = (Some(TileImage::decode(&bytes, format)?), [].into());
            return Ok(Some(Step::Loaded(tile.into())));
        }
        let layers = crate::decode_kept(&bytes, &self.options)?;
        for layer in &layers {
            if self.gives_up(id) {
                return Ok(Some(Step::GivenUp));
            }
            layer.tessellate(id, &mut tile.batch);
            tile.weight.add(layer);
            tile.skipped += layer.skipped();
        }
        let style = self.jobs.lock().style.clone();
        tile.style_data = style.map(|style| {
            (Shared::new(TileStyleData::new(&style, id.z, id, &layers)), outlines(&style, id, &layers))
        });
        Ok(Some(Step::Loaded(tile.into())))
    }
}

enum Step {
    Loaded(Box<LoadedTile>),
    GivenUp,
}

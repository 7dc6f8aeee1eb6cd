//! Fetches, decodes and triangulates the tiles that the view wants, on the scheduler.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use mapsieve_core::{Error, ErrorKind, Priority, Result, Shared, Waker, catch_panic, scheduler, trace};
use mapsieve_geo::TileId;
use mapsieve_io::SourceOptions;
use mapsieve_io::retry::CONNECTIONS;
use mapsieve_mesh::{BatchLayer, ShapeBatch};
use mapsieve_style::Style;
use mapsieve_tiles::{
    RASTER_LAYER, TileImage, TileSource, TileStats, TileStyleData, decode_kept, image_format, outlines,
};
use parking_lot::{Mutex, MutexGuard};

/// No further tile is started while this many finished ones wait for the main thread.
const MAX_BACKLOG: usize = 32;

/// A tile as it was fetched and inflated. All else is derived from it.
#[derive(Clone)]
pub struct FetchedTile {
    pub bytes: Arc<[u8]>,
    pub stats: Arc<TileStats>,
}

/// A tile that is ready to be uploaded.
pub struct LoadedTile {
    pub fetched: FetchedTile,
    pub batch: ShapeBatch,
    /// Broken features that were left out.
    pub skipped: u32,
    pub image: Option<TileImage>,
    pub styled: Option<StyledTile>,
}

/// What a style makes of a tile, with the outlines of polygons that it draws as lines.
pub struct StyledTile {
    pub data: Shared<TileStyleData>,
    pub outlines: ShapeBatch,
}

impl StyledTile {
    pub fn new(style: &Shared<Style>, id: TileId, layers: &[mapsieve_tiles::TileLayer]) -> Self {
        Self {
            data: Shared::new(TileStyleData::new(style, id.z, id, layers)),
            outlines: outlines(style, id, layers),
        }
    }
}

impl LoadedTile {
    /// The bytes that it takes to upload.
    pub fn upload_bytes(&self) -> usize {
        let outlines = self.styled.as_ref().map_or(0, |styled| size_of_val(&*styled.outlines.words));
        size_of_val(&*self.batch.words) + outlines + self.image.as_ref().map_or(0, |image| image.texels.len())
    }
}

/// `None` if the set has no such tile.
type Outcome = Result<Option<LoadedTile>>;

#[derive(Default)]
struct Queue {
    waiting: VecDeque<TileId>,
    wanted: HashSet<TileId>,
    /// Taken by a worker, and neither given up nor collected.
    started: HashSet<TileId>,
    finished: VecDeque<(TileId, Outcome)>,
    /// Tiles that need not be fetched again.
    kept: HashMap<TileId, FetchedTile>,
    style: Option<Shared<Style>>,
    workers: usize,
}

struct Work {
    source: Arc<dyn TileSource>,
    options: SourceOptions,
    waker: Waker,
    max_workers: usize,
    queue: Mutex<Queue>,
}

/// Dropping it gives up all its tiles.
pub struct TileLoader {
    work: Arc<Work>,
}

impl TileLoader {
    pub fn new(source: Arc<dyn TileSource>, options: SourceOptions, waker: &Waker) -> Self {
        let max_workers =
            if source.describe().remote { CONNECTIONS } else { rayon::current_num_threads().min(8) };
        Self {
            work: Arc::new(Work {
                source,
                options,
                waker: waker.clone(),
                max_workers,
                queue: Mutex::default(),
            }),
        }
    }

    /// Replaces the queue with `tiles`, most urgent first. Work on any other tile is given up.
    pub fn want(&self, tiles: &[TileId]) {
        let mut queue = self.work.queue.lock();
        queue.wanted = tiles.iter().copied().collect();
        queue.waiting = tiles.iter().copied().filter(|id| !queue.started.contains(id)).collect();
        self.work.add_worker(queue);
    }

    /// Sets the style of the tiles that are loaded from now on.
    pub fn set_style(&self, style: Option<Shared<Style>>) {
        self.work.queue.lock().style = style;
    }

    /// Has a tile loaded from these bytes when it is next wanted.
    pub fn keep(&self, id: TileId, tile: FetchedTile) {
        self.work.queue.lock().kept.insert(id, tile);
    }

    /// Takes one finished tile, if there is one.
    pub fn collect(&self) -> Option<(TileId, Outcome)> {
        let mut queue = self.work.queue.lock();
        let (id, outcome) = queue.finished.pop_front()?;
        queue.started.remove(&id);
        self.work.add_worker(queue);
        Some((id, outcome))
    }
}

impl Drop for TileLoader {
    fn drop(&mut self) {
        self.want(&[]);
    }
}

impl Work {
    /// Starts one more worker if there is work and room for it. Each worker does the same in turn.
    fn add_worker(self: &Arc<Self>, mut queue: MutexGuard<'_, Queue>) {
        if queue.workers < self.max_workers && queue.finished.len() < MAX_BACKLOG && !queue.waiting.is_empty()
        {
            queue.workers += 1;
            drop(queue);
            let work = self.clone();
            scheduler::spawn(Priority::Loading, move || work.run());
        }
    }

    fn run(self: &Arc<Self>) {
        while let Some(id) = self.next_tile() {
            let outcome = catch_panic(|| self.load(id));
            match &outcome {
                Err(error) if *error.kind() == ErrorKind::Cancelled => continue,
                Err(error) => tracing::debug!(%id, %error, "a tile failed to load"),
                Ok(_) => {}
            }
            self.queue.lock().finished.push_back((id, outcome));
            (self.waker)();
        }
    }

    fn next_tile(self: &Arc<Self>) -> Option<TileId> {
        let mut queue = self.queue.lock();
        let has_room = queue.finished.len() < MAX_BACKLOG;
        let Some(id) = queue.waiting.pop_front_if(|_| has_room) else {
            queue.workers -= 1;
            return None;
        };
        queue.started.insert(id);
        self.add_worker(queue);
        Some(id)
    }

    /// Gives up a tile that is no longer wanted. That is decided under the lock, so that a tile which is
    /// wanted again is queued again.
    fn check_wanted(&self, id: TileId) -> Result<()> {
        let mut queue = self.queue.lock();
        if queue.wanted.contains(&id) {
            return Ok(());
        }
        queue.started.remove(&id);
        Err(Error::cancelled())
    }

    fn load(&self, id: TileId) -> Outcome {
        let kept = self.queue.lock().kept.get(&id).cloned();
        let fetched = match kept {
            Some(tile) => Ok(Some((tile.bytes.to_vec(), TileStats { layers: Vec::new(), ..*tile.stats }))),
            None => TileStats::fetch(&*self.source, id),
        };
        self.check_wanted(id)?;
        let Some((bytes, mut stats)) = fetched? else { return Ok(None) };
        let _span = trace::span("decode and triangulate a tile").of_tile(id.z, id.x, id.y);
        let (mut batch, mut skipped, mut image, mut styled) = (ShapeBatch::default(), 0, None, None);
        if let Some(format) = image_format(&bytes) {
            batch.layers.push(BatchLayer { name: RASTER_LAYER.into(), rows: 0, features: 0 });
            image = Some(TileImage::decode(&bytes, format)?);
        } else {
            let layers = decode_kept(&bytes, &self.options)?;
            for layer in &layers {
                self.check_wanted(id)?;
                layer.tessellate(id, &mut batch);
                stats.add(layer);
                skipped += layer.skipped();
            }
            let style = self.queue.lock().style.clone();
            styled = style.map(|style| StyledTile::new(&style, id, &layers));
        }
        self.queue.lock().kept.remove(&id);
        let fetched = FetchedTile { bytes: bytes.into(), stats: stats.into() };
        Ok(Some(LoadedTile { fetched, batch, skipped, image, styled }))
    }
}

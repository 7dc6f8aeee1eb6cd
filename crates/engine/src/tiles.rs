//! The tiles of one source: their states, what the view needs, and what can go.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use mapsieve_compute::gpu::Texture;
use mapsieve_core::text::counted;
use mapsieve_core::{Error, ErrorKind, Shared, Task, Waker};
use mapsieve_geo::{TileId, View, WORLD};
use mapsieve_io::SourceOptions;
use mapsieve_render::passes::Placement;
use mapsieve_render::store::{ShapeStore, StoredShapes};
use mapsieve_style::Style;
use mapsieve_tiles::{TileSet, TileSource, TileStats, TileStyleData};

use super::cover::{Cover, Needs, Status};
use super::dressing::Refitting;
use super::pipelines::TileSubjects;
use super::recovery::Recovery;
use super::{Notice, TileReport};
use crate::tile_loader::{LoadedTile, TileLoader};

/// Beyond this many known tiles, those that are out of view and take no GPU memory are forgotten.
const MAX_KNOWN_TILES: usize = 32_768;

/// Tiles out of view that are kept, however ample the budget. They take host memory too.
const MAX_IDLE_TILES: usize = 384;

pub struct ReadyTile {
    pub shapes: StoredShapes,
    pub image: Option<Texture>,
    pub style_data: Option<Shared<TileStyleData>>,
    /// Those that its dress needs.
    pub outlines: Option<StoredShapes>,
    pub bytes: Arc<[u8]>,
    skipped: u32,
    weight: Arc<TileStats>,
    last_used: u64,
}

impl ReadyTile {
    pub fn new(tile: &LoadedTile, shapes: StoredShapes, image: Option<Texture>, last_used: u64) -> Self {
        let (bytes, skipped, weight) = (tile.fetched.bytes.clone(), tile.skipped, tile.fetched.stats.clone());
        Self { shapes, image, style_data: None, outlines: None, bytes, skipped, weight, last_used }
    }

    /// One more than the greatest row of one of its layers.
    pub fn rows(&self, place: usize) -> u32 {
        self.outlines.iter().chain([&self.shapes]).map(|own| own.layers[place].rows).max().unwrap_or(0)
    }

    pub fn release(self, store: &mut ShapeStore) {
        self.outlines.into_iter().chain([self.shapes]).for_each(|shapes| store.remove(shapes));
        // Its thousands of labels would take a frame to free.
        let style_data = self.style_data;
        rayon::spawn(move || drop(style_data));
    }

    fn is_empty(&self) -> bool {
        self.shapes.is_empty() && self.outlines.is_none() && self.image.is_none()
    }
}

enum State {
    Ready(Box<ReadyTile>),
    Missing,
    /// Its bytes are damaged.
    Broken(Error),
    Failed(Error),
}

impl State {
    /// Whether it is a failure that need not last.
    fn may_pass(&self) -> bool {
        matches!(self, Self::Failed(error) if *error.kind() == ErrorKind::Io)
    }
}

pub struct TileCache {
    pub set: TileSet,
    pub cover: Cover,
    /// In place of the camera's.
    pub pinned_zoom: Option<u8>,
    /// Loaded, and waiting for the store.
    pub arrived: BTreeMap<TileId, LoadedTile>,
    /// From the tiles that are placed and the layers that are wanted.
    pub feature_indexes: Task<(Vec<TileId>, Vec<String>), Shared<TileSubjects>>,
    pub refitting: Refitting,
    pub options: SourceOptions,
    /// Those of views that are still to come.
    prefetch: BTreeSet<TileId>,
    prefetch_from: (Vec<View>, Option<u32>),
    pub recovery: Recovery,
    /// The one failed tile that is being tried again. If it comes, so are the others.
    probe: Option<TileId>,
    loader: TileLoader,
    tiles: HashMap<TileId, State>,
    /// The zoom that the view calls for, and the one that it gets.
    zooms: (u8, u8),
    /// For each zoom that did not fit the budget, the tiles that were then in use.
    overflowed: BTreeMap<u8, Vec<TileId>>,
    too_far_out: bool,
}

impl TileCache {
    pub fn new(source: Arc<dyn TileSource>, options: SourceOptions, waker: &Waker) -> Self {
        Self {
            set: source.describe().clone(),
            cover: Cover::default(),
            pinned_zoom: None,
            arrived: BTreeMap::new(),
            feature_indexes: Task::default(),
            refitting: Task::default(),
            recovery: Recovery::default(),
            probe: None,
            prefetch: BTreeSet::new(),
            prefetch_from: Default::default(),
            loader: TileLoader::new(source, options.clone(), waker),
            options,
            tiles: HashMap::new(),
            zooms: (0, 0),
            overflowed: BTreeMap::new(),
            too_far_out: false,
        }
    }

    /// Covers `view`, or nothing, and asks for the tiles that it lacks. Returns whether the picture changes.
    pub fn render_params(&mut self, view: Option<View>, clock: u64) -> bool {
        let cover = view.map(|view| self.cover_of(view)).unwrap_or_default();
        let changed = cover.placed != self.cover.placed;
        self.cover = cover;
        let ahead =
            self.prefetch.iter().filter(|id| !self.tiles.contains_key(id) && !self.cover.used.contains(id));
        let wanted: Vec<_> = self
            .cover
            .pending
            .iter()
            .chain(ahead)
            .copied()
            .filter(|id| !self.arrived.contains_key(id))
            .collect();
        self.loader.want(&wanted);
        let crowded = self.tiles.len() > MAX_KNOWN_TILES;
        self.tiles.retain(|id, state| {
            match (self.cover.used.contains(id) || self.prefetch.contains(id), state) {
                (true, State::Ready(tile)) => {
                    tile.last_used = clock;
                    true
                }
                (true, _) => true,
                (false, State::Ready(tile)) => !(crowded && tile.is_empty()),
                (false, State::Missing | State::Broken(_)) => !crowded,
                // Forgetting it is what retries it when it comes back into view.
                (false, State::Failed(_)) => false,
            }
        });
        changed
    }

    /// Takes effect at the next [`Self::render_params`].
    pub fn foresee(&mut self, views: &[View]) {
        if self.prefetch_from.0 == views && self.prefetch_from.1 == self.set.raster {
            return;
        }
        self.prefetch_from = (views.into(), self.set.raster);
        let tiles =
            views.iter().filter_map(|&view| self.set.tiles_in(view, self.set.zoom_for(view.camera.zoom)));
        self.prefetch = tiles.flatten().map(|(id, _)| id).collect();
    }

    /// See [`TileLoader::set_style`].
    pub fn wear(&self, style: Option<Shared<Style>>) -> bool {
        self.loader.set_style(style);
        false
    }

    fn cover_of(&mut self, view: View) -> Cover {
        let (min, max) = view.to_world(0.0);
        let in_view = |tile: &&TileId| {
            let (low, high) = tile.to_world();
            high.y > min.y
                && low.y < max.y
                && ((min.x - high.x) / WORLD).floor() < ((max.x - low.x) / WORLD).floor()
        };
        // A zoom gets another try once half of what overflowed has left the view.
        self.overflowed.retain(|_, tiles| 2 * tiles.iter().filter(in_view).count() > tiles.len());
        let pinned = self.pinned_zoom.map(|zoom| zoom.clamp(self.set.min_zoom, self.set.max_zoom));
        let called_for = pinned.unwrap_or(self.set.zoom_for(view.camera.zoom));
        let zoom = (self.set.min_zoom..=called_for)
            .rfind(|zoom| !self.overflowed.contains_key(zoom))
            .unwrap_or(called_for);
        self.zooms = (called_for, zoom);
        let ideal = self.set.tiles_in(view, zoom);
        self.too_far_out = ideal.is_none();
        let needs = Needs {
            ideal: &ideal.unwrap_or_default(),
            center: view.camera.center,
            min_zoom: self.set.min_zoom,
            children: zoom == called_for,
        };
        Cover::new(&needs, |id| match self.tiles.get(&id) {
            None => Status::Pending,
            Some(State::Ready(_)) => Status::Ready,
            Some(_) => Status::Absent,
        })
    }

    /// Takes one result from the workers, if there is one. An error says that the source has changed.
    pub fn receive(&mut self, may_reopen: bool) -> Result<bool, Error> {
        let Some((id, outcome)) = self.loader.collect() else { return Ok(false) };
        if outcome.is_ok() && self.probe.take_if(|probe| *probe == id).is_some() && self.recovery.succeed() {
            self.tiles.retain(|_, state| !state.may_pass());
        }
        match outcome {
            Ok(Some(tile)) => {
                self.set.raster = self.set.raster.or(tile.image.as_ref().map(|image| image.size.x));
                self.arrived.insert(id, tile);
            }
            Ok(None) => _ = self.tiles.insert(id, State::Missing),
            Err(error) if *error.kind() == ErrorKind::Changed && may_reopen => return Err(error),
            Err(error) if *error.kind() == ErrorKind::Malformed => {
                _ = self.tiles.insert(id, State::Broken(error))
            }
            Err(error) => _ = self.tiles.insert(id, State::Failed(error)),
        }
        Ok(true)
    }

    pub fn retry_if_due(&mut self) {
        let failed = || self.tiles.iter().filter(|(_, state)| state.may_pass()).map(|(&id, _)| id);
        let count = failed().count();
        if self.recovery.is_due(count > 0) {
            // Any of them, since one may fail for good.
            self.probe = failed().nth(fastrand::usize(..count));
            self.probe.inspect(|id| _ = self.tiles.remove(id));
        }
    }

    pub fn is_fetching(&self) -> bool {
        self.cover.pending.iter().any(|id| !self.arrived.contains_key(id))
    }

    pub fn insert(&mut self, id: TileId, tile: ReadyTile) {
        self.tiles.insert(id, State::Ready(tile.into()));
    }

    pub fn ready(&self, id: TileId) -> Option<&ReadyTile> {
        if let State::Ready(tile) = self.tiles.get(&id)? { Some(tile) } else { None }
    }

    pub fn ready_mut(&mut self, id: TileId) -> Option<&mut ReadyTile> {
        if let State::Ready(tile) = self.tiles.get_mut(&id)? { Some(tile) } else { None }
    }

    pub fn placed(&self) -> impl Iterator<Item = (TileId, Placement, &ReadyTile)> {
        self.cover.placed.iter().filter_map(|&(id, placement)| Some((id, placement, self.ready(id)?)))
    }

    /// Those out of view, with when they were last used.
    fn idle(&self) -> impl Iterator<Item = (u64, TileId)> {
        let idle = self.tiles.iter().filter(|(id, _)| !self.cover.used.contains(id));
        idle.filter_map(
            |(&id, state)| if let State::Ready(tile) = state { Some((tile.last_used, id)) } else { None },
        )
    }

    pub fn least_recently_used(&self) -> Option<(u64, TileId)> {
        self.idle().min()
    }

    /// One to give up, if too many are idle.
    pub fn surplus(&self) -> Option<TileId> {
        let most = MAX_IDLE_TILES + self.prefetch.len();
        (self.tiles.len() > most + self.cover.used.len() && self.idle().count() > most)
            .then(|| self.least_recently_used())?
            .map(|own| own.1)
    }

    pub fn take(&mut self, id: TileId) -> Option<ReadyTile> {
        // Or it would be loaded again at once, in place of the next.
        self.prefetch.remove(&id);
        if let State::Ready(tile) = self.tiles.remove(&id)? { Some(*tile) } else { None }
    }

    pub fn release(self, store: &mut ShapeStore) {
        for state in self.tiles.into_values() {
            if let State::Ready(tile) = state {
                tile.release(store);
            }
        }
    }

    /// Gives up the present zoom for the one above, if there is one.
    pub fn fall_back(&mut self) -> bool {
        let zoom = self.zooms.1;
        let tiles: Vec<_> = self.cover.used.iter().copied().filter(|tile| tile.z == zoom).collect();
        zoom > self.set.min_zoom && !tiles.is_empty() && self.overflowed.insert(zoom, tiles).is_none()
    }

    pub fn refuse(&mut self, id: TileId, error: Error) {
        self.tiles.insert(id, State::Failed(error));
    }

    pub fn reports(&self) -> impl Iterator<Item = TileReport> {
        self.cover.used.iter().map(|&id| {
            let (state, weight) = match self.tiles.get(&id) {
                Some(State::Ready(tile)) => {
                    (if id.z == self.zooms.1 { "ready" } else { "stand-in" }, Some(tile.weight.clone()))
                }
                Some(State::Missing) => ("missing", None),
                Some(State::Broken(_)) => ("broken", None),
                Some(State::Failed(_)) => ("failed", None),
                None => ("loading", None),
            };
            TileReport { id, state, weight }
        })
    }

    /// About the tiles in view.
    pub fn notices(&self) -> Vec<Notice> {
        let in_view: BTreeMap<_, _> =
            self.cover.used.iter().filter_map(|id| self.tiles.get_key_value(id)).collect();
        let (mut broken, mut failed, mut skipped_features) = (Vec::new(), Vec::new(), 0);
        for (id, state) in in_view {
            match state {
                State::Ready(tile) => skipped_features += u64::from(tile.skipped),
                State::Broken(error) => broken.push((id, error)),
                State::Failed(error) => failed.push((id, error)),
                State::Missing => {}
            }
        }
        let mut notices = Vec::new();
        if let Some((id, error)) = failed.last() {
            notices.push(Notice::incomplete(format!(
                "{} could not be loaded (tile {id}: {error})",
                counted(failed.len() as u64, "tile")
            )));
        }
        if let Some((id, error)) = broken.first() {
            let text =
                format!("skipped {} (tile {id}: {error})", counted(broken.len() as u64, "broken tile"));
            let nothing_left = self.cover.placed.is_empty() && self.cover.pending.is_empty();
            notices.push(if nothing_left { Notice::incomplete(text) } else { Notice::warning(text) });
        }
        if skipped_features > 0 {
            notices.push(Notice::warning(format!("skipped {}", counted(skipped_features, "broken feature"))));
        }
        if let (called_for, shown) = self.zooms
            && shown < called_for
        {
            notices.push(Notice::warning(format!("zoom {called_for} does not fit the GPU budget, so zoom {shown} is shown; raise --gpu-budget for full detail")));
        }
        if self.too_far_out {
            let cause = if self.zooms.0 > self.set.min_zoom { "are pinned to" } else { "start at" };
            notices.push(Notice::incomplete(format!(
                "too many tiles are in view, since they {cause} zoom {}; zoom in",
                self.zooms.0
            )));
        }
        notices
    }
}

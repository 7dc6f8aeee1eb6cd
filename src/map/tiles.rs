//! The tiles of one source: their states, what the view needs, and what can go.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cover::{Cover, Needs, Status};
use super::studies::TileSubjects;
use super::task::Task;
use super::{Notice, TileReport};
use crate::analysis::Shared;
use crate::error::Error;
use crate::geo::{TileId, View, WORLD};
use crate::source::SourceOptions;
use crate::source::tiles::{LoadedTile, Loader, TileSet, TileSource, Waker, Weight};
use crate::store::{ShapeStore, StoredShapes};
use crate::text::counted;

/// The most tiles in view at once. It binds when the view is far above a set's first zoom.
const MAX_LOCAL_TILES: usize = 16_384;
const MAX_REMOTE_TILES: usize = 512;

/// Beyond this many known tiles, those that are out of view and take no GPU memory are forgotten.
const MAX_KNOWN_TILES: usize = 2 * MAX_LOCAL_TILES;

/// Logical pixels round the view whose tiles' markers may reach into it.
const MARGIN: f64 = 8.0;

enum State {
    Ready { shapes: StoredShapes, skipped: u32, bytes: Arc<[u8]>, weight: Arc<Weight>, last_used: u64 },
    Missing,
    Failed(Error),
}

pub struct TileCache {
    pub set: TileSet,
    pub cover: Cover,
    /// In place of the camera's.
    pub pinned_zoom: Option<u8>,
    /// Loaded, and waiting for the store.
    pub arrived: BTreeMap<TileId, LoadedTile>,
    /// From the tiles that are placed and the layers that are wanted.
    pub subjects: Task<(Vec<TileId>, Vec<String>), Shared<TileSubjects>>,
    loader: Loader,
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
            subjects: Task::default(),
            loader: Loader::start(source, options, waker),
            tiles: HashMap::new(),
            zooms: (0, 0),
            overflowed: BTreeMap::new(),
            too_far_out: false,
        }
    }

    /// Covers `view`, or nothing, and asks for the tiles that it lacks. Returns whether the picture changes.
    pub fn look(&mut self, view: Option<View>, clock: u64) -> bool {
        let cover = view.map(|view| self.cover_of(view)).unwrap_or_default();
        let changed = cover.placed != self.cover.placed;
        self.cover = cover;
        let wanted: Vec<_> =
            self.cover.pending.iter().copied().filter(|id| !self.arrived.contains_key(id)).collect();
        self.loader.want(&wanted);
        let crowded = self.tiles.len() > MAX_KNOWN_TILES;
        self.tiles.retain(|id, state| match (self.cover.used.contains(id), state) {
            (true, State::Ready { last_used, .. }) => {
                *last_used = clock;
                true
            }
            (true, _) => true,
            (false, State::Ready { shapes, .. }) => !(crowded && shapes.is_empty()),
            (false, State::Missing | State::Failed(Error::Malformed(_))) => !crowded,
            // Forgetting it is what retries it when it comes back into view.
            (false, State::Failed(_)) => false,
        });
        changed
    }

    fn cover_of(&mut self, view: View) -> Cover {
        let (min, max) = view.to_world(MARGIN * view.scale);
        let in_view = |tile: &&TileId| {
            let (low, high) = tile.to_world();
            high.y > min.y
                && low.y < max.y
                && ((min.x - high.x) / WORLD).floor() < ((max.x - low.x) / WORLD).floor()
        };
        // A zoom gets another try once half of what overflowed has left the view.
        self.overflowed.retain(|_, tiles| 2 * tiles.iter().filter(in_view).count() > tiles.len());
        let called_for = self
            .pinned_zoom
            .unwrap_or((view.camera.zoom + 1e-9) as u8)
            .clamp(self.set.min_zoom, self.set.max_zoom);
        let zoom = (self.set.min_zoom..=called_for)
            .rfind(|zoom| !self.overflowed.contains_key(zoom))
            .unwrap_or(called_for);
        self.zooms = (called_for, zoom);
        let ideal = self.ideal_tiles(view, zoom);
        self.too_far_out = ideal.is_none();
        let needs = Needs {
            ideal: &ideal.unwrap_or_default(),
            center: view.camera.center,
            min_zoom: self.set.min_zoom,
            children: zoom == called_for,
        };
        Cover::new(&needs, |id| match self.tiles.get(&id) {
            None => Status::Pending,
            Some(State::Ready { .. }) => Status::Ready,
            Some(State::Missing | State::Failed(_)) => Status::Absent,
        })
    }

    fn ideal_tiles(&self, view: View, zoom: u8) -> Option<Vec<(TileId, i32)>> {
        let (min, max) = view.to_world(MARGIN * view.scale);
        let limit = if self.set.remote { MAX_REMOTE_TILES } else { MAX_LOCAL_TILES };
        // Bounds may be wrong, so they count only where asking for every tile would cost too much.
        let far_out = view.camera.zoom < f64::from(zoom) - 1.0;
        let Some((low, high)) =
            self.set.bounds.filter(|_| far_out || !self.set.listable).map(crate::geo::Bounds::to_world)
        else {
            return TileId::covering(zoom, min, max, limit);
        };
        let mut tiles = Vec::new();
        for copy in ((min.x - high.x) / WORLD).ceil() as i32..=((max.x - low.x) / WORLD).floor() as i32 {
            let shift = glam::DVec2::X * f64::from(copy) * WORLD;
            let (from, to) = (min.max(low + shift), max.min(high + shift));
            if from.cmple(to).all() {
                tiles.extend(TileId::covering(zoom, from, to, limit.saturating_sub(tiles.len()))?);
            }
        }
        tiles.sort_unstable();
        tiles.dedup();
        Some(tiles)
    }

    /// Takes one result from the workers, if there is one. An error says that the source has changed.
    pub fn receive(&mut self, may_reopen: bool) -> Result<bool, Error> {
        let Some((id, outcome)) = self.loader.collect() else { return Ok(false) };
        match outcome {
            Ok(Some(tile)) => _ = self.arrived.insert(id, tile),
            Ok(None) => _ = self.tiles.insert(id, State::Missing),
            Err(error @ Error::Changed(_)) if may_reopen => return Err(error),
            Err(error) => _ = self.tiles.insert(id, State::Failed(error)),
        }
        Ok(true)
    }

    pub fn is_fetching(&self) -> bool {
        self.cover.pending.iter().any(|id| !self.arrived.contains_key(id))
    }

    pub fn insert(&mut self, id: TileId, shapes: StoredShapes, tile: &LoadedTile, clock: u64) {
        self.tiles.insert(
            id,
            State::Ready {
                shapes,
                skipped: tile.skipped,
                bytes: tile.bytes.clone(),
                weight: tile.weight.clone().into(),
                last_used: clock,
            },
        );
    }

    pub fn bytes(&self, id: TileId) -> Option<Arc<[u8]>> {
        if let State::Ready { bytes, .. } = self.tiles.get(&id)? { Some(bytes.clone()) } else { None }
    }

    pub fn shapes(&self, id: TileId) -> Option<&StoredShapes> {
        match self.tiles.get(&id)? {
            State::Ready { shapes, .. } => Some(shapes),
            _ => None,
        }
    }

    /// The tile out of view that was used longest ago, and when.
    pub fn least_recently_used(&self) -> Option<(u64, TileId)> {
        let idle = self.tiles.iter().filter(|(id, _)| !self.cover.used.contains(id));
        idle.filter_map(|(&id, state)| {
            if let State::Ready { last_used, .. } = state { Some((*last_used, id)) } else { None }
        })
        .min()
    }

    pub fn take(&mut self, id: TileId) -> Option<StoredShapes> {
        match self.tiles.remove(&id)? {
            State::Ready { shapes, .. } => Some(shapes),
            _ => None,
        }
    }

    pub fn release(self, store: &mut ShapeStore) {
        for state in self.tiles.into_values() {
            if let State::Ready { shapes, .. } = state {
                store.remove(shapes);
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
                Some(State::Ready { weight, .. }) => {
                    (if id.z == self.zooms.1 { "ready" } else { "stand-in" }, Some(weight.clone()))
                }
                Some(State::Missing) => ("missing", None),
                Some(State::Failed(Error::Malformed(_))) => ("broken", None),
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
                State::Ready { skipped, .. } => skipped_features += u64::from(*skipped),
                State::Failed(error @ Error::Malformed(_)) => broken.push((id, error)),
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

//! One source on the map, from opening to closing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use super::Notice;
use super::file_loader::Job;
use super::files::FileSet;
use super::tiles::TileCache;
use crate::batch::{BatchLayer, PointBatch};
use crate::error::{Error, Result};
use crate::geo::{Bounds, TileId};
use crate::render::LayerId;
use crate::source::demo::{self, Demo};
use crate::source::{self, Source, SourceName, SourceOptions};
use crate::store::{PointSet, ShapeStore};
use crate::style::LayerStyle;

/// A source that changes more often than this is not followed until it is reloaded by hand.
const MAX_REOPENINGS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Data,
    /// Lies under the data, and is left out of its counts.
    Basemap,
    /// A basemap that nobody asked for. It steps aside for data that has land of its own.
    DefaultBasemap,
}

pub struct Layer {
    pub id: LayerId,
    pub style: LayerStyle,
    /// Features on the GPU.
    pub resident: u64,
    /// Whether it has polygons that can be shown without their fill.
    pub has_outlines: bool,
    was_emptied: bool,
}

impl Layer {
    fn new(style: LayerStyle, resident: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: LayerId(NEXT.fetch_add(1, Ordering::Relaxed)),
            style,
            resident,
            has_outlines: false,
            was_emptied: false,
        }
    }
}

pub(super) enum Content {
    Nothing,
    Tiles(Box<TileCache>),
    Points(PointSet),
    Files(FileSet),
    Failed(Error),
}

pub struct MapSource {
    pub name: SourceName,
    pub role: Role,
    pub visible: bool,
    /// By name. Tile layers appear as their tiles do.
    pub layers: BTreeMap<String, Layer>,
    pub(super) content: Content,
    /// A change takes effect when the source is reloaded.
    pub options: SourceOptions,
    opening: Option<Receiver<Result<Content>>>,
    /// Why it was last reopened, and how often that has happened.
    reopened: Option<(Error, u32)>,
}

impl MapSource {
    pub(super) fn open(name: SourceName, options: SourceOptions, role: Role, job: &Job) -> Self {
        let layers = BTreeMap::new();
        let mut source = Self {
            name,
            role,
            visible: true,
            layers,
            content: Content::Nothing,
            options,
            opening: None,
            reopened: None,
        };
        source.reopen(job);
        source
    }

    /// Reads the source anew. What it shows stays until that is done.
    pub(super) fn reload(&mut self, job: &Job) {
        if !matches!(self.content, Content::Points(_)) {
            self.reopened = None;
            self.reopen(job);
        }
    }

    fn reopen(&mut self, job: &Job) {
        let (name, options, job) = (self.name.clone(), self.options.clone(), job.clone());
        let (sender, receiver) = channel();
        self.opening = Some(receiver);
        self.files().inspect(|files| files.cancel());
        std::thread::spawn(move || {
            _ = sender.send(source::open(&name, &options).and_then(|source| match source {
                Source::Tiles(tiles) => {
                    Ok(Content::Tiles(Box::new(TileCache::new(tiles, options, &job.waker))))
                }
                Source::Files(datasets) => {
                    Ok(Content::Files(FileSet::start(datasets, Job { bbox: options.bbox, ..job.clone() })))
                }
                Source::Demo(demo) => {
                    PointSet::check_room(&job.gpu, demo.count)?;
                    let upload = if demo.moving { PointSet::upload_moving } else { PointSet::upload };
                    upload(&job.gpu, &PointBatch::new(demo.in_morton_order())).map(Content::Points)
                }
            }));
            (job.waker)();
        });
    }

    /// Whether it is being opened or, if it is a file, read.
    pub fn is_opening(&self) -> bool {
        self.opening.is_some() || self.files().is_some_and(|files| files.progress().is_some())
    }

    /// Returns whether opening has just ended. `index` is the source's place among the data.
    pub(super) fn finish_opening(&mut self, index: usize, store: &mut ShapeStore) -> bool {
        let opened = match self.opening.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => return false,
            Some(Err(TryRecvError::Disconnected)) => Err(Error::malformed("opening it crashed")),
            Some(Ok(opened)) => opened,
        };
        self.opening = None;
        self.close(store);
        self.content = opened.unwrap_or_else(Content::Failed);
        let names = match &self.content {
            Content::Points(_) => vec![Demo::LAYER.to_owned()],
            Content::Files(files) => files.layers.iter().map(|layer| layer.dataset.name().into()).collect(),
            _ => return true,
        };
        // New ids, since the renderer keeps scratch for the pages of the old ones.
        let mut old = std::mem::take(&mut self.layers);
        for (place, name) in (index..).zip(names) {
            let style = old.remove(&name).map_or_else(|| LayerStyle::for_data(place), |layer| layer.style);
            self.layers.insert(name, Layer::new(style, 0));
        }
        self.count_data(false);
        true
    }

    /// Takes in what a file's worker has ready, up to about `words`, and returns whether there was anything.
    /// `over_points` says whether points lie under this source.
    pub(super) fn receive_features(
        &mut self,
        store: &mut ShapeStore,
        mut words: usize,
        over_points: bool,
    ) -> bool {
        let Some(files) = self.files_mut() else { return false };
        let mut received = false;
        while words > 0
            && let Some(uploaded) = files.receive(store)
        {
            words = words.saturating_sub(uploaded);
            received = true;
        }
        self.count_data(over_points);
        received
    }

    /// Brings the layers of a scene or a file up to date with what it holds.
    fn count_data(&mut self, over_points: bool) {
        for (name, layer) in &mut self.layers {
            let (resident, has_fills) = match &self.content {
                Content::Points(set) => (set.count(), false),
                Content::Files(files) => files
                    .layers
                    .iter()
                    .find(|file| file.dataset.name() == name)
                    .map_or((0, false), |file| (file.resident(), file.has_fills())),
                _ => return,
            };
            layer.resident = resident;
            layer.style.size_for(resident);
            layer.has_outlines = has_fills;
            // Once, so that the user can fill them again.
            if has_fills && over_points && !std::mem::replace(&mut layer.was_emptied, true) {
                layer.style.filled = false;
            }
        }
    }

    pub(super) fn has_data_points(&self) -> bool {
        matches!(self.content, Content::Points(_))
            || self
                .files()
                .is_some_and(|files| files.layers.iter().any(|layer| !layer.points.pages.is_empty()))
    }

    pub fn files(&self) -> Option<&FileSet> {
        if let Content::Files(files) = &self.content { Some(files) } else { None }
    }

    pub fn files_mut(&mut self) -> Option<&mut FileSet> {
        if let Content::Files(files) = &mut self.content { Some(files) } else { None }
    }

    /// Why it could not be opened.
    pub fn failure(&self) -> Option<&Error> {
        if let Content::Failed(error) = &self.content { Some(error) } else { None }
    }

    pub(super) fn close(&mut self, store: &mut ShapeStore) {
        match std::mem::replace(&mut self.content, Content::Nothing) {
            Content::Tiles(cache) => cache.release(store),
            Content::Files(files) => files.release(store),
            _ => {}
        }
        self.layers.values_mut().for_each(|layer| layer.resident = 0);
    }

    /// Takes one result from the tile workers, and returns whether there was one.
    pub(super) fn receive(&mut self, job: &Job) -> bool {
        let reopenings = self.reopened.as_ref().map_or(0, |reopened| reopened.1);
        let Content::Tiles(cache) = &mut self.content else { return false };
        if self.opening.is_some() {
            return false;
        }
        cache.receive(reopenings < MAX_REOPENINGS).unwrap_or_else(|change| {
            self.reopened = Some((change, reopenings + 1));
            self.reopen(job);
            false
        })
    }

    pub(super) fn tiles(&self) -> Option<&TileCache> {
        if let Content::Tiles(cache) = &self.content { Some(cache) } else { None }
    }

    pub(super) fn tiles_mut(&mut self) -> Option<&mut TileCache> {
        if let Content::Tiles(cache) = &mut self.content { Some(cache) } else { None }
    }

    /// Counts the layers of a tile that has been stored.
    pub(super) fn count_in(&mut self, layers: &[BatchLayer]) {
        for stored in layers {
            let layer = self.layers.entry(stored.name.clone()).or_insert_with(|| {
                let style = LayerStyle::for_name(&stored.name);
                Layer::new(if self.role == Role::Data { style } else { style.muted() }, 0)
            });
            layer.resident += u64::from(stored.features);
        }
    }

    pub(super) fn evict(&mut self, id: TileId, store: &mut ShapeStore) {
        let Some(shapes) = self.tiles_mut().and_then(|cache| cache.take(id)) else { return };
        for stored in &shapes.layers {
            self.layers
                .entry(stored.name.clone())
                .and_modify(|layer| layer.resident -= u64::from(stored.features));
        }
        store.remove(shapes);
    }

    pub fn bounds(&self) -> Option<Bounds> {
        match &self.content {
            Content::Tiles(cache) => cache.set.bounds.filter(|_| self.name != SourceName::World),
            Content::Points(set) => set.extent().to_bounds(),
            Content::Files(files) => files.bounds(),
            Content::Nothing | Content::Failed(_) => None,
        }
    }

    /// The last zoom of a tile set.
    pub fn max_zoom(&self) -> Option<u8> {
        self.tiles().map(|cache| cache.set.max_zoom)
    }

    pub fn attribution(&self) -> Option<&str> {
        match &self.content {
            Content::Tiles(cache) => cache.set.attribution.as_deref(),
            Content::Points(_) => Some(demo::ATTRIBUTION),
            Content::Files(_) | Content::Nothing | Content::Failed(_) => None,
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = match &self.content {
            Content::Tiles(cache) if self.visible => cache.notices(),
            Content::Files(files) => files.notices(),
            Content::Failed(error) => vec![Notice::incomplete(error.to_string())],
            _ => Vec::new(),
        };
        notices.extend(
            self.reopened
                .iter()
                .map(|(change, _)| Notice::warning(format!("{change}, so it was read again"))),
        );
        notices
            .into_iter()
            .map(|notice| Notice { text: format!("{}: {}", self.name, notice.text), ..notice })
            .collect()
    }
}

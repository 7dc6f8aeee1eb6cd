//! One source on the map, from opening to closing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use super::Notice;
use super::tiles::TileCache;
use crate::batch::{BatchLayer, PointBatch};
use crate::error::{Error, Result};
use crate::geo::{Bounds, TileId};
use crate::gpu::Gpu;
use crate::render::LayerId;
use crate::source::demo::{self, Demo};
use crate::source::tiles::Waker;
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
}

impl Layer {
    fn new(style: LayerStyle, resident: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: LayerId(NEXT.fetch_add(1, Ordering::Relaxed)), style, resident }
    }
}

pub(super) enum Content {
    Nothing,
    Tiles(Box<TileCache>),
    Points(PointSet),
    Failed(Error),
}

enum Opened {
    Tiles(Box<TileCache>),
    Points(PointSet),
}

pub struct MapSource {
    pub name: SourceName,
    pub role: Role,
    pub visible: bool,
    /// By name. Tile layers appear as their tiles do.
    pub layers: BTreeMap<String, Layer>,
    pub(super) content: Content,
    options: SourceOptions,
    opening: Option<Receiver<Result<Opened>>>,
    /// Why it was last reopened, and how often that has happened.
    reopened: Option<(Error, u32)>,
}

impl MapSource {
    pub(super) fn open(
        name: SourceName,
        options: SourceOptions,
        role: Role,
        gpu: &Gpu,
        waker: &Waker,
    ) -> Self {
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
        source.reopen(gpu, waker);
        source
    }

    /// Reads the source anew. What it shows stays until that is done.
    pub(super) fn reload(&mut self, gpu: &Gpu, waker: &Waker) {
        if !matches!(self.content, Content::Points(_)) && self.opening.is_none() {
            self.reopened = None;
            self.reopen(gpu, waker);
        }
    }

    fn reopen(&mut self, gpu: &Gpu, waker: &Waker) {
        let (name, options, gpu, waker) =
            (self.name.clone(), self.options.clone(), gpu.clone(), waker.clone());
        let (sender, receiver) = channel();
        self.opening = Some(receiver);
        std::thread::spawn(move || {
            _ = sender.send(source::open(&name, &options).and_then(|source| match source {
                Source::Tiles(tiles) => Ok(Opened::Tiles(Box::new(TileCache::new(tiles, options, &waker)))),
                Source::Files(_) => Err(Error::malformed("files cannot be drawn yet")),
                Source::Demo(demo) => {
                    PointSet::check_room(&gpu, demo.count)?;
                    let upload = if demo.moving { PointSet::upload_moving } else { PointSet::upload };
                    upload(&gpu, &PointBatch::new(demo.in_morton_order())).map(Opened::Points)
                }
            }));
            waker();
        });
    }

    pub fn is_opening(&self) -> bool {
        self.opening.is_some()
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
        self.content = match opened {
            Ok(Opened::Tiles(cache)) => Content::Tiles(cache),
            Ok(Opened::Points(set)) => {
                self.layers.insert(
                    Demo::LAYER.into(),
                    Layer::new(LayerStyle::for_data(index, set.count()), set.count()),
                );
                Content::Points(set)
            }
            Err(error) => Content::Failed(error),
        };
        true
    }

    pub(super) fn close(&mut self, store: &mut ShapeStore) {
        if let Content::Tiles(cache) = std::mem::replace(&mut self.content, Content::Nothing) {
            cache.release(store);
        }
        self.layers.values_mut().for_each(|layer| layer.resident = 0);
    }

    /// Takes one result from the tile workers, and returns whether there was one.
    pub(super) fn receive(&mut self, gpu: &Gpu, waker: &Waker) -> bool {
        let reopenings = self.reopened.as_ref().map_or(0, |reopened| reopened.1);
        let Content::Tiles(cache) = &mut self.content else { return false };
        if self.opening.is_some() {
            return false;
        }
        cache.receive(reopenings < MAX_REOPENINGS).unwrap_or_else(|change| {
            self.reopened = Some((change, reopenings + 1));
            self.reopen(gpu, waker);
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
            Content::Nothing | Content::Failed(_) => None,
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = match &self.content {
            Content::Tiles(cache) if self.visible => cache.notices(),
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

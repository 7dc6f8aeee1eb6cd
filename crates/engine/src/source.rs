//! One source on the map, from opening to closing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use mapsieve_core::{Error, ErrorKind, Result, Shared};
use mapsieve_document::LayerQuery;
use mapsieve_formats::demo::{self, Demo};
use mapsieve_geo::{Bounds, Rect, TileId};
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_mesh::BatchLayer;
use mapsieve_render::draw::LayerId;
use mapsieve_render::store::ShapeStore;
use mapsieve_sources as source;
use mapsieve_sources::Source;
use mapsieve_style::{LayerStyle, Style};

use super::features::Features;
use super::file_loader::Job;
use super::files::FileSet;
use super::outfit::Outfit;
use super::recovery::Recovery;
use super::tiles::TileCache;
use super::watch::Watch;
use super::{AttributePipeline, LayerSettings, Notice, Severity};

const WATCH_INTERVAL: std::time::Duration = std::time::Duration::from_millis(500);

/// A source that changes more often than this is not followed until it is reloaded by hand.
const MAX_REOPENINGS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Data,
    /// Lies under the data, and is left out of its counts.
    Basemap,
    /// A basemap that nobody asked for. It steps aside for data that has land of its own.
    DefaultBasemap,
}

pub struct Layer {
    pub id: LayerId,
    pub style: LayerStyle,
    /// Features that are loaded.
    pub resident: u64,
    /// Whether it has polygons that can be shown without their fill.
    pub has_outlines: bool,
    /// Whether it has been decided if they are.
    pub(super) is_fill_settled: bool,
    /// Its points at 0,0.
    pub hides_origin: bool,
    pub pipeline: AttributePipeline,
    pub(super) outfit: Outfit,
}

fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(super) enum Content {
    Nothing,
    Tiles(Box<TileCache>),
    /// With the box that its first view shows.
    Scene(Demo, Box<Features>, Rect),
    Files(FileSet),
    Failed(Error),
}

pub struct MapSource {
    /// No other source has it.
    pub serial: u64,
    pub name: SourceName,
    pub role: Role,
    pub visible: bool,
    /// By name. Tile layers appear as their tiles do.
    pub layers: BTreeMap<String, Layer>,
    /// For layers that have not appeared yet.
    pub saved: BTreeMap<String, LayerSettings>,
    /// What is asked of each of them besides, as far as it has the fields.
    pub asked: LayerQuery,
    /// Without one, its layers have their own colours.
    pub wears: Option<Shared<Style>>,
    watch: Option<Watch>,
    recovery: Recovery,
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
        let watched = name.clone();
        let is_on_disk = matches!(name, SourceName::Path(_) | SourceName::Group(_));
        let mut source = Self {
            serial: serial(),
            watch: (job.streams && is_on_disk).then(|| {
                Watch::start(move || mapsieve_sources::files_of(&watched), WATCH_INTERVAL, job.waker.clone())
            }),
            saved: BTreeMap::new(),
            asked: LayerQuery::default(),
            wears: None,
            recovery: Recovery::default(),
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
        if !matches!(self.content, Content::Scene(..)) {
            self.reopened = None;
            self.reopen(job);
        }
    }

    pub(super) fn follow_disk(&mut self, job: &Job) {
        if self.watch.as_ref().is_some_and(Watch::has_changed) {
            self.reload(job);
        }
    }

    /// Asks again, ever more seldom, for what could not be fetched.
    pub(super) fn recover(&mut self, job: &Job) {
        let is_unreached = matches!(
            (&self.name, self.failure().map(Error::kind)),
            (SourceName::Url(_), Some(ErrorKind::Io))
        );
        if self.recovery.is_due(is_unreached && self.opening.is_none()) {
            self.reopen(job);
        }
        self.tiles_mut().into_iter().for_each(TileCache::retry_if_due);
    }

    pub(super) fn next_try(&self) -> Option<std::time::Instant> {
        self.recovery.next_try.or(self.tiles().and_then(|cache| cache.recovery.next_try))
    }

    fn add_layer(&mut self, name: &str, style: LayerStyle) {
        let mut layer = Layer {
            id: LayerId(serial()),
            style,
            resident: 0,
            has_outlines: false,
            is_fill_settled: false,
            hides_origin: false,
            pipeline: AttributePipeline::default(),
            outfit: Outfit::default(),
        };
        layer.apply(self.saved.remove(name).unwrap_or_default());
        layer.pipeline.is_inherited = layer.pipeline.query.overlay(&self.asked);
        self.layers.insert(name.into(), layer);
    }

    fn reopen(&mut self, job: &Job) {
        let (name, options, job) = (self.name.clone(), self.options.clone(), job.clone());
        let (sender, receiver) = channel();
        self.opening = Some(receiver);
        self.files().inspect(|files| files.cancel());
        std::thread::spawn(move || {
            let _span = mapsieve_core::trace::span("open a source");
            _ = sender.send(source::open(&name, &options).and_then(|source| {
                match source {
                    Source::Tiles(tiles) => {
                        Ok(Content::Tiles(Box::new(TileCache::new(tiles, options, &job.waker))))
                    }
                    Source::Files(datasets) => {
                        FileSet::start(datasets, Job { bbox: options.bbox, ..job.clone() })
                            .map(Content::Files)
                    }
                    Source::Demo(demo) => super::scenes::build(&job.gpu, demo)
                        .map(|(features, view)| Content::Scene(demo, Box::new(features), view)),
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
        let names: Vec<String> = self.features().map(|(name, _)| name.into()).collect();
        if names.is_empty() {
            return true;
        }
        // New ids, since the renderer keeps scratch for the pages of the old ones.
        let mut old = std::mem::take(&mut self.layers);
        for (place, name) in (index..).zip(names) {
            match old.remove(&name) {
                Some(layer) => _ = self.layers.insert(name, Layer { id: LayerId(serial()), ..layer }),
                None => self.add_layer(&name, LayerStyle::for_data(place)),
            }
        }
        self.saved.extend(old.into_iter().map(|(name, layer)| (name, layer.settings())));
        self.count_data(false);
        true
    }

    /// Takes in what a file's worker has ready, and returns whether there was anything.
    /// `over_points` says whether points lie under this source.
    pub(super) fn receive_features(&mut self, store: &mut ShapeStore, over_points: bool) -> bool {
        let received = self.files_mut().is_some_and(|files| files.receive(store));
        self.count_data(over_points);
        received
    }

    /// Brings the layers of a scene or a file up to date with what it holds.
    fn count_data(&mut self, over_points: bool) {
        for (layer, features) in self.features_mut() {
            features.hide_origin(layer.hides_origin);
            layer.resident = features.count();
            layer.style.size_for(layer.resident);
            layer.has_outlines = features.blocks.has_fills;
            // Once, so that the user can fill them again.
            if layer.has_outlines && over_points && !std::mem::replace(&mut layer.is_fill_settled, true) {
                layer.style.filled = false;
            }
        }
    }

    pub fn has_data_points(&self) -> bool {
        self.features().any(|(_, features)| !features.points.set.chunks().is_empty())
    }

    /// Those of each layer of a scene or a file, with its name.
    pub fn features(&self) -> impl Iterator<Item = (&str, &Features)> {
        let scene = if let Content::Scene(demo, features, _) = &self.content {
            Some((demo.layer(), &**features))
        } else {
            None
        };
        let files = self.files().into_iter().flat_map(|files| &files.layers);
        files.map(|file| (file.dataset.name(), &file.features)).chain(scene)
    }

    pub(super) fn features_of(&self, layer: &str) -> Option<&Features> {
        self.features().find(|own| own.0 == layer).map(|own| own.1)
    }

    /// The same with the layer itself.
    pub fn features_mut(&mut self) -> Vec<(&mut Layer, &mut Features)> {
        self.named_features_mut().into_iter().map(|(_, layer, features)| (layer, features)).collect()
    }

    pub(super) fn named_features_mut(&mut self) -> Vec<(&String, &mut Layer, &mut Features)> {
        let mut by_name: BTreeMap<_, _> = match &mut self.content {
            Content::Scene(demo, features, _) => [(demo.layer(), &mut **features)].into(),
            Content::Files(files) => {
                files.layers.iter_mut().map(|file| (file.dataset.name(), &mut file.features)).collect()
            }
            _ => return Vec::new(),
        };
        self.layers
            .iter_mut()
            .filter_map(|(name, layer)| Some((name, layer, by_name.remove(name.as_str())?)))
            .collect()
    }

    pub fn files(&self) -> Option<&FileSet> {
        if let Content::Files(files) = &self.content { Some(files) } else { None }
    }

    fn files_mut(&mut self) -> Option<&mut FileSet> {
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
            Content::Scene(_, mut features, _) => features.blocks.release(store),
            Content::Nothing | Content::Failed(_) => {}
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
            if !self.layers.contains_key(&stored.name) {
                let style = LayerStyle::for_name(&stored.name);
                self.add_layer(&stored.name, if self.role == Role::Data { style } else { style.muted() });
            }
            self.layers
                .entry(stored.name.clone())
                .and_modify(|layer| layer.resident += u64::from(stored.features));
        }
    }

    pub(super) fn evict(&mut self, id: TileId, store: &mut ShapeStore) {
        let Some(tile) = self.tiles_mut().and_then(|cache| cache.take(id)) else { return };
        for stored in &tile.shapes.layers {
            self.layers
                .entry(stored.name.clone())
                .and_modify(|layer| layer.resident -= u64::from(stored.features));
        }
        tile.release(store);
    }

    pub fn bounds(&self) -> Option<Bounds> {
        match &self.content {
            Content::Tiles(cache) => cache.set.bounds.filter(|_| self.name != SourceName::World),
            Content::Scene(.., first_view) => first_view.to_bounds(),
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
            _ if self.options.attribution.is_some() => self.options.attribution.as_deref(),
            Content::Tiles(cache) => cache.set.attribution.as_deref(),
            Content::Scene(..) => Some(demo::ATTRIBUTION),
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
        for notice in
            notices.iter_mut().filter(|own| own.severity == Severity::Incomplete && self.next_try().is_some())
        {
            notice.text += ". It will be tried again.";
        }
        if self.watch.as_ref().is_some_and(Watch::is_gone) && self.failure().is_none() {
            notices.push(Notice::incomplete(
                "it has been deleted or moved; what was read of it is still shown".into(),
            ));
        }
        if self.features().next().is_some() && self.options.layers.is_empty() {
            let stray = |name| {
                Notice::warning(format!("there are settings for a layer '{name}', which it does not have"))
            };
            notices.extend(
                self.saved
                    .iter()
                    .filter(|(_, own)| **own != LayerSettings::default())
                    .map(|(name, _)| stray(name)),
            );
        }
        if self.features().any(|(_, features)| features.lacks_shapes()) {
            notices.push(Notice::incomplete(
                "the shapes in view do not fit the GPU's budget; raise --gpu-budget".into(),
            ));
        }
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

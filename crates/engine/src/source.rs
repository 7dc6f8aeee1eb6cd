//! One source on the map, from opening to closing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Job, Priority, Result, Revision, Shared};
use mapsieve_document::{Role, SourceEntry};
use mapsieve_formats::demo::Demo;
use mapsieve_geo::{Rect, TileId, View};
use mapsieve_io::http::Traffic;
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_mesh::BatchLayer;
use mapsieve_render::draw::LayerId;
use mapsieve_render::store::ShapeStore;
use mapsieve_sources::{MapSource, Source as Whole, cost_of};
use mapsieve_style::{LayerStyle, Style, Theme};

use crate::backoff::Backoff;
use crate::by_view::{ByView, Request};
use crate::demos;
use crate::features::Features;
use crate::files::FileSet;
use crate::layer::{Layer, LayerView, next_serial};
use crate::load_event::LoadContext;
use crate::streamed::{SimplePicture, Surprise};
use crate::tile_cache::TileCache;
use crate::tile_indexes::TileIndexes;
use crate::tile_styling::OverzoomStyling;
use crate::watch::Watch;

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// A source that changes more often than this is not followed until it is reloaded by hand.
const MAX_REOPENINGS: u32 = 3;

pub(crate) struct Tiles {
    pub cache: TileCache,
    pub indexes: TileIndexes,
    pub overzoom: OverzoomStyling,
}

pub(crate) enum Content {
    Nothing,
    Tiles(Box<Tiles>),
    Demo { demo: Demo, features: Box<Features>, first_view: Rect },
    Files(FileSet),
    Failed(Error),
}

pub struct Source {
    /// The document's entry, as of the last sync.
    pub entry: SourceEntry,
    /// By name. The layers of tiles appear as their tiles do.
    pub layers: BTreeMap<String, Layer>,
    /// The style that draws it. Without one, each layer has a colour of its own.
    pub style: Option<Shared<Style>>,
    /// Names its group of labels.
    pub(crate) serial: u64,
    /// A basemap that nobody asked for is hidden by default once the data has land.
    pub(crate) is_superseded: bool,
    pub(crate) content: Content,
    pub(crate) revision: Revision,
    /// Present if `content` has only the rows round the view.
    pub(crate) by_view: Option<ByView>,
    /// Says what reading it fetches, if that is much.
    pub costs: Vec<String>,
    pub(crate) traffic: Arc<Traffic>,
    pub(crate) watch: Option<Watch>,
    backoff: Backoff,
    opening: Option<Job<Opened>>,
    /// How often it has been reopened because it changed, and the last such change.
    reopenings: u32,
    pub(crate) last_change: Option<Error>,
}

struct Opened {
    content: Content,
    by_view: Option<ByView>,
    costs: Vec<String>,
}

impl Opened {
    fn of(content: Content) -> Self {
        Self { content, by_view: None, costs: Vec::new() }
    }

    fn open(name: &SourceName, options: SourceOptions, context: LoadContext) -> Result<Self> {
        Ok(match mapsieve_sources::open_for_map(name, &options, context.is_live)? {
            MapSource::Whole(Whole::Tiles(tiles)) => Self::of(Content::Tiles(Box::new(Tiles {
                cache: TileCache::new(tiles, options, &context.waker),
                indexes: TileIndexes::default(),
                overzoom: OverzoomStyling::default(),
            }))),
            MapSource::Whole(Whole::Files(datasets)) => {
                let context = LoadContext { is_in_style: options.in_style.is_some(), ..context };
                let costs = datasets.iter().filter_map(|dataset| cost_of(dataset, &options)).collect();
                Self { costs, ..Self::of(Content::Files(FileSet::start(datasets, options.bbox, context)?)) }
            }
            MapSource::Whole(Whole::Demo(demo)) => {
                let (features, first_view) = context.gpu.run(|gpu| demos::build(gpu, demo))?;
                Self::of(Content::Demo { demo, features: Box::new(features), first_view })
            }
            MapSource::ByView(layer) => {
                let files = FileSet::start(
                    vec![layer.empty.clone()],
                    None,
                    LoadContext { picture: None, ..context },
                )?;
                Self { by_view: Some(ByView::new(layer)), ..Self::of(Content::Files(files)) }
            }
        })
    }
}

impl Source {
    /// Opens a source in the background.
    pub(crate) fn open(entry: SourceEntry, context: &LoadContext) -> Self {
        let name = entry.name.clone();
        let is_watched = context.is_live && matches!(name, SourceName::Path(_) | SourceName::Group(_));
        let mut source = Self {
            entry,
            layers: BTreeMap::new(),
            style: None,
            serial: next_serial(),
            is_superseded: false,
            content: Content::Nothing,
            revision: Revision::next(),
            watch: is_watched.then(|| {
                Watch::start(move || mapsieve_sources::files_of(&name), WATCH_INTERVAL, &context.waker)
            }),
            by_view: None,
            costs: Vec::new(),
            traffic: Arc::default(),
            backoff: Backoff::default(),
            opening: None,
            reopenings: 0,
            last_change: None,
        };
        source.reopen(context);
        source
    }

    /// Follows the document's entry, reading the source again if its options have changed.
    pub(crate) fn sync(&mut self, entry: &SourceEntry, context: &LoadContext) {
        if self.entry == *entry {
            return;
        }
        let old = std::mem::replace(&mut self.entry, entry.clone());
        self.layers.values_mut().for_each(|layer| layer.sync(entry));
        let known = old.reading_options().added.members;
        let schemas = self.layers.values().filter_map(|layer| layer.pipeline.schema());
        let is_new = |name: &String| {
            !known.contains(name) && schemas.clone().all(|schema| schema.index_of(name).is_err())
        };
        let gains_members =
            self.tiles().is_none() && entry.reading_options().added.members.iter().any(is_new);
        if old.options != entry.options || old.name != entry.name || gains_members {
            self.reload(context);
        }
    }

    pub fn is_data(&self) -> bool {
        self.entry.role == Role::Data
    }

    pub fn is_visible(&self) -> bool {
        self.entry.visible.unwrap_or(!self.is_superseded)
    }

    /// Reads the source anew. What it shows stays until that is done.
    pub(crate) fn reload(&mut self, context: &LoadContext) {
        if !matches!(self.content, Content::Demo { .. }) && !self.watch.as_ref().is_some_and(Watch::is_gone) {
            (self.reopenings, self.last_change) = (0, None);
            self.reopen(context);
        }
    }

    fn reopen(&mut self, context: &LoadContext) {
        self.files().inspect(|files| files.cancel());
        let options = SourceOptions { traffic: self.traffic.clone(), ..self.entry.reading_options() };
        let (name, shared) = (self.entry.name.clone(), context.clone());
        self.opening = Some(Job::start("open a source", Priority::Loading, &context.waker, move |_| {
            Opened::open(&name, options, shared)
        }));
    }

    /// Stops reading, and keeps what is shown.
    pub(crate) fn stop_loading(&mut self) {
        self.files().inspect(|files| files.cancel());
        self.by_view.iter_mut().for_each(ByView::stop);
    }

    /// If it is loaded by view, has what this view needs fetched.
    pub(crate) fn follow(&mut self, view: View, theme: Theme, context: &LoadContext) {
        let layer = self.layers.values().find(|layer| layer.style.visible && self.is_visible());
        let request = layer.map(|layer| Request { view, colors: (theme, layer.style.color(theme)) });
        self.by_view.iter_mut().for_each(|by_view| by_view.follow(request, context));
    }

    /// Asks again, ever more seldom, for what could not be fetched.
    pub(crate) fn retry_if_due(&mut self, context: &LoadContext) {
        let is_remote = matches!(self.entry.name, SourceName::Url(_)) || self.traffic.requests() > 0;
        let failure = self.failure().or(self.by_view.as_ref().and_then(ByView::failure));
        let is_unreachable = is_remote && failure.is_some_and(Error::is_transient) && self.opening.is_none();
        if self.backoff.is_due(is_unreachable, self.entry.options.timeouts.recovery_pause) {
            match &mut self.by_view {
                Some(by_view) => by_view.start_over(),
                None => self.reopen(context),
            }
        }
        self.tiles_mut().into_iter().for_each(TileCache::retry_if_due);
    }

    pub(crate) fn next_try(&self) -> Option<Instant> {
        self.backoff.next_try.or(self.tiles().and_then(|cache| cache.backoff.next_try))
    }

    /// Whether it is being opened or, if it is a file, read.
    pub fn is_opening(&self) -> bool {
        self.opening.is_some()
            || self.by_view.as_ref().is_some_and(ByView::is_busy)
            || self.files().is_some_and(|files| {
                files.progress().is_some() || files.is_damaged() || files.surprise().is_some()
            })
    }

    /// Takes in what its jobs have finished, and reads it again if it has changed on disk.
    /// `place` is its place among the data, which picks the colours of new layers.
    pub(crate) fn poll(&mut self, place: usize, gpu: &Gpu, store: &mut ShapeStore, context: &LoadContext) {
        if self.watch.as_ref().is_some_and(Watch::has_changed) {
            tracing::info!(source = %self.entry.name, "it has changed on disk");
            self.reload(context);
        }
        if let Some(opened) = self.opening.as_ref().and_then(Job::poll) {
            self.opening = None;
            let Opened { content, by_view, costs } =
                opened.unwrap_or_else(|error| Opened::of(Content::Failed(error)));
            (self.by_view, self.costs) = (by_view, costs);
            self.show(content, place, gpu, store);
        }
        if let Some((true, rows)) = self.by_view.as_mut().map(|by_view| by_view.poll(gpu, store, context)) {
            self.revision.advance();
            if let Some(files) = rows {
                self.show(Content::Files(files), place, gpu, store);
            }
        }
        if let Content::Files(files) = &mut self.content
            && let Err(error) = files.receive(gpu, store)
        {
            self.set_content(Content::Failed(error), store);
        }
        if let Some(surprise) = self.files().and_then(FileSet::surprise) {
            let picture = context.picture.filter(|_| surprise != Surprise::Shapes);
            let picture = picture.map(|picture| SimplePicture { samples_legends: false, ..picture });
            self.set_content(Content::Nothing, store);
            self.reopen(&LoadContext { picture, ..context.clone() });
        } else if self.files().is_some_and(FileSet::is_damaged) {
            let error = Error::io("its index was damaged, or could not be read");
            let is_cached = self
                .files()
                .iter()
                .flat_map(|files| &files.layers)
                .all(|layer| layer.dataset.index.segments.is_empty());
            let advice =
                if is_cached { "--cache names another folder" } else { "'mapsieve index' writes it anew" };
            self.by_view = None;
            if self.reopenings < MAX_REOPENINGS {
                self.set_content(Content::Nothing, store);
                (self.reopenings, self.last_change) = (self.reopenings + 1, Some(error));
                self.reopen(context);
            } else {
                self.set_content(Content::Failed(error.with_advice(advice)), store);
            }
        }
    }

    fn show(&mut self, content: Content, place: usize, gpu: &Gpu, store: &mut ShapeStore) {
        self.set_content(content, store);
        self.move_features(gpu, store);
        self.replace_layers(self.entry.accent.unwrap_or(place));
    }

    /// Has those layers read that are drawn as they are read. `views` has an entry for each layer of features.
    pub(crate) fn stream<'a>(
        &mut self,
        views: &mut impl Iterator<Item = &'a LayerView>,
        gpu: &Gpu,
        context: &LoadContext,
    ) {
        let views: Vec<_> = views.take(self.features().count()).collect();
        let Content::Files(files) = &mut self.content else { return };
        for (file, &view) in files.layers.iter_mut().zip(views) {
            if self
                .layers
                .get(file.dataset.name())
                .is_some_and(|layer| file.stream(layer, view, gpu, &context.waker))
            {
                self.revision.advance();
            }
        }
    }

    /// Gives a file or a scene its layers. Those that it had before it was read again keep their state.
    fn replace_layers(&mut self, first_color: usize) {
        let names: Vec<String> = self.features().map(|(name, _)| name.into()).collect();
        if names.is_empty() {
            return;
        }
        let mut old = std::mem::take(&mut self.layers);
        for (color, name) in (first_color..).zip(names) {
            let layer = match old.remove(&name) {
                // The id is new, since the renderer keeps scratch for the pages of the old one.
                Some(layer) => Layer { id: LayerId(next_serial()), ..layer },
                None => Layer::new(&self.entry, &name, LayerStyle::for_data(color)),
            };
            self.layers.insert(name, layer);
        }
    }

    /// Brings the layers of a file or a scene up to date with what it holds.
    pub(crate) fn count_features(&mut self, is_over_points: bool) {
        for (name, features) in self.content.features_mut() {
            let Some(layer) = self.layers.get_mut(name) else { continue };
            features.hide_origin(layer.settings.hide_origin);
            layer.resident = features.count();
            layer.style.size_for(layer.resident);
            layer.has_outlines = features.blocks.has_fills;
            if layer.has_outlines && is_over_points && !layer.is_over_points {
                layer.is_over_points = true;
                layer.sync(&self.entry);
                self.revision.advance();
            }
        }
    }

    /// Releases what it has in the store, and takes other content.
    pub(crate) fn set_content(&mut self, content: Content, store: &mut ShapeStore) {
        self.content.features_mut().for_each(|(_, features)| features.release(store));
        if let Some(cache) = self.tiles_mut() {
            cache.ready.drain().for_each(|(_, tile)| tile.release(store));
        }
        self.content = content;
        self.layers.values_mut().for_each(|layer| layer.resident = 0);
        self.revision.advance();
    }

    /// Carries on with a new device and its empty store, from what the host holds.
    pub(crate) fn replace_device(&mut self, gpu: &Gpu, store: &mut ShapeStore) {
        self.move_features(gpu, store);
        self.by_view.iter_mut().for_each(ByView::start_over);
        if let Some(cache) = self.tiles_mut() {
            cache.forget_device();
            self.layers.values_mut().for_each(|layer| layer.resident = 0);
        }
        self.layers.values_mut().for_each(|layer| layer.pipeline.replace_device(gpu));
    }

    fn move_features(&mut self, gpu: &Gpu, store: &mut ShapeStore) {
        // Every layer is moved even after a failure, so that none is left with ranges of the old store.
        let moved =
            self.content.features_mut().map(|(_, features)| features.move_to(gpu)).fold(Ok(()), Result::and);
        if let Err(error) = moved {
            self.set_content(Content::Failed(error), store);
        }
    }

    /// Moves whenever what the source draws changes.
    pub(crate) fn revision(&self) -> Revision {
        let content = [self.tiles().map(|cache| cache.revision), self.files().map(|files| files.revision)];
        let features = self.features().map(|(_, features)| features.revision());
        let pipelines = self.layers.values().map(|layer| layer.pipeline.revision());
        content.into_iter().flatten().chain(features).chain(pipelines).fold(self.revision, Revision::max)
    }

    /// A basemap counts while it opens too, so that the pipelines are made only once.
    pub(crate) fn may_have_shapes(&self) -> bool {
        !self.is_data()
            || self.tiles().is_some()
            || self.features().any(|(_, features)| features.blocks.rows > 0 || features.cells.is_some())
    }

    pub fn has_data_points(&self) -> bool {
        self.features().any(|(_, features)| {
            !features.points.set.chunks().is_empty() || features.points.streamed.is_some()
        })
    }

    /// The features of each layer of a file or a scene, after the layer's name.
    pub fn features(&self) -> impl Iterator<Item = (&str, &Features)> {
        let scene = match &self.content {
            Content::Demo { demo, features, .. } => Some((demo.layer(), &**features)),
            _ => None,
        };
        let files = self.files().into_iter().flat_map(|files| &files.layers);
        files.map(|file| (file.dataset.name(), &file.features)).chain(scene)
    }

    pub fn features_of(&self, layer: &str) -> Option<&Features> {
        self.features().find_map(|(name, features)| (name == layer).then_some(features))
    }

    pub fn files(&self) -> Option<&FileSet> {
        if let Content::Files(files) = &self.content { Some(files) } else { None }
    }

    /// Why it could not be opened.
    pub fn failure(&self) -> Option<&Error> {
        if let Content::Failed(error) = &self.content { Some(error) } else { None }
    }

    pub(crate) fn tiles(&self) -> Option<&TileCache> {
        if let Content::Tiles(tiles) = &self.content { Some(&tiles.cache) } else { None }
    }

    pub(crate) fn tiles_mut(&mut self) -> Option<&mut TileCache> {
        if let Content::Tiles(tiles) = &mut self.content { Some(&mut tiles.cache) } else { None }
    }

    /// Takes one result from the tile loader, and returns whether there was one.
    pub(crate) fn receive_tile(&mut self, context: &LoadContext) -> bool {
        let (may_reopen, is_open) = (self.reopenings < MAX_REOPENINGS, self.opening.is_none());
        let Some(cache) = self.tiles_mut().filter(|_| is_open) else { return false };
        cache.receive(may_reopen).unwrap_or_else(|change| {
            (self.reopenings, self.last_change) = (self.reopenings + 1, Some(change));
            self.reopen(context);
            false
        })
    }

    /// Counts the layers of a tile that has been stored, adding those that are new.
    pub(crate) fn count_tile(&mut self, layers: &[BatchLayer]) {
        for stored in layers {
            let layer = self.layers.entry(stored.name.clone()).or_insert_with(|| {
                let style = LayerStyle::for_name(&stored.name);
                Layer::new(
                    &self.entry,
                    &stored.name,
                    if self.entry.role == Role::Data { style } else { style.muted() },
                )
            });
            layer.resident += u64::from(stored.features);
        }
    }

    pub(crate) fn evict_tile(&mut self, id: TileId, store: &mut ShapeStore) {
        let Some(tile) = self.tiles_mut().and_then(|cache| cache.take(id)) else { return };
        for stored in &tile.shapes.layers {
            self.layers
                .entry(stored.name.clone())
                .and_modify(|layer| layer.resident -= u64::from(stored.features));
        }
        tile.release(store);
    }
}

impl Content {
    /// The features of each layer of a file or a scene, after the layer's name.
    pub fn features_mut(&mut self) -> impl Iterator<Item = (&str, &mut Features)> {
        let (files, scene) = match self {
            Self::Files(files) => (&mut files.layers[..], None),
            Self::Demo { demo, features, .. } => (&mut [][..], Some((demo.layer(), &mut **features))),
            _ => (&mut [][..], None),
        };
        files.iter_mut().map(|file| (file.dataset.name(), &mut file.features)).chain(scene)
    }
}

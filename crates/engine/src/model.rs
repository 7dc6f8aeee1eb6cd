//! The map's sources, and the flow of their features into the store under one budget.

use std::ops::RangeInclusive;

use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Waker;
use mapsieve_geo::{Bounds, Camera, TileId, View, WORLD};
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_labels::LabelPlacer;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::store::{Paging, ShapeStore};
use mapsieve_style::{Color, PointMode, Shade, Theme};
use mapsieve_tiles::TileImage;

use super::file_loader::Job;
use super::source::{Layer, MapSource, Role};
use super::styling::Styling;
use super::tiles::{ReadyTile, TileCache};
use super::tour::Stop;
use super::{DebugOptions, Decorations, Framing, LabelFade, Notice};

/// Once a frame has uploaded this much it leaves further tiles to the next.
const UPLOAD_WORDS_PER_FRAME: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UploadMode {
    /// Tiles are stored as they come, a few in each frame.
    Interactive,
    /// Tiles are stored once all have come, in order, so that the picture is the same in every run.
    Repeatable,
}

pub struct Map {
    pub camera: Camera,
    pub theme: Theme,
    /// In place of the theme's.
    pub background: Option<Color>,
    pub point_mode: PointMode,
    pub shade: Shade,
    /// The file that it was last opened from or saved to.
    pub project: Option<std::path::PathBuf>,
    /// In paint order.
    pub sources: Vec<MapSource>,
    /// Places the camera once the data is open.
    pub framing: Option<Framing>,
    /// Show files as they load, and read them again when they change.
    pub streams_files: bool,
    pub styling: Styling,
    pub decorations: Decorations,
    pub stops: Vec<Stop>,
    /// Views whose tiles are loaded ahead, and kept.
    pub prefetch: Vec<View>,
    pub fading: LabelFade,
    pub(super) labels: LabelPlacer,
    /// The clock of the frame that they were last placed for.
    pub(super) arranged_at: f64,
    pub debug: DebugOptions,
    pub(super) shaders: Option<super::debug::ShaderFolder>,
    /// The copies of the world in view.
    pub(super) copies: RangeInclusive<i32>,
    pub(super) store: ShapeStore,
    pub(super) gpu: Gpu,
    pub waker: Waker,
    /// The view that data was last paged in for.
    pub(super) paged_view: Option<View>,
    /// Counts updates, to tell which tile was used longest ago.
    clock: u64,
    stepped_aside: bool,
}

impl Map {
    pub fn new(gpu: &Gpu, waker: Waker) -> Self {
        Self {
            camera: Framing::default().camera(None, glam::DVec2::splat(512.0)),
            theme: Theme::default(),
            background: None,
            point_mode: PointMode::default(),
            shade: Shade::default(),
            project: None,
            paged_view: None,
            sources: Vec::new(),
            framing: Some(Framing::default()),
            streams_files: false,
            styling: Styling::default(),
            decorations: Decorations::default(),
            stops: Vec::new(),
            prefetch: Vec::new(),
            fading: LabelFade::Off,
            labels: LabelPlacer::default(),
            arranged_at: 0.0,
            debug: DebugOptions::new(gpu),
            shaders: None,
            copies: 0..=0,
            store: ShapeStore::new(gpu),
            gpu: gpu.clone(),
            waker,
            clock: 0,
            stepped_aside: false,
        }
    }

    /// Opens a source in the background. Data goes on top, a basemap at the bottom.
    pub fn open(&mut self, name: SourceName, options: SourceOptions, role: Role) -> &mut MapSource {
        let place = if role == Role::Data { self.sources.len() } else { 0 };
        self.sources.insert(place, MapSource::open(name, options, role, &self.job()));
        &mut self.sources[place]
    }

    pub fn remove(&mut self, index: usize) {
        self.sources.remove(index).close(&mut self.store);
        super::heap::give_back();
    }

    /// Reads every source anew, and leaves the camera where it is.
    pub fn reload(&mut self) {
        (0..self.sources.len()).for_each(|index| self.reload_source(index));
        self.reload_style();
    }

    pub fn reload_source(&mut self, index: usize) {
        let job = self.job();
        self.sources[index].reload(&job);
    }

    fn job(&self) -> Job {
        Job { gpu: self.gpu.clone(), waker: self.waker.clone(), bbox: None, streams: self.streams_files }
    }

    pub fn data(&self) -> impl Iterator<Item = &MapSource> {
        self.sources.iter().filter(|source| source.role == Role::Data)
    }

    pub fn data_layers(&self) -> impl Iterator<Item = (&String, &Layer)> {
        self.data().flat_map(|source| &source.layers)
    }

    /// The data's features that are loaded.
    pub fn resident(&self) -> u64 {
        self.data_layers().map(|(_, layer)| layer.resident).sum()
    }

    pub fn data_bounds(&self) -> Option<Bounds> {
        self.data().filter(|source| source.visible).filter_map(MapSource::bounds).reduce(Bounds::union)
    }

    pub fn view(&self, size: UVec2, scale: f64) -> View {
        View { camera: self.camera, size, scale }
    }

    pub fn notices(&self) -> Vec<Notice> {
        self.sources
            .iter()
            .flat_map(MapSource::notices)
            .chain(self.pipeline_notices())
            .chain(self.style_notices())
            .chain(self.debug_notices())
            .collect()
    }

    /// Says so for each layer that `stats` shows with fewer discs than points.
    pub fn thinning_notices(&self, stats: &FrameStats) -> Vec<Notice> {
        let notice = |(name, layer): (&String, &Layer)| {
            // The last of a layer's tallies is that of its points.
            let (_, layer_counts) = stats.layers.iter().rfind(|entry| entry.0 == layer.id)?;
            let [drawn, all] = [layer_counts.drawn, layer_counts.survivors]
                .map(|count| mapsieve_core::text::grouped(count.into()));
            (layer_counts.plotted == 0 && (1..layer_counts.survivors).contains(&layer_counts.drawn))
                .then(|| Notice::warning(format!("{name}: thinned to {drawn} markers for {all} points")))
        };
        let sources = self
            .sources
            .iter()
            .filter(|source| self.point_mode == PointMode::Markers && source.has_data_points());
        sources.flat_map(|source| &source.layers).filter_map(notice).collect()
    }

    /// Tiles that the view still lacks, and all that it uses.
    pub fn tile_progress(&self) -> (usize, usize) {
        let covers = self.sources.iter().filter_map(MapSource::tiles).map(|cache| &cache.cover);
        covers.fold((0, 0), |(pending, used), cover| (pending + cover.pending.len(), used + cover.used.len()))
    }

    /// The share of the files that has been read or, once they are in, of the tiles in view.
    pub fn progress(&self) -> f32 {
        let files = self.sources.iter().filter_map(|source| source.files()?.progress()).reduce(f32::min);
        let (pending, used) = self.tile_progress();
        files.unwrap_or((used - pending) as f32 / used.max(1) as f32)
    }

    pub fn is_loading(&self) -> bool {
        self.is_fetching()
            || self.is_studying()
            || self.features().any(|features| features.is(Paging::InProgress))
    }

    /// When [`Self::update`] will next ask for something that could not be fetched.
    pub fn next_try(&self) -> Option<std::time::Instant> {
        self.sources.iter().filter_map(MapSource::next_try).min()
    }

    /// Whether sources are being read.
    pub fn is_fetching(&self) -> bool {
        self.sources.iter().any(MapSource::is_opening) || self.tile_progress().0 > 0
    }

    /// Takes in what the workers have finished, and asks them for what the view lacks.
    /// Returns whether the scene has changed.
    pub fn update(&mut self, size: UVec2, scale: f64, pace: UploadMode) -> bool {
        let _span = mapsieve_core::trace::span("update");
        self.clock += 1;
        let mut changed = self.update_shaders();
        let (mut data_index, mut over_points) = (0, false);
        let job = self.job();
        for source in &mut self.sources {
            source.follow_disk(&job);
            changed |= source.finish_opening(data_index, &mut self.store);
            changed |= source.receive_features(&mut self.store, over_points);
            over_points |= source.has_data_points();
            data_index += usize::from(source.role == Role::Data);
        }
        let opening = self.data().any(MapSource::is_opening);
        if let Some(framing) = self.framing {
            self.camera = framing.camera(self.data_bounds(), size.as_dvec2() / scale);
            self.framing.take_if(|_| !opening);
        }
        if opening && pace == UploadMode::Repeatable {
            return changed;
        }
        let view = self.view(size, scale);
        changed |= self.style_data_tiles() | self.render_params(view);
        if self.take_in_tiles(view, pace) {
            changed |= self.hide_needless_basemap() | self.render_params(view);
        }
        changed |= self.style_data_tiles();
        if pace == UploadMode::Interactive {
            let was_waiting = self.next_try().is_some();
            self.sources.iter_mut().for_each(|source| source.recover(&job));
            changed |= was_waiting && self.render_params(view);
        }
        if pace == UploadMode::Interactive || !self.is_fetching() {
            let view = self.debug.frozen.unwrap_or(view);
            changed |= self.update_pipelines(view) | self.update_outfits(view) | self.page_in(view);
        }
        changed
    }

    pub(super) fn render_params(&mut self, view: View) -> bool {
        let of_data = self.debug.frozen.unwrap_or(view);
        let [(min, max), (other_min, other_max)] = [view, of_data].map(|view| view.to_world(0.0));
        self.copies =
            (min.x.min(other_min.x) / WORLD).floor() as i32..=(max.x.max(other_max.x) / WORLD).floor() as i32;
        let shown: Vec<_> = self.sources.iter().map(|source| self.shows(source)).collect();
        let render_params = |(source, is_shown): (&mut MapSource, bool)| {
            let (view, zoom) =
                if source.role == Role::Data { (of_data, self.debug.tile_zoom) } else { (view, None) };
            let view = is_shown.then_some(view);
            source.tiles_mut().is_some_and(|cache| {
                cache.pinned_zoom = zoom;
                cache.foresee(if is_shown { &self.prefetch } else { &[] });
                cache.render_params(view, self.clock)
            })
        };
        self.sources.iter_mut().zip(shown).map(render_params).fold(false, |any, changed| any | changed)
    }

    /// Returns whether any tile's state has changed.
    fn take_in_tiles(&mut self, view: View, pace: UploadMode) -> bool {
        let mut received = false;
        let (mut words, job) = (0, self.job());
        for source in self.sources.iter_mut().rev() {
            let waiting = |source: &MapSource| {
                source.tiles().map_or(0, |cache| {
                    cache.arrived.values().map(crate::tile_loader::LoadedTile::upload_bytes).sum()
                })
            };
            while (pace == UploadMode::Repeatable || words + waiting(source) < UPLOAD_WORDS_PER_FRAME)
                && source.receive(&job)
            {
                received = true;
            }
            words += waiting(source);
        }
        if pace == UploadMode::Repeatable {
            self.render_params(view);
            if self
                .sources
                .iter()
                .any(|source| source.is_opening() || source.tiles().is_some_and(TileCache::is_fetching))
            {
                return received;
            }
        } else if words >= UPLOAD_WORDS_PER_FRAME {
            (self.waker)();
        }
        for index in 0..self.sources.len() {
            while let Some((id, tile)) =
                self.sources[index].tiles_mut().and_then(|cache| cache.arrived.pop_first())
            {
                self.store_tile(index, id, &tile, view);
                received = true;
            }
        }
        received
    }

    fn store_tile(&mut self, index: usize, id: TileId, tile: &crate::tile_loader::LoadedTile, view: View) {
        let stored = self.with_room(|map| {
            let image = tile.image.as_ref().map(|TileImage { size, texels }| {
                let image = map.gpu.image("a raster tile", *size, wgpu::TextureFormat::Rgba8Unorm)?;
                map.gpu.write_texels(&image, [UVec2::ZERO, *size], texels);
                Ok::<_, mapsieve_core::Error>(image)
            });
            Ok((image.transpose()?, map.store.insert(&tile.batch)?))
        });
        let source = &mut self.sources[index];
        if let Ok((_, shapes)) = &stored {
            source.count_in(&shapes.layers);
        }
        let Some(cache) = source.tiles_mut() else { return };
        match stored {
            Ok((image, shapes)) => {
                cache.insert(id, ReadyTile::new(tile, shapes, image, self.clock));
                if let Some(stale) = cache.surplus() {
                    source.evict(stale, &mut self.store);
                }
                tile.styled
                    .iter()
                    .for_each(|styled| self.put_on(index, id, styled.data.clone(), &styled.outlines));
            }
            Err(_) if !cache.cover.used.contains(&id) => _ = cache.take(id),
            Err(_) if cache.fall_back() => _ = cache.render_params(Some(view), self.clock),
            Err(error) => cache.refuse(id, error),
        }
    }

    fn hide_needless_basemap(&mut self) -> bool {
        let hide = !self.stepped_aside && self.data_layers().any(|(_, layer)| layer.style.is_land());
        self.stepped_aside |= hide;
        for source in self.sources.iter_mut().filter(|source| hide && source.role == Role::DefaultBasemap) {
            source.visible = false;
        }
        hide
    }
}

//! One update of the engine: the steps from sources to what a frame draws, in order.

use std::time::Instant;

use glam::UVec2;
use mapsieve_geo::{View, WORLD};

use crate::engine::Engine;
use crate::files::FileSet;
use crate::layer::Layer;
use crate::layer::LayerView;
use crate::paging::UploadMode;
use crate::source::{Content, Source};
use crate::tile_cache::TileCache;
use crate::{attributes, scene, tile_styling};

impl Engine {
    /// Takes in what the workers have finished, and asks them for what the view lacks.
    pub fn update(&mut self, size: UVec2, scale: f64, mode: UploadMode) {
        let _span = mapsieve_core::trace::span("update");
        self.shaders.iter_mut().for_each(|folder| folder.poll(&self.gpu));
        self.styling.poll();
        self.poll_sources(mode);
        let is_opening = self.data().any(Source::is_opening);
        if let Some(framing) = self.framing {
            self.camera = framing.camera(self.data_bounds(), size.as_dvec2() / scale);
            // The first view of a layer that is drawn as it is read is a guess until then.
            let is_streamed = self.data().filter_map(Source::files).any(FileSet::is_streamed);
            // The destinations of flows belong in the first view too.
            let awaits_flows = |layer: &Layer| {
                layer.settings.query.flows.is_some()
                    && layer.pipeline.links().is_none()
                    && layer.pipeline.problems().next().is_none()
            };
            let is_settled = !is_opening && !is_streamed && !self.data_layers().any(awaits_flows);
            self.framing.take_if(|_| is_settled);
        }
        let view = self.view(size, scale);
        let (data_view, theme) = (self.debug.frozen.unwrap_or(view), self.styling.theme(view.camera.zoom));
        self.sources.iter_mut().for_each(|source| source.follow(data_view, theme, &self.context));
        if mode == UploadMode::Repeatable && self.data().any(Source::is_opening) {
            return;
        }
        self.update_tiles(view, mode);
        if mode == UploadMode::Interactive || !self.is_fetching() {
            let (view, is_fetching) = (self.debug.frozen.unwrap_or(view), self.is_fetching());
            let shown = (view, self.styling.appearance.point_mode, self.decorations.has_legend);
            attributes::update(&mut self.sources, shown, is_fetching, mode, &self.gpu, &self.context.waker);
            self.page_in(view, mode);
            self.updated_for = self.synced;
            let fitted =
                self.framing.map(|framing| framing.camera(self.data_bounds(), size.as_dvec2() / scale));
            if fitted.is_some_and(|camera| camera != self.camera)
                && self.data_layers().any(|layer| layer.pipeline.links().is_some())
            {
                self.update(size, scale, mode);
            }
        }
    }

    fn poll_sources(&mut self, mode: UploadMode) {
        let (mut place, mut is_over_points) = (0, false);
        for source in &mut self.sources {
            source.poll(place, &self.gpu, &mut self.store, &self.context);
            source.count_features(is_over_points);
            is_over_points |= source.has_data_points();
            place += usize::from(source.is_data());
            if mode == UploadMode::Interactive {
                source.retry_if_due(&self.context);
            }
        }
    }

    fn update_tiles(&mut self, view: View, mode: UploadMode) {
        self.styling.assign(&mut self.sources);
        self.cover(view);
        let context = self.context.clone();
        let mut has_news = self.pager().receive_tiles(mode, &context);
        if mode == UploadMode::Repeatable {
            // A tile that has turned out to be missing asks for its parent.
            self.cover(view);
        }
        let is_waiting =
            |source: &Source| source.is_opening() || source.tiles().is_some_and(TileCache::is_fetching);
        if mode == UploadMode::Interactive || !self.sources.iter().any(is_waiting) {
            has_news |= self.pager().store_tiles(view);
        }
        self.supersede_basemap();
        if has_news {
            // New tiles bring new layers, which may call for another style.
            self.styling.assign(&mut self.sources);
            if mode == UploadMode::Interactive {
                self.sources.iter_mut().filter_map(Source::tiles_mut).for_each(TileCache::retry_if_due);
            }
            self.cover(view);
        }
        (0..self.sources.len()).for_each(|index| self.restyle_tiles(index));
    }

    /// Chooses the tiles of each source for `view`, and asks for those that are not loaded.
    pub(crate) fn cover(&mut self, view: View) {
        let data_view = self.debug.frozen.unwrap_or(view);
        let [(min, max), (data_min, data_max)] = [view, data_view].map(|view| view.to_world(0.0));
        self.world_copies =
            (min.x.min(data_min.x) / WORLD).floor() as i32..=(max.x.max(data_max.x) / WORLD).floor() as i32;
        for source in &mut self.sources {
            let (view, pinned_zoom) =
                if source.is_data() { (data_view, self.debug.tile_zoom) } else { (view, None) };
            let is_shown = self.styling.shows(source);
            let Some(cache) = source.tiles_mut() else { continue };
            cache.pinned_zoom = pinned_zoom;
            cache.prefetch(if is_shown { &self.prefetch_views } else { &[] });
            cache.set_view(is_shown.then_some(view));
        }
    }

    fn restyle_tiles(&mut self, index: usize) {
        let source = &self.sources[index];
        let restyled = source
            .tiles()
            .zip(source.style.as_ref())
            .map(|(cache, style)| tile_styling::restyle(cache, style));
        for (id, styled) in restyled.into_iter().flatten() {
            self.pager().store_style(index, id, &styled);
            self.sources[index].revision.advance();
        }
        let source = &mut self.sources[index];
        if let Content::Tiles(tiles) = &mut source.content {
            tiles.overzoom.update(
                &mut tiles.cache,
                source.style.as_ref(),
                self.camera.zoom as u8,
                &self.context.waker,
            );
        }
    }

    /// Uploads a frame's share of what the view needs of files and scenes.
    fn page_in(&mut self, view: View, mode: UploadMode) {
        let mut views = Vec::new();
        for source in &self.sources {
            views.extend(source.features().filter_map(|(name, _)| source.layers.get(name)).map(|layer| {
                LayerView {
                    view: (source.is_visible() && layer.style.visible).then_some(view),
                    params: scene::point_params(self, source, layer),
                }
            }));
        }
        let before = self.revision();
        let mut layer_views = views.iter();
        for source in &mut self.sources {
            source.stream(&mut layer_views, &self.gpu, &self.context);
        }
        let max_bytes = mode.feature_bytes(std::mem::replace(&mut self.paged_at, Instant::now()).elapsed());
        self.pager().page_in(&views, max_bytes);
        let is_at_rest = self.paged_view.replace(view) == Some(view);
        for (_, features) in self.sources.iter_mut().flat_map(|source| source.content.features_mut()) {
            features.fetch_missing(is_at_rest, &self.context.waker);
        }
        if self.revision() != before {
            // There may be more to upload.
            (self.context.waker)();
        }
    }
}

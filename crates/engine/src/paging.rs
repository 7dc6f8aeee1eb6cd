//! Sharing the budget among the data layers and the tiles.

use mapsieve_core::Result;
use mapsieve_geo::View;
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_render::store::Paging;

use super::Map;
use super::features::Features;
use super::source::{Layer, MapSource};
use super::tiles::TileCache;

impl Map {
    pub(super) fn features(&self) -> impl Iterator<Item = &Features> {
        self.sources.iter().flat_map(MapSource::features).map(|(_, features)| features)
    }

    /// Whether the host counts points for which the GPU has no room.
    pub fn is_cpu_counts(&self) -> bool {
        self.features().any(|features| features.points.is_cpu_counts() || features.dots.is_cpu_counts())
    }

    /// Whether the picture may have shades that follow from all of it.
    pub fn may_shade_points(&self) -> bool {
        self.features().any(|features| features.points.set.count() + features.dots.set.count() > 0)
    }

    /// Without a layer's radius and attributes.
    pub(super) fn plain_render_params(&self) -> PointRenderParams {
        PointRenderParams {
            mode: self.point_mode,
            shade: self.shade,
            theme: self.theme_of_picture(),
            ..Default::default()
        }
    }

    /// Uploads a frame's share of what the view needs of the data layers. Returns whether anything came in.
    pub(super) fn page_in(&mut self, view: View) -> bool {
        let sight = |source: &MapSource, layer: &Layer| {
            (source.visible && layer.style.visible)
                .then(|| (view, self.render_params_of(source.wears.as_ref(), layer)))
        };
        let sights = |source: &MapSource| {
            let layers = source.layers.iter().filter(|(name, _)| source.features_of(name).is_some());
            layers.map(|(_, layer)| sight(source, layer)).collect::<Vec<_>>()
        };
        let (sights, mut changed): (Vec<_>, _) = (self.sources.iter().flat_map(sights).collect(), false);
        loop {
            for ((_, features), &sight) in
                self.sources.iter_mut().flat_map(MapSource::features_mut).zip(&sights)
            {
                changed |= features.page_in(&mut self.store, sight);
            }
            if !(self.features().any(|features| features.is(Paging::OverBudget)) && self.free(false)) {
                break;
            }
        }
        let is_at_rest = self.paged_view.replace(view) == Some(view);
        for (_, features) in self.sources.iter_mut().flat_map(MapSource::features_mut) {
            changed |= features.cpu_fallback(is_at_rest, &self.waker);
        }
        if changed {
            (self.waker)();
        }
        changed
    }

    /// Gives up one thing that the view can spare or, if it `must`, a page of points. Returns whether it did.
    pub(super) fn free(&mut self, must: bool) -> bool {
        let tiles = self.sources.iter().enumerate();
        let oldest =
            tiles.filter_map(|(index, source)| Some((source.tiles()?.least_recently_used()?, index))).min();
        if let Some(((_, id), index)) = oldest {
            self.sources[index].evict(id, &mut self.store);
            return true;
        }
        let mut features = self.sources.iter_mut().flat_map(MapSource::features_mut);
        features.any(|(_, features)| features.give_way(&mut self.store, must))
    }

    /// Tries again for as long as the view can spare something.
    pub(super) fn with_room<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        loop {
            match attempt(self) {
                Err(_) if self.free(false) => {}
                outcome => return outcome,
            }
        }
    }

    /// Makes room for a frame's scratch. Returns whether there was anything to give up.
    pub fn shed(&mut self, view: View) -> bool {
        let before = self.gpu.used_bytes();
        while self.free(false) || self.free(true) {
            if self.gpu.used_bytes() < before {
                return true;
            }
        }
        let fell_back =
            self.sources.iter_mut().rev().filter_map(MapSource::tiles_mut).any(TileCache::fall_back);
        self.render_params(view);
        fell_back
    }
}

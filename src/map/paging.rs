//! Sharing the budget among the data layers and the tiles.

use super::Map;
use super::features::Features;
use super::source::MapSource;
use super::tiles::TileCache;
use crate::batch::Kind;
use crate::geo::View;
use crate::passes::points::Look;
use crate::store::Paging;

impl Map {
    pub(super) fn features(&self) -> impl Iterator<Item = &Features> {
        self.sources.iter().flat_map(MapSource::features).map(|(_, features)| features)
    }

    /// Without a layer's radius and attributes.
    pub(super) fn look_of_points(&self) -> Look {
        Look { mode: self.point_mode, shade: self.shade, theme: self.theme, ..Default::default() }
    }

    /// Uploads a frame's share of what the view needs of the data layers. Returns whether anything came in.
    pub(super) fn page_in(&mut self, view: View) -> bool {
        let (mut changed, look) = (false, self.look_of_points());
        loop {
            for source in &mut self.sources {
                let visible = source.visible;
                for (layer, features) in source.features_mut() {
                    let look = Look { radius: layer.style.radius(Kind::Marker, view.camera.zoom), ..look };
                    changed |= features
                        .page_in(&mut self.store, (visible && layer.style.visible).then_some((view, look)));
                }
            }
            if !(self.features().any(|features| features.is(Paging::Starved)) && self.free(false)) {
                break;
            }
        }
        let is_at_rest = self.paged_view.replace(view) == Some(view);
        for (_, features) in self.sources.iter_mut().flat_map(MapSource::features_mut) {
            changed |= features.spill(is_at_rest, &self.waker);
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
        self.look(view);
        fell_back
    }
}

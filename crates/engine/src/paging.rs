//! Shares the GPU's budget among the tiles and the features of all sources.

use std::time::Duration;

use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result};
use mapsieve_geo::{TileId, View};
use mapsieve_render::store::{Paging, ShapeStore};
use mapsieve_tiles::TileImage;

use crate::features::Features;
use crate::layer::LayerView;
use crate::load_event::LoadContext;
use crate::source::Source;
use crate::tile_cache::TileCache;
use crate::tile_loader::{LoadedTile, StyledTile};

/// Once a frame has this many bytes of tiles to upload, it leaves further tiles to the next.
const TILE_BYTES_PER_FRAME: usize = 1 << 19;

/// The least and the most bytes of features that a frame uploads. It copies the most in a few milliseconds.
const FEATURE_BYTES_PER_FRAME: [u64; 2] = [1 << 20, 16 << 20];

/// Between those, frames that come quickly each upload less, so that uploads take the same share of their time.
const FEATURE_BYTES_PER_SECOND: f64 = 1e9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UploadMode {
    /// Tiles are stored as they come, a few in each frame.
    Interactive,
    /// Tiles are stored once all have come, in order, so that the picture is the same in every run.
    Repeatable,
}

impl UploadMode {
    /// The bytes of features that a frame may upload, if it comes so long after the last.
    pub(crate) fn feature_bytes(self, elapsed: Duration) -> u64 {
        let [least, most] = FEATURE_BYTES_PER_FRAME;
        let due = (elapsed.as_secs_f64() * FEATURE_BYTES_PER_SECOND) as u64;
        if self == Self::Repeatable { most } else { due.clamp(least, most) }
    }
}

/// Uploads for some sources, evicting from any of them to make room.
pub struct Pager<'a> {
    pub sources: &'a mut [Source],
    pub store: &'a mut ShapeStore,
    pub gpu: &'a Gpu,
}

impl Pager<'_> {
    fn features(&mut self) -> impl Iterator<Item = &mut Features> {
        self.sources.iter_mut().flat_map(|source| source.content.features_mut()).map(|(_, features)| features)
    }

    /// Uploads a frame's share of the features. `views` has an entry for each of their layers, in order.
    pub fn page_in(&mut self, views: &[LayerView], max_bytes: u64) {
        loop {
            let layers = self.sources.iter_mut().flat_map(|source| source.content.features_mut());
            layers.zip(views).for_each(|((_, features), layer)| {
                features.page_in(self.store, layer.view, layer.params, max_bytes);
            });
            let lacks_room = self.features().any(|features| features.has_paging(Paging::OverBudget));
            if !(lacks_room && self.evict(false)) {
                break;
            }
        }
    }

    /// Gives up one thing that the view can spare or, if it `must`, a page of points. Returns whether it did.
    fn evict(&mut self, must: bool) -> bool {
        let idle_tiles = self
            .sources
            .iter()
            .enumerate()
            .filter_map(|(index, source)| Some((source.tiles()?.ready.oldest_idle()?, index)));
        if let Some(((_, id), index)) = idle_tiles.min() {
            self.sources[index].evict_tile(id, self.store);
            return true;
        }
        let mut layers = self.sources.iter_mut().flat_map(|source| source.content.features_mut());
        layers.any(|(_, features)| features.evict(self.store, must))
    }

    /// Tries `upload` again for as long as the view can spare something.
    fn with_eviction<T>(&mut self, upload: impl Fn(&Gpu, &mut ShapeStore) -> Result<T>) -> Result<T> {
        loop {
            match upload(self.gpu, self.store) {
                Err(_) if self.evict(false) => {}
                outcome => return outcome,
            }
        }
    }

    /// Frees memory for a frame's scratch, in the end by showing coarser tiles. Returns whether it could.
    pub fn free_memory(&mut self) -> bool {
        let before = self.gpu.used_bytes();
        while self.evict(false) || self.evict(true) {
            if self.gpu.used_bytes() < before {
                return true;
            }
        }
        self.sources.iter_mut().rev().filter_map(Source::tiles_mut).any(TileCache::fall_back)
    }

    /// Collects finished tiles from the loaders, the top source's first. Returns whether there were any.
    pub fn receive_tiles(&mut self, mode: UploadMode, context: &LoadContext) -> bool {
        let limit = if mode == UploadMode::Interactive { TILE_BYTES_PER_FRAME } else { usize::MAX };
        let waiting = |source: &Source| {
            source.tiles().map_or(0, |cache| cache.arrived.values().map(LoadedTile::upload_bytes).sum())
        };
        let (mut bytes, mut has_received) = (0, false);
        for source in self.sources.iter_mut().rev() {
            while bytes + waiting(source) < limit && source.receive_tile(context) {
                has_received = true;
            }
            bytes += waiting(source);
        }
        if bytes >= limit {
            (context.waker)();
        }
        has_received
    }

    /// Uploads all tiles that have been received. Returns whether there were any.
    pub fn store_tiles(&mut self, view: View) -> bool {
        let mut has_stored = false;
        for index in 0..self.sources.len() {
            while let Some((id, tile)) =
                self.sources[index].tiles_mut().and_then(|cache| cache.arrived.pop_first())
            {
                self.store_tile(index, id, &tile, view);
                has_stored = true;
            }
        }
        has_stored
    }

    fn store_tile(&mut self, source_index: usize, id: TileId, tile: &LoadedTile, view: View) {
        let stored = self.with_eviction(|gpu, store| {
            let image = tile.image.as_ref().map(|TileImage { size, texels }| {
                let image = gpu.image("a raster tile", *size, wgpu::TextureFormat::Rgba8Unorm)?;
                gpu.write_texels(&image, [UVec2::ZERO, *size], texels);
                Ok::<_, Error>(image)
            });
            Ok((image.transpose()?, store.insert(&tile.batch)?))
        });
        let source = &mut self.sources[source_index];
        if let Ok((_, shapes)) = &stored {
            source.count_tile(&shapes.layers);
        }
        let Some(cache) = source.tiles_mut() else { return };
        match stored {
            Ok((image, shapes)) => {
                cache.insert(id, tile, shapes, image);
                cache.surplus().into_iter().for_each(|idle| source.evict_tile(idle, self.store));
                tile.styled.iter().for_each(|styled| self.store_style(source_index, id, styled));
            }
            Err(_) if !cache.cover.used.contains(&id) => _ = cache.take(id),
            Err(_) if cache.fall_back() => cache.set_view(Some(view)),
            Err(error) => cache.refuse(id, error),
        }
    }

    /// Gives a tile on the GPU its style, and uploads the outlines that go with that.
    pub fn store_style(&mut self, source_index: usize, id: TileId, styled: &StyledTile) {
        let has_outlines = !styled.outlines.chunks.is_empty();
        let outlines =
            has_outlines.then(|| self.with_eviction(|_, store| store.insert(&styled.outlines))).transpose();
        let source = &mut self.sources[source_index];
        let unused = match (outlines, source.tiles_mut().and_then(|cache| cache.ready.get_mut(id))) {
            (Ok(outlines), Some(tile)) => {
                tile.style_data = Some(styled.data.clone());
                std::mem::replace(&mut tile.outlines, outlines)
            }
            (Ok(outlines), None) => outlines,
            (Err(error), _) => {
                source.evict_tile(id, self.store);
                source.tiles_mut().into_iter().for_each(|cache| cache.refuse(id, error.clone()));
                None
            }
        };
        if let Some(shapes) = unused {
            self.store.remove(shapes);
        }
    }
}

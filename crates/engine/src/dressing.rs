//! Keeps the tiles in view dressed in their source's style.

use mapsieve_core::{Shared, Task, Waker};
use mapsieve_geo::TileId;
use mapsieve_mesh::ShapeBatch;
use mapsieve_style::Style;
use mapsieve_tiles::{TileStyleData, outlines};
use rayon::prelude::*;

use super::Map;
use super::tiles::TileCache;

/// From a style, and tiles with the zoom at which their filters are to be decided.
pub type Refitting = Task<(Shared<Style>, Vec<(TileId, u8)>), Vec<(TileId, Shared<TileStyleData>)>>;

impl TileCache {
    /// Past a set's last zoom, a style that chooses by zoom gets its tiles dressed again in the background.
    /// Returns whether any was.
    fn refit(&mut self, style: Option<&Shared<Style>>, zoom: u8, waker: &Waker) -> bool {
        self.refitting.collect();
        let fresh = self.refitting.value().cloned().unwrap_or_default();
        let mut changed = false;
        for (id, style_data) in fresh.into_iter().filter(|(_, style_data)| Some(&style_data.style) == style) {
            if let Some(tile) = self
                .ready_mut(id)
                .filter(|tile| tile.style_data.as_ref().is_some_and(|old| old.style == style_data.style))
            {
                changed |= tile.style_data.replace(style_data.clone()) != Some(style_data);
            }
        }
        let style = style.filter(|style| style.chooses_by_zoom && self.cover.pending.is_empty());
        let outdated = self.placed().filter(|(id, _, tile)| {
            style.is_some() && tile.style_data.as_ref().is_some_and(|own| own.zoom != zoom.max(id.z))
        });
        let (ids, tiles): (Vec<_>, Vec<_>) =
            outdated.map(|(id, _, tile)| ((id, zoom.max(id.z)), tile.bytes.clone())).unzip();
        let options = self.options.clone();
        self.refitting.want(
            style.cloned().zip((!ids.is_empty()).then_some(ids)),
            waker,
            move |(style, ids), _| {
                let style_data = |((id, zoom), bytes): ((TileId, u8), std::sync::Arc<[u8]>)| {
                    Ok((
                        id,
                        Shared::new(TileStyleData::new(
                            &style,
                            zoom,
                            id,
                            &mapsieve_tiles::decode_kept(&bytes, &options)?,
                        )),
                    ))
                };
                ids.into_par_iter().zip(tiles).map(style_data).collect()
            },
        );
        changed
    }

    /// For the placed tiles that wear another style.
    fn new_dresses(&self, style: &Shared<Style>) -> Vec<(TileId, TileStyleData, ShapeBatch)> {
        let bare = self.placed().filter(|(.., tile)| {
            tile.image.is_none() && tile.style_data.as_ref().is_none_or(|own| own.style != *style)
        });
        let bare: std::collections::BTreeMap<_, _> = bare.map(|(id, _, tile)| (id, &tile.bytes)).collect();
        let options = &self.options;
        let style_data = |(id, bytes): (TileId, &std::sync::Arc<[u8]>)| {
            // It has been decoded once already.
            let layers = mapsieve_tiles::decode_kept(bytes, &options).unwrap_or_default();
            (id, TileStyleData::new(style, id.z, id, &layers), outlines(style, id, &layers))
        };
        bare.into_par_iter().map(style_data).collect()
    }
}

impl Map {
    /// A change of style is carried out at once, so that no frame shows two. Returns whether the picture changes.
    pub(super) fn style_data_tiles(&mut self) -> bool {
        let mut changed = self.choose_styles();
        for index in 0..self.sources.len() {
            let style = self.sources[index].wears.clone();
            let Some(cache) = self.sources[index].tiles_mut() else { continue };
            changed |= cache.wear(style.clone());
            for (id, style_data, outlines) in
                style.iter().flat_map(|style| cache.new_dresses(style)).collect::<Vec<_>>()
            {
                self.put_on(index, id, Shared::new(style_data), &outlines);
                changed = true;
            }
            let zoom = self.camera.zoom as u8;
            changed |= self.sources[index]
                .tiles_mut()
                .is_some_and(|cache| cache.refit(style.as_ref(), zoom, &self.waker));
        }
        changed
    }

    pub(super) fn put_on(
        &mut self,
        index: usize,
        id: TileId,
        style_data: Shared<TileStyleData>,
        outlines: &ShapeBatch,
    ) {
        let stored = (!outlines.chunks.is_empty())
            .then(|| self.with_room(|map| map.store.insert(outlines)))
            .transpose();
        let source = &mut self.sources[index];
        let spare = match (stored, source.tiles_mut().and_then(|cache| cache.ready_mut(id))) {
            (Ok(stored), Some(tile)) => {
                tile.style_data = Some(style_data);
                std::mem::replace(&mut tile.outlines, stored)
            }
            (Ok(stored), None) => stored,
            (Err(error), _) => {
                source.evict(id, &mut self.store);
                source.tiles_mut().into_iter().for_each(|cache| cache.refuse(id, error.clone()));
                None
            }
        };
        if let Some(shapes) = spare {
            self.store.remove(shapes);
        }
    }
}

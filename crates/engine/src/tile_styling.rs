//! Runs a style's rules again on tiles that are loaded already.

use std::collections::BTreeMap;
use std::sync::Arc;

use mapsieve_core::{Shared, Task, Waker};
use mapsieve_geo::TileId;
use mapsieve_style::Style;
use mapsieve_tiles::{TileStyleData, decode_kept};
use rayon::prelude::*;

use crate::tile_cache::TileCache;
use crate::tile_loader::StyledTile;

/// Styles the placed tiles that have another style, or none. It blocks, so that no frame shows two styles.
pub fn restyle(cache: &TileCache, style: &Shared<Style>) -> Vec<(TileId, StyledTile)> {
    let outdated = cache.placed().filter(|(.., tile)| {
        tile.image.is_none() && tile.style_data.as_ref().is_none_or(|data| data.style != *style)
    });
    let outdated: BTreeMap<_, _> = outdated.map(|(id, _, tile)| (id, &tile.fetched.bytes)).collect();
    let options = &cache.options;
    // Decoding cannot fail, since each has been decoded once already.
    let styled = |(id, bytes): (TileId, &Arc<[u8]>)| {
        (id, StyledTile::new(style, id, &decode_kept(bytes, options).unwrap_or_default()))
    };
    outdated.into_par_iter().map(styled).collect()
}

#[derive(Clone, PartialEq)]
struct OverzoomInputs {
    style: Shared<Style>,
    zoom: u8,
    tiles: Vec<TileId>,
}

/// Past a set's last zoom, a style that filters by zoom has its tiles styled again in the background.
#[derive(Default)]
pub struct OverzoomStyling {
    task: Task<OverzoomInputs, Vec<(TileId, Shared<TileStyleData>)>>,
}

impl OverzoomStyling {
    pub fn update(&mut self, cache: &mut TileCache, style: Option<&Shared<Style>>, zoom: u8, waker: &Waker) {
        self.task.collect();
        for (id, data) in
            self.task.value().into_iter().flatten().filter(|(_, data)| Some(&data.style) == style)
        {
            let old = cache.ready.get_mut(*id).and_then(|tile| tile.style_data.as_mut());
            if let Some(old) = old.filter(|old| old.style == data.style) {
                cache.revision.set(old, data.clone());
            }
        }
        let style = style.filter(|style| style.chooses_by_zoom && cache.cover.pending.is_empty());
        let outdated = cache.placed().filter(|(id, _, tile)| {
            style.is_some() && tile.style_data.as_ref().is_some_and(|data| data.zoom != zoom.max(id.z))
        });
        let (tiles, bytes): (Vec<_>, Vec<_>) =
            outdated.map(|(id, _, tile)| (id, tile.fetched.bytes.clone())).unzip();
        let inputs = style.filter(|_| !tiles.is_empty()).map(|style| OverzoomInputs {
            style: style.clone(),
            zoom,
            tiles,
        });
        let options = cache.options.clone();
        self.task.want(inputs, waker, move |OverzoomInputs { style, zoom, tiles }, _| {
            let styled = |(id, bytes): (TileId, Arc<[u8]>)| {
                Ok((
                    id,
                    Shared::new(TileStyleData::new(
                        &style,
                        zoom.max(id.z),
                        id,
                        &decode_kept(&bytes, &options)?,
                    )),
                ))
            };
            tiles.into_par_iter().zip(bytes).map(styled).collect()
        });
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_busy()
    }
}

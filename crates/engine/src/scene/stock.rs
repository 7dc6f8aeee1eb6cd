//! The stored shapes that a view has of each layer, whatever paints them.

use std::collections::HashMap;

use mapsieve_analysis::{Coloring, MAX_SIZE_FACTOR};
use mapsieve_geo::TileId;
use mapsieve_mesh::{Kind, Levels};
use mapsieve_render::draw::{Content, Lookup, Patch, Scene, ShapeRange, StyleLayer};
use mapsieve_render::passes::Placement;
use mapsieve_render::store::StoredShapes;
use mapsieve_style::Paint;

use super::Shown;
use crate::Map;
use crate::features::Features;
use crate::source::Layer;
use crate::tiles::{ReadyTile, TileCache};

/// One layer of a placed tile, or one block of a file in one copy of the world.
#[derive(Clone, Copy)]
pub struct Stock<'a> {
    pub origin: Origin<'a>,
    pub shapes: &'a StoredShapes,
    /// Its layer's place among those of `shapes`.
    pub place: usize,
    placement: Placement,
    first_feature: u32,
    paints: Option<Lookup<'a>>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Tile(&'a ReadyTile),
    /// With the row that its own rows count from.
    Block(Levels, u32),
}

impl<'a> Stock<'a> {
    /// `shapes` are its own, or its tile's outlines.
    pub fn piece(self, shapes: &'a StoredShapes, kind: Kind) -> Option<ShapeRange<'a>> {
        let Self { placement, first_feature, paints, .. } = self;
        let chunks = shapes.chunks(self.place, kind);
        (!chunks.is_empty()).then_some(ShapeRange {
            placement,
            chunks,
            first_feature,
            paints,
            classes: None,
            paint_range: [0, 1],
            strength: 1.0,
        })
    }
}

impl Layer {
    /// With the colours and sizes that its study gives to single shapes.
    pub(super) fn of_shapes<'a>(
        &self,
        scene: &mut Scene<'a>,
        paints: Vec<Paint>,
        content: Content<'a>,
    ) -> StyleLayer<'a> {
        let styles = self.pipeline.shapes.as_ref().map(|shapes| &shapes.styles);
        StyleLayer {
            coloring: styles.map_or(Coloring::None, |styles| styles.coloring),
            growth: if styles.is_some_and(|styles| styles.is_sized) { MAX_SIZE_FACTOR } else { 1.0 },
            ..StyleLayer::new(scene.counts_slot(self.id), paints, content)
        }
    }
}

impl Map {
    /// For each of the layers that are shown. It numbers their features.
    pub(super) fn stocks<'a>(&self, shown: &Shown<'a>, scene: &mut Scene<'_>) -> Vec<Vec<Stock<'a>>> {
        if let Some(cache) = shown.source.tiles() {
            return of_tiles(cache, &shown.layers, &mut scene.features);
        }
        let of_layer = |&(name, layer): &(&String, &'a Layer)| {
            let features = shown.source.features_of(name);
            features.map(|features| self.of_blocks(layer, features, &mut scene.features)).unwrap_or_default()
        };
        shown.layers.iter().map(of_layer).collect()
    }

    /// The whole world, in each of its copies in view.
    pub(crate) fn worlds(&self) -> impl Iterator<Item = Placement> + use<> {
        self.copies.clone().map(|copy| Placement::whole(TileId::WORLD, copy))
    }

    fn of_blocks<'a>(&self, layer: &'a Layer, features: &'a Features, numbered: &mut u32) -> Vec<Stock<'a>> {
        let (first, mut stocks) = (std::mem::replace(numbered, *numbered + features.blocks.rows), Vec::new());
        for (entry, shapes) in
            features.blocks.wanted().filter_map(|entry| Some((entry, entry.stored.as_ref()?)))
        {
            let paints = layer.pipeline.shapes.as_ref().map(|shapes| Lookup(&shapes.paints, entry.first_row));
            let (origin, first_feature) =
                (Origin::Block(entry.block.levels, entry.first_row), first + entry.first_row);
            stocks.extend(self.worlds().map(|placement| Stock {
                origin,
                shapes,
                place: 0,
                placement,
                first_feature,
                paints,
            }));
        }
        stocks
    }
}

fn of_tiles<'a>(
    cache: &'a TileCache,
    layers: &[(&String, &'a Layer)],
    numbered: &mut u32,
) -> Vec<Vec<Stock<'a>>> {
    let indices: HashMap<_, _> =
        layers.iter().enumerate().map(|(index, (name, _))| (name.as_str(), index)).collect();
    let mut stocks = vec![Vec::new(); layers.len()];
    // A tile that is placed twice keeps its numbers, so that its features count once.
    let mut first_features = HashMap::new();
    for (id, placement, tile) in cache.placed().filter(|_| !layers.is_empty()) {
        let (shapes, places) = (&tile.shapes, 0..tile.shapes.layers.len());
        let rows: u32 = places.clone().map(|place| tile.rows(place)).sum();
        let mut first_feature =
            *first_features.entry(id).or_insert_with(|| std::mem::replace(numbered, *numbered + rows));
        for place in places {
            if let Some(&index) = indices.get(shapes.layers[place].name.as_str()) {
                let pipeline = layers[index].1.pipeline.shapes.as_ref();
                let paints =
                    pipeline.and_then(|own| own.of_tile(id)).map(|(paints, first)| Lookup(paints, first));
                // A tile that has not been filtered yet would flash what the filter hides.
                if paints.is_some() || pipeline.is_none_or(|own| own.dots.is_none()) {
                    stocks[index].push(Stock {
                        origin: Origin::Tile(tile),
                        shapes,
                        place,
                        placement,
                        first_feature,
                        paints,
                    });
                }
            }
            first_feature += tile.rows(place);
        }
    }
    stocks
}

/// The placed tiles, with their images if they have any.
pub fn patches(cache: &TileCache) -> Content<'_> {
    Content::Patches(
        cache
            .placed()
            .map(|(tile, placement, ready)| Patch { tile, placement, image: ready.image.as_ref() })
            .collect(),
    )
}

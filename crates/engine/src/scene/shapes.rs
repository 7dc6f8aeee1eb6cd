//! The stored shapes that a view has of each layer, whatever paints them.

use std::collections::HashMap;

use mapsieve_analysis::{Coloring, MAX_SIZE_FACTOR, ShapeHeights};
use mapsieve_geo::TileId;
use mapsieve_mesh::{Kind, Levels};
use mapsieve_render::draw::{Content, LayerId, Lookup, Patch, Scene, ShapeRange, StyleLayer};
use mapsieve_render::passes::Placement;
use mapsieve_render::store::StoredShapes;
use mapsieve_style::{Paint, Rule};

use crate::engine::Engine;
use crate::features::Features;
use crate::layer::Layer;
use crate::pipeline::{RowTables, ShapePaints};
use crate::source::Source;
use crate::tile_cache::{ReadyTile, TileCache};

pub struct SceneBuilder<'a> {
    pub engine: &'a Engine,
    pub scene: Scene<'a>,
    /// Groups of sprites that are to lie over further layers, with the rules that have their icons.
    pub waiting_labels: Vec<(u64, Option<&'a Rule>)>,
}

/// A source, and those of its layers that are drawn, by their rank.
pub struct Shown<'a> {
    pub source: &'a Source,
    pub layers: Vec<&'a Layer>,
}

impl Shown<'_> {
    pub fn only(&self, is_wanted: impl Fn(&Layer) -> bool) -> Self {
        Self {
            source: self.source,
            layers: self.layers.iter().copied().filter(|layer| is_wanted(layer)).collect(),
        }
    }
}

/// One layer of a placed tile, or one block of a file in one copy of the world.
#[derive(Clone, Copy)]
pub struct PlacedShapes<'a> {
    pub origin: Origin<'a>,
    pub stored: &'a StoredShapes,
    /// The layer's place among those of `stored`.
    pub place: usize,
    placement: Placement,
    first_feature: u32,
    tables: Option<RowTables<'a>>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Tile(TileId, &'a ReadyTile),
    Block { levels: Levels, first_row: u32 },
}

impl<'a> PlacedShapes<'a> {
    /// Their fills with their heights. `None` for a tile whose heights are yet to come.
    pub fn raised(self, heights: &'a ShapeHeights) -> Option<ShapeRange<'a>> {
        let first = match self.origin {
            Origin::Tile(id, _) => *heights.index.tiles.get(&id)?,
            Origin::Block { first_row, .. } => first_row,
        };
        Some(ShapeRange {
            classes: Some(Lookup { table: &heights.by_row, first }),
            ..self.range(self.stored, Kind::Fill)?
        })
    }

    /// The chunks of one kind in `stored`, which are these shapes or their tile's outlines.
    pub fn range(self, stored: &'a StoredShapes, kind: Kind) -> Option<ShapeRange<'a>> {
        let Self { placement, first_feature, tables, .. } = self;
        let chunks = stored.chunks(self.place, kind);
        (!chunks.is_empty()).then_some(ShapeRange {
            placement,
            chunks,
            first_feature,
            paints: tables.map(|tables| tables.paints),
            passing: tables.and_then(|tables| tables.passing),
            classes: None,
            paint_range: [0, 1],
            strength: 1.0,
        })
    }
}

impl<'a> SceneBuilder<'a> {
    pub fn add_waiting_labels(&mut self) {
        for (group, rule) in std::mem::take(&mut self.waiting_labels) {
            self.add_labels(group, rule);
        }
    }

    pub fn add_labels(&mut self, group: u64, rule: Option<&'a Rule>) {
        if let Some(sprites) = self.engine.labels.sprites.get(&group).filter(|sprites| !sprites.is_empty()) {
            let (slot, texels) =
                (self.scene.counts_slot(LayerId::UNCOUNTED), rule.map(|rule| &rule.images.texels));
            let added = StyleLayer::new("labels", slot, Vec::new(), Content::Sprites(sprites));
            self.scene
                .layers
                .push(StyleLayer { texels: texels.filter(|texels| !texels.is_empty()), ..added });
        }
    }

    /// A style layer of shapes, with the colours and sizes that the layer's query gives to single ones.
    pub fn shape_layer(
        &mut self,
        layer: &'a Layer,
        paints: Vec<Paint>,
        content: Content<'a>,
    ) -> StyleLayer<'a> {
        let styles = layer.pipeline.shape_paints().map(|shapes| &shapes.styles);
        StyleLayer {
            coloring: styles.map_or(Coloring::None, |styles| styles.coloring),
            max_size_factor: if styles.is_some_and(|styles| styles.is_sized) { MAX_SIZE_FACTOR } else { 1.0 },
            ..StyleLayer::new(&layer.name, self.scene.counts_slot(layer.id), paints, content)
        }
    }

    /// Whether any of a layer's shapes are so small in this view that dots stand for them.
    pub fn has_dots(&self, features: &Features) -> bool {
        self.engine
            .paged_view
            .is_some_and(|view| features.dots.set.chunks().iter().any(|chunk| chunk.level <= view.level()))
    }

    /// The shapes of each layer that is shown. Their features get their numbers in the scene.
    pub fn place_shapes(&mut self, shown: &Shown<'a>) -> Vec<Vec<PlacedShapes<'a>>> {
        let placed: Vec<_> = if let Some(cache) = shown.source.tiles() {
            self.place_tiles(cache, &shown.layers)
        } else {
            let place = |layer: &&'a Layer| {
                Some(self.place_blocks(shown.source.features_of(&layer.name)?, layer.pipeline.shape_paints()))
            };
            shown.layers.iter().map(place).map(Option::unwrap_or_default).collect()
        };
        // A layer's first slot of counts is that of its shapes, since each set of points needs one to itself.
        for (layer, _) in shown.layers.iter().zip(&placed).filter(|(_, shapes)| !shapes.is_empty()) {
            self.scene.counts_slot(layer.id);
        }
        placed
    }

    /// Reserves so many feature numbers, and returns the first.
    fn number_features(&mut self, count: u32) -> u32 {
        self.scene.features += count;
        self.scene.features - count
    }

    pub fn place_blocks(
        &mut self,
        features: &'a Features,
        paints: Option<&'a ShapePaints>,
    ) -> Vec<PlacedShapes<'a>> {
        let (first, mut placed) = (self.number_features(features.blocks.rows), Vec::new());
        for (entry, stored) in
            features.blocks.wanted().filter_map(|entry| Some((entry, entry.stored.as_ref()?)))
        {
            let tables = paints.map(|paints| paints.tables_from(entry.first_row));
            let origin = Origin::Block { levels: entry.block.levels, first_row: entry.first_row };
            let first_feature = first + entry.first_row;
            placed.extend(self.engine.worlds().map(|placement| PlacedShapes {
                origin,
                stored,
                place: 0,
                placement,
                first_feature,
                tables,
            }));
        }
        placed
    }

    fn place_tiles(&mut self, cache: &'a TileCache, layers: &[&'a Layer]) -> Vec<Vec<PlacedShapes<'a>>> {
        let indices: HashMap<_, _> =
            layers.iter().enumerate().map(|(index, layer)| (layer.name.as_str(), index)).collect();
        let mut placed = vec![Vec::new(); layers.len()];
        // A tile that is placed twice keeps its numbers, so that its features count once.
        let mut first_features = HashMap::new();
        for (id, placement, tile) in cache.placed().filter(|_| !layers.is_empty()) {
            let (stored, layer_places) = (&tile.shapes, 0..tile.shapes.layers.len());
            let rows: u32 = layer_places.clone().map(|place| tile.rows(place)).sum();
            let mut first_feature = *first_features.entry(id).or_insert_with(|| self.number_features(rows));
            for place in layer_places {
                if let Some(&index) = indices.get(stored.layers[place].name.as_str()) {
                    let painted = layers[index].pipeline.shape_paints();
                    let tables = painted.and_then(|painted| painted.of_tile(id));
                    // A tile that has not been filtered yet would flash what the filter hides.
                    if tables.is_some() || painted.is_none_or(|painted| painted.dot_mask.is_none()) {
                        placed[index].push(PlacedShapes {
                            origin: Origin::Tile(id, tile),
                            stored,
                            place,
                            placement,
                            first_feature,
                            tables,
                        });
                    }
                }
                first_feature += tile.rows(place);
            }
        }
        placed
    }
}

/// The squares of the placed tiles, with their images if they have any.
pub fn tile_patches(cache: &TileCache) -> Content<'_> {
    Content::Patches(
        cache
            .placed()
            .map(|(tile, placement, ready)| Patch { tile, placement, image: ready.image.as_ref() })
            .collect(),
    )
}

//! The map as the renderer sees it: style layers in paint order.

use std::collections::HashMap;

use super::Map;
use super::source::{Content, Layer, MapSource};
use super::tiles::TileCache;
use crate::batch::Kind;
use crate::render::{self, Piece, Scene, StyleLayer};

impl Map {
    pub fn scene(&self) -> Scene<'_> {
        let mut scene = Scene {
            background: self.background,
            store: &self.store,
            sources: Vec::new(),
            features: 0,
            layers: Vec::new(),
        };
        for source in self.sources.iter().filter(|source| source.visible) {
            self.add_source(&mut scene, source);
        }
        scene
    }

    pub fn is_moving(&self) -> bool {
        self.sources.iter().any(|source| {
            source.visible && matches!(&source.content, Content::Points(set) if set.is_moving())
        })
    }

    fn add_source<'a>(&self, scene: &mut Scene<'a>, source: &'a MapSource) {
        let mut layers: Vec<_> = source.layers.iter().filter(|(_, layer)| layer.style.visible).collect();
        layers.sort_by_key(|(_, layer)| layer.style.rank);
        let first = scene.sources.len();
        scene.sources.extend(layers.iter().map(|(_, layer)| layer.id));
        let style_layer = |index: usize, kind: Kind, content| {
            let style = &layers[index].1.style;
            StyleLayer {
                source: first + index,
                color: style.paint(kind),
                radius: style.radius(kind, self.camera.zoom),
                content,
            }
        };
        match &source.content {
            Content::Tiles(cache) => {
                let painted = tile_pieces(cache, &layers, &mut scene.features);
                for (kind, by_layer) in Kind::ALL.into_iter().zip(painted) {
                    let present = by_layer.into_iter().enumerate().filter(|(_, pieces)| !pieces.is_empty());
                    scene.layers.extend(present.map(|(index, pieces)| {
                        style_layer(index, kind, render::Content::Shapes(kind, pieces))
                    }));
                }
            }
            Content::Points(set) if !layers.is_empty() => {
                scene.layers.push(style_layer(
                    0,
                    Kind::Marker,
                    render::Content::Points(set, self.point_mode),
                ));
            }
            _ => {}
        }
    }
}

/// The placed tiles' pieces, by kind and then by layer. `features` numbers their rows.
fn tile_pieces<'a>(
    cache: &'a TileCache,
    layers: &[(&String, &Layer)],
    features: &mut u32,
) -> [Vec<Vec<Piece<'a>>>; 3] {
    let places: HashMap<_, _> =
        layers.iter().enumerate().map(|(index, (name, _))| (name.as_str(), index)).collect();
    let mut pieces = Kind::ALL.map(|_| layers.iter().map(|_| Vec::new()).collect::<Vec<_>>());
    // A tile that is placed twice keeps its numbers, so that its features count once.
    let mut first_features = HashMap::new();
    for &(id, placement) in &cache.cover.placed {
        let Some(shapes) = cache.shapes(id) else { continue };
        let rows: u32 = shapes.layers.iter().map(|layer| layer.rows).sum();
        let mut first_feature =
            *first_features.entry(id).or_insert_with(|| std::mem::replace(features, *features + rows));
        for (stored_index, stored) in shapes.layers.iter().enumerate() {
            for kind in Kind::ALL {
                let chunks = shapes.chunks(stored_index, kind);
                if let Some(&index) = places.get(stored.name.as_str()).filter(|_| !chunks.is_empty()) {
                    pieces[kind as usize][index].push(Piece { placement, chunks, first_feature });
                }
            }
            first_feature += stored.rows;
        }
    }
    pieces
}

//! The map as the renderer sees it: style layers in paint order.

use std::collections::HashMap;

use super::Map;
use super::cloud::PagedCloud;
use super::features::Features;
use super::source::{Content, Layer, MapSource};
use super::tiles::TileCache;
use crate::analysis::{Coloring, MAX_GROWTH};
use crate::batch::Kind;
use crate::geo::{TileId, View};
use crate::passes::Placement;
use crate::passes::points::Look;
use crate::render::{self, Piece, Scene, StyleLayer};

impl Map {
    /// Of the layers that are visible and wanted.
    pub fn scene_of(&self, is_wanted: impl Fn(&MapSource, &Layer) -> bool) -> Scene<'_> {
        let mut scene = Scene {
            background: self.background.unwrap_or(self.theme.background()),
            store: &self.store,
            sources: Vec::new(),
            features: 0,
            paints: Vec::new(),
            layers: Vec::new(),
        };
        for source in self.sources.iter().filter(|source| source.visible) {
            let layers =
                source.layers.iter().filter(|(_, layer)| layer.style.visible && is_wanted(source, layer));
            self.add_source(&mut scene, source, layers.collect());
        }
        scene
    }

    pub fn is_moving(&self) -> bool {
        let shown = self.sources.iter().filter(|source| source.visible);
        shown.flat_map(MapSource::features).any(|(_, features)| features.points.set.is_moving())
    }

    fn add_source<'a>(
        &self,
        scene: &mut Scene<'a>,
        source: &'a MapSource,
        mut layers: Vec<(&'a String, &'a Layer)>,
    ) {
        layers.sort_by_key(|(_, layer)| layer.style.rank);
        if let Content::Tiles(cache) = &source.content {
            let pieces = tile_pieces(cache, &layers, scene);
            return self.add_shapes(scene, &layers, pieces);
        }
        let Some(view) = self.paged_view else { return };
        let shown = layers
            .iter()
            .filter_map(|&(name, layer)| Some((layer, source.features().find(|own| own.0 == name)?.1)));
        for (layer, features) in shown.clone() {
            if features.dots.set.chunks().iter().any(|chunk| chunk.level <= view.level()) {
                self.add_points(scene, layer, &features.dots, self.look_of_points().dots());
            }
        }
        let pieces =
            shown.clone().map(|(layer, features)| self.block_pieces(layer, features, view, scene)).collect();
        self.add_shapes(scene, &layers, pieces);
        for (layer, features) in shown.filter(|(_, features)| !features.points.set.chunks().is_empty()) {
            self.add_points(
                scene,
                layer,
                &features.points,
                Look { radius: layer.style.radius(Kind::Marker, view.camera.zoom), ..self.look_of_points() },
            );
        }
    }

    /// All fills first, then all lines, then all markers.
    fn add_shapes<'a>(
        &self,
        scene: &mut Scene<'a>,
        layers: &[(&String, &Layer)],
        mut pieces: Vec<[Vec<Piece<'a>>; 3]>,
    ) {
        if pieces.iter().flatten().all(Vec::is_empty) {
            return;
        }
        let first = scene.sources.len();
        scene.sources.extend(layers.iter().map(|(_, layer)| layer.id));
        for kind in Kind::ALL {
            for (index, by_kind) in
                pieces.iter_mut().enumerate().filter(|(_, by_kind)| !by_kind[kind as usize].is_empty())
            {
                let content = render::Content::Shapes(kind, std::mem::take(&mut by_kind[kind as usize]));
                scene.layers.push(self.style_layer(first + index, layers[index].1, kind, content));
            }
        }
    }

    /// With a tally of their own, since their count alone decides how they are drawn.
    fn add_points<'a>(&self, scene: &mut Scene<'a>, layer: &Layer, cloud: &'a PagedCloud, look: Look) {
        let content = render::Content::Points(cloud.drawn_as(look));
        scene.layers.push(self.style_layer(scene.sources.len(), layer, Kind::Marker, content));
        scene.sources.push(layer.id);
    }

    fn style_layer<'a>(
        &self,
        source: usize,
        layer: &Layer,
        kind: Kind,
        content: render::Content<'a>,
    ) -> StyleLayer<'a> {
        let tones = layer.study.shapes.as_ref().map(|shapes| &shapes.tones);
        StyleLayer {
            source,
            coloring: tones.map_or(Coloring::None, |tones| tones.coloring),
            growth: if tones.is_some_and(|tones| tones.is_sized) { MAX_GROWTH } else { 1.0 },
            color: layer.style.paint(kind, self.theme),
            radius: layer.style.radius(kind, self.camera.zoom),
            content,
        }
    }

    /// Each block in view in each copy of the world, by kind.
    fn block_pieces<'a>(
        &self,
        layer: &Layer,
        features: &'a Features,
        view: View,
        scene: &mut Scene<'_>,
    ) -> [Vec<Piece<'a>>; 3] {
        let mut pieces = <[Vec<_>; 3]>::default();
        let first = scene.features;
        scene.features += features.blocks.rows;
        let first_paint = layer.study.shapes.as_ref().map(|shapes| scene.add_paints(&shapes.paints));
        for (entry, stored) in
            features.blocks.wanted().filter_map(|entry| Some((entry, entry.stored.as_ref()?)))
        {
            let levels = entry.block.levels;
            let pixels = (f64::from(levels.end).exp2() / view.resolution()) as f32;
            for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Fill || layer.style.filled) {
                let (chunks, strength) =
                    (stored.chunks(0, kind), layer.style.strength(kind, levels.ending, pixels));
                for copy in self.copies.clone().filter(|_| !chunks.is_empty() && strength > 0.0) {
                    let placement = Placement::whole(TileId { z: 0, x: 0, y: 0 }, copy);
                    pieces[kind as usize].push(Piece {
                        placement,
                        chunks,
                        first_feature: first + entry.first_row,
                        first_paint: first_paint.map(|first| first + entry.first_row),
                        strength,
                    });
                }
            }
        }
        pieces
    }
}

/// The placed tiles' pieces, by layer and then by kind.
fn tile_pieces<'a>(
    cache: &'a TileCache,
    layers: &[(&String, &Layer)],
    scene: &mut Scene<'_>,
) -> Vec<[Vec<Piece<'a>>; 3]> {
    let paints: Vec<_> = layers
        .iter()
        .map(|(_, layer)| {
            layer.study.shapes.as_ref().map(|shapes| (scene.add_paints(&shapes.paints), shapes))
        })
        .collect();
    let features = &mut scene.features;
    let places: HashMap<_, _> =
        layers.iter().enumerate().map(|(index, (name, _))| (name.as_str(), index)).collect();
    let mut pieces: Vec<[Vec<_>; 3]> = layers.iter().map(|_| Default::default()).collect();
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
                let Some(&index) = places.get(stored.name.as_str()).filter(|_| !chunks.is_empty()) else {
                    continue;
                };
                let first_paint =
                    paints[index].and_then(|(first, shapes)| Some(first + shapes.subject.tiles.get(&id)?));
                // A tile that has not been filtered yet would flash what the filter hides.
                if first_paint.is_some() || paints[index].is_none_or(|(_, shapes)| shapes.dots.is_none()) {
                    pieces[index][kind as usize].push(Piece {
                        placement,
                        chunks,
                        first_feature,
                        first_paint,
                        strength: 1.0,
                    });
                }
            }
            first_feature += stored.rows;
        }
    }
    pieces
}

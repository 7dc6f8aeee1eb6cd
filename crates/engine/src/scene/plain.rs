//! Layers in their own colours.

use mapsieve_mesh::Kind;
use mapsieve_render::draw::{Content, LayerId, Purpose, Scene, ShapeRange, StyleLayer};
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_style::Paint;

use super::Shown;
use super::stock::{Origin, Stock, patches};
use crate::Map;
use crate::cloud::PagedPoints;
use crate::source::Layer;

impl Map {
    /// Dots, then all fills, all lines and all markers, then points.
    pub(super) fn add_plain<'a>(&'a self, scene: &mut Scene<'a>, shown: &Shown<'a>, purpose: Purpose) {
        if let Some(cache) = shown.source.tiles().filter(|cache| cache.set.raster.is_some()) {
            for (_, layer) in &shown.layers {
                let paint = Paint { color: [layer.style.opacity; 4], ..Default::default() };
                let source = scene.counts_slot(LayerId::UNCOUNTED);
                scene.layers.push(StyleLayer::new(source, vec![paint], patches(cache)));
            }
            return;
        }
        let files =
            shown.layers.iter().filter_map(|&(name, layer)| Some((layer, shown.source.features_of(name)?)));
        let stocks = self.stocks(shown, scene);
        Self::count_shapes_first(scene, shown, &stocks);
        for (layer, features) in files.clone().filter(|(_, features)| self.has_dots(features)) {
            self.add_plain_points(scene, layer, &features.dots, self.plain_render_params().dots());
        }
        for kind in Kind::ALL {
            for (&(_, layer), stocks) in shown.layers.iter().zip(&stocks) {
                let pieces: Vec<_> =
                    stocks.iter().filter_map(|&stock| self.plain_piece(layer, stock, kind)).collect();
                if !pieces.is_empty() {
                    let own = layer.of_shapes(
                        scene,
                        vec![self.plain_paint(layer, kind)],
                        Content::Shapes(kind, pieces),
                    );
                    scene.layers.push(StyleLayer { purpose, has_rim: true, ..own });
                }
            }
        }
        for (layer, features) in files.filter(|(_, features)| !features.points.set.chunks().is_empty()) {
            self.add_plain_points(
                scene,
                layer,
                &features.points,
                self.render_params_of(shown.source.wears.as_ref(), layer),
            );
        }
    }

    /// A layer's first tally is that of its shapes, since each cloud needs one of its own.
    pub(super) fn count_shapes_first(scene: &mut Scene<'_>, shown: &Shown<'_>, stocks: &[Vec<Stock<'_>>]) {
        for (&(_, layer), _) in shown.layers.iter().zip(stocks).filter(|(_, stocks)| !stocks.is_empty()) {
            scene.counts_slot(layer.id);
        }
    }

    pub(super) fn has_dots(&self, features: &crate::features::Features) -> bool {
        self.paged_view
            .is_some_and(|view| features.dots.set.chunks().iter().any(|chunk| chunk.level <= view.level()))
    }

    fn plain_paint(&self, layer: &Layer, kind: Kind) -> Paint {
        let radius = layer.style.radius(kind, self.camera.zoom);
        let size = if kind == Kind::Line { 2.0 * radius } else { radius };
        Paint { color: layer.style.paint(kind, self.theme_of_picture()), size, ..Default::default() }
    }

    fn plain_piece<'a>(&self, layer: &Layer, stock: Stock<'a>, kind: Kind) -> Option<ShapeRange<'a>> {
        let piece = stock.piece(stock.shapes, kind)?;
        let Origin::Block(levels, _) = stock.origin else { return Some(piece) };
        let pixels = (f64::from(levels.end).exp2() / self.paged_view?.resolution()) as f32;
        let strength = layer.style.strength(kind, levels.ending, pixels);
        (strength > 0.0 && (kind != Kind::Fill || layer.style.filled))
            .then_some(ShapeRange { strength, ..piece })
    }

    fn add_plain_points<'a>(
        &self,
        scene: &mut Scene<'a>,
        layer: &Layer,
        cloud: &'a PagedPoints,
        render_params: PointRenderParams,
    ) {
        let (source, content) =
            (scene.add_counts_slot(layer.id), Content::Points(cloud.drawn_as(layer.id, render_params)));
        let paints = vec![self.plain_paint(layer, Kind::Marker)];
        scene.layers.extend(
            self.paged_view.map(|_| StyleLayer { has_rim: true, ..StyleLayer::new(source, paints, content) }),
        );
    }
}

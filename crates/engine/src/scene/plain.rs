//! Layers that no style draws, each in one colour.

use mapsieve_analysis::Coloring;
use mapsieve_mesh::{Kind, LevelEnding};
use mapsieve_render::draw::{Content, Form, LayerId, PointLayer, Purpose, ShapeRange, StyleLayer};
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_style::{Color, Paint, PointMode};

use super::params::{point_params, shared_params};
use super::shapes::{Origin, PlacedShapes, SceneBuilder, Shown, tile_patches};
use crate::layer::Layer;
use crate::paged_points::PagedPoints;

impl<'a> SceneBuilder<'a> {
    /// Adds dots, then all fills, all lines and all markers, and then extrusions and points.
    pub fn add_plain(&mut self, shown: &Shown<'a>, purpose: Purpose) {
        if let Some(cache) = shown.source.tiles().filter(|cache| cache.set.raster.is_some()) {
            for layer in &shown.layers {
                let paint = Paint { color: [layer.style.opacity; 4], ..Default::default() };
                let slot = self.scene.counts_slot(LayerId::UNCOUNTED);
                self.scene.layers.push(StyleLayer::new(&layer.name, slot, vec![paint], tile_patches(cache)));
            }
            return;
        }
        let files =
            shown.layers.iter().filter_map(|&layer| Some((layer, shown.source.features_of(&layer.name)?)));
        let placed = self.place_shapes(shown);
        for (layer, features) in files.clone() {
            if self.has_dots(features) {
                self.add_plain_points(layer, &features.dots, shared_params(self.engine).dots());
            }
        }
        for kind in Kind::ALL {
            for (layer, shapes) in shown.layers.iter().zip(&placed) {
                let ranges: Vec<_> =
                    shapes.iter().filter_map(|&shapes| self.plain_range(layer, shapes, kind)).collect();
                if !ranges.is_empty() {
                    let added = self.shape_layer(
                        layer,
                        vec![self.plain_paint(layer, kind)],
                        Content::Shapes(kind, ranges),
                    );
                    let is_outline = kind == Kind::Line && Self::outline_of_polygons(layer).is_some();
                    let coloring =
                        if is_outline { added.coloring.min(Coloring::Plain) } else { added.coloring };
                    self.scene.layers.push(StyleLayer {
                        purpose,
                        coloring,
                        has_rim: layer.style.outline.is_none(),
                        ..added
                    });
                }
            }
        }
        for (layer, shapes) in shown.layers.iter().zip(&placed) {
            let Some(heights) = layer.pipeline.shape_heights() else { continue };
            let ranges: Vec<_> = shapes.iter().filter_map(|shapes| shapes.raised(heights)).collect();
            if !ranges.is_empty() {
                let color = self.engine.color_of(layer).premultiplied(layer.style.opacity);
                let added = self.shape_layer(
                    layer,
                    vec![Paint { color, ..Default::default() }],
                    Content::Shapes(Kind::Fill, ranges),
                );
                self.scene.layers.push(StyleLayer { purpose, form: Form::Raised(heights.scale), ..added });
            }
        }
        for (layer, features) in files.filter(|(_, features)| !features.points.is_empty()) {
            self.add_cells(layer, features);
            self.add_plain_points(layer, &features.points, point_params(self.engine, shown.source, layer));
        }
    }

    fn plain_paint(&self, layer: &Layer, kind: Kind) -> Paint {
        let zoom = self.engine.camera.zoom;
        let radius = layer.style.radius(kind, zoom);
        let size = if kind == Kind::Line { 2.0 * radius } else { radius };
        let outline = Self::outline_of_polygons(layer).filter(|_| kind == Kind::Line);
        let faded = |color: Color| color.premultiplied(layer.style.opacity);
        let color = outline.map_or(layer.style.paint(kind, self.engine.styling.theme(zoom)), faded);
        match layer.style.outline.filter(|_| kind == Kind::Marker).map(faded) {
            Some(edge_color) => Paint {
                color,
                size,
                edge_color,
                edge_width: 2.0 * layer.style.radius(Kind::Line, 0.0),
                ..Default::default()
            },
            None => Paint { color, size, ..Default::default() },
        }
    }

    /// Polygons without a fill have only their outlines to show their own colours.
    fn outline_of_polygons(layer: &Layer) -> Option<Color> {
        layer.style.outline.filter(|_| layer.has_outlines && layer.style.filled)
    }

    fn plain_range(&self, layer: &Layer, shapes: PlacedShapes<'a>, kind: Kind) -> Option<ShapeRange<'a>> {
        // Extrusions take the place of fills, and of the outlines of blocks that have only polygons.
        let is_solid =
            matches!(shapes.origin, Origin::Block { levels, .. } if levels.ending == LevelEnding::Solid);
        let is_raised = layer.pipeline.shape_heights().is_some() && (kind == Kind::Fill || is_solid);
        let range = shapes.range(shapes.stored, kind).filter(|_| !is_raised)?;
        let Origin::Block { levels, .. } = shapes.origin else { return Some(range) };
        let pixels = (f64::from(levels.end).exp2() / self.engine.paged_view?.resolution()) as f32;
        let strength = layer.style.strength(kind, levels.ending, pixels);
        (strength > 0.0 && (kind != Kind::Fill || layer.style.filled))
            .then_some(ShapeRange { strength, ..range })
    }

    fn add_plain_points(&mut self, layer: &'a Layer, points: &'a PagedPoints, params: PointRenderParams) {
        let links = layer.pipeline.link_layer(layer.link_width()).filter(|_| params.mode == PointMode::Links);
        let content = Content::Points(PointLayer { links, ..points.to_scene(layer.id, params) });
        let slot = self.scene.add_counts_slot(layer.id);
        let added = StyleLayer::new(&layer.name, slot, vec![self.plain_paint(layer, Kind::Marker)], content);
        let has_rim = layer.style.outline.is_none() || params.mode == PointMode::Dots;
        self.scene.layers.extend(self.engine.paged_view.map(|_| StyleLayer { has_rim, ..added }));
    }
}

//! Layers as the rules of a style draw them.

use mapsieve_analysis::MAX_SIZE_FACTOR;
use mapsieve_geo::TileId;
use mapsieve_mesh::Kind;
use mapsieve_render::draw::{
    Content, Form, LayerId, Lookup, Patch, PointLayer, Purpose, ShapeRange, StyleLayer,
};
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_style::{Classes, Paint, PointMode, Property, Rule, RuleKind, Shade, Style};
use mapsieve_tiles::RuleLayer;

use super::params::{circle_paints, point_params, shared_params, with_layer_settings};
use super::shapes::{Origin, PlacedShapes, SceneBuilder, Shown, tile_patches};
use crate::layer::Layer;
use crate::source::Source;
use crate::styling::RuleMatcher;

/// A layer that a style may draw.
struct Target<'a> {
    source: &'a Source,
    layer: &'a Layer,
    shapes: Vec<PlacedShapes<'a>>,
    /// Its dots lie under the first rule that draws it.
    awaits_dots: bool,
}

impl<'a> SceneBuilder<'a> {
    pub fn add_styled(&mut self, style: &'a Style, all: &[&Shown<'a>], purpose: Purpose) {
        let (matcher, zoom, mut targets) =
            (RuleMatcher::new(&self.engine.sources), self.engine.camera.zoom, Vec::new());
        for shown in all {
            targets.extend(shown.layers.iter().zip(self.place_shapes(shown)).map(|(&layer, shapes)| {
                Target {
                    source: shown.source,
                    layer,
                    shapes,
                    awaits_dots: layer.pipeline.rules.output.dot_paint.shows(),
                }
            }));
        }
        for (index, rule) in style.rules.iter().enumerate().filter(|(_, rule)| rule.zooms.contains(&zoom)) {
            if rule.kind == RuleKind::Background && self.engine.styling.appearance.background.is_none() {
                self.add_background(index, rule, all.first().map(|shown| shown.source), purpose);
            }
            if let (RuleKind::Symbol, Some(shown)) = (rule.kind, all.first()) {
                let group = self.engine.styling.label_group(shown.source, index);
                if purpose == Purpose::Drawing || self.engine.styling.appearance.has_labels_on_top {
                    self.waiting_labels.push((group, Some(rule)));
                } else {
                    self.add_labels(group, Some(rule));
                }
                continue;
            }
            for target in &mut targets {
                if !matcher.draws(rule, target.source, &target.layer.name) {
                    continue;
                }
                if std::mem::take(&mut target.awaits_dots) {
                    self.add_dots(target);
                }
                for &(kind, form) in forms_of(rule.kind) {
                    self.add_shapes((index, rule), (kind, form), target, purpose);
                }
                self.add_images(rule, target);
                self.add_circles(style, index, target);
            }
        }
    }

    /// The background of a built-in style lies only where its source has tiles.
    fn add_background(&mut self, index: usize, rule: &'a Rule, source: Option<&'a Source>, purpose: Purpose) {
        let content = match source.map(Source::tiles) {
            Some(Some(cache)) if purpose == Purpose::Drawing => tile_patches(cache),
            _ if index >= self.engine.styling.background_rules().len() => Content::Patches(
                self.engine
                    .worlds()
                    .map(|placement| Patch { tile: TileId::WORLD, placement, image: None })
                    .collect(),
            ),
            _ => return,
        };
        let slot = self.scene.counts_slot(LayerId::UNCOUNTED);
        let added = rule
            .plain_paint(self.engine.camera.zoom)
            .map(|paint| StyleLayer::new(&rule.name, slot, vec![paint], content));
        if let Some(added) = added {
            self.push_as(rule, added);
        }
    }

    /// Adds a layer with all that a rule says of it besides its paints.
    fn push_as(&mut self, rule: &'a Rule, layer: StyleLayer<'a>) {
        let (camera, pattern) =
            (self.engine.camera, rule.has(Property::Pattern).then_some(&rule.images.texels));
        let (stroke, finish) = (rule.stroke(camera.zoom), rule.finish(camera));
        let texels = pattern.or(rule.ramp.as_ref()).filter(|_| rule.kind != RuleKind::Outline);
        self.scene.layers.push(StyleLayer { name: &rule.name, stroke, finish, texels, ..layer });
    }

    fn add_dots(&mut self, &Target { source, layer, .. }: &Target<'a>) {
        if let Some(features) = source.features_of(&layer.name).filter(|features| self.has_dots(features)) {
            let content =
                Content::Points(features.dots.to_scene(layer.id, shared_params(self.engine).dots()));
            let paint = with_layer_settings(layer, layer.pipeline.rules.output.dot_paint);
            let added =
                StyleLayer::new(&layer.name, self.scene.add_counts_slot(layer.id), vec![paint], content);
            self.scene.layers.push(StyleLayer { has_rim: true, ..added });
        }
    }

    fn add_circles(&mut self, style: &'a Style, rule: usize, &Target { source, layer, .. }: &Target<'a>) {
        let circles = &layer.pipeline.rules.output.circles;
        let Some((features, point_attributes)) = source.features_of(&layer.name).zip(circles.get(&rule))
        else {
            return;
        };
        let counted = features.points.to_scene(layer.id, point_params(self.engine, source, layer));
        let paint = Paint::strongest(&circle_paints(layer, style, rule, self.engine.camera.zoom));
        let mut add = |owner, paint, points| {
            let slot = self.scene.add_counts_slot(owner);
            self.scene.layers.push(StyleLayer::new(
                &style.rules[rule].name,
                slot,
                vec![paint],
                Content::Points(points),
            ));
        };
        let is_heat = style.rules[rule].kind == RuleKind::Heatmap;
        if circles.len() == 1 && !is_heat {
            return add(layer.id, paint, counted);
        } else if circles.keys().next() == Some(&rule) {
            // A point that several rules draw counts once.
            add(layer.id, Paint::default(), counted);
        }
        let params = point_attributes.applied_to(counted.render_params);
        let radius = if params.is_sized { paint.size / MAX_SIZE_FACTOR } else { paint.size };
        let mode = if is_heat { PointMode::Heatmap } else { params.mode };
        let render_params = PointRenderParams {
            radius,
            mode,
            shade: if is_heat { Shade::Root } else { params.shade },
            ..params
        };
        add(
            LayerId::UNCOUNTED,
            paint,
            PointLayer { rule: 1 + rule, render_params, point_attributes, cpu_counts: None, ..counted },
        );
    }

    fn add_images(&mut self, rule: &'a Rule, target: &Target<'a>) {
        let Some(cache) = target.source.tiles().filter(|_| rule.kind == RuleKind::Raster) else { return };
        if let Some(paint) = rule.plain_paint(self.engine.camera.zoom) {
            let slot = self.scene.counts_slot(LayerId::UNCOUNTED);
            self.push_as(
                rule,
                StyleLayer::new(
                    &rule.name,
                    slot,
                    vec![with_layer_settings(target.layer, paint)],
                    tile_patches(cache),
                ),
            );
        }
    }

    fn add_shapes(
        &mut self,
        (index, rule): (usize, &'a Rule),
        (kind, form): (Kind, Form),
        target: &Target<'a>,
        purpose: Purpose,
    ) {
        let zoom = self.engine.camera.zoom;
        let (mut paints, mut ranges, mut last) = (Vec::new(), Vec::new(), None::<(&Classes, [u32; 2])>);
        for &shapes in &target.shapes {
            let Some((classes, first_row)) =
                target.classes(index, shapes).filter(|(classes, _)| !classes.classes.is_empty())
            else {
                continue;
            };
            // Shapes with the same classes share their paints.
            let paint_range = match last {
                Some((known, range)) if rule.common_class.is_some() || std::ptr::eq(known, classes) => range,
                _ => {
                    let first = paints.len() as u32;
                    paints.extend(
                        classes.paints(rule, zoom).map(|paint| with_layer_settings(target.layer, paint)),
                    );
                    [first, paints.len() as u32]
                }
            };
            last = Some((classes, paint_range));
            let outlines =
                if let Origin::Tile(_, tile) = shapes.origin { tile.outlines.as_ref() } else { None };
            let classes = classes.numbers.as_ref().map(|numbers| Lookup { table: numbers, first: first_row });
            let stored = [shapes.stored].into_iter().chain(outlines);
            ranges.extend(stored.filter_map(|stored| shapes.range(stored, kind)).map(|range| ShapeRange {
                classes,
                paint_range,
                ..range
            }));
        }
        if !ranges.is_empty() && paints.iter().any(|paint| paint.shows()) {
            let added = self.shape_layer(target.layer, paints, Content::Shapes(kind, ranges));
            self.push_as(rule, StyleLayer { form, purpose, ..added });
        }
    }
}

/// The kinds of shapes that a rule draws, and what it makes of them.
fn forms_of(rule: RuleKind) -> &'static [(Kind, Form)] {
    match rule {
        RuleKind::Fill => &[(Kind::Fill, Form::Plain)],
        RuleKind::Extrusion => &[(Kind::Fill, Form::Extruded)],
        RuleKind::Line | RuleKind::Outline => &[(Kind::Line, Form::Plain)],
        RuleKind::Circle => &[(Kind::Line, Form::Vertices), (Kind::Marker, Form::Plain)],
        RuleKind::Heatmap => &[(Kind::Line, Form::Heat), (Kind::Marker, Form::Heat)],
        RuleKind::Background | RuleKind::Symbol | RuleKind::Raster => &[],
    }
}

impl<'a> Target<'a> {
    /// The classes that a rule gives some shapes, and the place of their row 0 among the classes' numbers.
    fn classes(&self, rule: usize, shapes: PlacedShapes<'a>) -> Option<(&'a Classes, u32)> {
        match shapes.origin {
            Origin::Tile(_, tile) => {
                let data = tile
                    .style_data
                    .as_ref()
                    .filter(|data| Some(&data.style) == self.source.style.as_ref())?;
                Some((data.classes.get(&RuleLayer { rule, layer: shapes.place })?, 0))
            }
            Origin::Block { first_row, .. } => {
                Some((&self.layer.pipeline.rules.classes()?.rules.get(&rule)?.by_shape, first_row))
            }
        }
    }
}

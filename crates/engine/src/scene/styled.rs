//! Layers as the rules of a style draw them.

use mapsieve_analysis::MAX_SIZE_FACTOR;
use mapsieve_core::Shared;
use mapsieve_geo::TileId;
use mapsieve_mesh::Kind;
use mapsieve_render::draw::{
    Content, LayerId, Lookup, Patch, PointLayer, Purpose, Scene, ShapeRange, StyleLayer,
};
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_style::{Classes, Paint, Rule, RuleKind, Style};

use super::Shown;
use super::stock::{Origin, Stock, patches};
use crate::Map;
use crate::source::{Layer, MapSource};

/// One rule on one layer.
#[derive(Clone, Copy)]
struct Job<'a> {
    index: usize,
    rule: &'a Rule,
    source: &'a MapSource,
    name: &'a str,
    layer: &'a Layer,
    zoom: f64,
}

impl Layer {
    /// With the colour and the opacity that the user has set.
    fn adjust(&self, paint: Paint) -> Paint {
        let color = self.style.custom_color.map_or(paint.color, |own| own.premultiplied(paint.color[3]));
        Paint { color, ..paint }.faded(self.style.opacity)
    }

    fn circle_paints(&self, style: &Style, rule: usize, zoom: f64) -> Vec<Paint> {
        let classes = self.outfit.worn().map(|classed| &classed.rules[&rule].by_row);
        classes
            .into_iter()
            .flat_map(|own| own.paints(&style.rules[rule], zoom))
            .map(|paint| self.adjust(paint))
            .collect()
    }
}

impl Map {
    pub(super) fn add_styled<'a>(
        &'a self,
        scene: &mut Scene<'a>,
        style: &'a Style,
        all: &[&Shown<'a>],
        purpose: Purpose,
    ) {
        let (files, zoom, mut stocks) = (self.file_layer_names(), self.camera.zoom, Vec::new());
        for shown in all {
            let own = self.stocks(shown, scene);
            Self::count_shapes_first(scene, shown, &own);
            stocks.extend(
                shown
                    .layers
                    .iter()
                    .zip(own)
                    .map(|(&(name, layer), own)| (shown.source, name.as_str(), layer, own)),
            );
        }
        let mut lacks_dots: Vec<_> = stocks.iter().map(|own| own.2.outfit.dot_paint.shows()).collect();
        for (index, rule) in style.rules.iter().enumerate().filter(|(_, rule)| rule.zooms.contains(&zoom)) {
            if rule.kind == RuleKind::Background && self.background.is_none() {
                self.add_ground(scene, (index, rule), all.first().map(|own| own.source), purpose);
            }
            for (&(source, name, layer, ref stocks), lacks_dots) in stocks.iter().zip(&mut lacks_dots) {
                let job = Job { index, rule, source, name, layer, zoom };
                if rule.kind == RuleKind::Text || !source.takes(rule, name, &files) {
                    continue;
                }
                if std::mem::take(lacks_dots) {
                    self.add_dots(scene, job);
                }
                job.add_shapes(scene, stocks, purpose);
                job.add_images(scene);
                self.add_circles(scene, style, job);
            }
        }
    }

    /// That of a built-in style lies only where its source has tiles.
    fn add_ground<'a>(
        &self,
        scene: &mut Scene<'a>,
        (index, rule): (usize, &Rule),
        source: Option<&'a MapSource>,
        purpose: Purpose,
    ) {
        let content = match source.map(MapSource::tiles) {
            Some(Some(cache)) if purpose == Purpose::Drawing => patches(cache),
            Some(_) if index >= self.ground_rules().len() => Content::Patches(
                self.worlds()
                    .map(|placement| Patch { tile: TileId::WORLD, placement, image: None })
                    .collect(),
            ),
            _ => return,
        };
        let layer_counts = scene.counts_slot(LayerId::UNCOUNTED);
        scene.layers.extend(
            rule.plain_paint(self.camera.zoom)
                .map(|paint| StyleLayer::new(layer_counts, vec![paint], content)),
        );
    }

    fn add_dots<'a>(&self, scene: &mut Scene<'a>, Job { source, name, layer, .. }: Job<'a>) {
        if let Some(features) = source.features_of(name).filter(|features| self.has_dots(features)) {
            let content =
                Content::Points(features.dots.drawn_as(layer.id, self.plain_render_params().dots()));
            let own = StyleLayer::new(
                scene.add_counts_slot(layer.id),
                vec![layer.adjust(layer.outfit.dot_paint)],
                content,
            );
            scene.layers.push(StyleLayer { has_rim: true, ..own });
        }
    }

    /// How a layer's points are paged in and counted. All its circles have the same margin, so that they need
    /// the same chunks.
    pub(crate) fn render_params_of(&self, style: Option<&Shared<Style>>, layer: &Layer) -> PointRenderParams {
        let (plain, zoom) = (self.plain_render_params(), self.camera.zoom);
        let Some(style) = style.filter(|_| layer.outfit.worn().is_some()) else {
            return PointRenderParams { radius: layer.style.radius(Kind::Marker, zoom), ..plain };
        };
        let paints: Vec<_> =
            layer.outfit.circles.iter().flat_map(|own| layer.circle_paints(style, own.0, zoom)).collect();
        let Paint { size, edge_width, .. } = Paint::strongest(&paints);
        let is_sized =
            layer.outfit.circles.len() == 1 && layer.outfit.point_attributes[0].applied_to(plain).is_sized;
        PointRenderParams {
            radius: if is_sized { size / MAX_SIZE_FACTOR } else { size },
            reach: size + edge_width,
            ..plain
        }
    }

    fn add_circles<'a>(
        &self,
        scene: &mut Scene<'a>,
        style: &Style,
        Job { index, source, name, layer, zoom, .. }: Job<'a>,
    ) {
        let circles = &layer.outfit.circles;
        let Some((features, place)) =
            source.features_of(name).zip(circles.iter().position(|own| own.0 == index))
        else {
            return;
        };
        let counted = features.points.drawn_as(layer.id, self.render_params_of(source.wears.as_ref(), layer));
        let paint = Paint::strongest(&layer.circle_paints(style, index, zoom));
        let mut add = |owner, paint, cloud| {
            let own = StyleLayer::new(scene.add_counts_slot(owner), vec![paint], Content::Points(cloud));
            scene.layers.push(own);
        };
        if circles.len() == 1 {
            return add(layer.id, paint, counted);
        } else if place == 0 {
            // A point that several rules draw counts once.
            add(layer.id, Paint::default(), counted);
        }
        let point_attributes = &circles[place].1;
        let render_params = point_attributes.applied_to(counted.render_params);
        let render_params = PointRenderParams {
            radius: if render_params.is_sized { paint.size / MAX_SIZE_FACTOR } else { paint.size },
            ..render_params
        };
        add(
            LayerId::UNCOUNTED,
            paint,
            PointLayer {
                name: (layer.id, 1 + index),
                render_params,
                point_attributes,
                cpu_counts: None,
                ..counted
            },
        );
    }
}

impl<'a> Job<'a> {
    fn add_images(self, scene: &mut Scene<'a>) {
        let cache = self.source.tiles().filter(|_| self.rule.kind == RuleKind::Raster);
        if let Some((cache, paint)) = cache.zip(self.rule.plain_paint(self.zoom)) {
            let layer_counts = scene.counts_slot(LayerId::UNCOUNTED);
            scene.layers.push(StyleLayer::new(layer_counts, vec![self.layer.adjust(paint)], patches(cache)));
        }
    }

    /// With the place of the stock's row 0 among their numbers.
    fn classes(self, stock: Stock<'a>) -> Option<(&'a Classes, u32)> {
        match stock.origin {
            Origin::Tile(tile) => {
                let style_data = tile
                    .style_data
                    .as_ref()
                    .filter(|style_data| Some(&style_data.style) == self.source.wears.as_ref())?;
                Some((style_data.classes.get(&(self.index, stock.place))?, 0))
            }
            Origin::Block(_, first_row) => {
                Some((&self.layer.outfit.worn()?.rules.get(&self.index)?.by_shape, first_row))
            }
        }
    }

    fn add_shapes(self, scene: &mut Scene<'a>, stocks: &[Stock<'a>], purpose: Purpose) {
        let kind = match self.rule.kind {
            RuleKind::Fill => Kind::Fill,
            RuleKind::Line | RuleKind::Outline => Kind::Line,
            RuleKind::Circle => Kind::Marker,
            _ => return,
        };
        let (mut paints, mut pieces, mut last) = (Vec::new(), Vec::new(), None::<(&Classes, [u32; 2])>);
        for &stock in stocks {
            let Some((classes, first_row)) = self.classes(stock).filter(|own| !own.0.classes.is_empty())
            else {
                continue;
            };
            let is_known =
                |known: &(&Classes, _)| self.rule.common.is_some() || std::ptr::eq(known.0, classes);
            let paint_range = last.filter(is_known).map_or_else(
                || {
                    let first = paints.len() as u32;
                    paints.extend(classes.paints(self.rule, self.zoom).map(|paint| self.layer.adjust(paint)));
                    [first, paints.len() as u32]
                },
                |known| known.1,
            );
            last = Some((classes, paint_range));
            let outlines = if let Origin::Tile(tile) = stock.origin { tile.outlines.as_ref() } else { None };
            let own =
                [stock.shapes].into_iter().chain(outlines).filter_map(|shapes| stock.piece(shapes, kind));
            let classes = classes.numbers.as_ref().map(|numbers| Lookup(numbers, first_row));
            pieces.extend(own.map(|piece| ShapeRange { classes, paint_range, ..piece }));
        }
        if !pieces.is_empty() && paints.iter().any(|paint| paint.shows()) {
            let own = self.layer.of_shapes(scene, paints, Content::Shapes(kind, pieces));
            scene.layers.push(StyleLayer { stroke: self.rule.stroke(self.zoom), purpose, ..own });
        }
    }
}

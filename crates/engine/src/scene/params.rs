//! The sizes and paints of a layer's points, which both paging and drawing go by.

use mapsieve_analysis::MAX_SIZE_FACTOR;
use mapsieve_mesh::Kind;
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_style::{Paint, PointMode, Style};

use crate::engine::Engine;
use crate::layer::Layer;
use crate::source::Source;

/// The parameters that all layers share.
pub fn shared_params(engine: &Engine) -> PointRenderParams {
    PointRenderParams { theme: engine.styling.theme(engine.camera.zoom), ..Default::default() }
}

/// How a layer's points are paged in and counted. All its circles have the same margin, so that they need
/// the same chunks.
pub fn point_params(engine: &Engine, source: &Source, layer: &Layer) -> PointRenderParams {
    let shared = PointRenderParams {
        mode: engine.drawn_mode(layer),
        shade: engine.shade_of(layer),
        ..shared_params(engine)
    };
    match shared.mode {
        PointMode::Heatmap => {
            return PointRenderParams { radius: layer.settings.query.heat_radius() as f32, ..shared };
        }
        PointMode::Hex | PointMode::Links | PointMode::Cloud => return shared,
        _ => {}
    }
    let (zoom, rules) = (engine.camera.zoom, &layer.pipeline.rules.output);
    let Some(style) = source.style.as_ref().filter(|_| rules.classes.is_some()) else {
        let radius = layer.style.radius(Kind::Marker, zoom);
        let reach = layer.style.outline.map_or(0.0, |_| radius + 2.0 * layer.style.radius(Kind::Line, 0.0));
        return PointRenderParams { radius, reach, ..shared };
    };
    let paints: Vec<_> =
        rules.circles.keys().flat_map(|&rule| circle_paints(layer, style, rule, zoom)).collect();
    let Paint { size, edge_width, .. } = Paint::strongest(&paints);
    let is_sized = rules.circles.len() == 1 && rules.attributes.points.applied_to(shared).is_sized;
    PointRenderParams {
        radius: if is_sized { size / MAX_SIZE_FACTOR } else { size },
        reach: size + edge_width,
        ..shared
    }
}

/// A rule's paint with the colour and the opacity that the user has set on the layer.
pub fn with_layer_settings(layer: &Layer, paint: Paint) -> Paint {
    let color = layer.style.custom_color.map_or(paint.color, |custom| custom.premultiplied(paint.color[3]));
    Paint { color, ..paint }.faded(layer.style.opacity)
}

/// The paint of each class of a circle rule.
pub fn circle_paints(layer: &Layer, style: &Style, rule: usize, zoom: f64) -> Vec<Paint> {
    let classes = layer.pipeline.rules.classes().map(|classes| &classes.rules[&rule].by_row);
    let paints = classes.into_iter().flat_map(|classes| classes.paints(&style.rules[rule], zoom));
    paints.map(|paint| with_layer_settings(layer, paint)).collect()
}

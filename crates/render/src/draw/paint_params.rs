//! A style layer's paints, in physical pixels, as the shaders of shapes take them.

use mapsieve_compute::gpu::gpu_struct;
use mapsieve_mesh::Kind;
use mapsieve_style::Paint;

use super::scene::{Form, Frame, StyleLayer, radius_of};

gpu_struct! {
    pub struct PaintParams {
        color: [f32; 4],
        edge_color: [f32; 4],
        /// Where up to four dashes start and end, within their period.
        dash_starts: [f32; 4],
        dash_ends: [f32; 4],
        /// The length of the dash pattern, or 0 for a solid line.
        period: f32,
        /// The radius of a disc, or the distance from a line's middle to its outer edge.
        radius: f32,
        /// The distance from a line's middle to the edge of its gap.
        inner: f32,
        /// The width of a disc's stroke. It is negative for a rim of the disc's own colour.
        edge_width: f32,
        /// The blur of a line in pixels, or of a disc as a share of its radius.
        blur: f32,
        cap: u32,
        /// The miter limit, or 0 for round joins.
        miter_limit: f32,
        /// How far a line lies to the right of its geometry.
        offset: f32,
        /// The size of a pattern's image, or 0 for a gradient.
        pattern_size: [u32; 2],
        /// The ground over which a pattern repeats or a gradient runs, and the share of that at the ground's 0,0.
        pattern_period: [f32; 2],
        pattern_phase: [f32; 2],
        /// The bottom and the top of an extrusion, and how bright its walls are there.
        heights: [f32; 2],
        wall_shadows: [f32; 2],
        /// The place of a pattern or a ramp in the tables.
        first_texel: u32,
        weight: f32,
        lies_flat: u32,
        shrinks: u32,
        padding: [u32; 2],
    }
}

/// Shorter patterns would flicker, so they become a fainter solid line.
const MIN_PERIOD: f32 = 1.5;

impl PaintParams {
    /// `first_texel` is the place of the layer's texels in the tables.
    pub fn new(layer: &StyleLayer<'_>, kind: Kind, paint: Paint, frame: Frame, first_texel: u32) -> Self {
        let (view, kind, [base, top]) = (frame.view, layer.form.painted_as(kind), paint.heights);
        let scale = view.scale as f32;
        let mut params = Self {
            offset: paint.offset * scale,
            pattern_period: [(f64::from(paint.length) / view.resolution()) as f32, 0.0],
            wall_shadows: match layer.form {
                Form::Raised(_) => [0.7, 1.0],
                _ if layer.finish.has_even_walls => [1.0; 2],
                // MapLibre's formula.
                _ => [base, base + 1.0].map(|height| (height * (top / 150.0).sqrt()).clamp(0.84, 1.0)),
            },
            first_texel,
            weight: paint.weight,
            lies_flat: layer.finish.lies_flat.into(),
            shrinks: layer.finish.shrinks.into(),
            color: paint.color,
            edge_color: paint.edge_color,
            radius: radius_of(kind, paint) * scale,
            inner: paint.gap / 2.0 * scale,
            edge_width: if layer.has_rim { -1.0 } else { paint.edge_width * scale },
            blur: paint.blur * if kind == Kind::Line { scale } else { 1.0 },
            cap: layer.stroke.cap as u32,
            miter_limit: layer.stroke.miter_limit.unwrap_or(0.0),
            dash_starts: [1e9; 4],
            ..Default::default()
        };
        if layer.form.has_height() {
            params.heights = paint.heights.map(|metres| metres * view.pixels_per_metre() as f32);
        }
        if let Some(image) = paint.pattern {
            // A pattern grows with the map within a whole zoom, and stays on its place there.
            let growth = if kind == Kind::Line {
                f64::from(paint.dash_unit / image.size.y)
            } else {
                view.camera.zoom.fract().exp2()
            };
            let (bitmap, period) = (image.bitmap(scale), image.size.as_dvec2() * growth * view.scale);
            let corner = view.flat_corner(0.0) / view.resolution() + frame.part_corner.as_dvec2()
                - layer.finish.translation.as_dvec2() * view.scale;
            (params.first_texel, params.pattern_size) = (first_texel + bitmap.first, bitmap.size.into());
            params.pattern_period = period.as_vec2().into();
            params.pattern_phase = (corner / period).fract_gl().as_vec2().into();
        }
        let mut dashed = 0.0;
        let (pairs, _) = layer.stroke.dashes.as_chunks::<2>();
        for (index, pair) in pairs.iter().take(4).enumerate() {
            let [dash, gap] = pair.map(|length| length * paint.dash_unit * scale);
            (params.dash_starts[index], params.dash_ends[index]) = (params.period, params.period + dash);
            params.period += dash + gap;
            dashed += dash;
        }
        if 0.0 < params.period && (params.period < MIN_PERIOD || dashed >= params.period) {
            (params.color, params.period) = (paint.faded(dashed / params.period).color, 0.0);
        }
        params
    }
}

//! A style layer's paints, in physical pixels, as the shaders of shapes take them.

use mapsieve_compute::gpu::gpu_struct;
use mapsieve_mesh::Kind;
use mapsieve_style::Paint;

use super::scene::{StyleLayer, radius_of};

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
        padding: u32,
    }
}

/// Shorter patterns would flicker, so they become a fainter solid line.
const MIN_PERIOD: f32 = 1.5;

impl PaintParams {
    pub fn new(layer: &StyleLayer<'_>, kind: Kind, paint: Paint, scale: f32) -> Self {
        let mut params = Self {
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

//! A style layer's paints, in physical pixels, as the shaders of shapes take them.

use mapsieve_compute::gpu::gpu_struct;
use mapsieve_mesh::Kind;
use mapsieve_style::Paint;

use super::scene::StyleLayer;

gpu_struct! {
    pub struct Ink {
        color: [f32; 4],
        edge_color: [f32; 4],
        /// Of up to four dashes, within their period.
        dash_starts: [f32; 4],
        dash_ends: [f32; 4],
        /// 0 for a solid line.
        period: f32,
        /// Of a disc, or from a line's middle to its outer edge.
        radius: f32,
        /// From a line's middle to the edge of its gap.
        inner: f32,
        /// Negative for a disc with a rim of its own colour.
        edge_width: f32,
        /// Of a line in pixels; of a disc as a share of its radius.
        blur: f32,
        cap: u32,
        /// 0 for round joins.
        miter_limit: f32,
        padding: u32,
    }
}

/// Shorter patterns would flicker, so they become a fainter solid line.
const MIN_PERIOD: f32 = 1.5;

impl Ink {
    pub fn new(layer: &StyleLayer<'_>, kind: Kind, paint: Paint, scale: f32) -> Self {
        let mut ink = Self {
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
        let mut inked = 0.0;
        for (index, pair) in layer.stroke.dashes.as_chunks::<2>().0.iter().take(4).enumerate() {
            let [dash, gap] = pair.map(|length| length * paint.dash_unit * scale);
            (ink.dash_starts[index], ink.dash_ends[index]) = (ink.period, ink.period + dash);
            ink.period += dash + gap;
            inked += dash;
        }
        if 0.0 < ink.period && (ink.period < MIN_PERIOD || inked >= ink.period) {
            (ink.color, ink.period) = (paint.faded(inked / ink.period).color, 0.0);
        }
        ink
    }
}

/// Without a disc's stroke, in logical pixels.
pub fn radius_of(kind: Kind, paint: Paint) -> f32 {
    match kind {
        Kind::Fill => 0.0,
        Kind::Line if paint.gap > 0.0 => paint.gap / 2.0 + paint.size,
        Kind::Line => paint.size / 2.0,
        Kind::Marker => paint.size,
    }
}

//! What is drawn in screen pixels: glyphs, icons, and the plates that text lies on.

use glam::{Mat2, Vec2};
use mapsieve_style::{Bitmap, Color, Image, Paint};

use super::Glyph;
use super::shaped_text::Placed;

/// The logical pixels of an icon over which its distances run from 0 to 1.
const ICON_DISTANCE_RANGE: f32 = 8.0;

/// MapLibre blurs a halo over about so many times the width that a style names.
const BLUR_FACTOR: f32 = 1.6;

/// How a distance field becomes a shape, in pixels.
#[derive(Clone, Copy, Debug)]
pub struct DistanceEdge {
    /// The size of an em or, in an icon, of the whole range of distances.
    pub unit: f32,
    /// How far the edge is moved outwards, and how far it is blurred.
    pub growth: f32,
    pub blur: f32,
}

#[derive(Clone, Copy, Debug)]
pub enum SpriteShape {
    Glyph(&'static Glyph, DistanceEdge),
    /// A rounded box, with half its size and the radius of its corners.
    Plate(Vec2, f32),
    /// The piece of an image between two `corners`, which run from 0 to 1.
    Image {
        bitmap: Bitmap,
        corners: [Vec2; 2],
        half_size: Vec2,
        edge: Option<DistanceEdge>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Sprite {
    pub shape: SpriteShape,
    pub center: Vec2,
    /// Turns and shears it.
    pub axes: Mat2,
    /// Its premultiplied colour.
    pub color: [f32; 4],
}

/// The colour and the edge of a paint's halo, and then of its body, if they show.
fn passes(paint: Paint, unit: f32, scale: f32) -> impl Iterator<Item = ([f32; 4], DistanceEdge, bool)> {
    let edge = |growth: f32, blur: f32| DistanceEdge {
        unit,
        growth: growth * scale,
        blur: BLUR_FACTOR * blur * scale,
    };
    let halo = (paint.edge_width > 0.0 || paint.blur > 0.0)
        .then(|| (paint.edge_color, edge(paint.edge_width, paint.blur), false));
    halo.into_iter().chain([(paint.color, edge(0.0, 0.0), true)]).filter(|([.., alpha], ..)| *alpha > 0.0)
}

impl Sprite {
    pub fn plate([min, max]: [Vec2; 2], radius: f32, color: [f32; 4]) -> Self {
        let shape = SpriteShape::Plate((max - min) / 2.0, radius);
        Self { shape, center: min.midpoint(max), axes: Mat2::IDENTITY, color }
    }

    /// A line with round ends.
    pub fn line([from, to]: [Vec2; 2], width: f32, color: [f32; 4]) -> Self {
        let (along, shape) = (
            (to - from).normalize_or(Vec2::X),
            SpriteShape::Plate((Vec2::X * from.distance(to) + width) / 2.0, width / 2.0),
        );
        Self { shape, center: from.midpoint(to), axes: Mat2::from_cols(along, along.perp()), color }
    }

    /// Sprites for glyphs with centres and axes. All halos come first, or each would cover the glyph before it.
    pub fn text<'a>(
        glyphs: impl Iterator<Item = (&'a Placed<&'static Glyph>, Vec2, Mat2)> + Clone,
        paint: Paint,
        scale: f32,
    ) -> impl Iterator<Item = Self> {
        passes(paint, paint.size * scale, scale).flat_map(move |(color, edge, is_body)| {
            glyphs.clone().map(move |(glyph, center, axes)| {
                let shape =
                    SpriteShape::Glyph(glyph.shape, DistanceEdge { unit: edge.unit * glyph.scale, ..edge });
                let color =
                    glyph.color.filter(|_| is_body).map_or(color, |own| Color(own).premultiplied(color[3]));
                Self { shape, center, axes, color }
            })
        })
    }

    /// Sprites for an icon at `center`. Its corners and those of the part that stretches lie at `cuts`, in logical pixels.
    pub(super) fn icon(
        image: &Image,
        cuts: [Vec2; 4],
        (center, axes): (Vec2, Mat2),
        paint: Paint,
        scale: f32,
    ) -> impl Iterator<Item = Self> {
        let (bitmap, shares) = (
            image.bitmap(scale),
            [Vec2::ZERO, image.stretch[0] / image.size, image.stretch[1] / image.size, Vec2::ONE],
        );
        // On whole pixels, an icon of its own size stays sharp.
        let is_snapped =
            axes == Mat2::IDENTITY && ((cuts[3] - cuts[0]) * scale).abs_diff_eq(bitmap.size.as_vec2(), 0.01);
        let center = if is_snapped { (center + cuts[0] * scale).round() - cuts[0] * scale } else { center };
        let is_sdf = image.is_sdf;
        let shown = passes(paint, ICON_DISTANCE_RANGE * paint.size * scale, scale)
            .filter(move |&(.., is_body)| is_sdf || is_body);
        shown.flat_map(move |(color, edge, _)| {
            (0..9).filter_map(move |piece: usize| {
                let corners_in = |all: [Vec2; 4]| {
                    [0, 1].map(|end| Vec2::new(all[piece % 3 + end].x, all[piece / 3 + end].y))
                };
                let [min, max] = corners_in(cuts).map(|corner| corner * scale);
                let shape = SpriteShape::Image {
                    bitmap,
                    corners: corners_in(shares),
                    half_size: (max - min) / 2.0,
                    edge: is_sdf.then_some(edge),
                };
                min.cmplt(max).all().then(|| Self {
                    shape,
                    center: center + axes * min.midpoint(max),
                    axes,
                    color,
                })
            })
        })
    }
}

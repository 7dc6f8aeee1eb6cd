//! What is drawn in the picture's own pixels: glyphs, and the plates that text lies on.

use glam::Vec2;
use mapsieve_style::Paint;

use super::Glyph;

#[derive(Clone, Copy, Debug)]
pub enum SpriteShape {
    /// With the pixels to an em, how far its edge is moved outwards, and how far that is blurred.
    Glyph(&'static Glyph, [f32; 3]),
    /// With half its size, and the radius of its corners.
    Plate(Vec2, f32),
}

#[derive(Clone, Copy, Debug)]
pub struct Sprite {
    pub figure: SpriteShape,
    pub center: Vec2,
    /// Of length 1, along its top edge.
    pub axis: Vec2,
    /// Premultiplied.
    pub color: [f32; 4],
}

impl Sprite {
    pub fn plate([min, max]: [Vec2; 2], radius: f32, color: [f32; 4]) -> Self {
        Self {
            figure: SpriteShape::Plate((max - min) / 2.0, radius),
            center: min.midpoint(max),
            axis: Vec2::X,
            color,
        }
    }

    /// Glyphs with their centres and axes. All halos come first, or each would cover the glyph before it.
    pub fn text(
        glyphs: impl Iterator<Item = (&'static Glyph, Vec2, Vec2)> + Clone,
        paint: Paint,
        scale: f32,
    ) -> impl Iterator<Item = Self> {
        let em = paint.size * scale;
        let halo = (paint.edge_color, [em, paint.edge_width * scale, paint.blur * scale]);
        let coats = [Some(halo).filter(|_| paint.edge_width > 0.0), Some((paint.color, [em, 0.0, 0.0]))];
        coats.into_iter().flatten().filter(|coat| coat.0[3] > 0.0).flat_map(move |(color, sizes)| {
            glyphs.clone().map(move |(glyph, center, axis)| Self {
                figure: SpriteShape::Glyph(glyph, sizes),
                center,
                axis,
                color,
            })
        })
    }
}

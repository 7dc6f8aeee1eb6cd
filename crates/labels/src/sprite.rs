//! What is drawn in screen pixels: glyphs, and the plates that text lies on.

use glam::Vec2;
use mapsieve_style::Paint;

use super::Glyph;

#[derive(Clone, Copy, Debug)]
pub enum SpriteShape {
    /// A glyph, with the pixels per em, how far its edge is moved outwards, and how far that is blurred.
    Glyph(&'static Glyph, [f32; 3]),
    /// A rounded box, with half its size and the radius of its corners.
    Plate(Vec2, f32),
}

#[derive(Clone, Copy, Debug)]
pub struct Sprite {
    pub shape: SpriteShape,
    pub center: Vec2,
    /// The unit vector along its top edge.
    pub axis: Vec2,
    /// Its premultiplied colour.
    pub color: [f32; 4],
}

impl Sprite {
    pub fn plate([min, max]: [Vec2; 2], radius: f32, color: [f32; 4]) -> Self {
        let shape = SpriteShape::Plate((max - min) / 2.0, radius);
        Self { shape, center: min.midpoint(max), axis: Vec2::X, color }
    }

    /// Sprites for glyphs with centres and axes. All halos come first, or each would cover the glyph before it.
    pub fn text(
        glyphs: impl Iterator<Item = (&'static Glyph, Vec2, Vec2)> + Clone,
        paint: Paint,
        scale: f32,
    ) -> impl Iterator<Item = Self> {
        let em = paint.size * scale;
        let halo = (paint.edge_color, [em, paint.edge_width * scale, paint.blur * scale]);
        let passes = [Some(halo).filter(|_| paint.edge_width > 0.0), Some((paint.color, [em, 0.0, 0.0]))];
        let visible = passes.into_iter().flatten().filter(|([.., alpha], _)| *alpha > 0.0);
        visible.flat_map(move |(color, sizes)| {
            let shape = move |glyph| SpriteShape::Glyph(glyph, sizes);
            glyphs.clone().map(move |(glyph, center, axis)| Self { shape: shape(glyph), center, axis, color })
        })
    }
}

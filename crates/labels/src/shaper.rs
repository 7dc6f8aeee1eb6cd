//! Turns a run of text into glyphs. A glyph is a signed distance field, so it serves every size and halo.

use std::collections::HashMap;
use std::sync::Arc;

use cosmic_text::fontdb::{self, Database};
use cosmic_text::{
    Attrs, Buffer, CacheKey, Family, FontSystem, LayoutGlyph, Metrics, Shaping, SwashCache, SwashContent,
};
use glam::{UVec2, Vec2};
use sdf_glyph_renderer::BitmapGlyph;

pub const EM_TEXELS: f32 = 40.0;

/// Distances run this far to either side of a glyph's edge, which bounds a halo to a quarter of an em.
pub const SDF_RADIUS_TEXELS: u32 = 10;

const FAMILY: &str = "Mapsieve Sans";

#[derive(Debug)]
pub struct Glyph {
    /// A number that no other glyph has, counted from 0.
    pub number: usize,
    pub texels: UVec2,
    /// Distances to the edge, row by row: 0 far outside, 255 deep inside.
    pub distances: Vec<u8>,
    /// The offset of its centre from the pen, in ems.
    center: Vec2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Face {
    #[default]
    Regular,
    Semibold,
    Bold,
    Italic,
}

impl Face {
    /// Chooses by the weight and the slant in a font's name.
    pub(super) fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        let faces = [
            (Self::Italic, &["italic", "oblique"][..]),
            (Self::Semibold, &["semi", "demi", "medium"]),
            (Self::Bold, &["bold", "black", "heavy"]),
        ];
        let found = faces.into_iter().find(|(_, words)| words.iter().any(|word| name.contains(word)));
        found.map_or(Self::Regular, |(face, _)| face)
    }
}

/// One step of the pen. Lengths are in ems.
#[derive(Clone, Copy)]
pub struct Step {
    /// The glyph, with the offset of its centre from the pen. A space has none.
    pub glyph: Option<(&'static Glyph, Vec2)>,
    pub advance: f32,
    /// The byte of the text at which its character starts.
    pub start: usize,
    pub lacks_font: bool,
}

pub struct Shaper {
    fonts: FontSystem,
    /// Finding the system's fonts takes a while, so that waits for a character that the embedded ones lack.
    has_system_fonts: bool,
    rasteriser: SwashCache,
    /// Glyphs are kept for good: there are only as many as the fonts have.
    glyphs: HashMap<(fontdb::ID, u16), Option<&'static Glyph>>,
}

impl Shaper {
    pub fn new() -> Self {
        let mut fonts = Database::new();
        for font in mapsieve_assets::FONTS {
            fonts.load_font_source(fontdb::Source::Binary(Arc::new(font)));
        }
        Self {
            fonts: FontSystem::new_with_locale_and_db("en".into(), fonts),
            has_system_fonts: false,
            rasteriser: SwashCache::new(),
            glyphs: HashMap::new(),
        }
    }

    /// The steps of one line of text, from left to right.
    pub fn steps(&mut self, text: &str, face: Face) -> Vec<Step> {
        let attributes = Attrs::new().family(Family::Name(FAMILY));
        let attributes = match face {
            Face::Regular => attributes,
            Face::Semibold => attributes.weight(fontdb::Weight::SEMIBOLD),
            Face::Bold => attributes.weight(fontdb::Weight::BOLD),
            Face::Italic => attributes.style(fontdb::Style::Italic),
        };
        let mut buffer = Buffer::new_empty(Metrics::relative(EM_TEXELS, 1.0));
        buffer.set_text(text, &attributes, Shaping::Advanced, None);
        buffer.shape_until_scroll(&mut self.fonts, false);
        let mut placed: Vec<_> = buffer.layout_runs().flat_map(|run| run.glyphs).collect();
        if placed.iter().any(|glyph| glyph.glyph_id == 0)
            && !std::mem::replace(&mut self.has_system_fonts, true)
        {
            let mut fonts = self.fonts.db().clone();
            fonts.load_system_fonts();
            tracing::debug!(faces = fonts.len(), "loaded the system's fonts for a missing character");
            self.fonts = FontSystem::new_with_locale_and_db("en".into(), fonts);
            return self.steps(text, face);
        }
        placed.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.w.total_cmp(&b.w)));
        let step = |placed: &LayoutGlyph| Step {
            glyph: self
                .glyph(placed)
                .map(|glyph| (glyph, glyph.center + Vec2::new(placed.x_offset, -placed.y_offset))),
            advance: placed.w / EM_TEXELS,
            start: placed.start,
            lacks_font: placed.glyph_id == 0,
        };
        placed.into_iter().map(step).collect()
    }

    /// Rasterises a glyph, or finds it done. `None` if it has no outline.
    fn glyph(&mut self, placed: &LayoutGlyph) -> Option<&'static Glyph> {
        let (number, &LayoutGlyph { font_id, glyph_id, font_weight, .. }) = (self.glyphs.len(), placed);
        *self.glyphs.entry((font_id, glyph_id)).or_insert_with(|| {
            let flags = cosmic_text::CacheKeyFlags::DISABLE_HINTING;
            let (key, ..) = CacheKey::new(font_id, glyph_id, EM_TEXELS, (0.0, 0.0), font_weight, flags);
            let image = self.rasteriser.get_image_uncached(&mut self.fonts, key)?;
            // A coloured glyph gives only its silhouette.
            let stride = if image.content == SwashContent::Mask { 1 } else { 4 };
            let coverage: Vec<_> = image.data.iter().copied().skip(stride - 1).step_by(stride).collect();
            let (size, radius) =
                (UVec2::new(image.placement.width, image.placement.height), SDF_RADIUS_TEXELS as usize);
            let bitmap =
                BitmapGlyph::from_unbuffered(&coverage, size.x as usize, size.y as usize, radius).ok();
            let distances = bitmap.filter(|_| !coverage.is_empty())?.render_sdf(radius);
            let corner = Vec2::new(image.placement.left as f32, -image.placement.top as f32);
            let distances =
                distances.into_iter().map(|outside| (127.5 - 127.5 * outside).round() as u8).collect();
            let center = (corner + size.as_vec2() / 2.0) / EM_TEXELS;
            Some(Box::leak(Box::new(Glyph {
                number,
                texels: size + 2 * SDF_RADIUS_TEXELS,
                distances,
                center,
            })))
        })
    }
}

//! From text to glyphs with their places. A glyph is a field of distances, so it serves every size and halo.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cosmic_text::fontdb::{self, Database};
use cosmic_text::{
    Attrs, Buffer, CacheKey, Family, FontSystem, LayoutGlyph, Metrics, Shaping, SwashCache, SwashContent,
    Wrap,
};
use glam::{UVec2, Vec2};
use parking_lot::Mutex;
use sdf_glyph_renderer::BitmapGlyph;

pub const EM_TEXELS: f32 = 40.0;

/// Distances run this far to either side of a glyph's edge, which bounds a halo to a quarter of an em.
pub const SDF_RADIUS_TEXELS: u32 = 10;

const MAX_CHARACTERS: usize = 400;
const MAX_REMEMBERED: usize = 50_000;

const FAMILY: &str = "Mapsieve Sans";

#[derive(Debug)]
pub struct Glyph {
    /// Counts from 0.
    pub number: usize,
    pub texels: UVec2,
    /// Row by row: 0 far outside, 255 deep inside.
    pub distances: Vec<u8>,
    /// In ems from the pen.
    center: Vec2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Face {
    #[default]
    Regular,
    Bold,
    Italic,
}

/// Lengths are in ems.
#[derive(Clone, Copy)]
pub struct TextOptions {
    pub face: Face,
    pub max_width: f32,
    pub line_height: f32,
    pub letter_spacing: f32,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self { face: Face::Regular, max_width: f32::INFINITY, line_height: 1.2, letter_spacing: 0.0 }
    }
}

/// Centred lines. Lengths are in ems.
#[derive(Debug, Default)]
pub struct ShapedText {
    /// Each with its centre, from that of the whole.
    pub glyphs: Vec<(&'static Glyph, Vec2)>,
    pub size: Vec2,
    /// Whether it has a character that no font has.
    pub lacks_font: bool,
}

impl ShapedText {
    pub fn of(text: &str, setting: TextOptions) -> Arc<Self> {
        static TYPESETTER: LazyLock<Mutex<Typesetter>> = LazyLock::new(|| Mutex::new(Typesetter::new()));
        let plain = |own: char| if own.is_control() && own != '\n' { ' ' } else { own };
        let mut text: String = text.trim().chars().take(MAX_CHARACTERS).map(plain).collect();
        text.extend((text.chars().count() == MAX_CHARACTERS).then_some('…'));
        let lengths = [setting.max_width, setting.line_height, setting.letter_spacing].map(f32::to_bits);
        let (key, mut typesetter) = ((text, setting.face, lengths), TYPESETTER.lock());
        if let Some(known) = typesetter.remembered.get(&key) {
            return known.clone();
        } else if typesetter.remembered.len() == MAX_REMEMBERED {
            typesetter.remembered.clear();
        }
        let shaped_text = Arc::new(typesetter.set(&key.0, setting));
        typesetter.remembered.insert(key, shaped_text.clone());
        shaped_text
    }
}

struct Typesetter {
    fonts: FontSystem,
    /// Finding them takes a while, so that waits for a character that the embedded ones lack.
    has_system_fonts: bool,
    rasteriser: SwashCache,
    /// They are kept for good: there are only as many as the fonts have.
    glyphs: HashMap<(fontdb::ID, u16), Option<&'static Glyph>>,
    remembered: HashMap<(String, Face, [u32; 3]), Arc<ShapedText>>,
}

impl Typesetter {
    fn new() -> Self {
        let mut fonts = Database::new();
        for font in mapsieve_assets::FONTS {
            fonts.load_font_source(fontdb::Source::Binary(Arc::new(font)));
        }
        Self {
            fonts: FontSystem::new_with_locale_and_db("en".into(), fonts),
            has_system_fonts: false,
            rasteriser: SwashCache::new(),
            glyphs: HashMap::new(),
            remembered: HashMap::new(),
        }
    }

    fn set(&mut self, text: &str, setting: TextOptions) -> ShapedText {
        let mut shaped_text = self.set_within(text, setting, None);
        if shaped_text.lacks_font && !std::mem::replace(&mut self.has_system_fonts, true) {
            let mut fonts = self.fonts.db().clone();
            fonts.load_system_fonts();
            self.fonts = FontSystem::new_with_locale_and_db("en".into(), fonts);
            return self.set(text, setting);
        }
        // Lines of about equal length look better than full ones and a stub.
        let (whole, lines) = (shaped_text.size.x, (shaped_text.size.x / setting.max_width).ceil());
        for slack in [1.1, 1.3, 1.6].into_iter().filter(|_| lines > 1.0) {
            shaped_text =
                self.set_within(text, setting, Some((slack * whole / lines).min(1.3 * setting.max_width)));
            if shaped_text.size.y < (lines + 0.5) * setting.line_height {
                break;
            }
        }
        shaped_text
    }

    fn set_within(&mut self, text: &str, setting: TextOptions, width: Option<f32>) -> ShapedText {
        let attributes = Attrs::new().family(Family::Name(FAMILY)).letter_spacing(setting.letter_spacing);
        let attributes = match setting.face {
            Face::Regular => attributes,
            Face::Bold => attributes.weight(fontdb::Weight::BOLD),
            Face::Italic => attributes.style(fontdb::Style::Italic),
        };
        let mut buffer = Buffer::new_empty(Metrics::relative(EM_TEXELS, setting.line_height));
        buffer.set_wrap(Wrap::Word);
        buffer.set_size(width.map(|width| width * EM_TEXELS), None);
        buffer.set_text(text, &attributes, Shaping::Advanced, None);
        buffer.shape_until_scroll(&mut self.fonts, false);
        let mut shaped_text = ShapedText::default();
        for run in buffer.layout_runs() {
            let inked = || run.glyphs.iter().filter(|own| run.text.get(own.start..own.end) != Some(" "));
            let (left, right) = inked()
                .fold((f32::MAX, f32::MIN), |(left, right), own| (left.min(own.x), right.max(own.x + own.w)));
            for placed in inked() {
                let pen = Vec2::new(placed.x - left.midpoint(right), run.line_y + placed.y) / EM_TEXELS;
                let pen = pen + Vec2::new(placed.x_offset, -placed.y_offset);
                shaped_text.glyphs.extend(self.glyph(placed).map(|glyph| (glyph, pen + glyph.center)));
                shaped_text.lacks_font |= placed.glyph_id == 0;
            }
            shaped_text.size =
                shaped_text.size.max(Vec2::new(right - left, run.line_top + run.line_height) / EM_TEXELS);
        }
        shaped_text.glyphs.iter_mut().for_each(|glyph| glyph.1.y -= shaped_text.size.y / 2.0);
        shaped_text
    }

    /// `None` if it has no outline.
    fn glyph(&mut self, placed: &LayoutGlyph) -> Option<&'static Glyph> {
        let (number, &LayoutGlyph { font_id, glyph_id, font_weight, .. }) = (self.glyphs.len(), placed);
        *self.glyphs.entry((font_id, glyph_id)).or_insert_with(|| {
            let flags = cosmic_text::CacheKeyFlags::DISABLE_HINTING;
            let (key, ..) = CacheKey::new(font_id, glyph_id, EM_TEXELS, (0.0, 0.0), font_weight, flags);
            let image = self.rasteriser.get_image_uncached(&mut self.fonts, key)?;
            // Of a coloured glyph, its silhouette.
            let stride = if image.content == SwashContent::Mask { 1 } else { 4 };
            let coverage: Vec<_> = image.data.iter().copied().skip(stride - 1).step_by(stride).collect();
            let (size, reach) =
                (UVec2::new(image.placement.width, image.placement.height), SDF_RADIUS_TEXELS as usize);
            let bitmap =
                BitmapGlyph::from_unbuffered(&coverage, size.x as usize, size.y as usize, reach).ok();
            let distances = bitmap.filter(|_| !coverage.is_empty())?.render_sdf(reach);
            let corner = Vec2::new(image.placement.left as f32, -image.placement.top as f32);
            Some(Box::leak(Box::new(Glyph {
                number,
                texels: size + 2 * SDF_RADIUS_TEXELS,
                distances: distances
                    .into_iter()
                    .map(|outside| (127.5 - 127.5 * outside).round() as u8)
                    .collect(),
                center: (corner + size.as_vec2() / 2.0) / EM_TEXELS,
            })))
        })
    }
}

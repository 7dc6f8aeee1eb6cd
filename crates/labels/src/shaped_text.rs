//! Shapes text into positioned glyphs. A glyph is a signed distance field, so it serves every size and halo.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use cosmic_text::fontdb::{self, Database};
use cosmic_text::{
    Attrs, Buffer, CacheKey, Family, FontSystem, LayoutGlyph, Metrics, Shaping, SwashCache, SwashContent,
    Wrap,
};
use glam::{UVec2, Vec2};
use mapsieve_core::Cache;
use parking_lot::Mutex;
use sdf_glyph_renderer::BitmapGlyph;

pub const EM_TEXELS: f32 = 40.0;

/// Distances run this far to either side of a glyph's edge, which bounds a halo to a quarter of an em.
pub const SDF_RADIUS_TEXELS: u32 = 10;

const MAX_CHARACTERS: usize = 400;

/// The cache of shaped texts is trimmed to [`MAX_IDLE_BYTES`] after every so many new texts.
const TEXTS_PER_ROUND: u64 = 10_000;
const MAX_IDLE_BYTES: u64 = 16 << 20;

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
    Bold,
    Italic,
}

/// How text is shaped. Lengths are in ems.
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

/// Text laid out in centred lines. Lengths are in ems.
#[derive(Debug, Default)]
pub struct ShapedText {
    /// Each glyph, with the offset of its centre from that of the whole text.
    pub glyphs: Vec<(&'static Glyph, Vec2)>,
    pub size: Vec2,
    /// Whether it has a character that no font has.
    pub lacks_font: bool,
}

impl ShapedText {
    pub fn of(text: &str, options: TextOptions) -> Arc<Self> {
        static SHAPER: LazyLock<Mutex<Shaper>> = LazyLock::new(|| Mutex::new(Shaper::new()));
        let plain =
            |character: char| if character.is_control() && character != '\n' { ' ' } else { character };
        let mut text: String = text.trim().chars().take(MAX_CHARACTERS).map(plain).collect();
        text.extend((text.chars().count() == MAX_CHARACTERS).then_some('…'));
        SHAPER.lock().cached(&text, options)
    }
}

struct Shaper {
    fonts: FontSystem,
    /// Finding the system's fonts takes a while, so that waits for a character that the embedded ones lack.
    has_system_fonts: bool,
    rasteriser: SwashCache,
    /// Glyphs are kept for good: there are only as many as the fonts have.
    glyphs: HashMap<(fontdb::ID, u16), Option<&'static Glyph>>,
    /// Shaped texts, by a 64-bit hash of the text and its options.
    cache: Cache<u64, Arc<ShapedText>>,
    hasher: RandomState,
    texts_shaped: u64,
}

impl Shaper {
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
            cache: Cache::default(),
            hasher: RandomState::new(),
            texts_shaped: 0,
        }
    }

    fn cached(&mut self, text: &str, options: TextOptions) -> Arc<ShapedText> {
        let lengths = [options.max_width, options.line_height, options.letter_spacing].map(f32::to_bits);
        let key = self.hasher.hash_one((text, options.face, lengths));
        self.cache.touch(key);
        if let Some(known) = self.cache.get(key) {
            return known.clone();
        }
        self.texts_shaped += 1;
        if self.texts_shaped.is_multiple_of(TEXTS_PER_ROUND) {
            for surplus in self.cache.surplus(MAX_IDLE_BYTES) {
                self.cache.remove(surplus);
            }
            self.cache.start_round();
        }
        let shaped = Arc::new(self.shape(text, options));
        let bytes = size_of::<ShapedText>() + size_of_val(&shaped.glyphs[..]);
        self.cache.insert(key, shaped.clone(), bytes as u64);
        shaped
    }

    fn shape(&mut self, text: &str, options: TextOptions) -> ShapedText {
        let mut shaped = self.shape_within(text, options, None);
        if shaped.lacks_font && !std::mem::replace(&mut self.has_system_fonts, true) {
            let mut fonts = self.fonts.db().clone();
            fonts.load_system_fonts();
            tracing::debug!(faces = fonts.len(), "loaded the system's fonts for a missing character");
            self.fonts = FontSystem::new_with_locale_and_db("en".into(), fonts);
            return self.shape(text, options);
        }
        // Lines of about equal length look better than full ones and a stub.
        let (whole, lines) = (shaped.size.x, (shaped.size.x / options.max_width).ceil());
        for slack in [1.1, 1.3, 1.6].into_iter().filter(|_| lines > 1.0) {
            shaped =
                self.shape_within(text, options, Some((slack * whole / lines).min(1.3 * options.max_width)));
            if shaped.size.y < (lines + 0.5) * options.line_height {
                break;
            }
        }
        shaped
    }

    fn shape_within(&mut self, text: &str, options: TextOptions, width: Option<f32>) -> ShapedText {
        let attributes = Attrs::new().family(Family::Name(FAMILY)).letter_spacing(options.letter_spacing);
        let attributes = match options.face {
            Face::Regular => attributes,
            Face::Bold => attributes.weight(fontdb::Weight::BOLD),
            Face::Italic => attributes.style(fontdb::Style::Italic),
        };
        let mut buffer = Buffer::new_empty(Metrics::relative(EM_TEXELS, options.line_height));
        buffer.set_wrap(Wrap::Word);
        buffer.set_size(width.map(|width| width * EM_TEXELS), None);
        buffer.set_text(text, &attributes, Shaping::Advanced, None);
        buffer.shape_until_scroll(&mut self.fonts, false);
        let mut shaped = ShapedText::default();
        for run in buffer.layout_runs() {
            let visible =
                || run.glyphs.iter().filter(|glyph| run.text.get(glyph.start..glyph.end) != Some(" "));
            let (left, right) = visible().fold((f32::MAX, f32::MIN), |(left, right), glyph| {
                (left.min(glyph.x), right.max(glyph.x + glyph.w))
            });
            for placed in visible() {
                let pen = Vec2::new(placed.x - left.midpoint(right), run.line_y + placed.y) / EM_TEXELS;
                let pen = pen + Vec2::new(placed.x_offset, -placed.y_offset);
                shaped.glyphs.extend(self.glyph(placed).map(|glyph| (glyph, pen + glyph.center)));
                shaped.lacks_font |= placed.glyph_id == 0;
            }
            shaped.size =
                shaped.size.max(Vec2::new(right - left, run.line_top + run.line_height) / EM_TEXELS);
        }
        shaped.glyphs.iter_mut().for_each(|(_, center)| center.y -= shaped.size.y / 2.0);
        shaped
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

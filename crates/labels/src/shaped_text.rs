//! Lays text out in lines.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use glam::Vec2;
use mapsieve_core::Cache;
use mapsieve_style::Image;
use parking_lot::Mutex;

use super::line_breaks::line_ends;
use super::shaper::{Face, Glyph, Shaper, Step};

const MAX_CHARACTERS: usize = 400;

/// The cache of shaped texts is trimmed to [`MAX_IDLE_BYTES`] after every so many new texts.
const TEXTS_PER_ROUND: u64 = 10_000;
const MAX_IDLE_BYTES: u64 = 16 << 20;

/// The ems from the middle of a line to its baseline and, in text of several sizes, from its top.
const BASELINE: f32 = 0.388;
const ASCENT: f32 = 1.083;

/// The character that stands for an image.
pub const IMAGE: &str = "\u{fffc}";

/// How text is shaped. Lengths are in ems.
#[derive(Clone, Copy)]
pub struct TextOptions {
    pub face: Face,
    pub max_width: f32,
    pub line_height: f32,
    pub letter_spacing: f32,
    /// Whether letters stand as in MapLibre, which cuts their widths to whole 24ths of an em.
    pub is_tight: bool,
}

impl Default for TextOptions {
    fn default() -> Self {
        Self {
            face: Face::Regular,
            max_width: f32::INFINITY,
            line_height: 1.2,
            letter_spacing: 0.0,
            is_tight: false,
        }
    }
}

/// Some text in one font, size and colour, or an image.
#[derive(Clone, Debug)]
pub struct Span {
    pub text: String,
    pub face: Face,
    /// Multiplies the size of text. For an image, it is the ems to a pixel.
    pub scale: f32,
    /// With straight alpha. It takes the place of the label's colour.
    pub color: Option<[u8; 4]>,
    pub image: Option<Image>,
}

/// A glyph or an image in a text. Lengths are in ems.
#[derive(Clone, Copy, Debug)]
pub struct Placed<T> {
    pub shape: T,
    /// The offset of its centre from that of the whole text.
    pub center: Vec2,
    /// How far its line can move to either side.
    pub slack: f32,
    /// These are its span's.
    pub scale: f32,
    pub color: Option<[u8; 4]>,
}

/// Text laid out in centred lines. Lengths are in ems.
#[derive(Debug, Default)]
pub struct ShapedText {
    pub glyphs: Vec<Placed<&'static Glyph>>,
    pub images: Vec<Placed<Image>>,
    pub size: Vec2,
    /// Whether it has a character that no font has.
    pub lacks_font: bool,
}

struct Typesetter {
    shaper: Shaper,
    /// Shaped texts, by a 64-bit hash of the text and its options.
    cache: Cache<u64, Arc<ShapedText>>,
    hasher: RandomState,
    texts_shaped: u64,
}

static TYPESETTER: LazyLock<Mutex<Typesetter>> = LazyLock::new(|| {
    Mutex::new(Typesetter {
        shaper: Shaper::new(),
        cache: Cache::default(),
        hasher: RandomState::new(),
        texts_shaped: 0,
    })
});

impl ShapedText {
    pub fn of(text: &str, options: TextOptions) -> Arc<Self> {
        Self::of_spans(
            vec![Span { text: text.trim().into(), face: options.face, scale: 1.0, color: None, image: None }],
            options,
        )
    }

    pub(super) fn of_spans(mut spans: Vec<Span>, options: TextOptions) -> Arc<Self> {
        let plain = |letter: char| {
            if letter != '\n' && (letter.is_control() || letter == '\u{2029}') { ' ' } else { letter }
        };
        let mut room = MAX_CHARACTERS;
        for Span { text, .. } in &mut spans {
            *text = text.chars().take(room).map(plain).collect();
            room -= text.chars().count();
            text.extend((room == 0 && !text.is_empty()).then_some('…'));
        }
        TYPESETTER.lock().cached(&spans, options)
    }
}

/// A letter of a text, by its span and its first byte there.
#[derive(Clone, Copy)]
struct Letter {
    span: usize,
    start: usize,
    character: char,
}

impl Typesetter {
    fn cached(&mut self, spans: &[Span], options: TextOptions) -> Arc<ShapedText> {
        let lengths = [options.max_width, options.line_height, options.letter_spacing].map(f32::to_bits);
        let hash = |hash: u64, Span { text, face, scale, color, image }: &Span| {
            let image =
                image.map(|image| (image.bitmap(1.0).first, image.bitmap(2.0).first, image.bitmap(1.0).size));
            self.hasher.hash_one((hash, text, face, scale.to_bits(), color, image))
        };
        let key = spans.iter().fold(self.hasher.hash_one((lengths, options.is_tight)), hash);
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
        let shaped = Arc::new(self.shape(spans, options));
        let bytes = size_of::<ShapedText>() + size_of_val(&shaped.glyphs[..]);
        self.cache.insert(key, shaped.clone(), bytes as u64);
        shaped
    }

    /// The steps of some of a span's text, with their spacing and at their size.
    fn steps(&mut self, span: &Span, text: &str, options: TextOptions) -> Vec<Step> {
        if let Some(image) = span.image {
            return vec![Step {
                glyph: None,
                advance: image.size.x * span.scale + options.letter_spacing,
                start: 0,
                lacks_font: false,
            }];
        }
        let is_joined = text.contains(|letter| ('\u{600}'..='\u{8ff}').contains(&letter));
        let mut steps = self.shaper.steps(&text.replace('\n', " "), span.face);
        for step in steps.iter_mut().filter(|step| step.advance > 0.0) {
            let cut = if options.is_tight {
                (step.advance * 24.0 + 0.01).floor() / 24.0 - step.advance
            } else {
                0.0
            };
            step.advance = if is_joined {
                step.advance * span.scale
            } else {
                (step.advance + cut) * span.scale + options.letter_spacing
            };
        }
        steps
    }

    fn shape(&mut self, spans: &[Span], options: TextOptions) -> ShapedText {
        let whole: Vec<_> = spans.iter().map(|span| self.steps(span, &span.text, options)).collect();
        let (mut letters, mut widths) = (Vec::new(), Vec::new());
        for (span, steps) in whole.iter().enumerate() {
            for (start, character) in spans[span].text.char_indices() {
                letters.push(Letter { span, start, character });
                widths.push((
                    character,
                    steps.iter().filter(|step| step.start == start).map(|step| step.advance).sum(),
                ));
            }
        }
        let is_even = spans.iter().all(|span| span.image.is_none() && span.scale.total_cmp(&1.0).is_eq());
        let (mut shaped, mut first) = (ShapedText::default(), 0);
        for end in line_ends(&widths, options.max_width) {
            let line = &letters[std::mem::replace(&mut first, end)..end];
            let is_shown = |letter: &Letter| !letter.character.is_whitespace();
            let line = line
                .iter()
                .position(is_shown)
                .zip(line.iter().rposition(is_shown))
                .map_or(&[][..], |(from, to)| &line[from..=to]);
            let piece = |piece: &[Letter]| {
                let (first, last) = (piece[0], piece[piece.len() - 1]);
                let (span, bytes) = (&spans[first.span], first.start..last.start + last.character.len_utf8());
                (
                    span,
                    if bytes.len() == span.text.len() {
                        whole[first.span].clone()
                    } else {
                        self.steps(span, &span.text[bytes], options)
                    },
                )
            };
            shaped.add_line(
                &line.chunk_by(|a, b| a.span == b.span).map(piece).collect::<Vec<_>>(),
                options,
                is_even,
            );
        }
        let ShapedText { glyphs, images, size, .. } = &mut shaped;
        let places = glyphs.iter_mut().map(|glyph| (&mut glyph.center, &mut glyph.slack));
        for (center, slack) in
            places.chain(images.iter_mut().map(|image| (&mut image.center, &mut image.slack)))
        {
            center.y -= size.y / 2.0;
            *slack += size.x / 2.0;
        }
        shaped
    }
}

impl ShapedText {
    /// Adds a line under the others. Its slack still lacks half the width of the whole text.
    fn add_line(&mut self, pieces: &[(&Span, Vec<Step>)], options: TextOptions, is_even: bool) {
        let steps = pieces.iter().flat_map(|(span, steps)| steps.iter().map(move |step| (span, step)));
        let width = steps.clone().map(|(_, step)| step.advance).sum::<f32>() - options.letter_spacing;
        let text_size = pieces
            .iter()
            .map(|(span, _)| if span.image.is_some() { 1.0 } else { span.scale })
            .reduce(f32::max)
            .unwrap_or(1.0);
        let tallest = pieces
            .iter()
            .filter_map(|(span, _)| Some(span.image?.size.y * span.scale))
            .fold(text_size, f32::max);
        let baseline = self.size.y
            + if is_even {
                options.line_height / 2.0 + BASELINE
            } else {
                tallest + (ASCENT - 1.0) * text_size
            };
        let (mut pen, slack) = (Vec2::new(-width / 2.0, baseline), -width / 2.0);
        for (&&Span { scale, color, image, .. }, step) in steps {
            self.glyphs.extend(step.glyph.map(|(shape, offset)| Placed {
                shape,
                center: pen + offset * scale,
                slack,
                scale,
                color,
            }));
            let center = |image: Image| pen + image.size * Vec2::new(0.5, -0.5) * scale;
            self.images.extend(image.map(|shape| Placed {
                shape,
                center: center(shape),
                slack,
                scale,
                color,
            }));
            self.lacks_font |= step.lacks_font;
            pen.x += step.advance;
        }
        self.size = Vec2::new(
            self.size.x.max(width),
            self.size.y + options.line_height * text_size + tallest - text_size,
        );
    }
}

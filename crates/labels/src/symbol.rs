//! The text and the icon that a rule gives to one feature, and how they lie round their site.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use glam::{BVec2, Vec2};
use mapsieve_style::{FeatureContext, Image, Property, Rule, Section, SymbolProperty, Value};

use super::collisions::Overlap;
use super::shaped_text::{IMAGE, Span};
use super::{Face, ShapedText, TextOptions};

/// The ems of air over and under a line of text. A radial offset counts to the letters, and so leaves them out.
const LEADING: f32 = 7.0 / 24.0;

/// What the top edge of a text or an icon runs along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    Picture,
    /// Its line, or else the east.
    Map,
    /// It follows its line, with each glyph upright.
    Glyphs,
}

/// What text and icons have in common. Lengths are in logical pixels.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches that do not depend on each other")]
pub struct Placing {
    pub padding: f32,
    /// A unit vector.
    pub rotation: Vec2,
    pub alignment: Alignment,
    /// Whether it lies on the ground. Otherwise it faces the viewer.
    pub lies_flat: bool,
    pub keeps_upright: bool,
    pub overlap: Overlap,
    /// Whether later labels keep clear of it.
    pub takes_room: bool,
    /// Whether the rest of the symbol may show without it.
    pub is_optional: bool,
    pub translation: Vec2,
    /// Whether the translation is to the right and down, and not to the east and the south.
    pub translates_in_picture: bool,
}

/// One place for a text round its site.
#[derive(Clone, Copy, Debug)]
pub struct TextPlace {
    /// The offset of its centre, in ems.
    pub shift: Vec2,
    /// The sides towards which it also moves by its padding.
    pub away: Vec2,
    /// From -1 for lines that are flush left, to 1.
    pub justify: f32,
}

#[derive(Debug)]
pub struct Text {
    pub shaped: Arc<ShapedText>,
    /// The first that is free is taken.
    pub places: Vec<TextPlace>,
    /// The sharpest bend that it may follow on a line, in radians.
    pub max_turn: f32,
    pub placing: Placing,
}

#[derive(Debug)]
pub struct Icon {
    pub image: Image,
    /// The offset of its centre from the site or, if it is fitted, from the text.
    pub shift: Vec2,
    /// The axes along which it is fitted to the text, and the room that it leaves before and after that.
    pub fit: BVec2,
    pub fit_padding: [Vec2; 2],
    pub placing: Placing,
}

/// What all the labels of one feature share.
#[derive(Debug)]
pub struct Symbol {
    pub text: Option<Text>,
    pub icon: Option<Box<Icon>>,
    /// A hash of what it shows, which is the same in every tile and zoom.
    pub key: u64,
    pub row: u32,
    /// The sort key. The least is placed first, and drawn first.
    pub priority: f32,
    /// Whether it is drawn over those that lie higher on the picture.
    pub is_stacked_by_y: bool,
    /// See [`Rule::is_tidy`].
    pub is_tidy: bool,
}

/// The sides towards which an anchor puts what it holds.
fn away_from(anchor: &Value) -> Vec2 {
    let has = |side| f32::from(anchor.text().is_some_and(|anchor| anchor.contains(side)));
    Vec2::new(has("left") - has("right"), has("top") - has("bottom"))
}

fn face_of(fonts: &Value) -> Option<Face> {
    fonts.list()?.first()?.text().map(Face::named)
}

/// Reads a rule's properties for one feature.
#[derive(Clone, Copy)]
pub struct SymbolReader<'a> {
    pub rule: &'a Rule,
    pub feature: &'a FeatureContext<'a>,
    pub is_on_line: bool,
}

impl SymbolReader<'_> {
    fn value(self, property: Property) -> Value {
        self.rule.value(property, self.feature)
    }

    fn number(self, property: Property, default: f32) -> f32 {
        let value = self.value(property);
        let number = value.number().or_else(|| value.list()?.first()?.number()).map(|number| number as f32);
        number.filter(|number| number.is_finite()).unwrap_or(default)
    }

    /// `None` if it has neither words nor an image.
    pub fn symbol(self, row: u32) -> Option<Symbol> {
        let (spans, name) = (self.spans(), self.value(Property::Icon).to_text());
        let words: String = spans.iter().map(|span| span.text.as_str()).collect();
        let (text, icon) = (
            (!words.trim().is_empty()).then(|| self.text(spans)),
            self.rule.images.named(&name).map(|image| self.icon(image).into()),
        );
        let z_order = self.value(Property::ZOrder);
        (text.is_some() || icon.is_some()).then(|| Symbol {
            text,
            icon,
            key: BuildHasherDefault::<DefaultHasher>::new().hash_one((
                words,
                name,
                self.is_on_line,
                (!self.rule.is_tidy).then_some(&self.rule.name),
            )),
            row,
            priority: self.number(Property::SortKey, 0.0),
            is_stacked_by_y: z_order
                .text()
                .filter(|&order| order != "auto")
                .map_or(!self.rule.has(Property::SortKey), |order| order == "viewport-y"),
            is_tidy: self.rule.is_tidy,
        })
    }

    fn spans(self) -> Vec<Span> {
        let (transform, face) =
            (self.value(Property::Transform), face_of(&self.value(Property::Font)).unwrap_or_default());
        let span = |Section { content, scale, font, color }: &Section| {
            if let Value::Image(name) = content {
                let (scale, image) =
                    (self.number(Property::Size, 16.0).max(1.0).recip(), self.rule.images.named(name));
                return Span { text: IMAGE.into(), face, scale, color: None, image };
            }
            let text = match (transform.text(), content.to_text()) {
                (Some("uppercase"), text) => text.to_uppercase(),
                (Some("lowercase"), text) => text.to_lowercase(),
                (_, text) => text.to_string(),
            };
            let color = if let Value::Color(color) = color {
                Some(color.map(|channel| (255.0 * channel) as u8))
            } else {
                None
            };
            let scale = scale.number().filter(|scale| (0.01..=100.0).contains(scale)).unwrap_or(1.0) as f32;
            Span { text, face: face_of(font).unwrap_or(face), scale, color, image: None }
        };
        match self.value(Property::Text) {
            Value::Formatted(sections) => sections.iter().map(span).collect(),
            content => {
                vec![span(&Section { content: (*content.to_text()).trim().into(), ..Default::default() })]
            }
        }
    }

    fn placing(self, of: fn(SymbolProperty) -> Property, is_text: bool) -> Placing {
        let (value, is_set) =
            (|property| self.value(of(property)), |property| self.value(of(property)) == Value::Bool(true));
        let alignment = match (value(SymbolProperty::RotationAlignment).text(), self.is_on_line) {
            (Some("viewport-glyph"), true) => Alignment::Glyphs,
            (Some("map"), _) | (Some("auto") | None, true) => Alignment::Map,
            _ => Alignment::Picture,
        };
        let pitch = value(SymbolProperty::PitchAlignment);
        Placing {
            padding: self.number(of(SymbolProperty::Padding), 2.0).clamp(0.0, 200.0),
            rotation: Vec2::from_angle(self.number(of(SymbolProperty::Rotate), 0.0).to_radians()),
            alignment,
            lies_flat: pitch
                .text()
                .filter(|&word| word != "auto")
                .map_or(alignment == Alignment::Map, |word| word == "map"),
            keeps_upright: if value(SymbolProperty::KeepUpright) == Value::Null {
                is_text
            } else {
                is_set(SymbolProperty::KeepUpright)
            },
            overlap: match value(SymbolProperty::Overlap).text() {
                Some("always") => Overlap::Always,
                Some("cooperative") => Overlap::Cooperative,
                None if is_set(SymbolProperty::AllowOverlap) => Overlap::Always,
                _ => Overlap::Never,
            },
            takes_room: !is_set(SymbolProperty::IgnorePlacement),
            is_optional: is_set(SymbolProperty::Optional),
            translation: value(SymbolProperty::Translate).pair().clamp_length_max(1000.0),
            translates_in_picture: value(SymbolProperty::TranslateAnchor).text() == Some("viewport"),
        }
    }

    fn text(self, spans: Vec<Span>) -> Text {
        let options = TextOptions {
            max_width: if self.is_on_line {
                f32::INFINITY
            } else {
                self.number(Property::MaxWidth, 10.0).max(0.01)
            },
            line_height: self.number(Property::LineHeight, 1.2).clamp(0.5, 4.0),
            letter_spacing: self.number(Property::LetterSpacing, 0.0).clamp(-0.2, 4.0),
            is_tight: !self.rule.is_tidy,
            ..Default::default()
        };
        let shaped = ShapedText::of_spans(spans, options);
        Text {
            places: self.places(shaped.size),
            max_turn: self.number(Property::MaxAngle, 45.0).min(180.0).to_radians(),
            placing: self.placing(Property::OfText, true),
            shaped,
        }
    }

    fn places(self, size: Vec2) -> Vec<TextPlace> {
        let offset = self.value(Property::OfText(SymbolProperty::Offset)).pair().clamp_length_max(100.0);
        let (radial, justify) =
            (self.number(Property::RadialOffset, 0.0).clamp(0.0, 100.0), self.value(Property::Justify));
        let place = |away: Vec2, gap: Vec2| TextPlace {
            shift: away * size / 2.0 + gap,
            away,
            justify: if justify.text() == Some("auto") { -away.x } else { -away_from(&justify).x },
        };
        let to_letters = |away: Vec2, gap: Vec2| {
            place(away, gap - Vec2::Y * away.y * if self.rule.is_tidy { 0.0 } else { LEADING })
        };
        let around = |anchor: &Value| {
            let away = away_from(anchor);
            to_letters(
                away,
                if self.rule.has(Property::RadialOffset) {
                    away.normalize_or_zero() * radial
                } else {
                    away * offset.abs()
                },
            )
        };
        let (pairs, anchors) = (self.value(Property::AnchorOffsets), self.value(Property::Anchors));
        let pairs = pairs.list().unwrap_or_default().as_chunks().0.iter();
        let mut places: Vec<_> = pairs
            .map(|[anchor, gap]| to_letters(away_from(anchor), gap.pair().clamp_length_max(100.0)))
            .collect();
        if places.is_empty() {
            places.extend(anchors.list().into_iter().flatten().map(around));
        }
        if places.is_empty() || self.is_on_line {
            let anchor = self.value(Property::OfText(SymbolProperty::Anchor));
            let fixed = if radial > 0.0 { around(&anchor) } else { place(away_from(&anchor), offset) };
            places = vec![TextPlace { away: Vec2::ZERO, ..fixed }];
        }
        places.truncate(32);
        places
    }

    fn icon(self, image: Image) -> Icon {
        let (fit, padding) = (self.value(Property::Fit), self.value(Property::FitPadding));
        let fit = BVec2::new(
            matches!(fit.text(), Some("width" | "both")),
            matches!(fit.text(), Some("height" | "both")),
        );
        let [top, right, bottom, left] = [0, 1, 2, 3].map(|side| {
            padding.list().and_then(|sides| sides.get(side)?.number()).unwrap_or(0.0).clamp(-200.0, 200.0)
                as f32
        });
        let away = if fit.any() {
            Vec2::ZERO
        } else {
            away_from(&self.value(Property::OfIcon(SymbolProperty::Anchor)))
        };
        Icon {
            image,
            shift: away * image.size / 2.0
                + self.value(Property::OfIcon(SymbolProperty::Offset)).pair().clamp_length_max(1000.0),
            fit,
            fit_padding: [Vec2::new(left, top), Vec2::new(right, bottom)],
            placing: self.placing(Property::OfIcon, false),
        }
    }
}

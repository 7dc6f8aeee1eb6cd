//! The paint and layout properties that are drawn, under their names for each type of layer.

use super::parser::Type;

/// A paint or layout property. Those up to [`Self::IconEdgeWidth`] make up a feature's paint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    Color,
    Opacity,
    /// A line's width, a radius or the size of text.
    Size,
    Gap,
    Blur,
    /// The colour of a circle's stroke, a halo or a fill's outline.
    EdgeColor,
    EdgeWidth,
    EdgeOpacity,
    LineOffset,
    Base,
    Height,
    Weight,
    Intensity,
    Pattern,
    /// No style names it. A line with a gradient needs it.
    Length,
    IconColor,
    IconOpacity,
    IconSize,
    IconBlur,
    IconEdgeColor,
    IconEdgeWidth,

    Dashes,
    Cap,
    Join,
    MiterLimit,
    Ramp,
    Translate,
    TranslateAnchor,
    PitchAlignment,
    PitchScale,
    VerticalGradient,
    Resampling,

    Text,
    Font,
    Transform,
    LetterSpacing,
    LineHeight,
    MaxWidth,
    Justify,
    Anchors,
    AnchorOffsets,
    RadialOffset,
    MaxAngle,
    Icon,
    Fit,
    FitPadding,
    Placement,
    Spacing,
    SortKey,
    ZOrder,
    OfText(SymbolProperty),
    OfIcon(SymbolProperty),
}

/// A property that both text and icons have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolProperty {
    Anchor,
    Offset,
    Padding,
    Rotate,
    RotationAlignment,
    PitchAlignment,
    KeepUpright,
    AllowOverlap,
    Overlap,
    IgnorePlacement,
    Optional,
    Translate,
    TranslateAnchor,
}

const ANCHORS: &[&str] =
    &["center", "left", "right", "top", "bottom", "top-left", "top-right", "bottom-left", "bottom-right"];

const MAP_OR_VIEWPORT: Type = Type::Word(&["map", "viewport"]);

/// The endings of properties that change only the finish of a picture, or how it comes in.
const IGNORED_SUFFIXES: [&str; 6] = [
    "visibility",
    "-transition",
    "fill-antialias",
    "line-round-limit",
    "raster-fade-duration",
    "symbol-avoid-edges",
];

impl SymbolProperty {
    fn named(name: &str) -> Option<(Self, Type)> {
        Some(match name {
            "anchor" => (Self::Anchor, Type::Word(ANCHORS)),
            "offset" => (Self::Offset, Type::Pair),
            // That of an icon may be a number or a list.
            "padding" => (Self::Padding, Type::Any),
            "rotate" => (Self::Rotate, Type::Number),
            "rotation-alignment" => {
                (Self::RotationAlignment, Type::Word(&["auto", "map", "viewport", "viewport-glyph"]))
            }
            "pitch-alignment" => (Self::PitchAlignment, Type::Word(&["auto", "map", "viewport"])),
            "keep-upright" => (Self::KeepUpright, Type::Any),
            "allow-overlap" => (Self::AllowOverlap, Type::Any),
            "overlap" => (Self::Overlap, Type::Word(&["never", "always", "cooperative"])),
            "ignore-placement" => (Self::IgnorePlacement, Type::Any),
            "optional" => (Self::Optional, Type::Any),
            "translate" => (Self::Translate, Type::Pair),
            "translate-anchor" => (Self::TranslateAnchor, MAP_OR_VIEWPORT),
            _ => return None,
        })
    }
}

impl Property {
    pub(super) const PAINTS: usize = 21;

    pub(super) fn is_paint(self) -> bool {
        self < Self::Dashes
    }

    pub(super) fn named(name: &str) -> Option<(Self, Type)> {
        let (kind, rest) =
            name.strip_prefix("fill-extrusion-").map(|rest| ("extrusion", rest)).or(name.split_once('-'))?;
        Some(match (kind, rest) {
            ("text" | "icon", _) if let Some((property, wanted)) = SymbolProperty::named(rest) => {
                (if kind == "text" { Self::OfText(property) } else { Self::OfIcon(property) }, wanted)
            }
            ("icon", _) => return Self::of_icon(rest),
            ("heatmap", "color") | ("line", "gradient") => (Self::Ramp, Type::Color),
            (_, "color") => (Self::Color, Type::Color),
            (_, "opacity") => (Self::Opacity, Type::Number),
            ("line", "width") | ("circle" | "heatmap", "radius") | ("text", "size") => {
                (Self::Size, Type::Number)
            }
            ("line", "gap-width") => (Self::Gap, Type::Number),
            (_, "blur" | "halo-blur") => (Self::Blur, Type::Number),
            (_, "outline-color" | "stroke-color" | "halo-color") => (Self::EdgeColor, Type::Color),
            (_, "stroke-width" | "halo-width") => (Self::EdgeWidth, Type::Number),
            (_, "stroke-opacity") => (Self::EdgeOpacity, Type::Number),
            ("line", "offset") => (Self::LineOffset, Type::Number),
            ("extrusion", "base") => (Self::Base, Type::Number),
            ("extrusion", "height") => (Self::Height, Type::Number),
            ("extrusion", "vertical-gradient") => (Self::VerticalGradient, Type::Any),
            ("heatmap", "weight") => (Self::Weight, Type::Number),
            ("heatmap", "intensity") => (Self::Intensity, Type::Number),
            ("background" | "fill" | "line", "pattern") => (Self::Pattern, Type::Text),
            (_, "translate") => (Self::Translate, Type::Pair),
            (_, "translate-anchor") => (Self::TranslateAnchor, MAP_OR_VIEWPORT),
            ("circle", "pitch-alignment") => (Self::PitchAlignment, MAP_OR_VIEWPORT),
            ("circle", "pitch-scale") => (Self::PitchScale, MAP_OR_VIEWPORT),
            ("raster", "resampling") => (Self::Resampling, Type::Word(&["linear", "nearest"])),
            ("line", "dasharray") => (Self::Dashes, Type::Numbers),
            ("line", "cap") => (Self::Cap, Type::Word(&["butt", "round", "square"])),
            ("line", "join") => (Self::Join, Type::Word(&["miter", "round", "bevel"])),
            ("line", "miter-limit") => (Self::MiterLimit, Type::Number),
            ("symbol", "placement") => (Self::Placement, Type::Word(&["point", "line", "line-center"])),
            ("symbol", "spacing") => (Self::Spacing, Type::Number),
            ("symbol", "sort-key") => (Self::SortKey, Type::Number),
            ("symbol", "z-order") => (Self::ZOrder, Type::Word(&["auto", "viewport-y", "source"])),
            ("text", _) => return Self::of_text(rest),
            _ => return None,
        })
    }

    fn of_text(name: &str) -> Option<(Self, Type)> {
        Some(match name {
            "field" => (Self::Text, Type::Text),
            "font" => (Self::Font, Type::Texts),
            "transform" => (Self::Transform, Type::Word(&["none", "uppercase", "lowercase"])),
            "letter-spacing" => (Self::LetterSpacing, Type::Number),
            "line-height" => (Self::LineHeight, Type::Number),
            "max-width" => (Self::MaxWidth, Type::Number),
            "justify" => (Self::Justify, Type::Word(&["auto", "left", "center", "right"])),
            "variable-anchor" => (Self::Anchors, Type::Texts),
            "variable-anchor-offset" => (Self::AnchorOffsets, Type::AnchorOffsets),
            "radial-offset" => (Self::RadialOffset, Type::Number),
            "max-angle" => (Self::MaxAngle, Type::Number),
            _ => return None,
        })
    }

    fn of_icon(name: &str) -> Option<(Self, Type)> {
        Some(match name {
            "image" => (Self::Icon, Type::Text),
            "color" => (Self::IconColor, Type::Color),
            "opacity" => (Self::IconOpacity, Type::Number),
            "size" => (Self::IconSize, Type::Number),
            "halo-blur" => (Self::IconBlur, Type::Number),
            "halo-color" => (Self::IconEdgeColor, Type::Color),
            "halo-width" => (Self::IconEdgeWidth, Type::Number),
            "text-fit" => (Self::Fit, Type::Word(&["none", "width", "height", "both"])),
            "text-fit-padding" => (Self::FitPadding, Type::Pair),
            _ => return None,
        })
    }

    pub(super) fn is_ignored(name: &str) -> bool {
        IGNORED_SUFFIXES.iter().any(|ending| name.ends_with(ending))
    }

    /// Whether all features of a layer share its value.
    pub(super) fn is_per_layer(self) -> bool {
        (Self::Dashes..Self::Text).contains(&self) && self != Self::Ramp
    }
}

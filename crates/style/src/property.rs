//! The paint and layout properties that are drawn, under their names for each type of layer.

use super::parser::Type;

/// A paint or layout property. The first ones, [`Self::PAINTS`], make up a feature's paint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    Color,
    Opacity,
    /// A line's width, a circle's radius or the size of text.
    Size,
    Gap,
    Blur,
    /// The colour of a circle's stroke, a halo or a fill's outline.
    EdgeColor,
    EdgeWidth,
    EdgeOpacity,
    Dashes,
    Cap,
    Join,
    MiterLimit,
    Text,
    Font,
    Transform,
    LetterSpacing,
    LineHeight,
    MaxWidth,
    Anchor,
    Anchors,
    Offset,
    RadialOffset,
    Placement,
    Spacing,
    Padding,
    MaxAngle,
    SortKey,
}

const ANCHORS: &[&str] =
    &["center", "left", "right", "top", "bottom", "top-left", "top-right", "bottom-left", "bottom-right"];

/// The endings of properties that change nothing in a flat, upright picture without icons, or only its finish.
const IGNORED_SUFFIXES: [&str; 16] = [
    "visibility",
    "-transition",
    "-anchor",
    "-alignment",
    "-pitch-scale",
    "-optional",
    "fill-antialias",
    "fill-extrusion-height",
    "fill-extrusion-base",
    "fill-extrusion-vertical-gradient",
    "line-round-limit",
    "raster-fade-duration",
    "symbol-avoid-edges",
    "symbol-z-order",
    "text-justify",
    "text-keep-upright",
];

impl Property {
    pub const PAINTS: [Self; 8] = [
        Self::Color,
        Self::Opacity,
        Self::Size,
        Self::Gap,
        Self::Blur,
        Self::EdgeColor,
        Self::EdgeWidth,
        Self::EdgeOpacity,
    ];

    pub(super) fn named(name: &str) -> Option<(Self, Type)> {
        Some(match name {
            "background-color"
            | "fill-color"
            | "fill-extrusion-color"
            | "line-color"
            | "circle-color"
            | "text-color" => (Self::Color, Type::Color),
            "background-opacity"
            | "fill-opacity"
            | "fill-extrusion-opacity"
            | "line-opacity"
            | "circle-opacity"
            | "text-opacity"
            | "raster-opacity" => (Self::Opacity, Type::Number),
            "line-width" | "circle-radius" | "text-size" => (Self::Size, Type::Number),
            "line-gap-width" => (Self::Gap, Type::Number),
            "line-blur" | "circle-blur" | "text-halo-blur" => (Self::Blur, Type::Number),
            "fill-outline-color" | "circle-stroke-color" | "text-halo-color" => {
                (Self::EdgeColor, Type::Color)
            }
            "circle-stroke-width" | "text-halo-width" => (Self::EdgeWidth, Type::Number),
            "circle-stroke-opacity" => (Self::EdgeOpacity, Type::Number),
            "line-dasharray" => (Self::Dashes, Type::Numbers),
            "line-cap" => (Self::Cap, Type::Word(&["butt", "round", "square"])),
            "line-join" => (Self::Join, Type::Word(&["miter", "round", "bevel"])),
            "line-miter-limit" => (Self::MiterLimit, Type::Number),
            "text-field" => (Self::Text, Type::Text),
            "text-font" => (Self::Font, Type::Texts),
            "text-transform" => (Self::Transform, Type::Word(&["none", "uppercase", "lowercase"])),
            "text-letter-spacing" => (Self::LetterSpacing, Type::Number),
            "text-line-height" => (Self::LineHeight, Type::Number),
            "text-max-width" => (Self::MaxWidth, Type::Number),
            "text-anchor" => (Self::Anchor, Type::Word(ANCHORS)),
            "text-variable-anchor" => (Self::Anchors, Type::Texts),
            "text-offset" => (Self::Offset, Type::Numbers),
            "text-radial-offset" => (Self::RadialOffset, Type::Number),
            "text-padding" => (Self::Padding, Type::Number),
            "text-max-angle" => (Self::MaxAngle, Type::Number),
            "symbol-placement" => (Self::Placement, Type::Word(&["point", "line", "line-center"])),
            "symbol-spacing" => (Self::Spacing, Type::Number),
            "symbol-sort-key" => (Self::SortKey, Type::Number),
            _ => return None,
        })
    }

    pub(super) fn is_ignored(name: &str) -> bool {
        IGNORED_SUFFIXES.iter().any(|ending| name.ends_with(ending))
    }

    /// Whether all features of a layer share its value.
    pub(super) fn is_per_layer(self) -> bool {
        matches!(self, Self::Dashes | Self::Cap | Self::Join | Self::MiterLimit)
    }
}

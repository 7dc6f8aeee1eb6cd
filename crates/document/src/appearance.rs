//! The settings that concern the whole picture.

use mapsieve_core::{Result, Shared};
use mapsieve_io::SourceName;
use mapsieve_style::{Color, PointMode, Shade, Style, Theme};
use serde::{Deserialize, Serialize};

use crate::note::Note;

/// How the whole map is drawn.
#[derive(Clone, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches that do not depend on each other")]
pub struct Appearance {
    pub theme: Theme,
    /// Takes the place of the theme's or the style's background.
    pub background: Option<Color>,
    pub point_mode: PointMode,
    pub shade: Shade,
    pub style: Option<StyleFile>,
    /// Draws each layer in a colour of its own, whatever style there is.
    pub is_plain: bool,
    /// Strengthens the built-in styles, for projectors.
    pub has_high_contrast: bool,
    pub has_large_text: bool,
    /// Lets the labels of a source lie over the files that follow it.
    pub has_labels_on_top: bool,
}

impl Appearance {
    /// Draws the map in a style or, without one, each layer in a colour of its own.
    pub fn choose_style(&mut self, style: Option<StyleFile>) {
        self.is_plain = style.is_none();
        self.style = style;
    }

    /// The factor by which labels and captions are enlarged.
    pub fn text_scale(&self) -> f32 {
        if self.has_large_text { 1.45 } else { 1.0 }
    }
}

/// A MapLibre style that the user has opened.
#[derive(Clone, PartialEq)]
pub struct StyleFile {
    pub name: SourceName,
    pub text: Shared<String>,
    pub style: Shared<Style>,
}

impl StyleFile {
    pub fn new(name: &SourceName, text: String, style: Style) -> Self {
        Self { name: name.clone(), text: Shared::new(text), style: Shared::new(style) }
    }

    /// A style without its sprites.
    pub fn parse(name: &SourceName, text: String) -> Result<Self> {
        Style::parse(&text).map(|style| Self::new(name, text, style))
    }
}

/// What a picture carries besides the map.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches that do not depend on each other")]
pub struct Decorations {
    pub title: String,
    pub caption: Caption,
    pub has_legend: bool,
    pub has_scale_bar: bool,
    pub has_credits: bool,
    /// Whether it says which times are shown, if a timeline limits them.
    pub has_date: bool,
}

/// The decorations of the pictures that are made of a project. Projects store it as it is declared here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Figure {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    pub legend: bool,
    pub scale_bar: bool,
    pub attribution: bool,
}

impl From<Figure> for Decorations {
    fn from(Figure { title, legend, scale_bar, attribution }: Figure) -> Self {
        Self {
            title,
            has_legend: legend,
            has_scale_bar: scale_bar,
            has_credits: attribution,
            ..Default::default()
        }
    }
}

/// The texts of a tour's stop, as they fade in or out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Caption {
    pub text: String,
    pub notes: Vec<Note>,
    pub opacity: f32,
}

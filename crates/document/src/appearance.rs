//! The settings that concern the whole picture.

use mapsieve_core::{Result, Shared};
use mapsieve_io::SourceName;
use mapsieve_style::{Color, PointMode, Shade, Style, Theme};

/// How the whole map is drawn.
#[derive(Clone, Default, PartialEq)]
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
    pub fn parse(name: &SourceName, text: String) -> Result<Self> {
        Ok(Self { name: name.clone(), style: Shared::new(Style::parse(&text)?), text: Shared::new(text) })
    }
}

/// What a picture carries besides the map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decorations {
    pub title: String,
    pub caption: Caption,
    pub has_legend: bool,
    pub has_scale_bar: bool,
    pub has_credits: bool,
}

/// The text of a tour's stop, as it fades in or out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Caption {
    pub text: String,
    pub opacity: f32,
}

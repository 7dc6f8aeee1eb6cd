//! Colours.

use std::str::FromStr;

/// sRGB with straight alpha. Blending happens in sRGB too, as in browsers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Color(pub [u8; 4]);

impl Color {
    pub const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self([red, green, blue, 255])
    }

    pub fn premultiplied(self, opacity: f32) -> [f32; 4] {
        let [red, green, blue, alpha] = self.0.map(|channel| f32::from(channel) / 255.0);
        [red, green, blue, 1.0].map(|channel| channel * alpha * opacity)
    }

    /// Composites the premultiplied colour `over` on this one, which must be opaque.
    pub fn covered(self, over: [f32; 4]) -> Self {
        let under = self.premultiplied(1.0 - over[3]);
        Self(std::array::from_fn(|channel| (255.0 * (under[channel] + over[channel])).round() as u8))
    }

    /// The perceived brightness, from 0 to 2,550.
    pub fn brightness(self) -> u32 {
        let [red, green, blue, _] = self.0.map(u32::from);
        3 * red + 6 * green + blue
    }

    /// Blends `share` of `other` in.
    pub fn mixed(self, other: Self, share: f32) -> Self {
        Self(std::array::from_fn(|channel| {
            (f32::from(self.0[channel]) * (1.0 - share) + f32::from(other.0[channel]) * share).round() as u8
        }))
    }
}

impl FromStr for Color {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        csscolorparser::parse(text)
            .map(|color| Self(color.to_rgba8()))
            .map_err(|_| "expected a CSS colour, such as white, '#10151c' or transparent".into())
    }
}

impl TryFrom<String> for Color {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Color> for String {
    fn from(color: Color) -> Self {
        csscolorparser::Color::from(color.0).to_css_hex().to_string()
    }
}

//! The values of a style's expressions.

use std::sync::Arc;

use serde_json::Value as Json;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    /// A colour with straight alpha, which is how MapLibre interpolates colours.
    Color([f32; 4]),
    List(Arc<[Value]>),
    /// The name of an image that the style has.
    Image(Arc<str>),
    Formatted(Arc<[Section]>),
}

/// A piece of formatted text. What is null is as the layer has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    /// Text, or an image.
    pub content: Value,
    pub scale: Value,
    pub font: Value,
    pub color: Value,
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null | Json::Object(_) => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn to_color(&self) -> Option<Self> {
        match self {
            Self::Color(_) => Some(self.clone()),
            Self::Text(text) => {
                let color = csscolorparser::parse(text).ok()?.clamp();
                Some(Self::Color([color.r, color.g, color.b, color.a]))
            }
            _ => None,
        }
    }

    pub fn to_number(&self) -> Option<Self> {
        Some(Self::Number(match self {
            Self::Null => 0.0,
            Self::Bool(truth) => (*truth).into(),
            Self::Number(number) => *number,
            Self::Text(text) if text.trim().is_empty() => 0.0,
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite())?,
            _ => return None,
        }))
    }

    /// Two numbers, such as an offset. It is 0,0 for anything else.
    pub fn pair(&self) -> glam::Vec2 {
        match self.list() {
            Some(&[Self::Number(x), Self::Number(y)]) if (x + y).is_finite() => {
                glam::DVec2::new(x, y).as_vec2()
            }
            _ => glam::Vec2::ZERO,
        }
    }

    /// The text that a label shows for it.
    pub fn to_text(&self) -> Arc<str> {
        match self {
            Self::Null => "".into(),
            Self::Bool(truth) => truth.to_string().into(),
            Self::Number(number) => number.to_string().into(),
            Self::Text(text) | Self::Image(text) => text.clone(),
            Self::Formatted(sections) => {
                sections.iter().map(|section| section.content.to_text()).collect::<Vec<_>>().concat().into()
            }
            Self::Color(color) => {
                let [red, green, blue, _] = color.map(|channel| (255.0 * channel).round());
                format!("rgba({red},{green},{blue},{})", color[3]).into()
            }
            Self::List(items) => items.iter().map(Self::to_text).collect::<Vec<_>>().join(",").into(),
        }
    }

    /// Interpolates `share` of the way to `other`. `None` if the two cannot be mixed.
    pub fn mixed(&self, other: &Self, share: f64) -> Option<Self> {
        Some(match (self, other) {
            _ if share == 0.0 || self == other => self.clone(),
            (Self::Number(from), Self::Number(to)) => Self::Number(from + (to - from) * share),
            (Self::Color(from), Self::Color(to)) => Self::Color(mix(*from, *to, share)),
            (Self::List(from), Self::List(to)) if from.len() == to.len() => {
                Self::List(from.iter().zip(&**to).map(|(a, b)| a.mixed(b, share)).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}

pub fn mix(from: [f32; 4], to: [f32; 4], share: f64) -> [f32; 4] {
    std::array::from_fn(|channel| from[channel] + (to[channel] - from[channel]) * share as f32)
}

pub fn premultiplied([red, green, blue, alpha]: [f32; 4], opacity: f32) -> [f32; 4] {
    [red, green, blue, 1.0].map(|channel| channel * alpha * opacity.min(1.0))
}

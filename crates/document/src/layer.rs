//! What the user has set on one layer.

use mapsieve_style::Color;
use serde::{Deserialize, Serialize};

use crate::query::{LayerQuery, is_default};

/// The settings of one layer. Projects store them as they are declared here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LayerSettings {
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: bool,
    pub color: Option<Color>,
    pub opacity: Option<f64>,
    /// Whether polygons are filled. By default they are, unless they lie over points.
    pub filled: Option<bool>,
    /// Leaves out the points at 0,0.
    #[serde(skip_serializing_if = "is_default")]
    pub hide_origin: bool,
    #[serde(rename = "explore", skip_serializing_if = "is_default")]
    pub query: LayerQuery,
}

impl LayerSettings {
    /// The opacity to draw with. A stored one that is out of range counts as 1.
    pub fn opacity(&self) -> f32 {
        self.opacity.filter(|opacity| (0.0..1.0).contains(opacity)).unwrap_or(1.0) as f32
    }

    pub fn set_opacity(&mut self, opacity: f32) {
        // By way of its digits, so that 0.3 is not written as 0.30000001192092896.
        self.opacity = opacity.to_string().parse().ok().filter(|_| opacity < 1.0);
    }
}

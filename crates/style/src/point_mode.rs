//! The ways to show the points of data layers.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// How the points of data layers are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PointMode {
    /// Discs while few are in view, density once they crowd.
    #[default]
    Auto,
    /// Discs, thinned where they would pile up.
    Markers,
    /// Points counted for each pixel.
    Density,
    /// Points counted in square cells.
    Grid,
    /// Points gathered in hexagons or H3 cells.
    #[value(alias = "hexagons")]
    Hex,
    /// Density, smoothed over a radius.
    Heatmap,
    /// A line from each point: to its destination, or to the next fix of its track.
    #[value(skip)]
    #[serde(skip)]
    Links,
    /// Points at their heights, the nearest in each pixel.
    #[value(skip)]
    #[serde(skip)]
    Cloud,
    /// Single dots, for shapes that are too small to draw.
    #[value(skip)]
    #[serde(skip)]
    Dots,
}

/// How counts become colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shade {
    /// Every colour covers as many pixels.
    #[default]
    #[value(alias = "equalized", alias = "eq-hist")]
    Equalised,
    /// By the logarithm of the count.
    Log,
    /// By the count.
    Linear,
    /// By the square root of the count.
    Root,
    /// Between `Equalised` and `Log`: it keeps both the peaks and the outskirts.
    #[value(skip)]
    #[serde(skip)]
    Blend,
}

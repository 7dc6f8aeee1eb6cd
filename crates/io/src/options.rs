//! What the user says about how to read a source.

use mapsieve_geo::{Bounds, Crs, TileId};

use crate::http::Header;

/// Where rows count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// From the north.
    Xyz,
    /// From the south.
    Tms,
}

impl Scheme {
    /// Turns a tile's address into its stored one, and back.
    pub fn apply(self, id: TileId) -> TileId {
        if self == Self::Tms { id.flipped() } else { id }
    }
}

#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    pub headers: Vec<Header>,
    /// Overrides what a tile set says of its rows.
    pub scheme: Option<Scheme>,
    /// The source layers to keep; all of them if empty.
    pub layers: Vec<String>,
    /// Overrides what a file says.
    pub crs: Option<Crs>,
    /// The columns of a table's coordinates, by name or by number from 1.
    pub x: Option<String>,
    pub y: Option<String>,
    /// The column of a table's geometry.
    pub geometry: Option<String>,
    /// The parts of files that lie outside it need not be read.
    pub bbox: Option<Bounds>,
    /// Its name in the style that it came from.
    pub in_style: Option<String>,
    /// Overrides whom it credits.
    pub attribution: Option<String>,
}

impl SourceOptions {
    pub fn keeps(&self, layer: &str) -> bool {
        self.layers.is_empty() || self.layers.iter().any(|name| name == layer)
    }
}

//! The labels that a rule has made for a tile or a layer, before any is placed.

use std::sync::Arc;

use glam::DVec2;
use mapsieve_style::Classes;

use super::path::Path;
use super::symbol::Symbol;

/// Where a label may go.
#[derive(Debug)]
pub(super) enum Site {
    Point(DVec2),
    /// `spacing` is the logical pixels from one label to the next.
    Line {
        path: Path,
        spacing: f32,
        first: FirstOnLine,
    },
}

/// Where the first label of a line goes.
#[derive(Clone, Copy, Debug)]
pub(super) enum FirstOnLine {
    Middle,
    /// Near the start, as in MapLibre. The line lies in a tile with this side, and `is_cut` if it comes from the next.
    Start {
        tile_side: f64,
        is_cut: bool,
    },
}

#[derive(Debug)]
pub(super) struct Label {
    pub symbol: Arc<Symbol>,
    pub site: Site,
    /// The length or width of the feature, in world units.
    pub extent: f64,
    /// Whether the feature goes on in other tiles.
    pub is_cut: bool,
}

/// A label, with copies of the values that rule most labels out in a frame without following the pointer.
pub(super) struct Entry {
    pub label: Arc<Label>,
    pub key: u64,
    pub class: usize,
    /// The least and the greatest world corner of its site.
    pub min: DVec2,
    pub max: DVec2,
    /// The most world units that an em may take, for the text to fit its line.
    pub largest_em: f64,
}

impl Entry {
    pub fn new(label: Label, class: usize) -> Self {
        let (min, max, largest_em) = match &label.site {
            Site::Point(at) => (*at, *at, f64::INFINITY),
            Site::Line { path, .. } => {
                let ems = label.symbol.text.as_ref().map_or(0.0, |text| text.shaped.size.x);
                (path.min, path.max, path.length() / f64::from(ems))
            }
        };
        Self { key: label.symbol.key, label: Arc::new(label), class, min, max, largest_em }
    }
}

/// One rule's labels for one tile or layer.
#[derive(Default)]
pub struct Labels {
    pub(super) all: Vec<Entry>,
    pub classes: Classes,
}

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }
}

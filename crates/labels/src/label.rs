//! The labels that a rule has made for a tile or a layer, before any is placed.

use std::sync::Arc;

use glam::{DVec2, Vec2};
use mapsieve_style::Classes;

use super::ShapedText;
use super::path::Path;

/// Where a label may go.
#[derive(Debug)]
pub(super) enum Site {
    Point(DVec2),
    /// `spacing` is the logical pixels from one label to the next.
    Line {
        path: Path,
        spacing: f32,
    },
}

/// The text and layout that all the labels of one feature share.
#[derive(Debug)]
pub(super) struct LabelText {
    pub shaped_text: Arc<ShapedText>,
    /// A hash of the words, which is the same in every tile and zoom.
    pub key: u64,
    pub row: u32,
    /// The sort key. The least is placed first.
    pub priority: f32,
    /// Offsets of the text's centre from the site, in ems. The first that is free is taken.
    pub shifts: Vec<Vec2>,
    /// Free space round the text, in logical pixels.
    pub padding: f32,
    /// The sharpest bend that text on a line may follow, in radians.
    pub max_turn: f32,
}

#[derive(Debug)]
pub(super) struct Label {
    pub text: Arc<LabelText>,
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
                (path.min, path.max, path.length() / f64::from(label.text.shaped_text.size.x))
            }
        };
        Self { key: label.text.key, label: Arc::new(label), class, min, max, largest_em }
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

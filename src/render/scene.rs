//! What a frame shows, and from where.

use glam::UVec2;

use crate::analysis::{Coloring, Column, Shared};
use crate::batch::Kind;
use crate::geo::View;
use crate::passes::points::{Look, PointMode, Spilled, Treatment};
use crate::passes::{Placement, Tally};
use crate::store::{PointSet, ShapeStore, StoredChunk};
use crate::style::Color;

/// Names a source layer for as long as it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayerId(pub u64);

#[derive(Clone, Copy)]
pub struct Frame {
    /// Decides what survives.
    pub cull: View,
    /// Decides where the survivors land.
    pub view: View,
    /// The corner and size, in pixels, of the part of `view` that is drawn.
    pub part: [UVec2; 2],
    /// The clock of whatever moves.
    pub seconds: f64,
}

impl Frame {
    /// The view of the pixels that are drawn.
    pub fn draw(self) -> View {
        self.view.part(self.part[0], self.part[1])
    }
}

impl From<View> for Frame {
    fn from(view: View) -> Self {
        Self { cull: view, view, part: [UVec2::ZERO, view.size], seconds: 0.0 }
    }
}

pub struct Scene<'a> {
    pub background: Color,
    pub store: &'a ShapeStore,
    /// The source layers that get a tally.
    pub sources: Vec<LayerId>,
    /// One more than the greatest feature number of any piece.
    pub features: u32,
    /// The paints of shapes, numbered through.
    pub paints: Vec<Shared<Vec<u32>>>,
    /// In paint order.
    pub layers: Vec<StyleLayer<'a>>,
}

impl<'a> Scene<'a> {
    pub(super) fn clouds(&self) -> impl Iterator<Item = (CloudId, &StyleLayer<'a>, &Cloud<'a>)> {
        self.layers.iter().filter_map(|layer| match &layer.content {
            Content::Points(cloud) => Some((self.cloud_id(layer, cloud), layer, cloud)),
            Content::Shapes(..) => None,
        })
    }

    pub(super) fn cloud_id(&self, layer: &StyleLayer<'_>, cloud: &Cloud<'_>) -> CloudId {
        (self.sources[layer.source], cloud.look.mode == PointMode::Dots)
    }

    /// The columns that the frame counts, in the order of their places in the tallies.
    pub(super) fn charts(&self) -> impl Iterator<Item = &Shared<Column>> {
        self.clouds().flat_map(|(.., cloud)| &cloud.treatment.charts)
    }

    /// The words of the tallies that are read back.
    pub(super) fn count_words(&self) -> u32 {
        Tally::of_layer(self.sources.len())
            + self.clouds().map(|(.., cloud)| cloud.treatment.chart_words()).sum::<u32>()
    }

    /// Returns the number of the first of them.
    pub fn add_paints(&mut self, paints: &Shared<Vec<u32>>) -> u32 {
        self.paints.push(paints.clone());
        self.paints.iter().rev().skip(1).map(|earlier| earlier.len() as u32).sum()
    }

    pub fn is_moving(&self) -> bool {
        self.clouds().any(|(.., cloud)| cloud.set.is_moving())
    }
}

/// One way of painting a source layer. It takes one draw for each page.
pub struct StyleLayer<'a> {
    /// Index into the scene's `sources`.
    pub source: usize,
    /// Premultiplied.
    pub color: [f32; 4],
    /// Of a marker, or half a line's width, in logical pixels.
    pub radius: f32,
    /// For shapes that have paints: what those mean, and the most that they multiply the radius by.
    pub coloring: Coloring,
    pub growth: f32,
    pub content: Content<'a>,
}

impl StyleLayer<'_> {
    /// How far its paint may extend from a shape, in pixels.
    pub fn reach(&self, kind: Kind, scale: f64) -> f64 {
        if kind == Kind::Fill { 0.0 } else { f64::from(self.radius * self.growth) * scale + 1.0 }
    }
}

pub enum Content<'a> {
    Shapes(Kind, Vec<Piece<'a>>),
    Points(Cloud<'a>),
}

#[derive(Clone, Copy)]
pub struct Cloud<'a> {
    pub set: &'a PointSet,
    pub look: Look,
    pub treatment: &'a Treatment,
    /// The host's count of the chunks that found no room.
    pub spilled: Option<&'a Spilled>,
}

/// A source layer has one cloud for its points, and one for its dots.
pub(super) type CloudId = (LayerId, bool);

/// A style layer's share of one placed batch.
pub struct Piece<'a> {
    pub placement: Placement,
    pub chunks: &'a [StoredChunk],
    /// The number of row 0 among the scene's features. Pieces of the same rows share it.
    pub first_feature: u32,
    /// The same among its paints.
    pub first_paint: Option<u32>,
    /// Multiplies the layer's opacity.
    pub strength: f32,
}

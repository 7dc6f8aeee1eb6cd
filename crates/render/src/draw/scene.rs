//! What a frame shows, and from where.

use glam::{UVec2, Vec2};
use mapsieve_analysis::{Coloring, Column};
use mapsieve_compute::gpu::Texture;
use mapsieve_core::Shared;
use mapsieve_geo::{TileId, View};
use mapsieve_labels::Sprite;
use mapsieve_mesh::Kind;
use mapsieve_style::{Cap, Color, Paint, PointMode, Stroke};

use super::ink::radius_of;
use super::tables::Lookup;
use crate::passes::points::{CpuCounts, PointAttributes, PointRenderParams, Sweep};
use crate::passes::{LayerCounts, Placement};
use crate::store::{PointSet, ShapeStore, StoredChunk};

/// Names a source layer for as long as it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayerId(pub u64);

impl LayerId {
    /// For what is drawn but not counted.
    pub const UNCOUNTED: Self = Self(u64::MAX);
}

#[derive(Clone, Copy)]
pub struct Frame {
    /// Decides what survives.
    pub cull: View,
    /// Decides where the survivors land.
    pub view: View,
    /// The corner and size, in pixels, of the part of `view` that is drawn.
    pub part: [UVec2; 2],
    /// The corners of what the part answers for. The rest of it overlaps its neighbours.
    pub own: [UVec2; 2],
    pub sweep: Sweep,
    /// The clock of whatever moves.
    pub seconds: f64,
}

impl Frame {
    /// The view of the pixels that are drawn.
    pub fn draw(self) -> View {
        self.view.part(self.part[0], self.part[1])
    }

    /// The corners, within the part, of what it answers for. At the view's edges that goes on for ever.
    pub(super) fn own_pixels(self) -> [Vec2; 2] {
        let [min, max] = self.own.map(|corner| corner.as_vec2() - self.part[0].as_vec2());
        // Further copies of the world repeat the first.
        let world = (mapsieve_geo::WORLD / self.view.resolution()) as f32 - self.part[0].x as f32;
        let repeats_from =
            Vec2::new(if self.part[1] == self.view.size { f32::INFINITY } else { world }, f32::INFINITY);
        [
            Vec2::select(self.own[0].cmpeq(UVec2::ZERO), Vec2::NEG_INFINITY, min),
            Vec2::select(self.own[1].cmpge(self.view.size), Vec2::INFINITY, max).min(repeats_from),
        ]
    }
}

impl From<View> for Frame {
    fn from(view: View) -> Self {
        Self {
            cull: view,
            view,
            part: [UVec2::ZERO, view.size],
            own: [UVec2::ZERO, view.size],
            sweep: Sweep::First,
            seconds: 0.0,
        }
    }
}

pub struct Scene<'a> {
    pub background: Color,
    pub store: &'a ShapeStore,
    /// The source layers that get a tally.
    pub sources: Vec<LayerId>,
    /// One more than the greatest feature number of any piece.
    pub features: u32,
    /// In paint order.
    pub layers: Vec<StyleLayer<'a>>,
}

impl<'a> Scene<'a> {
    pub(super) fn clouds(&self) -> impl Iterator<Item = (PointLayerId, &StyleLayer<'a>, &PointLayer<'a>)> {
        self.layers.iter().filter_map(|layer| match &layer.content {
            Content::Points(cloud) => Some((cloud.id(), layer, cloud)),
            _ => None,
        })
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = &ShapeRange<'a>> + Clone {
        self.layers.iter().flat_map(|layer| match &layer.content {
            Content::Shapes(_, pieces) => &pieces[..],
            _ => &[],
        })
    }

    /// The place in `sources` of a layer's first tally.
    pub fn counts_slot(&mut self, layer: LayerId) -> usize {
        self.sources.iter().position(|&own| own == layer).unwrap_or_else(|| self.add_counts_slot(layer))
    }

    pub fn add_counts_slot(&mut self, layer: LayerId) -> usize {
        self.sources.push(layer);
        self.sources.len() - 1
    }

    /// The columns that the frame counts, in the order of their places in the tallies.
    pub(super) fn charts(&self) -> impl Iterator<Item = &Shared<Column>> {
        self.clouds().flat_map(|(.., cloud)| &cloud.point_attributes.charts)
    }

    /// The words of the tallies that are read back.
    pub(super) fn count_words(&self) -> u32 {
        LayerCounts::of_layer(self.sources.len())
            + self.clouds().map(|(.., cloud)| cloud.point_attributes.chart_words()).sum::<u32>()
    }

    pub fn is_moving(&self) -> bool {
        self.clouds().any(|(.., cloud)| cloud.set.is_moving())
    }
}

/// One way of painting a source layer. It takes one draw for each page.
pub struct StyleLayer<'a> {
    /// Index into the scene's `sources`.
    pub source: usize,
    /// One for each class of its pieces. Other content has one.
    pub paints: Vec<Paint>,
    pub stroke: Stroke,
    /// Its discs have a darker rim in place of a stroke.
    pub has_rim: bool,
    pub purpose: Purpose,
    /// For shapes that have paints of their own: what those mean, and the most that they multiply the radius by.
    pub coloring: Coloring,
    pub growth: f32,
    pub content: Content<'a>,
}

/// What the shapes of a style layer are sifted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Both,
    Counting,
    Drawing,
}

impl<'a> StyleLayer<'a> {
    pub fn new(source: usize, paints: Vec<Paint>, content: Content<'a>) -> Self {
        let (stroke, purpose, coloring) = (Stroke::default(), Purpose::Both, Coloring::None);
        Self { source, paints, stroke, has_rim: false, purpose, coloring, growth: 1.0, content }
    }

    /// How far its paint may extend from a shape, in pixels.
    pub fn reach(&self, kind: Kind, scale: f64) -> f64 {
        let widest =
            self.paints.iter().map(|&paint| radius_of(kind, paint) + paint.edge_width).fold(0.0, f32::max);
        let corners = self.stroke.miter_limit.map_or(1.0, |limit| limit.max(1.5));
        let corners = if self.stroke.cap == Cap::Square { corners.max(1.5) } else { corners };
        if kind == Kind::Fill { 0.0 } else { f64::from(widest * self.growth * corners) * scale + 1.0 }
    }
}

pub enum Content<'a> {
    Shapes(Kind, Vec<ShapeRange<'a>>),
    Points(PointLayer<'a>),
    /// In the pixels of the whole view.
    Sprites(&'a [Sprite]),
    Patches(Vec<Patch<'a>>),
}

/// A raster tile or, without an image, the layer's colour.
pub struct Patch<'a> {
    pub tile: TileId,
    pub placement: Placement,
    pub image: Option<&'a Texture>,
}

#[derive(Clone, Copy)]
pub struct PointLayer<'a> {
    /// Its source layer, and which of that one's ways of drawing points it is.
    pub name: (LayerId, usize),
    pub set: &'a PointSet,
    pub render_params: PointRenderParams,
    pub point_attributes: &'a PointAttributes,
    /// The host's count of the chunks that found no room.
    pub cpu_counts: Option<&'a CpuCounts>,
}

pub(super) type PointLayerId = ((LayerId, usize), bool);

impl PointLayer<'_> {
    pub(super) fn id(&self) -> PointLayerId {
        (self.name, self.render_params.mode == PointMode::Dots)
    }
}

/// A style layer's share of one placed batch.
#[derive(Clone, Copy)]
pub struct ShapeRange<'a> {
    pub placement: Placement,
    pub chunks: &'a [StoredChunk],
    /// The number of row 0 among the scene's features. Pieces of the same rows share it.
    pub first_feature: u32,
    /// Each row's own paint; 0 filters it out.
    pub paints: Option<Lookup<'a>>,
    /// Each row's class, from 1; 0 leaves it out. Without them, all are of the first.
    pub classes: Option<Lookup<'a>>,
    /// The places of its classes among the layer's paints.
    pub paint_range: [u32; 2],
    /// Multiplies the layer's opacity.
    pub strength: f32,
}

//! What a frame shows, and from where.

use glam::{UVec2, Vec2};
use mapsieve_analysis::{Coloring, Column};
use mapsieve_compute::gpu::Texture;
use mapsieve_core::Shared;
use mapsieve_core::trace::FrameKind;
use mapsieve_geo::{TileId, View};
use mapsieve_labels::Sprite;
use mapsieve_mesh::Kind;
use mapsieve_style::{Cap, Color, Finish, Paint, PointMode, Stroke};

use super::tables::Lookup;
use crate::passes::links::LinkLayer;
use crate::passes::points::{CpuCounts, HistogramPass, PointAttributes, PointRenderParams};
use crate::passes::{LayerCounts, Placement, Reach, ViewTransform};
use crate::store::{PointSet, ShapeStore, StoredChunk};

/// Names a source layer for as long as it is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayerId(pub u64);

impl LayerId {
    /// The layer of whatever is drawn but not counted.
    pub const UNCOUNTED: Self = Self(u64::MAX);
}

#[derive(Clone, Copy)]
pub struct Frame {
    /// The view that decides what survives the cull.
    pub cull: View,
    /// The view that decides where the survivors are drawn.
    pub view: View,
    /// The part of `view` that is drawn, in pixels.
    pub part_corner: UVec2,
    pub part_size: UVec2,
    /// The corners of the part's interior. The rest of it overlaps its neighbours.
    pub interior: [UVec2; 2],
    pub histogram_pass: HistogramPass,
    /// The clock of whatever moves.
    pub seconds: f64,
    pub kind: FrameKind,
    /// Whether the last picture stays while pipelines compile. Otherwise the frame waits for them.
    pub may_skip: bool,
}

impl Frame {
    /// The view of the pixels that are drawn.
    pub fn draw(self) -> View {
        self.view.part(self.part_corner, self.part_size)
    }

    pub(super) fn transform(self) -> ViewTransform {
        let (corner, size) = (self.part_corner, self.part_size);
        ViewTransform::new(self.view, corner, size)
    }

    /// The corners of the interior, in the part's pixels. At the view's edges they lie at infinity.
    pub(super) fn measured_pixels(self) -> [Vec2; 2] {
        let Self { part_corner, part_size, interior: [start, end], .. } = self;
        let [min, max] = [start, end].map(|corner| corner.as_vec2() - part_corner.as_vec2());
        // Further copies of the world repeat the first.
        let world = self.transform().world_pixels - part_corner.x as f32;
        let repeats_from = Vec2::new(
            if part_size == self.view.size || self.view.camera.is_turned() { f32::INFINITY } else { world },
            f32::INFINITY,
        );
        [
            Vec2::select(start.cmpeq(UVec2::ZERO), Vec2::NEG_INFINITY, min),
            Vec2::select(end.cmpge(self.view.size), Vec2::INFINITY, max).min(repeats_from),
        ]
    }
}

impl From<View> for Frame {
    fn from(view: View) -> Self {
        Self {
            cull: view,
            view,
            part_corner: UVec2::ZERO,
            part_size: view.size,
            interior: [UVec2::ZERO, view.size],
            histogram_pass: HistogramPass::First,
            seconds: 0.0,
            kind: FrameKind::Normal,
            may_skip: false,
        }
    }
}

pub struct Scene<'a> {
    pub background: Color,
    pub store: &'a ShapeStore,
    /// The source layers that get a [`LayerCounts`].
    pub sources: Vec<LayerId>,
    /// One more than the greatest feature number of any range of shapes.
    pub features: u32,
    /// Whether any view of it may have shapes. Only those need several samples for each pixel.
    pub has_shapes: bool,
    /// The layers, in paint order.
    pub layers: Vec<StyleLayer<'a>>,
}

impl<'a> Scene<'a> {
    pub(super) fn point_layers(&self) -> impl Iterator<Item = (&StyleLayer<'a>, &PointLayer<'a>)> {
        self.layers.iter().filter_map(|layer| match &layer.content {
            Content::Points(point_layer) => Some((layer, point_layer)),
            _ => None,
        })
    }

    pub(super) fn shape_ranges(&self) -> impl Iterator<Item = &ShapeRange<'a>> + Clone {
        self.layers.iter().flat_map(|layer| match &layer.content {
            Content::Shapes(_, shape_ranges) => &shape_ranges[..],
            _ => &[],
        })
    }

    /// The place in `sources` of a layer's first counts, which are added if it has none.
    pub fn counts_slot(&mut self, layer: LayerId) -> usize {
        self.sources.iter().position(|&id| id == layer).unwrap_or_else(|| self.add_counts_slot(layer))
    }

    pub fn add_counts_slot(&mut self, layer: LayerId) -> usize {
        self.sources.push(layer);
        self.sources.len() - 1
    }

    /// The columns that the frame counts, in the order of their places in the frame's counts.
    pub(super) fn charts(&self) -> impl Iterator<Item = &Shared<Column>> {
        self.point_layers().flat_map(|(_, point_layer)| &point_layer.point_attributes.charts)
    }

    /// The words of the frame's counts that are read back.
    pub(super) fn count_words(&self) -> u32 {
        LayerCounts::of_layer(self.sources.len())
            + self
                .point_layers()
                .map(|(_, point_layer)| point_layer.point_attributes.chart_words())
                .sum::<u32>()
    }

    pub fn is_moving(&self) -> bool {
        self.point_layers().any(|(_, point_layer)| point_layer.set.is_moving())
    }
}

/// One way of painting a source layer. It takes one draw for each page.
pub struct StyleLayer<'a> {
    /// What a GPU debugger and the profiler call its draws.
    pub name: &'a str,
    /// Index into the scene's `sources`.
    pub source: usize,
    /// A paint for each class of its shapes. Other content has one paint.
    pub paints: Vec<Paint>,
    pub stroke: Stroke,
    pub finish: Finish,
    pub form: Form,
    /// The texels of its icons or patterns, or the colours of its ramp.
    pub texels: Option<&'a Shared<Vec<u32>>>,
    /// Whether its discs have a darker rim in place of a stroke.
    pub has_rim: bool,
    pub purpose: Purpose,
    /// How the paints of individual shapes are read.
    pub coloring: Coloring,
    /// The most that the paint of an individual shape multiplies the radius by.
    pub max_size_factor: f32,
    pub content: Content<'a>,
}

/// What is made of each primitive of a style layer's shapes.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    /// The primitive itself.
    #[default]
    Plain,
    /// A prism on each triangle, with the heights of its paint.
    Extruded,
    /// The same, where the classes of rows are their heights: one more than the bits of an `f32`. This has the metres to a unit of those.
    Raised(f64),
    /// A disc on each vertex of a line.
    Vertices,
    /// A bell on each point or vertex, whose sum is coloured by a ramp.
    Heat,
}

impl Form {
    pub fn has_height(self) -> bool {
        matches!(self, Self::Extruded | Self::Raised(_))
    }

    /// The kind of shapes that those of `kind` are painted like.
    pub(super) fn painted_as(self, kind: Kind) -> Kind {
        if matches!(self, Self::Vertices | Self::Heat) { Kind::Marker } else { kind }
    }
}

/// What the shapes of a style layer are culled for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Both,
    Counting,
    Drawing,
}

impl<'a> StyleLayer<'a> {
    pub fn new(name: &'a str, source: usize, paints: Vec<Paint>, content: Content<'a>) -> Self {
        let (stroke, purpose, coloring) = (Stroke::default(), Purpose::Both, Coloring::None);
        Self {
            name,
            source,
            paints,
            stroke,
            finish: Finish::default(),
            form: Form::Plain,
            texels: None,
            has_rim: false,
            purpose,
            coloring,
            max_size_factor: 1.0,
            content,
        }
    }

    pub fn reach(&self, kind: Kind, view: View) -> Reach {
        let (kind, growth) = (self.form.painted_as(kind), if self.form == Form::Heat { 2.0 } else { 1.0 });
        let reach =
            |&paint: &Paint| radius_of(kind, paint) * growth + paint.edge_width + 2.0 * paint.offset.abs();
        let widest = self.paints.iter().map(reach).fold(0.0, f32::max);
        let corners = self.stroke.miter_limit.map_or(1.0, |limit| limit.max(1.5));
        let corners = if self.stroke.cap == Cap::Square { corners.max(1.5) } else { corners };
        let pixels = f64::from(widest * self.max_size_factor * corners) * view.scale + 1.0;
        Reach {
            pixels: if kind == Kind::Fill { 0.0 } else { pixels },
            translation: self.finish.translation.as_dvec2() * view.camera.resolution(),
            is_raised: self.form.has_height(),
        }
    }
}

pub enum Content<'a> {
    Shapes(Kind, Vec<ShapeRange<'a>>),
    Points(PointLayer<'a>),
    /// Glyphs, icons and plates, in the pixels of the whole view.
    Sprites(&'a [Sprite]),
    Patches(Vec<Patch<'a>>),
    /// A picture that is stretched over the whole view.
    Picture(&'a wgpu::TextureView),
}

/// A raster tile or, without an image, the layer's colour or pattern.
pub struct Patch<'a> {
    pub tile: TileId,
    pub placement: Placement,
    pub image: Option<&'a Texture>,
}

#[derive(Clone, Copy)]
pub struct PointLayer<'a> {
    pub layer: LayerId,
    /// Tells apart a layer's ways of drawing its points: 0 for the one that counts, or 1 more than a rule's index.
    pub rule: usize,
    pub set: &'a PointSet,
    pub render_params: PointRenderParams,
    pub point_attributes: &'a PointAttributes,
    /// The host's count of the chunks that do not fit on the GPU.
    pub cpu_counts: Option<&'a CpuCounts>,
    /// What is drawn in place of the points, in the mode for that.
    pub links: Option<LinkLayer<'a>>,
}

/// Identifies a [`PointLayer`] from frame to frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PointLayerId {
    layer: LayerId,
    rule: usize,
    is_dots: bool,
}

impl PointLayer<'_> {
    pub(super) fn id(&self) -> PointLayerId {
        let Self { layer, rule, .. } = *self;
        PointLayerId { layer, rule, is_dots: self.render_params.mode == PointMode::Dots }
    }
}

/// A style layer's share of one placed batch.
#[derive(Clone, Copy)]
pub struct ShapeRange<'a> {
    pub placement: Placement,
    pub chunks: &'a [StoredChunk],
    /// The number of row 0 among the scene's features. Ranges of the same rows share it.
    pub first_feature: u32,
    /// Each row's paint.
    pub paints: Option<Lookup<'a>>,
    /// A bit for each row, which is set if it passes the filters.
    pub passing: Option<Lookup<'a>>,
    /// Each row's class, counted from 1. Class 0 leaves the row out. Without this table, all rows are of
    /// class 1.
    pub classes: Option<Lookup<'a>>,
    /// The places of its classes among the layer's paints.
    pub paint_range: [u32; 2],
    /// Multiplies the layer's opacity.
    pub strength: f32,
}

/// The distance from a shape to the edge of its paint, in logical pixels, without a disc's stroke.
pub fn radius_of(kind: Kind, paint: Paint) -> f32 {
    match kind {
        Kind::Fill => 0.0,
        Kind::Line if paint.gap > 0.0 => paint.gap / 2.0 + paint.size,
        Kind::Line => paint.size / 2.0,
        Kind::Marker => paint.size,
    }
}

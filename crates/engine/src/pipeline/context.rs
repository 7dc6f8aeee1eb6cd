//! What the stages of a pipeline are given.

use mapsieve_analysis::{FeatureIndex, FilterSet, LabelExtent};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Shared, Waker};
use mapsieve_render::passes::points::{PointAttributes, PointView};
use mapsieve_style::{PointMode, Style};

/// What all layers share in one update.
pub struct Context<'a> {
    pub gpu: &'a Gpu,
    pub waker: &'a Waker,
    /// Whether frames may show estimates while the exact results are on their way.
    pub is_interactive: bool,
    pub zoom: f64,
    /// World units to a logical pixel.
    pub resolution: f64,
    pub view: Option<PointView>,
    /// The mode of the layers that have none of their own.
    pub point_mode: PointMode,
    pub label_extent: LabelExtent,
    /// Whether the picture has a legend of its own.
    pub has_legend: bool,
}

/// What one layer's pipeline works on, besides its query.
pub struct LayerInputs {
    pub index: Option<Shared<FeatureIndex>>,
    pub is_tiled: bool,
    /// How the user wants its points shown.
    pub mode: PointMode,
    /// So many of the last chunks are left out.
    pub hidden_chunks: usize,
    /// The layer that this one counts by area, once that is ready.
    pub counted: Option<CountedLayer>,
    /// The rules that draw the layer, if it is a file or a scene. Those of tiles run as each tile loads.
    pub rules: Option<StyleRules>,
}

#[derive(Clone, PartialEq)]
pub struct CountedLayer {
    pub index: Shared<FeatureIndex>,
    pub filters: FilterSet,
}

/// Some of a style's rules, by their places in it.
#[derive(Clone, PartialEq)]
pub struct StyleRules {
    pub style: Shared<Style>,
    pub rules: Vec<usize>,
}

/// What the attributes do to a layer's points, and to the dots that stand for its small shapes.
#[derive(Clone, Default, PartialEq)]
pub struct LayerPointAttributes {
    pub points: PointAttributes,
    pub dots: PointAttributes,
}

/// A part of a query that could not be carried out.
pub struct Problem<'a> {
    /// The field that it concerns, if it concerns one.
    pub field: Option<&'a str>,
    pub error: &'a Error,
}

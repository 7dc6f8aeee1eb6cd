//! One layer of an open source: its settings in effect, and what has been derived from them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_document::{Edit, LayerQuery, LayerSettings, Role, SourceEntry, SourceId};
use mapsieve_geo::View;
use mapsieve_render::draw::LayerId;
use mapsieve_render::passes::points::PointRenderParams;
use mapsieve_style::LayerStyle;

use crate::pipeline::AttributePipeline;

/// The most that a project may ask for as a radius or a width.
const MAX_PIXELS: f64 = 24.0;

/// A part of the query that the command line shares among all layers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueryPart {
    Label,
    Filter,
    Color,
    Size,
    Height,
    Time,
    Links,
}

impl QueryPart {
    pub const ALL: [Self; 7] =
        [Self::Label, Self::Filter, Self::Color, Self::Size, Self::Height, Self::Links, Self::Time];

    /// The field that this part of a query names. The typed filter names none.
    pub fn field(self, query: &LayerQuery) -> Option<&str> {
        match self {
            Self::Label => query.label_by.as_deref(),
            Self::Filter => None,
            Self::Color => query.color_by.as_ref().map(|encoding| &*encoding.field),
            Self::Size => query.size_by.as_ref().map(|encoding| &*encoding.field),
            Self::Height => query.height_by.as_ref().map(|heights| &*heights.field),
            Self::Links => query.link_field(),
            Self::Time => query.time.as_ref().map(|time| &*time.start),
        }
    }

    pub fn is_in(self, query: &LayerQuery) -> bool {
        self.field(query).is_some() || (self == Self::Filter && !query.filter.is_empty())
    }

    fn clear(self, query: &mut LayerQuery) {
        match self {
            Self::Label => query.label_by = None,
            Self::Filter => query.filter.clear(),
            Self::Color => query.color_by = None,
            Self::Size => query.size_by = None,
            Self::Height => query.height_by = None,
            Self::Time => query.time = None,
            Self::Links => (query.flows, query.tracks) = (None, None),
        }
    }
}

/// A number that no other layer or source has.
pub fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// How one layer of a file or a scene is about to be drawn.
#[derive(Clone, Copy)]
pub struct LayerView {
    /// `None` if the layer is hidden.
    pub view: Option<View>,
    pub params: PointRenderParams,
}

pub struct Layer {
    pub id: LayerId,
    pub source: SourceId,
    pub name: String,
    /// The document's settings, with the defaults that follow from the data.
    pub settings: LayerSettings,
    /// The default style of the layer, as `settings` change it.
    pub style: LayerStyle,
    /// The number of features that are loaded.
    pub resident: u64,
    /// Whether it has polygons that can be shown without their fill.
    pub has_outlines: bool,
    pub pipeline: AttributePipeline,
    /// Says which parts of the shared query were dropped, and why.
    pub notes: Vec<String>,
    /// Its polygons lie over points, so by default they are not filled.
    pub(crate) is_over_points: bool,
    pub(crate) shares_query: bool,
    /// The parts of the shared query that it lacks the fields for.
    pub(crate) dropped: Vec<QueryPart>,
}

impl Layer {
    pub(crate) fn new(entry: &SourceEntry, name: &str, style: LayerStyle) -> Self {
        let mut layer = Self {
            id: LayerId(next_serial()),
            source: entry.id,
            name: name.into(),
            settings: LayerSettings::default(),
            style,
            resident: 0,
            has_outlines: false,
            pipeline: AttributePipeline::default(),
            notes: Vec::new(),
            is_over_points: false,
            shares_query: false,
            dropped: Vec::new(),
        };
        layer.sync(entry);
        layer
    }

    /// Derives the settings in effect from the document's entry for the layer's source.
    pub(crate) fn sync(&mut self, entry: &SourceEntry) {
        let mut settings = entry.settings_of(&self.name);
        self.shares_query = entry.shares_query_with(&self.name);
        self.dropped.iter().filter(|_| self.shares_query).for_each(|part| part.clear(&mut settings.query));
        settings.filled = settings.filled.or(self.is_over_points.then_some(false));
        self.style.visible = !settings.hidden;
        self.style.custom_color = settings.color;
        self.style.custom_radius = settings.radius.map(|radius| radius.clamp(0.5, MAX_PIXELS) as f32);
        self.style.custom_width = settings.width.map(|width| width.clamp(0.0, MAX_PIXELS) as f32);
        self.style.outline = settings.outline;
        self.style.opacity = settings.opacity();
        self.style.filled = settings.filled.unwrap_or(true);
        self.pipeline.set_query(if entry.role == Role::Data {
            settings.query.clone()
        } else {
            LayerQuery::default()
        });
        self.settings = settings;
    }

    /// The width of its flows or tracks, in logical pixels.
    pub fn link_width(&self) -> f32 {
        self.style.custom_width.unwrap_or(if self.settings.query.flows.is_some() { 2.4 } else { 1.6 })
    }

    /// What the user knows it by.
    pub fn title(&self) -> &str {
        self.settings.title.as_deref().unwrap_or(&self.name)
    }

    /// The edit that gives the layer these settings.
    pub fn edit(&self, settings: LayerSettings) -> Edit {
        Edit::SetLayer { source: self.source, layer: self.name.clone(), settings: settings.into() }
    }
}

//! What a style makes of one tile: each feature's class for each rule, and its labels. It holds no triangles.

use std::collections::BTreeMap;

use glam::I64Vec2;
use mapsieve_core::Shared;
use mapsieve_geo::TileId;
use mapsieve_labels::{LabelBuilder, Labels};
use mapsieve_mesh::{Clip, Kind, ShapeBatch, Tessellator};
use mapsieve_style::{Classes, Classifier, FeatureContext, Rule, RuleKind, Style, Value};

use super::{TileFeature, TileLayer, Value as Tag};

/// A rule by its place in the style, on a layer by its place in the tile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleLayer {
    pub rule: usize,
    pub layer: usize,
}

pub struct TileStyleData {
    pub style: Shared<Style>,
    /// The zoom at which its filters were decided.
    pub zoom: u8,
    /// Rules that draw nothing of a layer are absent.
    pub classes: BTreeMap<RuleLayer, Classes>,

    pub labels: BTreeMap<RuleLayer, Labels>,
}

fn rules_for<'a>(style: &'a Style, layer: &'a TileLayer) -> impl Iterator<Item = (usize, &'a Rule)> {
    style.rules.iter().enumerate().filter(|(_, rule)| rule.source_layer.as_ref() == Some(&layer.name))
}

impl TileStyleData {
    pub fn new(style: &Shared<Style>, zoom: u8, id: TileId, layers: &[TileLayer]) -> Self {
        let _span = mapsieve_core::trace::span("style a tile").of_tile(id.z, id.x, id.y);
        let mut data = Self { style: style.clone(), zoom, classes: BTreeMap::new(), labels: BTreeMap::new() };
        for (layer_index, layer) in layers.iter().enumerate() {
            data.add(id, layer_index, layer);
        }
        data.classes.retain(|_, classes| !classes.classes.is_empty());
        data.labels.retain(|_, labels| !labels.is_empty());
        data
    }

    fn add(&mut self, id: TileId, layer_index: usize, layer: &TileLayer) {
        let style = self.style.clone();
        let (zoom, mut shape_rules, mut builders) = (self.zoom.into(), Vec::new(), Vec::new());
        for (index, rule) in rules_for(&style, layer) {
            match rule.kind {
                RuleKind::Symbol => builders.push((index, LabelBuilder::new(rule, Clip::tile(id)))),
                _ => shape_rules.push(index),
            }
        }
        let mut classifier = Classifier::new(&style, &shape_rules, zoom, layer.stored as usize);
        if classifier.reads_features() || !builders.is_empty() {
            for_each_feature(&style, id, layer, zoom, |TileFeature { row, paths, .. }, context| {
                classifier.add(*row as usize, context);
                for (_, builder) in &mut builders {
                    builder.add(*row, context, || {
                        paths.iter().map(|path| layer.path_in_world(id, path)).collect()
                    });
                }
            });
        }
        self.classes.extend(
            classifier.finish().map(|(rule, classes)| (RuleLayer { rule, layer: layer_index }, classes)),
        );
        self.labels.extend(
            builders
                .into_iter()
                .map(|(rule, builder)| (RuleLayer { rule, layer: layer_index }, builder.finish())),
        );
    }
}

/// Calls `visit` with each feature of a layer, and with what the style's expressions read of it.
fn for_each_feature(
    style: &Style,
    id: TileId,
    layer: &TileLayer,
    zoom: f64,
    mut visit: impl FnMut(&TileFeature, &FeatureContext<'_>),
) {
    let slots: Vec<_> =
        layer.keys.iter().map(|key| style.fields.iter().position(|field| field == key)).collect();
    let (values, mut fields): (Vec<_>, _) = (layer.values.iter().map(value_of).collect(), Vec::new());
    let reads_geometry = rules_for(style, layer).any(|(_, rule)| rule.reads_geometry());
    for feature in &layer.features {
        let paths: Vec<_> = feature
            .paths
            .iter()
            .filter(|_| reads_geometry)
            .map(|path| layer.path_in_world(id, path))
            .collect();
        fields.clear();
        fields.resize(style.fields.len(), Value::Null);
        for &[key, value] in &feature.tags {
            slots[key as usize].inspect(|&slot| fields[slot] = values[value as usize].clone());
        }
        visit(
            feature,
            &FeatureContext {
                zoom,
                fields: &fields,
                kind: Some(feature.kind),
                id: feature.id,
                paths: &paths,
                ..Default::default()
            },
        );
    }
}

fn value_of(tag: &Tag) -> Value {
    match *tag {
        Tag::String(ref text) => text.as_str().into(),
        Tag::Float(number) => Value::Number(number.into()),
        Tag::Double(number) => Value::Number(number),
        Tag::Int(number) | Tag::SInt(number) => Value::Number(number as f64),
        Tag::UInt(number) => Value::Number(number as f64),
        Tag::Bool(truth) => Value::Bool(truth),
        Tag::Null => Value::Null,
    }
}

/// The rings of the polygons that a style may draw as lines, without the edges where the tile cut them.
/// The batch has all `layers`, in their order.
pub fn outlines(style: &Style, id: TileId, layers: &[TileLayer]) -> ShapeBatch {
    let mut batch = ShapeBatch::default();
    for layer in layers {
        let is_outlined = rules_for(style, layer)
            .any(|(_, rule)| matches!(rule.kind, RuleKind::Line | RuleKind::Outline) || rule.draws_points());
        let is_cut = |a: &I64Vec2, b: &I64Vec2| {
            (0..2).any(|axis| a[axis] == b[axis] && !(1..layer.extent.into()).contains(&a[axis]))
        };
        let mut lines = Tessellator::new(&mut batch, &layer.name, Clip::tile(id));
        for feature in layer.features.iter().filter(|feature| is_outlined && feature.kind == Kind::Fill) {
            for ring in &feature.paths {
                let closed: Vec<_> = ring.iter().chain(ring.first()).copied().collect();
                for run in closed.chunk_by(|a, b| !is_cut(a, b)).filter(|run| run.len() > 1) {
                    lines.line(feature.row, &layer.path_in_world(id, run));
                }
            }
        }
        lines.finish();
    }
    batch
}

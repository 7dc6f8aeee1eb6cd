//! What a style makes of one tile: each feature's class for each rule, and its labels. It holds no triangles.

use std::collections::BTreeMap;

use glam::I64Vec2;
use mapsieve_core::Shared;
use mapsieve_geo::TileId;
use mapsieve_labels::{LabelBuilder, Labels};
use mapsieve_mesh::{Clip, Kind, ShapeBatch, Tessellator};
use mapsieve_style::{Classes, Classifier, FeatureContext, Rule, RuleKind, Style, Value};

use super::{TileFeature, TileLayer, Value as Tag};

pub struct TileStyleData {
    pub style: Shared<Style>,
    /// That at which its filters were decided.
    pub zoom: u8,
    /// Both by the rule, and the layer's place in the tile. Rules that draw nothing of it are absent.
    pub classes: BTreeMap<(usize, usize), Classes>,
    pub labels: BTreeMap<(usize, usize), Labels>,
}

fn rules_for<'a>(style: &'a Style, layer: &'a TileLayer) -> impl Iterator<Item = (usize, &'a Rule)> + Clone {
    style.rules.iter().enumerate().filter(|(_, rule)| rule.source_layer.as_ref() == Some(&layer.name))
}

impl TileStyleData {
    pub fn new(style: &Shared<Style>, zoom: u8, id: TileId, layers: &[TileLayer]) -> Self {
        let _span = mapsieve_core::trace::span("style a tile");
        let mut style_data =
            Self { style: style.clone(), zoom, classes: BTreeMap::new(), labels: BTreeMap::new() };
        for (place, layer) in layers.iter().enumerate() {
            style_data.add(id, place, layer);
        }
        style_data.classes.retain(|_, own| !own.classes.is_empty());
        style_data.labels.retain(|_, own| !own.is_empty());
        style_data
    }

    fn add(&mut self, id: TileId, place: usize, layer: &TileLayer) {
        let style = self.style.clone();
        let (mut shapes, mut texts) = (Vec::new(), Vec::new());
        for (index, rule) in rules_for(&style, layer) {
            match rule.kind {
                RuleKind::Text => texts.push((index, LabelBuilder::new(rule, Clip::tile(id)))),
                _ if rule.is_uniform() => {
                    _ = self.classes.insert((index, place), Classes::uniform(rule, self.zoom.into()));
                }
                _ => shapes.push((index, Classifier::default(), vec![0; layer.stored as usize])),
            }
        }
        if shapes.is_empty() && texts.is_empty() {
            return;
        }
        let slots: Vec<_> =
            layer.keys.iter().map(|key| style.fields.iter().position(|field| field == key)).collect();
        let (values, mut fields): (Vec<_>, _) = (layer.values.iter().map(value_of).collect(), Vec::new());
        for TileFeature { row, id: feature_id, kind, paths, tags } in &layer.features {
            fields.clear();
            fields.resize(style.fields.len(), Value::Null);
            for &[key, value] in tags {
                slots[key as usize].inspect(|&slot| fields[slot] = values[value as usize].clone());
            }
            let facts = FeatureContext {
                zoom: self.zoom.into(),
                fields: &fields,
                kind: Some(*kind),
                id: *feature_id,
            };
            for (index, classifier, numbers) in &mut shapes {
                numbers[*row as usize] = classifier.number(&style.rules[*index], &facts);
            }
            for (_, label_builder) in &mut texts {
                label_builder
                    .add(*row, &facts, || paths.iter().map(|path| layer.path_in_world(id, path)).collect());
            }
        }
        self.classes
            .extend(shapes.into_iter().map(|(index, own, numbers)| ((index, place), own.finish(numbers))));
        self.labels.extend(texts.into_iter().map(|(index, own)| ((index, place), own.finish())));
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
        let is_outlined =
            rules_for(style, layer).any(|(_, rule)| matches!(rule.kind, RuleKind::Line | RuleKind::Outline));
        let is_cut = |a: &I64Vec2, b: &I64Vec2| {
            (0..2).any(|axis| a[axis] == b[axis] && !(1..layer.extent.into()).contains(&a[axis]))
        };
        let mut lines = Tessellator::new(&mut batch, &layer.name, Clip::tile(id));
        for feature in layer.features.iter().filter(|feature| is_outlined && feature.kind == Kind::Fill) {
            for ring in &feature.paths {
                let closed: Vec<_> = ring.iter().chain(ring.first()).copied().collect();
                for stretch in closed.chunk_by(|a, b| !is_cut(a, b)).filter(|stretch| stretch.len() > 1) {
                    lines.line(feature.row, &layer.path_in_world(id, stretch));
                }
            }
        }
        lines.finish();
    }
    batch
}

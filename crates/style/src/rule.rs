//! One layer of a style: which features it draws, and with what paint at a zoom.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mapsieve_mesh::Kind;

use super::curve::{Curve, Easing, Stop};
use super::expression::{Expression, FeatureContext};
use super::value::mix;
use super::{Cap, Class, Paint, Property, Stroke, Value};

/// The greatest size in logical pixels. Wider paint is drawn at this size.
const MAX_SIZE: f32 = 1024.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Background,
    Fill,
    /// The edges of a fill.
    Outline,
    Line,
    Circle,
    Text,
    Raster,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// The `id` of its layer in the style.
    pub name: String,
    pub kind: RuleKind,
    /// The line of the style's text on which its type stands.
    pub line: usize,
    /// The name of one of the style's sources.
    pub source: String,
    pub source_layer: Option<String>,
    pub zooms: Range<f64>,
    filter: Expression,
    /// Each property as a curve over the zoom. The expressions at its stops depend on the feature alone.
    properties: BTreeMap<Property, Curve<Expression>>,
    /// The class of every feature, or `None` if their paints differ.
    pub common_class: Option<Class>,
}

impl Rule {
    pub(super) fn new(kind: RuleKind, filter: Expression, given: BTreeMap<Property, Expression>) -> Self {
        let mut properties: BTreeMap<_, _> =
            given.into_iter().map(|(key, expression)| (key, by_zoom(expression))).collect();
        for paint in Property::PAINTS {
            properties.entry(paint).or_insert(Curve::constant(Expression::Literal(Value::Null)));
        }
        let mut rule = Self {
            name: String::new(),
            kind,
            line: 0,
            source: String::new(),
            source_layer: None,
            zooms: 0.0..24.0,
            filter,
            properties,
            common_class: None,
        };
        let varies = rule.paints().flat_map(|(_, curve)| curve.outputs()).any(Expression::reads_feature);
        rule.common_class = (!varies).then(|| rule.class_of(&FeatureContext::default()));
        rule
    }

    fn paints(&self) -> impl Iterator<Item = (&Property, &Curve<Expression>)> {
        self.properties.iter().take(Property::PAINTS.len())
    }

    pub fn keeps(&self, feature: &FeatureContext<'_>) -> bool {
        let draws = match self.kind {
            RuleKind::Fill | RuleKind::Outline => |kind| kind == Kind::Fill,
            RuleKind::Line => |kind| kind != Kind::Marker,
            RuleKind::Circle => |kind| kind == Kind::Marker,
            _ => |_| true,
        };
        feature.kind.is_none_or(draws) && self.filter.holds(feature)
    }

    /// Whether it draws every feature alike, so that none has to be read.
    pub(super) fn is_uniform(&self) -> bool {
        self.common_class.is_some() && !self.filter.reads_feature() && self.kind != RuleKind::Outline
    }

    pub fn filters_by_zoom(&self) -> bool {
        self.filter.reads_zoom()
    }

    /// Whether the features that it draws, or the words and places of its labels, change with the zoom.
    pub fn chooses_by_zoom(&self) -> bool {
        let varies = |property| self.properties.get(&property).is_some_and(|curve| curve.stops.len() > 1);
        self.filters_by_zoom() || varies(Property::Text) || varies(Property::Placement)
    }

    /// Whether the paints of its features change with the zoom, differently from feature to feature.
    pub fn paints_by_zoom_and_feature(&self) -> bool {
        self.paints()
            .any(|(_, curve)| curve.stops.len() > 1 && curve.outputs().any(Expression::reads_feature))
    }

    /// The indices, among the style's fields, of those that it reads.
    pub fn fields(&self) -> BTreeSet<usize> {
        let mut slots = BTreeSet::new();
        for expression in self.properties.values().flat_map(Curve::outputs).chain([&self.filter]) {
            expression.walk(&mut |part| {
                slots.extend(if let Expression::Field(slot) = part { Some(*slot) } else { None });
            });
        }
        slots
    }

    /// A property's value for a feature. Null where the property is not set, or fails.
    pub fn value(&self, property: Property, feature: &FeatureContext<'_>) -> Value {
        let value = |curve: &Curve<Expression>| {
            let ([from, to], share) = curve.locate(feature.zoom);
            let first = curve.stops[from].output.value(feature)?;
            let second = curve.stops[to].output.value(feature);
            Some(second.and_then(|second| first.mixed(&second, share)).unwrap_or(first))
        };
        self.properties.get(&property).and_then(value).unwrap_or_default()
    }

    pub(super) fn class_of(&self, feature: &FeatureContext<'_>) -> Class {
        let mut values = Vec::with_capacity(self.paints().map(|(_, curve)| curve.stops.len()).sum());
        for (&paint, curve) in self.paints() {
            for stop in &curve.stops {
                values.push(match stop.output.value(&FeatureContext { zoom: stop.input, ..*feature }) {
                    Some(Value::Color(color)) => color,
                    Some(Value::Number(n)) if !n.is_nan() => [(n as f32).clamp(0.0, MAX_SIZE), 0.0, 0.0, 0.0],
                    _ => self.default_of(paint),
                });
            }
        }
        Class(values)
    }

    fn default_of(&self, paint: Property) -> [f32; 4] {
        let number = match (paint, self.kind) {
            (Property::Color, _) | (Property::EdgeColor, RuleKind::Circle) => return [0.0, 0.0, 0.0, 1.0],
            (Property::Size, RuleKind::Circle) => 5.0,
            (Property::Size, RuleKind::Text) => 16.0,
            (Property::Size | Property::Opacity | Property::EdgeOpacity, _) => 1.0,
            _ => 0.0,
        };
        [number, 0.0, 0.0, 0.0]
    }

    pub fn has(&self, property: Property) -> bool {
        self.properties.contains_key(&property)
    }

    pub fn stroke(&self, zoom: f64) -> Stroke {
        if self.kind != RuleKind::Line {
            return Stroke::default();
        }
        let value =
            |property| self.value(property, &FeatureContext { zoom: zoom.floor(), ..Default::default() });
        let lengths = value(Property::Dashes);
        let lengths = lengths.list().into_iter().flatten().filter_map(Value::number);
        let mut dashes: Vec<_> = lengths.map(|length| length.max(0.0) as f32).collect();
        // One length alone makes no pattern. An odd last dash runs on into the first.
        dashes.resize(if dashes.len() < 2 { 0 } else { dashes.len().next_multiple_of(2) }, 0.0);
        Stroke {
            cap: match value(Property::Cap).text() {
                Some("round") => Cap::Round,
                Some("square") => Cap::Square,
                _ => Cap::Butt,
            },
            miter_limit: match value(Property::Join).text() {
                Some("round") => None,
                Some("bevel") => Some(1.0),
                _ => Some(value(Property::MiterLimit).number().unwrap_or(2.0).clamp(1.0, 10.0) as f32),
            },
            dashes,
        }
    }

    pub fn paint(&self, class: &Class, zoom: f64) -> Paint {
        let paint = self.solid_paint(class, zoom);
        if !self.has(Property::Dashes) {
            return paint;
        }
        // Dashes stay on the ground within a whole zoom, or they would run along the line as it grows.
        let width = Some(self.solid_paint(class, zoom.floor()).size).filter(|&width| width > 0.0);
        Paint { dash_unit: width.unwrap_or(paint.size) * zoom.fract().exp2() as f32, ..paint }
    }

    /// The paint of a background or a raster. `None` outside its zooms.
    pub fn plain_paint(&self, zoom: f64) -> Option<Paint> {
        self.common_class.as_ref().filter(|_| self.zooms.contains(&zoom)).map(|class| self.paint(class, zoom))
    }

    fn solid_paint(&self, class: &Class, zoom: f64) -> Paint {
        let (mut values, mut stops) = ([[0.0; 4]; Property::PAINTS.len()], &class.0[..]);
        for (value, (_, curve)) in values.iter_mut().zip(self.paints()) {
            let ([from, to], share) = curve.locate(zoom);
            *value = mix(stops[from], stops[to], share);
            stops = &stops[curve.stops.len()..];
        }
        let [color, _, _, _, _, edge_color, ..] = values;
        let [_, opacity, size, gap, blur, _, edge_width, edge_opacity] = values.map(|[number, ..]| number);
        let faded = |color: [f32; 4], opacity: f32| color.map(|channel| channel * opacity.min(1.0));
        Paint {
            color: faded(if self.kind == RuleKind::Outline { edge_color } else { color }, opacity),
            edge_color: faded(edge_color, if self.kind == RuleKind::Circle { edge_opacity } else { opacity }),
            size,
            gap,
            blur,
            edge_width,
            dash_unit: 0.0,
        }
    }
}

/// Lifts the zoom out of an expression. Where it is not the input of the outermost curve, whole zooms are sampled.
fn by_zoom(expression: Expression) -> Curve<Expression> {
    match expression {
        Expression::Curve(input, curve)
            if matches!(*input, Expression::Zoom) && !curve.outputs().any(Expression::reads_zoom) =>
        {
            curve
        }
        nested if nested.reads_zoom() => Curve {
            easing: Easing::Exponential(1.0),
            stops: (0..=22).map(|zoom| Stop { input: zoom.into(), output: nested.clone() }).collect(),
        },
        plain => Curve::constant(plain),
    }
}

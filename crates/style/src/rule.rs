//! One layer of a style: which features it draws, and with what paint at a zoom.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use mapsieve_core::Shared;
use mapsieve_geo::Camera;
use mapsieve_mesh::Kind;

use super::curve::{Curve, Easing, Stop};
use super::expression::{Expression, FeatureContext};
use super::value::{mix, premultiplied};
use super::{Cap, Class, Finish, Images, Paint, Property, RAMP_COLORS, Stroke, Value};

/// The greatest size in logical pixels. Wider paint is drawn at this size.
const MAX_SIZE: f32 = 1024.0;

/// The value of each paint property at one zoom.
struct PaintValues {
    given: [Option<(Property, [f32; 4])>; Property::PAINTS],
    kind: RuleKind,
}

impl PaintValues {
    fn color(&self, paint: Property) -> [f32; 4] {
        let given = self.given.iter().map_while(Option::as_ref).find(|(property, _)| *property == paint);
        given.map_or_else(|| default_of(paint, self.kind), |(_, value)| *value)
    }

    fn number(&self, paint: Property) -> f32 {
        self.color(paint)[0]
    }
}

fn default_of(paint: Property, kind: RuleKind) -> [f32; 4] {
    let number = match (paint, kind) {
        (Property::Color | Property::IconColor, _) | (Property::EdgeColor, RuleKind::Circle) => {
            return [0.0, 0.0, 0.0, 1.0];
        }
        (Property::Size, RuleKind::Circle) => 5.0,
        (Property::Size, RuleKind::Symbol) => 16.0,
        (Property::Size, RuleKind::Heatmap) => 30.0,
        (
            Property::Size
            | Property::IconSize
            | Property::Weight
            | Property::Intensity
            | Property::Opacity
            | Property::EdgeOpacity
            | Property::IconOpacity,
            _,
        ) => 1.0,
        _ => 0.0,
    };
    [number, 0.0, 0.0, 0.0]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Background,
    Fill,
    /// The edges of a fill.
    Outline,
    Extrusion,
    Line,
    Circle,
    Heatmap,
    Symbol,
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
    pub images: Arc<Images>,
    /// The premultiplied colours of its gradient or its heatmap.
    pub ramp: Option<Shared<Vec<u32>>>,
    /// Whether its labels are placed with more care than MapLibre takes, as those of the built-in styles are.
    pub is_tidy: bool,
}

impl Rule {
    pub(super) fn new(
        kind: RuleKind,
        filter: Expression,
        mut given: BTreeMap<Property, Expression>,
        images: Arc<Images>,
    ) -> Self {
        let ramp = given.remove(&Property::Ramp).map(|colors| Shared::new(ramp_of(&colors)));
        given.extend(
            (ramp.is_some() && kind == RuleKind::Line).then_some((Property::Length, Expression::Length)),
        );
        let mut rule = Self {
            name: String::new(),
            kind,
            line: 0,
            source: String::new(),
            source_layer: None,
            zooms: 0.0..24.0,
            filter,
            properties: given.into_iter().map(|(key, expression)| (key, by_zoom(expression))).collect(),
            common_class: None,
            images,
            ramp,
            is_tidy: false,
        };
        let varies = rule.paints().flat_map(|(_, curve)| curve.outputs()).any(Expression::reads_feature);
        rule.common_class = (!varies).then(|| rule.class_of(&FeatureContext::default()));
        rule
    }

    fn paints(&self) -> impl Iterator<Item = (&Property, &Curve<Expression>)> {
        self.properties.iter().take_while(|(property, _)| property.is_paint())
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.properties.values().flat_map(Curve::outputs).chain([&self.filter])
    }

    pub fn keeps(&self, feature: &FeatureContext<'_>) -> bool {
        let draws = match self.kind {
            RuleKind::Fill | RuleKind::Outline | RuleKind::Extrusion => |kind| kind == Kind::Fill,
            RuleKind::Line => |kind| kind != Kind::Marker,
            _ => |_| true,
        };
        feature.kind.is_none_or(draws) && self.filter.holds(feature)
    }

    /// Whether it draws every feature alike, so that none has to be read.
    pub(super) fn is_uniform(&self) -> bool {
        self.common_class.is_some() && !self.filter.reads_feature() && self.kind != RuleKind::Outline
    }

    /// Whether it draws something at each point or vertex.
    pub fn draws_points(&self) -> bool {
        matches!(self.kind, RuleKind::Circle | RuleKind::Heatmap)
    }

    pub fn reads_geometry(&self) -> bool {
        self.expressions().any(Expression::reads_geometry)
    }

    /// Whether a property differs from feature to feature.
    pub fn varies(&self, property: Property) -> bool {
        self.properties.get(&property).is_some_and(|curve| curve.outputs().any(Expression::reads_feature))
    }

    pub fn filters_by_zoom(&self) -> bool {
        self.filter.reads_zoom()
    }

    /// Whether the features that it draws, or the words and places of its labels, change with the zoom.
    pub fn chooses_by_zoom(&self) -> bool {
        let varies = |property| self.properties.get(&property).is_some_and(|curve| curve.stops.len() > 1);
        self.filters_by_zoom()
            || [Property::Text, Property::Icon, Property::Placement].into_iter().any(varies)
    }

    /// Whether the paints of its features change with the zoom, differently from feature to feature.
    pub fn paints_by_zoom_and_feature(&self) -> bool {
        self.paints()
            .any(|(_, curve)| curve.stops.len() > 1 && curve.outputs().any(Expression::reads_feature))
    }

    /// The indices, among the style's fields, of those that it reads.
    pub fn fields(&self) -> BTreeSet<usize> {
        let mut slots = BTreeSet::new();
        for expression in self.expressions() {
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
                let value = stop.output.value(&FeatureContext { zoom: stop.input, ..*feature });
                values.push(
                    value
                        .and_then(|value| self.packed(paint, &value))
                        .unwrap_or(default_of(paint, self.kind)),
                );
            }
        }
        Class(values)
    }

    fn packed(&self, paint: Property, value: &Value) -> Option<[f32; 4]> {
        let (least, most) = match paint {
            // In two digits, which stay exact as classes are rounded.
            Property::Pattern => {
                let number = self.images.number_of(&value.to_text())? + 1;
                return Some([(number % 256) as f32, (number / 256) as f32, 0.0, 0.0]);
            }
            Property::LineOffset => (-MAX_SIZE, MAX_SIZE),
            Property::Base | Property::Height | Property::Length | Property::Weight => (0.0, 1e12),
            _ => (0.0, MAX_SIZE),
        };
        match *value {
            Value::Color(color) => Some(color),
            Value::Number(number) if !number.is_nan() => {
                Some([(number as f32).clamp(least, most), 0.0, 0.0, 0.0])
            }
            _ => None,
        }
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

    pub fn finish(&self, camera: Camera) -> Finish {
        let value =
            |property| self.value(property, &FeatureContext { zoom: camera.zoom, ..Default::default() });
        let is = |property, word| value(property).text() == Some(word);
        let shift = value(Property::Translate).pair().clamp_length_max(MAX_SIZE);
        Finish {
            translation: if is(Property::TranslateAnchor, "viewport") {
                camera.right().as_vec2().rotate(shift)
            } else {
                shift
            },
            lies_flat: is(Property::PitchAlignment, "map") || self.kind == RuleKind::Heatmap,
            shrinks: !is(Property::PitchScale, "viewport"),
            has_even_walls: value(Property::VerticalGradient) == Value::Bool(false),
            is_blocky: is(Property::Resampling, "nearest"),
        }
    }

    pub fn paint(&self, class: &Class, zoom: f64) -> Paint {
        let paint = self.solid_paint(class, zoom);
        if !self.has(Property::Dashes) && paint.pattern.is_none() {
            return paint;
        }
        // Dashes and patterns stay on the ground within a whole zoom, or they would run along the line as it grows.
        let width = Some(self.solid_paint(class, zoom.floor()).size).filter(|&width| width > 0.0);
        Paint { dash_unit: width.unwrap_or(paint.size) * zoom.fract().exp2() as f32, ..paint }
    }

    /// The paint of a background or a raster. `None` outside its zooms.
    pub fn plain_paint(&self, zoom: f64) -> Option<Paint> {
        self.common_class.as_ref().filter(|_| self.zooms.contains(&zoom)).map(|class| self.paint(class, zoom))
    }

    fn values(&self, class: &Class, zoom: f64) -> PaintValues {
        let (mut given, mut stops) = ([None; Property::PAINTS], &class.0[..]);
        for (value, (&paint, curve)) in given.iter_mut().zip(self.paints()) {
            let ([from, to], share) = curve.locate(zoom);
            *value = Some((
                paint,
                mix(stops[from], stops[to], if paint == Property::Pattern { 0.0 } else { share }),
            ));
            stops = &stops[curve.stops.len()..];
        }
        PaintValues { given, kind: self.kind }
    }

    fn solid_paint(&self, class: &Class, zoom: f64) -> Paint {
        let values = self.values(class, zoom);
        let (opacity, edge_color, [low, high, ..]) = (
            values.number(Property::Opacity),
            values.color(Property::EdgeColor),
            values.color(Property::Pattern),
        );
        let pattern =
            ((low + 256.0 * high) as usize).checked_sub(1).and_then(|number| self.images.get(number));
        let color = match (self.kind, values.color(Property::Color)) {
            (RuleKind::Outline, _) => edge_color,
            // Images and ramps bring their own colours.
            _ if self.has(Property::Pattern) => [f32::from(pattern.is_some()); 4],
            _ if self.ramp.is_some() => [1.0; 4],
            (RuleKind::Extrusion, [red, green, blue, _]) => [red, green, blue, 1.0],
            (_, color) => color,
        };
        let edge_opacity =
            if self.kind == RuleKind::Circle { values.number(Property::EdgeOpacity) } else { opacity };
        Paint {
            color: premultiplied(color, opacity),
            edge_color: premultiplied(edge_color, edge_opacity),
            size: values.number(Property::Size),
            gap: values.number(Property::Gap),
            blur: values.number(Property::Blur),
            edge_width: values.number(Property::EdgeWidth),
            dash_unit: 0.0,
            offset: values.number(Property::LineOffset),
            heights: [Property::Base, Property::Height].map(|height| values.number(height)),
            weight: values.number(Property::Weight) * values.number(Property::Intensity),
            length: values.number(Property::Length),
            pattern: pattern.filter(|_| self.kind != RuleKind::Outline),
        }
    }

    /// The paint of a symbol's icon. Its size is a factor.
    pub fn icon_paint(&self, class: &Class, zoom: f64) -> Paint {
        let values = self.values(class, zoom);
        let [color, edge_color] = [Property::IconColor, Property::IconEdgeColor]
            .map(|color| premultiplied(values.color(color), values.number(Property::IconOpacity)));
        let [size, blur, edge_width] = [Property::IconSize, Property::IconBlur, Property::IconEdgeWidth]
            .map(|length| values.number(length));
        Paint { color, size, blur, edge_color, edge_width, ..Default::default() }
    }
}

fn ramp_of(colors: &Expression) -> Vec<u32> {
    let color = |step: u32| {
        let ramp_input = f64::from(step) / f64::from(RAMP_COLORS - 1);
        let Some(Value::Color(color)) = colors.value(&FeatureContext { ramp_input, ..Default::default() })
        else {
            return 0;
        };
        u32::from_le_bytes(premultiplied(color, 1.0).map(|channel| (255.0 * channel).round() as u8))
    };
    (0..RAMP_COLORS).map(color).collect()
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

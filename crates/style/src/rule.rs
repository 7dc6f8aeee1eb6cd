//! One layer of a style: which features it draws, and with what paint at a zoom.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mapsieve_mesh::Kind;

use super::curve::{Curve, Easing};
use super::expression::{Expression, FeatureContext};
use super::value::mix;
use super::{Class, Property, Value};

/// Logical pixels. Wider paint is drawn at this size.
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

/// Colours are premultiplied and have their opacity. Sizes are in logical pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Paint {
    pub color: [f32; 4],
    pub size: f32,
    pub gap: f32,
    pub blur: f32,
    pub edge_color: [f32; 4],
    pub edge_width: f32,
    /// What the lengths of dashes are multiples of.
    pub dash_unit: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cap {
    #[default]
    Round,
    Butt,
    Square,
}

/// How a line ends, turns and breaks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stroke {
    pub cap: Cap,
    /// Sharper joins are bevelled. Without it they are all round.
    pub miter_limit: Option<f32>,
    /// Dashes and gaps in turn, in even number.
    pub dashes: Vec<f32>,
}

impl Paint {
    #[must_use]
    pub fn faded(self, opacity: f32) -> Self {
        let [color, edge_color] =
            [self.color, self.edge_color].map(|own| own.map(|channel| channel * opacity));
        Self { color, edge_color, ..self }
    }

    /// The most opaque of several, with the greatest of their sizes.
    pub fn strongest(all: &[Self]) -> Self {
        let most = |of: fn(&Self) -> f32| all.iter().map(of).fold(0.0, f32::max);
        let opaque =
            all.iter().rev().max_by(|a, b| a.color[3].total_cmp(&b.color[3])).copied().unwrap_or_default();
        Self { size: most(|own| own.size), edge_width: most(|own| own.edge_width), ..opaque }
    }

    pub fn shows(self) -> bool {
        (self.color[3] > 0.0 && self.size > 0.0) || (self.edge_color[3] > 0.0 && self.edge_width > 0.0)
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub kind: RuleKind,
    /// Of the style's text.
    pub line: usize,
    /// The name of one of the style's sources.
    pub source: String,
    pub source_layer: Option<String>,
    pub zooms: Range<f64>,
    filter: Expression,
    /// Each by zoom. The expressions at its stops depend on the feature alone.
    properties: BTreeMap<Property, Curve<Expression>>,
    /// Of every feature, unless their paints differ.
    pub common: Option<Class>,
}

impl Rule {
    pub(super) fn new(kind: RuleKind, filter: Expression, given: BTreeMap<Property, Expression>) -> Self {
        let mut properties: BTreeMap<_, _> =
            given.into_iter().map(|(key, own)| (key, by_zoom(own))).collect();
        for paint in Property::PAINTS {
            properties.entry(paint).or_insert(Curve::constant(Expression::Literal(Value::Null)));
        }
        let mut rule = Self {
            kind,
            line: 0,
            source: String::new(),
            source_layer: None,
            zooms: 0.0..24.0,
            filter,
            properties,
            common: None,
        };
        let varies = rule.paints().flat_map(|(_, curve)| &curve.stops).any(|stop| stop.1.reads_feature());
        rule.common = (!varies).then(|| rule.class_of(&FeatureContext::default()));
        rule
    }

    fn paints(&self) -> impl Iterator<Item = (&Property, &Curve<Expression>)> {
        self.properties.iter().take(Property::PAINTS.len())
    }

    pub fn keeps(&self, facts: &FeatureContext<'_>) -> bool {
        let draws = match self.kind {
            RuleKind::Fill | RuleKind::Outline => |kind| kind == Kind::Fill,
            RuleKind::Line => |kind| kind != Kind::Marker,
            RuleKind::Circle => |kind| kind == Kind::Marker,
            _ => |_| true,
        };
        facts.kind.is_none_or(draws) && self.filter.holds(facts)
    }

    /// Whether it draws every feature alike, so that none has to be read.
    pub fn is_uniform(&self) -> bool {
        self.common.is_some() && !self.filter.reads_feature() && self.kind != RuleKind::Outline
    }

    pub fn filters_by_zoom(&self) -> bool {
        self.filter.reads_zoom()
    }

    /// Whether the features that it draws, or the words and places of its labels, change with the zoom.
    pub fn chooses_by_zoom(&self) -> bool {
        let varies = |property| self.properties.get(&property).is_some_and(|curve| curve.stops.len() > 1);
        self.filters_by_zoom() || varies(Property::Text) || varies(Property::Placement)
    }

    /// Whether the paints of its features change with the zoom, each in its own way.
    pub fn paints_by_zoom_and_feature(&self) -> bool {
        self.paints()
            .any(|(_, own)| own.stops.len() > 1 && own.stops.iter().any(|stop| stop.1.reads_feature()))
    }

    /// The places among the style's fields of those that it reads.
    pub fn fields(&self) -> BTreeSet<usize> {
        let (mut slots, stops) = (BTreeSet::new(), self.properties.values().flat_map(|curve| &curve.stops));
        for expression in stops.map(|stop| &stop.1).chain([&self.filter]) {
            expression.walk(&mut |part| {
                slots.extend(if let Expression::Field(slot) = part { Some(*slot) } else { None });
            });
        }
        slots
    }

    /// Null where it is not set, or fails.
    pub fn value(&self, property: Property, facts: &FeatureContext<'_>) -> Value {
        let value = |curve: &Curve<Expression>| {
            let ([from, to], share) = curve.locate(facts.zoom);
            let first = curve.stops[from].1.value(facts)?;
            Some(
                curve.stops[to]
                    .1
                    .value(facts)
                    .and_then(|second| first.mixed(&second, share))
                    .unwrap_or(first),
            )
        };
        self.properties.get(&property).and_then(value).unwrap_or_default()
    }

    pub fn class_of(&self, facts: &FeatureContext<'_>) -> Class {
        let stops =
            self.paints().flat_map(|(&paint, curve)| curve.stops.iter().map(move |stop| (paint, stop)));
        let value = |(paint, (zoom, expression)): (Property, &(f64, Expression))| match expression
            .value(&FeatureContext { zoom: *zoom, ..*facts })
        {
            Some(Value::Color(color)) => color,
            Some(Value::Number(number)) if !number.is_nan() => {
                [(number as f32).clamp(0.0, MAX_SIZE), 0.0, 0.0, 0.0]
            }
            _ => self.default_of(paint),
        };
        Class(stops.map(value).collect())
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
        let dashes: Vec<_> = lengths
            .list()
            .into_iter()
            .flatten()
            .filter_map(Value::number)
            .map(|own| own.max(0.0) as f32)
            .collect();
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
            // An odd last dash runs on into the first.
            dashes: if dashes.len() < 2 {
                Vec::new()
            } else {
                [&dashes, &[0.0][..dashes.len() % 2]].concat()
            },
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

    /// For a background or a raster. `None` outside its zooms.
    pub fn plain_paint(&self, zoom: f64) -> Option<Paint> {
        self.common.as_ref().filter(|_| self.zooms.contains(&zoom)).map(|class| self.paint(class, zoom))
    }

    fn solid_paint(&self, class: &Class, zoom: f64) -> Paint {
        let (mut values, mut stops) = ([[0.0; 4]; Property::PAINTS.len()], &class.0[..]);
        for (value, (_, curve)) in values.iter_mut().zip(self.paints()) {
            let ([from, to], share) = curve.locate(zoom);
            *value = mix(stops[from], stops[to], share);
            stops = &stops[curve.stops.len()..];
        }
        let [
            color,
            [opacity, ..],
            [size, ..],
            [gap, ..],
            [blur, ..],
            edge_color,
            [edge_width, ..],
            [edge_opacity, ..],
        ] = values;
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
            if matches!(*input, Expression::Zoom) && !curve.stops.iter().any(|stop| stop.1.reads_zoom()) =>
        {
            curve
        }
        nested if nested.reads_zoom() => Curve {
            easing: Easing::Exponential(1.0),
            stops: (0..=22).map(|zoom| (zoom.into(), nested.clone())).collect(),
        },
        plain => Curve::constant(plain),
    }
}

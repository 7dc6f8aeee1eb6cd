//! An expression of a style, and its value for one feature.

use std::sync::Arc;

use glam::DVec2;
use mapsieve_mesh::Kind;

use super::curve::Curve;
use super::functions::Function;
use super::within::Polygons;
use super::{Images, Value};

/// What an expression can read: one feature, and the zoom.
#[derive(Clone, Copy, Default)]
pub struct FeatureContext<'a> {
    pub zoom: f64,
    /// The feature's values, in the order of the style's `fields`. Null where it has none.
    pub fields: &'a [Value],
    pub kind: Option<Kind>,
    pub id: Option<u64>,
    /// Its points, lines or rings in world coordinates. They are needed only by a style that `reads_geometry`.
    pub paths: &'a [Vec<DVec2>],
    /// The input of a ramp: the progress along a line, or the density of a heatmap.
    pub ramp_input: f64,
    /// Whether the fonts at hand can show a text. Without it, they are taken to.
    pub has_font_for: Option<fn(&str) -> bool>,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Literal(Value),
    Field(usize),
    Zoom,
    GeometryType,
    Id,
    RampInput,
    /// The length of the feature's longest path, in world units.
    Length,
    Within(Arc<Polygons>),
    /// The image with a name, or null if there is none.
    Image(Arc<Images>, Box<Self>),
    HasFontFor(Box<Self>),
    Call(Function, Vec<Self>),
    /// The first of the expressions whose value the conversion accepts.
    First(fn(&Value) -> Option<Value>, Vec<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    /// Conditions and outputs in turn, and last the fallback.
    Case(Vec<Self>),
    /// `parts` are the input, an output for each list of `labels`, and the fallback.
    Match {
        labels: Vec<Vec<Value>>,
        parts: Vec<Self>,
    },
    Curve(Box<Self>, Curve<Self>),
}

impl Expression {
    /// Evaluates it. `None` where that fails, such as when text is compared with a number.
    pub fn value(&self, feature: &FeatureContext<'_>) -> Option<Value> {
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Field(slot) => Some(feature.fields.get(*slot).cloned().unwrap_or_default()),
            Self::Zoom => Some(Value::Number(feature.zoom)),
            Self::GeometryType => {
                feature.kind.map(|kind| ["Polygon", "LineString", "Point"][kind as usize].into())
            }
            Self::Id => Some(feature.id.map_or(Value::Null, |id| Value::Number(id as f64))),
            Self::RampInput => Some(Value::Number(feature.ramp_input)),
            Self::Length => {
                let length = |path: &Vec<DVec2>| path.windows(2).map(|step| step[0].distance(step[1])).sum();
                feature.paths.iter().map(length).reduce(f64::max).map(Value::Number)
            }
            Self::Within(polygons) => Some(Value::Bool(match feature.kind {
                Some(Kind::Marker) => {
                    feature.paths.iter().flat_map(|path| path.chunks(1)).all(|at| polygons.hold(at))
                }
                Some(Kind::Line) => feature.paths.iter().all(|path| polygons.hold(path)),
                _ => false,
            })),
            Self::Image(images, name) => {
                let name = name.value(feature)?.to_text();
                Some(if images.has(&name) { Value::Image(name) } else { Value::Null })
            }
            Self::HasFontFor(text) => {
                let text = text.value(feature)?.to_text();
                Some(Value::Bool(feature.has_font_for.is_none_or(|has_font_for| has_font_for(&text))))
            }
            Self::Call(function, arguments) => match &arguments[..] {
                [only] => function(&[only.value(feature)?]),
                [first, second] => function(&[first.value(feature)?, second.value(feature)?]),
                all => {
                    function(&all.iter().map(|argument| argument.value(feature)).collect::<Option<Vec<_>>>()?)
                }
            },
            Self::First(convert, choices) => {
                choices.iter().find_map(|choice| convert(&choice.value(feature)?))
            }
            Self::All(terms) => Some(Value::Bool(terms.iter().all(|term| term.holds(feature)))),
            Self::Any(terms) => Some(Value::Bool(terms.iter().any(|term| term.holds(feature)))),
            Self::Case(parts) => {
                let (branches, fallback) = parts.as_chunks();
                let taken = branches.iter().find(|[condition, _]| condition.holds(feature));
                taken.map_or(&fallback[0], |[_, output]| output).value(feature)
            }
            Self::Match { labels, parts } => {
                let input = parts[0].value(feature)?;
                let branch = labels.iter().position(|values| values.contains(&input)).unwrap_or(labels.len());
                parts[1 + branch].value(feature)
            }
            Self::Curve(input, curve) => {
                let ([from, to], share) = curve.locate(input.value(feature)?.number()?);
                curve.stops[from].output.value(feature)?.mixed(&curve.stops[to].output.value(feature)?, share)
            }
        }
    }

    pub fn holds(&self, feature: &FeatureContext<'_>) -> bool {
        self.value(feature) == Some(Value::Bool(true))
    }

    /// Calls `visit` for the expression and all its parts.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Call(_, parts)
            | Self::First(_, parts)
            | Self::All(parts)
            | Self::Any(parts)
            | Self::Case(parts)
            | Self::Match { parts, .. } => parts.iter().for_each(|part| part.walk(visit)),
            Self::Image(_, part) | Self::HasFontFor(part) => part.walk(visit),
            Self::Curve(input, curve) => {
                input.walk(visit);
                curve.outputs().for_each(|output| output.walk(visit));
            }
            _ => {}
        }
    }

    pub fn reads_zoom(&self) -> bool {
        self.has(|part| matches!(part, Self::Zoom))
    }

    pub fn reads_feature(&self) -> bool {
        self.reads_geometry()
            || self.has(|part| {
                matches!(
                    part,
                    Self::Field(_) | Self::GeometryType | Self::Id | Self::RampInput | Self::HasFontFor(_)
                )
            })
    }

    pub fn reads_geometry(&self) -> bool {
        self.has(|part| matches!(part, Self::Length | Self::Within(_)))
    }

    fn has(&self, is_sought: fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= is_sought(part));
        found
    }
}

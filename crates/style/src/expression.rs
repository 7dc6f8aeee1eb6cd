//! An expression of a style, and its value for one feature.

use mapsieve_mesh::Kind;

use super::Value;
use super::curve::Curve;
use super::functions::Function;

/// What an expression can read: one feature, and the zoom.
#[derive(Clone, Copy, Default)]
pub struct FeatureContext<'a> {
    pub zoom: f64,
    /// The feature's values, in the order of the style's `fields`. Null where it has none.
    pub fields: &'a [Value],
    pub kind: Option<Kind>,
    pub id: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Literal(Value),
    Field(usize),
    Zoom,
    GeometryType,
    Id,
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
        self.has(|part| matches!(part, Self::Field(_) | Self::GeometryType | Self::Id))
    }

    fn has(&self, is_sought: fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= is_sought(part));
        found
    }
}

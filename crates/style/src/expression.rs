//! An expression of a style, and its value for one feature.

use mapsieve_mesh::Kind;

use super::Value;
use super::curve::Curve;
use super::functions::Function;

/// What an expression may ask.
#[derive(Clone, Copy, Default)]
pub struct FeatureContext<'a> {
    pub zoom: f64,
    /// In the order of the style's `fields`. Null where the feature has none.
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
    /// The first of them that the conversion accepts.
    First(fn(&Value) -> Option<Value>, Vec<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    /// Conditions and outputs in turn, and last the fallback.
    Case(Vec<Self>),
    /// The labels of each output; and the input, the outputs and the fallback.
    Match(Vec<Vec<Value>>, Vec<Self>),
    Curve(Box<Self>, Curve<Self>),
}

impl Expression {
    /// `None` where it fails, such as when text is compared with a number.
    pub fn value(&self, facts: &FeatureContext<'_>) -> Option<Value> {
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Field(slot) => Some(facts.fields.get(*slot).cloned().unwrap_or_default()),
            Self::Zoom => Some(Value::Number(facts.zoom)),
            Self::GeometryType => {
                facts.kind.map(|kind| ["Polygon", "LineString", "Point"][kind as usize].into())
            }
            Self::Id => Some(facts.id.map_or(Value::Null, |id| Value::Number(id as f64))),
            Self::Call(function, arguments) => match &arguments[..] {
                [only] => function(&[only.value(facts)?]),
                [first, second] => function(&[first.value(facts)?, second.value(facts)?]),
                all => function(&all.iter().map(|own| own.value(facts)).collect::<Option<Vec<_>>>()?),
            },
            Self::First(convert, choices) => choices.iter().find_map(|own| convert(&own.value(facts)?)),
            Self::All(terms) => Some(Value::Bool(terms.iter().all(|term| term.holds(facts)))),
            Self::Any(terms) => Some(Value::Bool(terms.iter().any(|term| term.holds(facts)))),
            Self::Case(parts) => {
                let (branches, fallback) = parts.as_chunks();
                let taken = branches.iter().find(|[condition, _]| condition.holds(facts));
                taken.map_or(&fallback[0], |[_, output]| output).value(facts)
            }
            Self::Match(labels, parts) => {
                let input = parts[0].value(facts)?;
                parts[1 + labels.iter().position(|own| own.contains(&input)).unwrap_or(labels.len())]
                    .value(facts)
            }
            Self::Curve(input, curve) => {
                let ([from, to], share) = curve.locate(input.value(facts)?.number()?);
                curve.stops[from].1.value(facts)?.mixed(&curve.stops[to].1.value(facts)?, share)
            }
        }
    }

    pub fn holds(&self, facts: &FeatureContext<'_>) -> bool {
        self.value(facts) == Some(Value::Bool(true))
    }

    /// Calls `visit` for it and all its parts.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Call(_, parts)
            | Self::First(_, parts)
            | Self::All(parts)
            | Self::Any(parts)
            | Self::Case(parts)
            | Self::Match(_, parts) => parts.iter().for_each(|part| part.walk(visit)),
            Self::Curve(input, curve) => {
                input.walk(visit);
                curve.stops.iter().for_each(|stop| stop.1.walk(visit));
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

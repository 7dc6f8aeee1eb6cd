//! Parses JSON into expressions.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::curve::{Curve, Easing, Stop};
use super::expression::{Expression, FeatureContext};
use super::within::Polygons;
use super::{Images, Value, functions};

/// The most parts in all of a style's expressions. Each use of a variable counts its parts again.
const MAX_PARTS: usize = 1_000_000;

pub enum ParseError {
    /// The expression may be valid, but uses something that is not drawn.
    Unsupported(String),
    Invalid(String),
}

pub type Parsed<T> = Result<T, ParseError>;

pub fn invalid<T>(cause: impl Into<String>) -> Parsed<T> {
    Err(ParseError::Invalid(cause.into()))
}

/// The type that an expression's value must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Any,
    Number,
    Color,
    Text,
    Numbers,
    /// Numbers that are interpolated, such as an offset.
    Pair,
    Texts,
    /// Names and pairs of numbers in turn.
    AnchorOffsets,
    /// One of some words.
    Word(&'static [&'static str]),
}

impl Type {
    fn accept(self, value: Value) -> Parsed<Value> {
        let all = |is_kind: fn(&Value) -> bool| value.list().is_some_and(|items| items.iter().all(is_kind));
        let expected = match self {
            _ if value == Value::Null => return Ok(value),
            Self::Color => match value.to_color() {
                Some(color) => return Ok(color),
                None => "a colour".into(),
            },
            Self::Number if value.number().is_none() => "a number".into(),
            Self::Numbers | Self::Pair if !all(|item| item.number().is_some()) => "a list of numbers".into(),
            Self::Texts if !all(|item| item.text().is_some()) => "a list of names".into(),
            Self::Word(words) if !value.text().is_some_and(|word| words.contains(&word)) => {
                format!("one of {}", words.join(", "))
            }
            _ => return Ok(value),
        };
        invalid(format!("expected {expected}, found '{}'", value.to_text()))
    }
}

#[derive(Default)]
pub struct Parser {
    /// The fields that the expressions so far read.
    pub fields: Vec<String>,
    /// The values of `global-state`.
    pub state: Map<String, Json>,
    pub images: Arc<Images>,
    /// The field that holds the ids of the features.
    pub id_field: Option<String>,
    /// The features of the specification that are used, and not drawn as it says.
    pub unsupported: BTreeSet<String>,
    pub needs_images: bool,
    variables: Vec<(String, Expression)>,
    parts: usize,
}

impl Parser {
    pub fn parse(&mut self, json: &Json, wanted: Type) -> Parsed<Expression> {
        self.count(1)?;
        let (name, arguments) = match json {
            Json::Array(items) => match items.split_first() {
                Some((Json::String(name), arguments)) => (name.as_str(), arguments),
                _ => {
                    return invalid("an expression starts with a name; write a list as [\"literal\", [...]]");
                }
            },
            Json::Object(_) => return invalid("an object is no expression"),
            plain => return wanted.accept(plain.into()).map(Expression::Literal),
        };
        if let Some(choice) = self.choice(name, arguments, wanted)? {
            return Ok(choice);
        }
        let call = self.operator(name, arguments)?;
        if !call.reads_feature() && !call.reads_zoom() {
            let constant = call.value(&FeatureContext::default()).unwrap_or_default();
            return wanted.accept(constant).map(Expression::Literal);
        }
        Ok(if wanted == Type::Color { Expression::First(Value::to_color, vec![call]) } else { call })
    }

    fn count(&mut self, parts: usize) -> Parsed<()> {
        self.parts += parts;
        if self.parts > MAX_PARTS {
            invalid("its expressions have more than a million parts")
        } else {
            Ok(())
        }
    }

    fn each(&mut self, all: &[Json], wanted: Type) -> Parsed<Vec<Expression>> {
        all.iter().map(|json| self.parse(json, wanted)).collect()
    }

    /// Parses the operators that hand on the value of one of their arguments. `None` for all others.
    fn choice(&mut self, name: &str, arguments: &[Json], wanted: Type) -> Parsed<Option<Expression>> {
        Ok(Some(match (name, arguments) {
            ("coalesce", [_, ..]) => Expression::First(unless_null, self.each(arguments, wanted)?),
            ("case", [branches @ .., fallback]) if is_paired(branches) => {
                let mut parts = Vec::new();
                for [condition, output] in pairs(branches) {
                    parts.extend([self.parse(condition, Type::Any)?, self.parse(output, wanted)?]);
                }
                parts.push(self.parse(fallback, wanted)?);
                Expression::Case(parts)
            }
            ("match", [input, branches @ .., fallback]) if is_paired(branches) => {
                let (mut labels, mut parts) = (Vec::new(), vec![self.parse(input, Type::Any)?]);
                for [label, output] in pairs(branches) {
                    let label = Value::from(label);
                    labels.push(label.list().map_or_else(|| vec![label.clone()], <[_]>::to_vec));
                    parts.push(self.parse(output, wanted)?);
                }
                parts.push(self.parse(fallback, wanted)?);
                Expression::Match { labels, parts }
            }
            ("step", [input, first, stops @ ..]) if stops.len().is_multiple_of(2) => {
                let first = vec![Stop { input: f64::NEG_INFINITY, output: self.parse(first, wanted)? }];
                self.curve(Easing::Step, input, first, stops, wanted)?
            }
            ("interpolate" | "interpolate-hcl" | "interpolate-lab", [easing, input, stops @ ..])
                if is_paired(stops) =>
            {
                if name != "interpolate" {
                    self.unsupported.insert(format!("'{name}', whose colours are mixed in RGB"));
                }
                self.curve(parse_easing(easing)?, input, Vec::new(), stops, wanted)?
            }
            ("let", [bindings @ .., body]) if is_paired(bindings) => {
                let outer = self.variables.len();
                for [name, value] in pairs(bindings) {
                    let value = self.parse(value, Type::Any)?;
                    self.variables.push((name.as_str().unwrap_or_default().into(), value));
                }
                let body = self.parse(body, wanted);
                self.variables.truncate(outer);
                body?
            }
            ("coalesce" | "case" | "match" | "step" | "interpolate" | "let", _) => return wrong_arity(name),
            _ => return Ok(None),
        }))
    }

    fn curve(
        &mut self,
        easing: Easing,
        input: &Json,
        mut stops: Vec<Stop<Expression>>,
        arguments: &[Json],
        wanted: Type,
    ) -> Parsed<Expression> {
        for [at, output] in pairs(arguments) {
            match at.as_f64().filter(|&at| stops.last().is_none_or(|last| last.input <= at)) {
                Some(input) => stops.push(Stop { input, output: self.parse(output, wanted)? }),
                None => return invalid("stops are numbers in ascending order"),
            }
        }
        Ok(Expression::Curve(Box::new(self.parse(input, Type::Number)?), Curve { easing, stops }))
    }

    fn operator(&mut self, name: &str, arguments: &[Json]) -> Parsed<Expression> {
        let first =
            |convert, parser: &mut Self| Ok(Expression::First(convert, parser.each(arguments, Type::Any)?));
        Ok(match (name, arguments) {
            ("literal", [value]) => Expression::Literal(value.into()),
            ("global-state", [Json::String(key)]) => {
                Expression::Literal(self.state.get(key).map(Value::from).unwrap_or_default())
            }
            ("var", [Json::String(name)]) => {
                let Some((_, value)) = self.variables.iter().rfind(|(defined, _)| defined == name).cloned()
                else {
                    return invalid(format!("no 'let' defines '{name}'"));
                };
                let mut parts = 0;
                value.walk(&mut |_| parts += 1);
                self.count(parts)?;
                value
            }
            ("get", [Json::String(field)]) => self.field(field),
            ("has", [Json::String(field)]) => {
                Expression::Call(|args| Some(Value::Bool(args[0] != Value::Null)), vec![self.field(field)])
            }
            ("get", [Json::String(key), object]) if object[0] == "literal" => {
                Expression::Literal((&object[1][key]).into())
            }
            ("get" | "has", [_] | [_, _]) => {
                return Err(ParseError::Unsupported(format!("'{name}' of anything but a named field")));
            }
            ("zoom", []) => Expression::Zoom,
            ("geometry-type", []) => Expression::GeometryType,
            ("line-progress" | "heatmap-density", []) => Expression::RampInput,
            ("within", [area]) => match Polygons::of(area) {
                Some(polygons) => Expression::Within(polygons.into()),
                None => return invalid("'within' takes GeoJSON that has polygons"),
            },
            ("image", [name]) => {
                self.needs_images = true;
                Expression::Image(self.images.clone(), self.parse(name, Type::Any)?.into())
            }
            ("is-supported-script", [text]) => Expression::HasFontFor(self.parse(text, Type::Any)?.into()),
            ("id", []) if let Some(field) = self.id_field.clone() => self.field(&field),
            // A file has its ids in a field.
            ("id", []) => Expression::First(unless_null, vec![Expression::Id, self.field("id")]),
            // No feature is ever in a state, such as being hovered.
            ("feature-state", [_]) => Expression::Literal(Value::Null),
            ("all", _) => Expression::All(self.each(arguments, Type::Any)?),
            ("any", _) => Expression::Any(self.each(arguments, Type::Any)?),
            ("to-number", [_, ..]) => first(Value::to_number, self)?,
            ("to-color", [_, ..]) => first(Value::to_color, self)?,
            ("number", [_, ..]) => first(|value| value.number().map(Value::Number), self)?,
            ("string", [_, ..]) => first(|value| value.text().map(|_| value.clone()), self)?,
            ("boolean", [_, ..]) => {
                first(|value| matches!(value, Value::Bool(_)).then(|| value.clone()), self)?
            }
            ("format", _) => self.format(arguments)?,
            ("literal" | "var" | "get" | "has" | "zoom" | "to-number" | "to-color", _) => {
                return wrong_arity(name);
            }
            ("==" | "!=" | "<" | "<=" | ">" | ">=", [_, _, _]) => {
                return Err(ParseError::Unsupported("collators".into()));
            }
            _ => match functions::named(name) {
                Some((function, takes)) if takes.contains(&arguments.len()) => {
                    Expression::Call(function, self.each(arguments, Type::Any)?)
                }
                Some(_) => return wrong_arity(name),
                None => return Err(ParseError::Unsupported(format!("the expression '{name}'"))),
            },
        })
    }

    fn format(&mut self, arguments: &[Json]) -> Parsed<Expression> {
        let mut parts = Vec::new();
        for (index, content) in arguments.iter().enumerate().filter(|(_, argument)| !argument.is_object()) {
            let options = arguments.get(index + 1).filter(|next| next.is_object()).unwrap_or(&Json::Null);
            parts.push(self.parse(content, Type::Any)?);
            for (key, wanted) in
                [("font-scale", Type::Number), ("text-font", Type::Texts), ("text-color", Type::Color)]
            {
                parts.push(self.parse(&options[key], wanted)?);
            }
            self.unsupported.extend(options.get("vertical-align").map(|_| "vertical-align".into()));
        }
        Ok(Expression::Call(functions::FORMAT, parts))
    }

    fn field(&mut self, name: &str) -> Expression {
        Expression::Field(self.fields.iter().position(|field| field == name).unwrap_or_else(|| {
            self.fields.push(name.into());
            self.fields.len() - 1
        }))
    }
}

fn unless_null(value: &Value) -> Option<Value> {
    (*value != Value::Null).then(|| value.clone())
}

fn pairs(items: &[Json]) -> &[[Json; 2]] {
    let (pairs, _) = items.as_chunks();
    pairs
}

fn is_paired(items: &[Json]) -> bool {
    !items.is_empty() && items.len().is_multiple_of(2)
}

fn wrong_arity<T>(name: &str) -> Parsed<T> {
    invalid(format!("'{name}' has the wrong number of arguments"))
}

fn parse_easing(json: &Json) -> Parsed<Easing> {
    let numbers: Vec<_> = json.as_array().into_iter().flatten().filter_map(Json::as_f64).collect();
    match (json[0].as_str(), &numbers[..]) {
        (Some("linear"), _) => Ok(Easing::Exponential(1.0)),
        (Some("exponential"), &[base]) => Ok(Easing::Exponential(base)),
        (Some("cubic-bezier"), &[x1, y1, x2, y2]) => Ok(Easing::Bezier([x1, y1, x2, y2])),
        _ => invalid("expected [\"linear\"], [\"exponential\", base] or [\"cubic-bezier\", x1, y1, x2, y2]"),
    }
}

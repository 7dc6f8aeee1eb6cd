//! The functions and arithmetic of filters.

use chrono::{Datelike, NaiveDateTime, Timelike};

use super::node::{Binary, Unary};
use super::value::{DAY, Moment, SECOND, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// That of NULL, which goes with any other.
    Any,
    Bool,
    Number,
    Text,
    Time,
    Span,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "null",
            Self::Bool => "a condition",
            Self::Number => "a number",
            Self::Text => "text",
            Self::Time => "a time",
            Self::Span => "an interval",
        }
    }
}

/// Names, the argument's type, the result's, and the function.
pub const UNARY: [(&[&str], Type, Type, Unary); 24] = [
    (&["abs"], Type::Number, Type::Number, |x| whole_or(&x, i128::checked_abs, f64::abs)),
    (&["round"], Type::Number, Type::Number, |x| whole_or(&x, Some, f64::round)),
    (&["floor"], Type::Number, Type::Number, |x| whole_or(&x, Some, f64::floor)),
    (&["ceil", "ceiling"], Type::Number, Type::Number, |x| whole_or(&x, Some, f64::ceil)),
    (&["sqrt"], Type::Number, Type::Number, |x| whole_or(&x, |_| None, f64::sqrt)),
    (&["ln"], Type::Number, Type::Number, |x| whole_or(&x, |_| None, f64::ln)),
    (&["log10"], Type::Number, Type::Number, |x| whole_or(&x, |_| None, f64::log10)),
    (&["lower"], Type::Text, Type::Text, lower),
    (&["upper"], Type::Text, Type::Text, |x| Some(Value::Text(x.text()?.to_uppercase().into()))),
    (&["trim"], Type::Text, Type::Text, |x| Some(Value::Text(x.text()?.trim().to_owned().into()))),
    (&["length"], Type::Text, Type::Number, |x| Some(Value::Int(x.text()?.chars().count() as i128))),
    (&["year"], Type::Time, Type::Number, |x| part(&x, |at| at.year().into())),
    (&["month"], Type::Time, Type::Number, |x| part(&x, |at| at.month().into())),
    (&["day"], Type::Time, Type::Number, |x| part(&x, |at| at.day().into())),
    (&["hour"], Type::Time, Type::Number, |x| part(&x, |at| at.hour().into())),
    (&["minute"], Type::Time, Type::Number, |x| part(&x, |at| at.minute().into())),
    (&["second"], Type::Time, Type::Number, |x| part(&x, |at| at.second().into())),
    (&["weekday", "dayofweek", "dow"], Type::Time, Type::Number, |x| {
        part(&x, |at| at.weekday().num_days_from_sunday().into())
    }),
    (&["isodow"], Type::Time, Type::Number, |x| part(&x, |at| at.weekday().number_from_monday().into())),
    (&["dayofyear", "doy"], Type::Time, Type::Number, |x| part(&x, |at| at.ordinal().into())),
    (&["date"], Type::Time, Type::Time, |x| {
        let Value::Time(Moment { wall, .. }) = x else { return None };
        Some(Value::Time(Moment { wall: wall.checked_sub(wall.rem_euclid(DAY))?, offset: None }))
    }),
    (&["timestamp", "datetime"], Type::Time, Type::Time, |x| Some(x)),
    (&["to_timestamp"], Type::Number, Type::Time, |x| epoch(&x, 1.0)),
    (&["epoch_ms"], Type::Number, Type::Time, |x| epoch(&x, 1e3)),
];

/// Tests of one text against another.
pub const BINARY: [(&str, Binary); 3] = [
    ("contains", |text, part| Some(Value::Bool(text.text()?.contains(part.text()?)))),
    ("starts_with", |text, part| Some(Value::Bool(text.text()?.starts_with(part.text()?)))),
    ("ends_with", |text, part| Some(Value::Bool(text.text()?.ends_with(part.text()?)))),
];

pub const ADD: Binary = |a, b| match (a, b) {
    (Value::Time(at), Value::Int(span)) | (Value::Int(span), Value::Time(at)) => {
        Some(Value::Time(Moment { wall: at.wall.checked_add(span)?, ..at }))
    }
    (a, b) => arithmetic(&a, &b, i128::checked_add, |a, b| a + b),
};

pub const SUBTRACT: Binary = |a, b| match (a, b) {
    (Value::Time(a), Value::Time(b)) => Some(Value::Int(a.since(b))),
    (at @ Value::Time(_), span) => ADD(at, NEGATE(span)?),
    (a, b) => arithmetic(&a, &b, i128::checked_sub, |a, b| a - b),
};

pub const MULTIPLY: Binary = |a, b| arithmetic(&a, &b, i128::checked_mul, |a, b| a * b);
pub const DIVIDE: Binary = |a, b| Some(Value::float(a.number()? / b.number().filter(|&b| b != 0.0)?));
pub const REMAINDER: Binary = |a, b| arithmetic(&a, &b, i128::checked_rem, |a, b| a % b);
pub const NEGATE: Unary = |x| whole_or(&x, i128::checked_neg, |x| -x);
pub const NOT: Unary = |x| if let Value::Bool(truth) = x { Some(Value::Bool(!truth)) } else { None };
pub const IS_NULL: Unary = |x| Some(Value::Bool(matches!(x, Value::Null)));

pub const IS_SAME: Binary = |a, b| {
    let are_null = matches!((&a, &b), (Value::Null, Value::Null));
    Some(Value::Bool(are_null || a.compare(&b).is_some_and(std::cmp::Ordering::is_eq)))
};

pub const TO_NUMBER: Unary = |x| Value::parse_number(x.text()?);

/// Text is read as a date, and a number as time since 1970 in the unit that its size suggests.
pub const TO_TIME: Unary = |x| match x {
    Value::Text(text) => Moment::parse(&text).map(Value::Time),
    number => epoch(&number, Moment::units_per_second(number.number()?)),
};

#[expect(clippy::needless_pass_by_value, reason = "it is a `Unary`")]
pub fn lower(x: Value<'_>) -> Option<Value<'_>> {
    Some(Value::Text(x.text()?.to_lowercase().into()))
}

/// `3 days` in nanoseconds.
pub fn span(text: &str) -> Option<i128> {
    let units = [
        ("second", SECOND),
        ("minute", 60 * SECOND),
        ("hour", 3600 * SECOND),
        ("day", DAY),
        ("week", 7 * DAY),
    ];
    let text = text.to_lowercase();
    let (count, unit) = text.trim().split_once(' ')?;
    let (_, nanoseconds) = units.into_iter().find(|known| known.0 == unit.trim().trim_end_matches('s'))?;
    Some((count.parse::<f64>().ok()? * nanoseconds as f64).round() as i128)
}

fn whole_or<'a>(x: &Value<'_>, whole: fn(i128) -> Option<i128>, float: fn(f64) -> f64) -> Option<Value<'a>> {
    let exact = if let Value::Int(x) = *x { whole(x) } else { None };
    exact.map(Value::Int).or_else(|| Some(Value::float(float(x.number()?))))
}

fn arithmetic<'a>(
    a: &Value<'_>,
    b: &Value<'_>,
    whole: fn(i128, i128) -> Option<i128>,
    float: fn(f64, f64) -> f64,
) -> Option<Value<'a>> {
    let exact = if let (&Value::Int(a), &Value::Int(b)) = (a, b) { whole(a, b) } else { None };
    exact.map(Value::Int).or_else(|| Some(Value::float(float(a.number()?, b.number()?))))
}

fn part<'a>(x: &Value<'_>, of: fn(NaiveDateTime) -> i128) -> Option<Value<'a>> {
    if let Value::Time(moment) = x { moment.clock().map(of).map(Value::Int) } else { None }
}

fn epoch<'a>(x: &Value<'_>, per_second: f64) -> Option<Value<'a>> {
    let step = SECOND / per_second as i128;
    let wall = if let Value::Int(steps) = *x {
        steps.checked_mul(step)?
    } else {
        let steps = x.number()?;
        (steps as i128).checked_mul(step)?.checked_add((steps.fract() * step as f64).round() as i128)?
    };
    Some(Value::Time(Moment { wall, offset: Some(0) }))
}

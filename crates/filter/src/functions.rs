//! The functions and arithmetic of filters.

use chrono::{Datelike, NaiveDateTime, Timelike};

use self::Type::{Number, Text, Time};
use crate::node::{Binary, Unary};
use crate::value::{DAY, Moment, SECOND, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// The type of NULL, which goes with any other.
    Any,
    Bool,
    Number,
    Text,
    Time,
    Interval,
}

impl Type {
    /// The type as a message names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "null",
            Self::Bool => "a condition",
            Self::Number => "a number",
            Self::Text => "text",
            Self::Time => "a time",
            Self::Interval => "an interval",
        }
    }
}

/// A function of one argument that a filter can call.
pub struct Function {
    pub names: &'static [&'static str],
    pub argument: Type,
    pub result: Type,
    pub apply: Unary,
}

const fn function(names: &'static [&'static str], argument: Type, result: Type, apply: Unary) -> Function {
    Function { names, argument, result, apply }
}

pub const FUNCTIONS: [Function; 24] = [
    function(&["abs"], Number, Number, |x| map_number(&x, i128::checked_abs, f64::abs)),
    function(&["round"], Number, Number, |x| map_number(&x, Some, f64::round)),
    function(&["floor"], Number, Number, |x| map_number(&x, Some, f64::floor)),
    function(&["ceil", "ceiling"], Number, Number, |x| map_number(&x, Some, f64::ceil)),
    function(&["sqrt"], Number, Number, |x| map_number(&x, |_| None, f64::sqrt)),
    function(&["ln"], Number, Number, |x| map_number(&x, |_| None, f64::ln)),
    function(&["log10"], Number, Number, |x| map_number(&x, |_| None, f64::log10)),
    function(&["lower"], Text, Text, lower),
    function(&["upper"], Text, Text, |x| Some(Value::Text(x.text()?.to_uppercase().into()))),
    function(&["trim"], Text, Text, |x| Some(Value::Text(x.text()?.trim().to_owned().into()))),
    function(&["length"], Text, Number, |x| Some(Value::Int(x.text()?.chars().count() as i128))),
    function(&["year"], Time, Number, |x| date_part(&x, |at| at.year().into())),
    function(&["month"], Time, Number, |x| date_part(&x, |at| at.month().into())),
    function(&["day"], Time, Number, |x| date_part(&x, |at| at.day().into())),
    function(&["hour"], Time, Number, |x| date_part(&x, |at| at.hour().into())),
    function(&["minute"], Time, Number, |x| date_part(&x, |at| at.minute().into())),
    function(&["second"], Time, Number, |x| date_part(&x, |at| at.second().into())),
    function(&["weekday", "dayofweek", "dow"], Time, Number, |x| {
        date_part(&x, |at| at.weekday().num_days_from_sunday().into())
    }),
    function(&["isodow"], Time, Number, |x| date_part(&x, |at| at.weekday().number_from_monday().into())),
    function(&["dayofyear", "doy"], Time, Number, |x| date_part(&x, |at| at.ordinal().into())),
    function(&["date"], Time, Time, |x| {
        let Value::Time(Moment { wall, .. }) = x else { return None };
        Some(Value::Time(Moment { wall: wall.checked_sub(wall.rem_euclid(DAY))?, offset: None }))
    }),
    function(&["timestamp", "datetime"], Time, Time, |x| Some(x)),
    function(&["to_timestamp"], Number, Time, |x| from_epoch(&x, 1.0)),
    function(&["epoch_ms"], Number, Time, |x| from_epoch(&x, 1e3)),
];

/// The functions that test one text against another, by name.
pub const TEXT_TESTS: [(&str, Binary); 3] = [
    ("contains", |text, part| Some(Value::Bool(text.text()?.contains(part.text()?)))),
    ("starts_with", |text, part| Some(Value::Bool(text.text()?.starts_with(part.text()?)))),
    ("ends_with", |text, part| Some(Value::Bool(text.text()?.ends_with(part.text()?)))),
];

pub const ADD: Binary = |a, b| match (a, b) {
    (Value::Time(at), Value::Int(interval)) | (Value::Int(interval), Value::Time(at)) => {
        Some(Value::Time(Moment { wall: at.wall.checked_add(interval)?, ..at }))
    }
    (a, b) => arithmetic(&a, &b, i128::checked_add, |a, b| a + b),
};

pub const SUBTRACT: Binary = |a, b| match (a, b) {
    (Value::Time(a), Value::Time(b)) => Some(Value::Int(a.since(b))),
    (at @ Value::Time(_), interval) => ADD(at, NEGATE(interval)?),
    (a, b) => arithmetic(&a, &b, i128::checked_sub, |a, b| a - b),
};

pub const MULTIPLY: Binary = |a, b| arithmetic(&a, &b, i128::checked_mul, |a, b| a * b);
pub const DIVIDE: Binary = |a, b| Some(Value::float(a.number()? / b.number().filter(|&b| b != 0.0)?));
pub const REMAINDER: Binary = |a, b| arithmetic(&a, &b, i128::checked_rem, |a, b| a % b);
pub const NEGATE: Unary = |x| map_number(&x, i128::checked_neg, |x| -x);
pub const NOT: Unary = |x| if let Value::Bool(truth) = x { Some(Value::Bool(!truth)) } else { None };
pub const IS_NULL: Unary = |x| Some(Value::Bool(matches!(x, Value::Null)));

pub const IS_SAME: Binary = |a, b| {
    let are_null = matches!((&a, &b), (Value::Null, Value::Null));
    Some(Value::Bool(are_null || a.compare(&b).is_some_and(std::cmp::Ordering::is_eq)))
};

pub const TO_NUMBER: Unary = |x| Value::parse_number(x.text()?);

/// Reads text as a date, and a number as time since 1970 in the unit that its size suggests.
pub const TO_TIME: Unary = |x| match x {
    Value::Text(text) => Moment::parse(&text).map(Value::Time),
    number => from_epoch(&number, Moment::units_per_second(number.number()?)),
};

#[expect(clippy::needless_pass_by_value, reason = "it is a `Unary`")]
pub fn lower(x: Value<'_>) -> Option<Value<'_>> {
    Some(Value::Text(x.text()?.to_lowercase().into()))
}

/// Reads an interval such as `3 days`, in nanoseconds.
pub fn parse_interval(text: &str) -> Option<i128> {
    let units = [
        ("second", SECOND),
        ("minute", 60 * SECOND),
        ("hour", 3600 * SECOND),
        ("day", DAY),
        ("week", 7 * DAY),
    ];
    let text = text.to_lowercase();
    let (count, unit) = text.trim().split_once(' ')?;
    let (_, nanoseconds) = units.into_iter().find(|&(name, _)| name == unit.trim().trim_end_matches('s'))?;
    Some((count.parse::<f64>().ok()? * nanoseconds as f64).round() as i128)
}

/// Applies `int` to an integer, and `float` to any other number or where `int` has no result.
fn map_number<'a>(x: &Value<'_>, int: fn(i128) -> Option<i128>, float: fn(f64) -> f64) -> Option<Value<'a>> {
    let exact = if let Value::Int(x) = *x { int(x) } else { None };
    exact.map(Value::Int).or_else(|| Some(Value::float(float(x.number()?))))
}

fn arithmetic<'a>(
    a: &Value<'_>,
    b: &Value<'_>,
    int: fn(i128, i128) -> Option<i128>,
    float: fn(f64, f64) -> f64,
) -> Option<Value<'a>> {
    let exact = if let (&Value::Int(a), &Value::Int(b)) = (a, b) { int(a, b) } else { None };
    exact.map(Value::Int).or_else(|| Some(Value::float(float(a.number()?, b.number()?))))
}

fn date_part<'a>(x: &Value<'_>, extract: fn(NaiveDateTime) -> i128) -> Option<Value<'a>> {
    if let Value::Time(moment) = x { moment.clock().map(extract).map(Value::Int) } else { None }
}

/// Reads a number as a time since 1970, of whose units `per_second` make a second.
fn from_epoch<'a>(x: &Value<'_>, per_second: f64) -> Option<Value<'a>> {
    let step = SECOND / per_second as i128;
    let wall = if let Value::Int(steps) = *x {
        steps.checked_mul(step)?
    } else {
        let steps = x.number()?;
        (steps as i128).checked_mul(step)?.checked_add((steps.fract() * step as f64).round() as i128)?
    };
    Some(Value::Time(Moment { wall, offset: Some(0) }))
}

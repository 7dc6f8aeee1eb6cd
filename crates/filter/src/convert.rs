//! Conversions between types, both those that a filter asks for and those that it implies.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::IntervalMonthDayNano as Interval;
use chrono::{NaiveDateTime, TimeDelta};
use mapsieve_core::{Error, Result};
use mapsieve_formats::attributes::as_text;

use crate::arguments::{Arguments, place};
use crate::evaluate::apply;
use crate::node::{Bound, Kernel, Node};
use crate::numbers::{float_text, literal_type, parse_decimal, rescale, to_decimal, to_double};
use crate::times::{self, DAY, Written};
use crate::types::Type;
use crate::zone::Zone;

/// Smaller numbers are years, or a spreadsheet's days, and not the first hours of 1970.
const MIN_EPOCH: f64 = 1e5;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Implied,
    Cast,
    /// A value that cannot be converted becomes null, and is no error.
    TryCast,
}

pub fn convert(node: Node, to: &Type) -> Bound {
    cast(node, to, Mode::Implied)
}

/// Calls a kernel after converting the arguments to its parameters' types. The last ones may be missing.
pub fn call(arguments: Vec<Node>, parameters: &[Type], result: Type, kernel: impl Kernel) -> Bound {
    let converted = arguments.into_iter().zip(parameters).map(|(node, kind)| convert(node, kind));
    apply(converted.collect::<Bound<Vec<_>>>()?, result, kernel)
}

/// Converts to whichever type of number suits.
pub fn as_number(node: Node) -> Bound {
    match &node.kind {
        kind if kind.is_number() => Ok(node),
        Type::Null => convert(node, &Type::Int),
        _ => {
            let kind = node.as_text().and_then(literal_type).unwrap_or(Type::Double);
            convert(node, &kind)
        }
    }
}

/// Converts to a date or a timestamp, whichever suits.
pub fn as_time(node: Node) -> Bound {
    let kind = match &node.kind {
        kind if kind.has_date() => return Ok(node),
        kind if kind.is_number() => Type::UTC,
        _ => node.as_text().and_then(Written::parse).map_or(Type::TIMESTAMP, |written| written.kind()),
    };
    convert(node, &kind)
}

pub fn cast(node: Node, to: &Type, mode: Mode) -> Bound {
    let (from, kind, is_asked) = (node.kind.clone(), to.clone(), mode != Mode::Implied);
    let zone = from.zone().unwrap_or(Zone::UTC);
    match (&from, to) {
        _ if from == *to => Ok(node),
        (Type::Null, _) => Ok(Node::null(kind).placed(node.at)),
        (Type::Text, Type::Json) => Ok(Node { kind, ..node }),
        (Type::Json, _) => cast(unquoted(node)?, to, mode),
        (Type::List(_), Type::List(item)) => {
            let list = arrow_schema::DataType::List(item.clone());
            apply([node], kind, move |a| arrow_cast::cast(&a.columns[0], &list).map_err(Error::usage))
        }
        _ if from.is_nested() && to.is_text() => {
            apply([node], kind, |a| Ok(Arc::new(as_text(&a.columns[0])?)))
        }
        (_, Type::Text) if is_asked || from == Type::Time => to_text(node),
        (Type::Text, _) if !to.is_nested() => from_text(node, kind, mode),
        _ if from.is_number() && to.is_number() => between_numbers(node, kind, mode),
        (Type::Bool, _) if is_asked && to.is_number() => {
            cast(apply([node], Type::Int, |a| a.map(|row| Some(row.int(0))))?, to, mode)
        }
        (_, Type::Bool) if from.is_number() && (is_asked || matches!(node.as_whole(), Some(0 | 1))) => {
            call(vec![node], &[Type::Double], kind, |a| a.map(|row| Some(row.double(0) != 0.0)))
        }
        (Type::Int, Type::Interval) if node.counts_days => {
            apply([node], kind, |a| a.map(|row| Some(Interval::new(0, row.int(0).try_into().ok()?, 0))))
        }
        _ if from.is_number() && node.is_constant() && !to.is_nested() && *to != Type::Bool => {
            Err(node.mistake(format!("expected {}, which takes single quotes", to.name())))
        }
        _ if from.is_number() && to.has_date() => cast(from_number(node, to.is_fine(), mode)?, to, mode),
        (Type::Timestamp { .. }, Type::Date) => {
            apply([node], kind, move |a| a.map(|row| Some(zone.clock(row.stored(0)?)?.date())))
        }
        (_, Type::Time) if from.has_date() => apply([node], kind, move |a| {
            a.map(|row| Some(times::since_midnight(zone.clock(row.stored(0)?)?)))
        }),
        (_, Type::Timestamp { .. }) if from.has_date() => between_times(node, kind),
        _ => Err(node.is_not(to.name())),
    }
}

/// Applies a kernel that gives null for what it cannot convert, and makes that an error which names the value. It
/// would otherwise silently fail every test. Blank text and NaN are null. `problem` follows the value in the message.
pub fn checked(node: Node, kind: Type, mode: Mode, problem: impl Into<String>, kernel: impl Kernel) -> Bound {
    if mode == Mode::TryCast {
        return apply([node], kind, kernel);
    }
    let (problem, name) = (problem.into(), node.name.clone());
    let advice = match mode {
        Mode::Implied if node.kind.is_number() && kind.has_date() => Some("if it is, use to_timestamp"),
        Mode::Implied if node.kind.is_text() && kind.is_number() => Some("text takes single quotes"),
        Mode::Implied => None,
        _ => Some("TRY_CAST gives null instead"),
    };
    apply([node], kind, move |a| {
        let (given, result) = (&a.columns[0], kernel(a)?);
        if result.null_count() == given.null_count() {
            return Ok(result);
        }
        let texts = given.as_string_opt::<i32>();
        let is_blank = |text: &str| text.is_empty() || text.eq_ignore_ascii_case("nan");
        let is_lost = |&row: &usize| {
            result.is_null(row)
                && given.is_valid(row)
                && !texts.is_some_and(|all| is_blank(all.value(row).trim()))
        };
        let Some(row) = (0..given.len()).find(is_lost) else { return Ok(result) };
        let error = unfit(name.as_deref(), given, row, &problem);
        Err(advice.into_iter().fold(error, Error::with_advice))
    })
}

/// An error that names a value of a column, and its field if there is one.
pub fn unfit(field: Option<&str>, column: &ArrayRef, row: usize, problem: &str) -> Error {
    let value = as_text(&column.slice(place(column, row), 1));
    let value: String = value.map(|text| text.value(0).chars().take(40).collect()).unwrap_or_default();
    let quote = if column.data_type().is_string() { "'" } else { "" };
    let holder = field.map_or("the filter meets".into(), |name| format!("the field '{name}' holds"));
    Error::usage(format!("{holder} {quote}{}{quote}, which {problem}", value.escape_debug()))
}

/// JSON as text, in which a string loses its quotes.
fn unquoted(node: Node) -> Bound {
    let name = node.name.clone();
    let text = apply([node], Type::Text, |a| {
        a.texts(|row, out| match row.text(0) {
            json if json.starts_with('"')
                && let Ok(text) = serde_json::from_str::<String>(json) =>
            {
                out.push(&text)
            }
            json => out.push(json),
        })
    })?;
    Ok(Node { name, ..text })
}

fn to_text(node: Node) -> Bound {
    let from = node.kind.clone();
    apply([node], Type::Text, move |a| match from {
        Type::Float => a.texts(|row, out| out.push(&float_text(format!("{:?}", row.double(0) as f32)))),
        Type::Double => a.texts(|row, out| out.push(&float_text(format!("{:?}", row.double(0))))),
        Type::Time => a.texts(|row, out| out.push(&times::time_text(row.int(0)))),
        Type::Timestamp { zone, .. } => {
            a.texts(|row, out| out.push(&times::timestamp_text(row.stored(0)?, zone)?))
        }
        Type::Interval => a.texts(|row, out| out.push(&times::interval_text(row.interval(0)))),
        _ => Ok(Arc::new(as_text(&a.columns[0])?)),
    })
}

fn from_text(node: Node, kind: Type, mode: Mode) -> Bound {
    let (problem, example) = match kind {
        Type::Bool => ("is neither true nor false", "a condition, not text"),
        Type::Time => ("is no time of day of the form 18:30", "a time of day such as '18:30'"),
        Type::Interval => ("is no interval", "an interval such as '2 hours'"),
        _ if kind.is_number() => ("is no number", "a number, not text"),
        _ => ("is no date of the form 2024-01-31", "a date such as '2024-01-31' or '2024-01-31 18:30'"),
    };
    let to = kind.clone();
    let kernel = move |a: &Arguments<'_>| parse(a, &to, mode);
    let Some(text) = node.as_text().filter(|_| mode != Mode::TryCast) else {
        return checked(node, kind, mode, problem, kernel);
    };
    let value = apply([node.clone()], kind, kernel)?;
    let is_read = value.value().is_some_and(|value| value.is_valid(0));
    let is_nan = value.kind.is_float() && text.eq_ignore_ascii_case("nan");
    if is_read || is_nan { Ok(value) } else { Err(node.mistake(format!("expected {example}"))) }
}

fn parse(a: &Arguments<'_>, to: &Type, mode: Mode) -> Result<ArrayRef> {
    match *to {
        Type::Bool => a.map(|row| {
            let is_among =
                |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(row.text(0).trim()));
            let is_true = is_among(["true", "t", "yes", "y", "1"]);
            (is_true || is_among(["false", "f", "no", "n", "0"])).then_some(is_true)
        }),
        Type::Int => a.map(|row| {
            row.text(0).parse::<i64>().ok().or_else(|| parse_decimal(row.text(0), 0)?.try_into().ok())
        }),
        Type::Decimal(scale) => a.map(|row| parse_decimal(row.text(0), scale)),
        Type::Float => a.map(|row| row.text(0).trim().parse::<f32>().ok().map(f64::from)),
        Type::Double => a.map(|row| row.text(0).trim().parse::<f64>().ok()),
        Type::Date => a.map(|row| Some(Written::parse(row.text(0))?.clock.date())),
        Type::Time => a.map(|row| {
            let time = times::parse_time(row.text(0)).filter(|&time| time <= DAY || mode == Mode::Implied);
            time.or_else(|| Some(times::since_midnight(Written::parse(row.text(0))?.clock)))
        }),
        Type::Interval => a.map(|row| times::parse_interval(row.text(0))),
        _ => a.map(|row| Written::parse(row.text(0))?.stored(to.zone())),
    }
}

fn between_numbers(node: Node, kind: Type, mode: Mode) -> Bound {
    const PROBLEM: &str = "is too large for its type";
    Ok(match (node.kind.scale(), kind.scale()) {
        (None, None) => apply([node], kind, |a| a.map(|row| Some(row.double(0))))?.cheap(),
        // A number that was typed in full must equal the double that it was written from.
        (Some(from), None) if node.is_constant() => apply([node], kind, move |a| {
            a.map(|row| format!("{}e-{from}", row.exact(0)).parse::<f64>().ok())
        })?,
        (Some(from), None) => {
            apply([node], kind, move |a| a.map(|row| Some(to_double(row.exact(0), from))))?.cheap()
        }
        (None, _) if kind == Type::Int => checked(node, kind, mode, PROBLEM, |a| {
            a.map(|row| i64::try_from(row.double(0).round_ties_even() as i128).ok())
        })?,
        (None, Some(to)) => {
            checked(node, kind, mode, PROBLEM, move |a| a.map(|row| to_decimal(row.double(0), to)))?
        }
        (Some(from), _) if kind == Type::Int => checked(node, kind, mode, PROBLEM, move |a| {
            a.map(|row| i64::try_from(rescale(row.exact(0), from.into(), 0)?).ok())
        })?,
        (_, Some(to @ 0..=18)) if node.kind == Type::Int => {
            let factor = i128::from(10_i64.pow(to as u32));
            apply([node], kind, move |a| a.map(|row| Some(i128::from(row.int(0)) * factor)))?.cheap()
        }
        (Some(from), Some(to)) => checked(node, kind, mode, PROBLEM, move |a| {
            a.map(|row| rescale(row.exact(0), from.into(), to.into()))
        })?,
    })
}

/// Reads a number as the digits of a date, or else as time since 1970 in the unit that its size suggests.
fn from_number(node: Node, is_fine: bool, mode: Mode) -> Bound {
    let (scale, kind) = (node.kind.scale(), Type::Timestamp { is_fine, zone: Some(Zone::UTC) });
    checked(node, kind, mode, "is hardly a time since 1970", move |a| {
        a.map(|row| {
            let number = scale.map_or_else(|| row.double(0), |scale| to_double(row.exact(0), scale));
            let whole = if scale == Some(0) { row.exact(0) } else { number as i128 };
            let whole = i64::try_from(whole).ok().filter(|_| !(1.0..MIN_EPOCH).contains(&number))?;
            let date = times::from_digits(whole).filter(|_| number.fract() == 0.0);
            date.or_else(|| from_epoch(whole, number.fract(), times::units_per_second(number) as i64))
        })
    })
}

/// The time that lies a number of ticks after 1970. A part of a tick is rounded to microseconds.
#[inline]
pub fn from_epoch(whole: i64, fraction: f64, per_second: i64) -> Option<NaiveDateTime> {
    let start = times::from_ticks(whole, per_second)?;
    if fraction == 0.0 {
        return Some(start);
    }
    start.checked_add_signed(TimeDelta::microseconds((fraction * 1e6 / per_second as f64).round() as i64))
}

/// A time without a zone is taken to be in the one that it gets, and a time that loses its zone keeps its clock.
fn between_times(node: Node, kind: Type) -> Bound {
    let (from, to) = (node.kind.zone(), kind.zone());
    let is_shifted = from.is_some() != to.is_some() && from.or(to) != Some(Zone::UTC);
    if !is_shifted && node.kind != Type::Date && node.kind.is_fine() == kind.is_fine() {
        let arrow = kind.arrow();
        let relabel = move |a: &Arguments<'_>| {
            let data = a.columns[0].to_data().into_builder().data_type(arrow.clone()).build();
            data.map(arrow_array::make_array).map_err(Error::usage)
        };
        return Ok(apply([node], kind, relabel)?.cheap());
    }
    apply([node], kind, move |a| {
        a.map(|row| match (from, to) {
            (None, Some(zone)) => zone.instant(row.stored(0)?),
            (Some(zone), None) => zone.clock(row.stored(0)?),
            _ => row.stored(0),
        })
    })
}

//! One value of a row, and how two compare.

use std::borrow::Cow;
use std::cmp::Ordering;

use chrono::{DateTime, NaiveDateTime, Utc};

pub const SECOND: i128 = 1_000_000_000;
pub const DAY: i128 = 86_400 * SECOND;

/// A date and time, with or without a zone.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// What the clock shows, in nanoseconds since 1970.
    pub wall: i128,
    /// Seconds east of UTC, if it has a zone.
    pub offset: Option<i32>,
}

impl Moment {
    /// Reads ISO 8601, whose time of day and zone are optional.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace('/', "-");
        let is_dated = text.is_ascii() && text.len() >= 10;
        let zone =
            text.get(10..).filter(|_| is_dated)?.find(['+', '-', 'Z', 'z']).map_or(text.len(), |at| 10 + at);
        let (clock, zone) = text.split_at(zone);
        let clock = clock.trim_end();
        let clock =
            if clock.len() == "2024-01-31 23:59".len() { format!("{clock}:00") } else { clock.into() };
        let read = |text: &str| arrow_cast::parse::string_to_datetime(&Utc, text).ok();
        let (wall, instant) = (read(&clock)?, read(&format!("{clock}{zone}"))?);
        Some(Self {
            wall: i128::from(wall.timestamp()) * SECOND + i128::from(wall.timestamp_subsec_nanos()),
            offset: (!zone.is_empty()).then_some((wall - instant).num_seconds() as i32),
        })
    }

    /// Guesses how many of a number's units make a second, taking it for a time between 1970 and the year 5000.
    pub fn units_per_second(magnitude: f64) -> f64 {
        [1.0, 1e3, 1e6].into_iter().find(|units| magnitude.abs() < 1e11 * units).unwrap_or(1e9)
    }

    /// Nanoseconds since 1970 in UTC or, without a zone, as stored.
    pub(crate) fn instant(self) -> i128 {
        self.wall.saturating_sub(i128::from(self.offset.unwrap_or(0)) * SECOND)
    }

    /// The date and time that the clock shows, if the calendar reaches that far.
    pub fn clock(self) -> Option<NaiveDateTime> {
        let seconds = self.wall.div_euclid(SECOND).try_into().ok()?;
        Some(DateTime::from_timestamp(seconds, self.wall.rem_euclid(SECOND) as u32)?.naive_utc())
    }

    /// The nanoseconds from `other` to this time. A time without a zone is taken to be in that of the other.
    pub(crate) fn since(self, other: Self) -> i128 {
        match self.offset.and(other.offset) {
            Some(_) => self.instant().saturating_sub(other.instant()),
            None => self.wall.saturating_sub(other.wall),
        }
    }
}

/// The value of a cell or an expression. NaN is [`Self::Null`], and an interval is an [`Self::Int`] of nanoseconds.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Time(Moment),
}

impl Value<'_> {
    pub(crate) fn float(number: f64) -> Self {
        if number.is_nan() { Self::Null } else { Self::Float(number) }
    }

    pub(crate) fn parse_number(text: &str) -> Option<Self> {
        let text = text.trim();
        text.parse().map(Self::Int).ok().or_else(|| text.parse().ok().map(Self::float))
    }

    pub(crate) fn borrowed(&self) -> Value<'_> {
        if let Self::Text(text) = self { Value::Text(Cow::Borrowed(text)) } else { self.clone() }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(truth),
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Time(moment) => Value::Time(moment),
        }
    }

    /// The value as a number, with a time in seconds since 1970 and without a negative zero.
    #[inline]
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => {
                Some(i64::try_from(number).map_or_else(|_| number as f64, |short| short as f64))
            }
            Self::Float(number) => Some(number + 0.0),
            Self::Time(moment) => Some(match i64::try_from(moment.instant()) {
                Ok(short) => {
                    short.div_euclid(1_000_000_000) as f64 + short.rem_euclid(1_000_000_000) as f64 / 1e9
                }
                Err(_) => (moment.instant() / 1000) as f64 / 1e6,
            }),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Bool(truth) => Some(if *truth { "true" } else { "false" }),
            _ => None,
        }
    }

    /// Compares exactly. Returns `None` if either value is null, or if their types differ.
    #[inline]
    pub fn compare(&self, other: &Value<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
            (Self::Int(a), Value::Int(b)) => Some(a.cmp(b)),
            (Self::Float(a), Value::Float(b)) => a.partial_cmp(b),
            (&Self::Int(a), &Value::Float(b)) => compare_mixed(a, b),
            (&Self::Float(a), &Value::Int(b)) => compare_mixed(b, a).map(Ordering::reverse),
            (Self::Text(a), Value::Text(b)) => Some(a.as_ref().cmp(b.as_ref())),
            (Self::Time(a), Value::Time(b)) => Some(a.since(*b).cmp(&0)),
            _ => None,
        }
    }
}

/// Compares an integer with a float exactly.
/// Rounding the integer keeps any order that it shows, and where it shows none the float is whole.
fn compare_mixed(int: i128, float: f64) -> Option<Ordering> {
    Some(Value::Int(int).number()?.partial_cmp(&float)?.then_with(|| int.cmp(&(float as i128))))
}

//! One value of a row, and how two compare.

use std::borrow::Cow;
use std::cmp::Ordering;

/// The value of a cell. NaN is [`Self::Null`].
#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Cow<'a, str>),
    /// Nanoseconds since 1970, in UTC or, without a zone, as stored.
    Time(i128),
}

impl Value<'_> {
    pub(crate) fn float(number: f64) -> Self {
        if number.is_nan() { Self::Null } else { Self::Float(number) }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(truth),
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Time(instant) => Value::Time(instant),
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
            Self::Time(instant) => Some(match i64::try_from(instant) {
                Ok(short) => {
                    short.div_euclid(1_000_000_000) as f64 + short.rem_euclid(1_000_000_000) as f64 / 1e9
                }
                Err(_) => (instant / 1000) as f64 / 1e6,
            }),
            _ => None,
        }
    }

    /// Compares exactly. Returns `None` if either value is null, or if their types differ.
    #[inline]
    pub fn compare(&self, other: &Value<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
            (Self::Int(a), Value::Int(b)) | (Self::Time(a), Value::Time(b)) => Some(a.cmp(b)),
            (Self::Float(a), Value::Float(b)) => a.partial_cmp(b),
            (&Self::Int(a), &Value::Float(b)) => compare_mixed(a, b),
            (&Self::Float(a), &Value::Int(b)) => compare_mixed(b, a).map(Ordering::reverse),
            (Self::Text(a), Value::Text(b)) => Some(a.as_ref().cmp(b.as_ref())),
            _ => None,
        }
    }
}

/// Compares an integer with a float exactly.
/// Rounding the integer keeps any order that it shows, and where it shows none the float is whole.
#[inline]
pub fn compare_mixed(int: i128, float: f64) -> Option<Ordering> {
    Some(Value::Int(int).number()?.partial_cmp(&float)?.then_with(|| int.cmp(&(float as i128))))
}

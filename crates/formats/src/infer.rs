//! Infers the type of a column that is stored as text: the narrowest that loses nothing.

use arrow_array::cast::AsArray;
use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_timestamp_nanos};
use arrow_schema::{DataType, Field, TimeUnit};
use mapsieve_core::Result;
use rayon::prelude::*;

use crate::attributes::json_field;
use crate::cells::{boolean, decimal};
use crate::table::{Piece, ReadRequest, Table};

/// The words that stand for a missing value among numbers. Among words they are words: NA is Namibia.
const MISSING: [&str; 9] = ["NA", "N/A", "#N/A", "NULL", "NaN", "None", "\\N", "-", ""];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum InferredType {
    #[default]
    Nothing,
    Boolean,
    Integer,
    /// An integer that a float would round.
    LongInteger,
    Float,
    Date,
    LocalTime,
    ZonedTime,
    Json,
    Text,
}

impl InferredType {
    /// Infers the type of one value. A number with another mark than `decimal_mark` may be grouped in thousands,
    /// so it stays text.
    pub fn of(text: &str, decimal_mark: char) -> Self {
        let trimmed = text.trim();
        match Self::of_number(trimmed, decimal_mark) {
            Some(guess) => guess,
            None if MISSING.iter().any(|missing| trimmed.eq_ignore_ascii_case(missing)) => Self::Nothing,
            None if boolean(trimmed).is_some() => Self::Boolean,
            None => Self::of_string(text),
        }
    }

    pub fn of_number(text: &str, decimal_mark: char) -> Option<Self> {
        let digits = text.strip_prefix(['-', '−']).unwrap_or(text).as_bytes();
        // Postcodes and telephone numbers start with zeros and plus signs.
        if let [b'0', b'0'..=b'9', ..] | [] | [b'+' | b'A'.., ..] = digits {
            return None;
        }
        if digits.iter().all(u8::is_ascii_digit) && !text.starts_with('−') {
            let is_exact = text.parse::<i64>().ok()?.unsigned_abs() <= 1 << 53;
            return Some(if is_exact { Self::Integer } else { Self::LongInteger });
        }
        let other_mark = if decimal_mark == '.' { ',' } else { '.' };
        (!text.contains(other_mark) && decimal(text).is_some()).then_some(Self::Float)
    }

    /// Infers the type of a value that is known to be a string. Only ISO 8601 is a time: 01/02/2024 could be
    /// either day.
    pub fn of_string(text: &str) -> Self {
        let [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] = text.as_bytes() else { return Self::Text };
        let fraction = time.iter().skip_while(|&&byte| byte != b'.').skip(1);
        if time.is_empty() {
            Date32Type::parse(text).map_or(Self::Text, |_| Self::Date)
        } else if string_to_timestamp_nanos(text).is_err()
            || fraction.take_while(|c| c.is_ascii_digit()).count() > 6
        {
            Self::Text
        } else if time[1..].iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte)) {
            Self::LocalTime
        } else {
            Self::ZonedTime
        }
    }

    pub fn widened(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Nothing, wider)
            | (Self::Integer, wider @ (Self::LongInteger | Self::Float))
            | (Self::Date, wider @ Self::LocalTime) => wider,
            _ if self == other => self,
            _ => Self::Text,
        }
    }

    pub fn field(self, name: &str) -> Field {
        let kind = match self {
            Self::Boolean => DataType::Boolean,
            Self::Integer | Self::LongInteger => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::LocalTime => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::ZonedTime => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Json => return json_field(name),
            Self::Nothing | Self::Text => DataType::Utf8,
        };
        Field::new(name, kind, true)
    }
}

/// Gives a type to each of a table's `fields` that is `DataType::Null`, by reading all of it as text.
/// One that holds no values stays as it is, so that it does not widen the same column of another file.
pub fn infer_field_types(
    table: &dyn Table,
    mut fields: Vec<Field>,
    type_of: impl Fn(&str) -> InferredType + Sync,
) -> Result<Vec<Field>> {
    let mut untyped: Vec<_> = fields.iter_mut().filter(|field| field.data_type().is_null()).collect();
    if untyped.is_empty() {
        return Ok(fields);
    }
    let request = ReadRequest {
        fields: untyped.iter().map(|field| InferredType::Text.field(field.name())).collect(),
        window: None,
    };
    // A column has no guess until it has a value.
    let nothing = || vec![None::<InferredType>; untyped.len()];
    let read = |piece: Result<Piece<'_>>| {
        let mut guesses = nothing();
        (piece?.decode)(&mut |_, columns| {
            for (guess, column) in guesses.iter_mut().zip(&columns) {
                for text in column.as_string::<i32>().iter().flatten() {
                    *guess = Some(guess.unwrap_or_default().widened(type_of(text)));
                    if *guess == Some(InferredType::Text) {
                        break;
                    }
                }
            }
            Ok(())
        })?;
        Ok(guesses)
    };
    let widen = |(a, b): (Option<_>, Option<_>)| a.into_iter().chain(b).reduce(InferredType::widened);
    let join = |a: Vec<_>, b: Vec<_>| Result::<_>::Ok(a.into_iter().zip(b).map(widen).collect());
    let guesses = table.pieces(request)?.par_bridge().map(read).try_reduce(nothing, join)?;
    for (field, guess) in untyped.iter_mut().zip(guesses).filter_map(|(field, guess)| Some((field, guess?))) {
        **field = guess.field(field.name());
    }
    Ok(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_guessed_only_where_it_loses_nothing() {
        let guess = |texts: &[&str]| {
            texts.iter().fold(InferredType::Nothing, |all, text| all.widened(InferredType::of(text, '.')))
        };
        assert_eq!(guess(&["1", "NA", "-2"]), InferredType::Integer);
        assert_eq!(guess(&["1", "1e-5"]), InferredType::Float);
        assert_eq!(guess(&["9007199254740993", "1"]), InferredType::LongInteger);
        assert_eq!(guess(&["2024-02-01", "2024-02-01 10:00:00"]), InferredType::LocalTime);
        assert_eq!(guess(&["2024-02-01T10:00:00+01:00"]), InferredType::ZonedTime);
        for text in
            [&["9007199254740993", "0.5"][..], &["01234"], &["1,234"], &["01/02/2024"], &["2024-13-01"]]
        {
            assert_eq!(guess(text), InferredType::Text, "{text:?}");
        }
    }
}

//! Infers the type of a column that is stored as text: the narrowest that loses nothing.

use arrow_array::cast::AsArray;
use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_timestamp_nanos};
use arrow_schema::{DataType, Field, TimeUnit};
use mapsieve_core::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::attributes::json_field;
use crate::cells::boolean;
use crate::dates::DateOrder;
use crate::numbers::Mark;
use crate::table::{Piece, ReadRequest, Table};

/// The words that stand for a missing value among numbers. Among words they are words: NA is Namibia.
const MISSING: [&str; 9] = ["NA", "N/A", "#N/A", "NULL", "NaN", "None", "\\N", "-", ""];

/// The key under which a field's metadata holds its [`Guess`].
const GUESS_KEY: &str = "mapsieve:guess";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    /// Infers the type of one value.
    pub fn of(text: &str) -> Self {
        let trimmed = text.trim();
        match Self::of_number(trimmed) {
            Some(guess) => guess,
            None if MISSING.iter().any(|missing| trimmed.eq_ignore_ascii_case(missing)) => Self::Nothing,
            None if boolean(trimmed).is_some() => Self::Boolean,
            None => Self::of_string(text),
        }
    }

    /// Infers the type of a number that is written as Rust writes it.
    pub fn of_number(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
        // Postcodes and telephone numbers start with zeros and plus signs.
        if let [b'0', b'0'..=b'9', ..] | [] | [b'+' | b'A'.., ..] = digits {
            return None;
        }
        if digits.iter().all(u8::is_ascii_digit) {
            let is_exact = text.parse::<i64>().ok()?.unsigned_abs() <= 1 << 53;
            return Some(if is_exact { Self::Integer } else { Self::LongInteger });
        }
        // No program writes a number as 1E5, but codes look like that.
        let is_code = digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'E');
        (!is_code && text.parse().is_ok_and(f64::is_finite)).then_some(Self::Float)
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

    fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::LocalTime | Self::ZonedTime)
    }
}

/// The type of a column that is stored as text, and how its values are spelled. Its field carries it, so that the
/// files of one layer can settle it together.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Guess {
    pub kind: InferredType,
    pub order: DateOrder,
    /// Whether a time has an offset from UTC.
    pub has_offset: bool,
    pub mark: Mark,
    /// The length of the fractions, if all have the same.
    pub decimals: Option<u8>,
    pub doubt: Option<Doubt>,
    /// Whether some values were JSON's numbers, booleans, arrays or objects, whatever the others are.
    #[serde(default)]
    pub has_json_values: bool,
}

/// Why a column may not be what its writer meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    /// It is text, because `1,234` can be read in two ways.
    Mark,
    /// It looks like dates that a spreadsheet saved as numbers.
    SerialDate,
    /// Only other columns say that its marks group thousands.
    Grouping,
    /// Its years have two digits.
    Century,
}

impl From<InferredType> for Guess {
    fn from(kind: InferredType) -> Self {
        Self { kind, ..Default::default() }
    }
}

impl Guess {
    /// Infers the type of a value that is known to be a string.
    pub fn of_string(text: &str) -> Self {
        let kind = InferredType::of_string(text);
        let offset = || {
            let zone = text[11..]
                .trim_start_matches(|letter: char| letter.is_ascii_digit() || ":. ".contains(letter));
            !["", "Z", "UTC", "GMT"].contains(&zone.trim_matches(['+', '-', '0', ':']))
        };
        Self { has_offset: kind == InferredType::ZonedTime && offset(), ..kind.into() }
    }

    pub fn widened(self, other: Self) -> Self {
        let decimals = match (self.kind, other.kind) {
            (InferredType::Nothing, _) => other.decimals,
            (_, InferredType::Nothing) => self.decimals,
            _ => self.decimals.filter(|_| self.decimals == other.decimals),
        };
        Self {
            kind: self.kind.widened(other.kind),
            order: self.order.with(other.order),
            has_offset: self.has_offset || other.has_offset,
            mark: self.mark,
            decimals,
            doubt: self.doubt.or(other.doubt),
            has_json_values: self.has_json_values || other.has_json_values,
        }
    }

    pub fn field(self, name: &str) -> Field {
        let kind = match self.kind {
            _ if self.order.is_ambiguous() => DataType::Utf8,
            InferredType::Boolean => DataType::Boolean,
            InferredType::Integer | InferredType::LongInteger => DataType::Int64,
            InferredType::Float => DataType::Float64,
            InferredType::Date => DataType::Date32,
            InferredType::LocalTime => DataType::Timestamp(TimeUnit::Microsecond, None),
            InferredType::ZonedTime => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            InferredType::Nothing | InferredType::Json | InferredType::Text => DataType::Utf8,
        };
        let field =
            if self.kind == InferredType::Json { json_field(name) } else { Field::new(name, kind, true) };
        let mut metadata = field.metadata().clone();
        let decimals = self.decimals.filter(|_| self.kind == InferredType::Float);
        metadata.insert(GUESS_KEY, serde_json::json!(Self { decimals, ..self }).to_string());
        field.with_metadata(metadata)
    }

    pub fn stored_in(field: &Field) -> Option<Self> {
        serde_json::from_str(field.metadata().get(GUESS_KEY)?).ok()
    }

    /// Whether a field holds numbers that were written with a fixed number of decimals.
    pub fn has_decimals(field: &Field) -> bool {
        let is_fixed =
            |guess: Self| guess.decimals.is_some() && *guess.field("").data_type() == DataType::Float64;
        *field.data_type() == DataType::Float64 && Self::stored_in(field).is_some_and(is_fixed)
    }

    /// Copies a field without its guess.
    pub fn removed_from(field: &Field) -> Field {
        let mut metadata = field.metadata().clone();
        metadata.remove(GUESS_KEY);
        field.clone().with_metadata(metadata)
    }

    /// What the user should know about a column that has this guess.
    pub fn remark(self, name: &str) -> Option<String> {
        Some(if self.kind.is_time() && self.order.is_ambiguous() {
            format!(
                "'{name}' stays text, since its dates can be read in more than one order; write dates as 2024-12-31"
            )
        } else if self.doubt == Some(Doubt::SerialDate) {
            format!(
                "'{name}' is read as numbers, but may hold a spreadsheet's dates; if so, format them as dates there"
            )
        } else if self.doubt == Some(Doubt::Grouping) {
            let example = if self.mark == Mark::Point { "1,234" } else { "1.234" };
            format!(
                "in '{name}', a number such as {example} was read as 1234, going by the file's other numbers"
            )
        } else if self.doubt == Some(Doubt::Century) && self.kind.is_time() {
            format!("the years in '{name}' have two digits, and were read as 1969 to 2068")
        } else if self.doubt == Some(Doubt::Mark) {
            format!(
                "'{name}' stays text, since a comma in its numbers may start a fraction or group thousands"
            )
        } else if self.kind == InferredType::ZonedTime && self.has_offset {
            format!("'{name}' has offsets from UTC, and its times are shown, filtered and exported in UTC")
        } else {
            return None;
        })
    }
}

/// Reads some of a table's columns through as text, and joins what `of` makes of their values. A column is left
/// alone once it `is_settled`. One that holds no values gives `None`.
pub fn fold_columns<T: Copy + Send>(
    table: &dyn Table,
    names: &[&str],
    of: impl Fn(&str) -> T + Sync,
    join: impl Fn(T, T) -> T + Sync,
    is_settled: impl Fn(T) -> bool + Sync,
) -> Result<Vec<Option<T>>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let fields = names.iter().map(|&name| Field::new(name, DataType::Utf8, true)).collect();
    let nothing = || vec![None; names.len()];
    let read = |piece: Result<Piece<'_>>| {
        let mut all = nothing();
        (piece?.decode)(&mut |_, columns| {
            for (so_far, column) in all.iter_mut().zip(&columns) {
                for found in column.as_string::<i32>().iter().flatten().map(&of) {
                    let joined = so_far.map_or(found, |so_far| join(so_far, found));
                    *so_far = Some(joined);
                    if is_settled(joined) {
                        break;
                    }
                }
            }
            Ok(())
        })?;
        Ok(all)
    };
    let join_one = |(a, b): (Option<T>, Option<T>)| a.into_iter().chain(b).reduce(&join);
    let join_all = |a: Vec<_>, b: Vec<_>| Ok(a.into_iter().zip(b).map(join_one).collect());
    table
        .pieces(ReadRequest { fields, ..Default::default() })?
        .par_bridge()
        .map(read)
        .try_reduce(nothing, join_all)
}

/// Gives a type to each of a table's `fields` that is `DataType::Null`, by reading all of it as text.
/// One that holds no values stays as it is, so that it does not widen the same column of another file.
pub fn infer_field_types(
    table: &dyn Table,
    mut fields: Vec<Field>,
    guess: fn(&str) -> Guess,
) -> Result<Vec<Field>> {
    let is_untyped = |field: &Field| field.data_type().is_null();
    let names: Vec<_> =
        fields.iter().filter(|field| is_untyped(field)).map(|field| field.name().as_str()).collect();
    let guesses =
        fold_columns(table, &names, guess, Guess::widened, |guess| guess.kind == InferredType::Text)?;
    for (field, guess) in fields.iter_mut().filter(|field| is_untyped(field)).zip(guesses) {
        *field = guess.map_or_else(|| field.clone(), |guess| guess.field(field.name()));
    }
    Ok(fields)
}

/// Whether the text of a field's values may be JSON: it is nested, or its features had values of several types.
pub fn may_hold_json(field: &Field) -> bool {
    field.data_type().is_nested()
        || field.metadata().get("ARROW:extension:name").is_some_and(|name| name == "arrow.json")
        || Guess::stored_in(field).is_some_and(|guess| guess.has_json_values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_guessed_only_where_it_loses_nothing() {
        let guess = |texts: &[&str]| {
            texts.iter().fold(InferredType::Nothing, |all, text| all.widened(InferredType::of(text)))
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

//! Builds typed columns from single values, for formats that store rows, and parses values from text.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, UInt64Builder,
};
use arrow_schema::{DataType, Fields};
use mapsieve_core::{Error, Result};

pub enum Cell<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Unsigned(u64),
    Float(f64),
    /// Text is parsed if the column has another type. Type inference has ruled out a failure, which gives null.
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
}

enum Values {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Unsigned(UInt64Builder),
    Float(Float64Builder),
    Text(StringBuilder),
    Bytes(BinaryBuilder),
}

impl Values {
    fn new(kind: &DataType) -> Self {
        match kind {
            DataType::Boolean => Self::Boolean(BooleanBuilder::with_capacity(0)),
            DataType::UInt64 => Self::Unsigned(UInt64Builder::with_capacity(0)),
            DataType::Binary => Self::Bytes(BinaryBuilder::with_capacity(0, 0)),
            _ if kind.is_integer() => Self::Integer(Int64Builder::with_capacity(0)),
            _ if kind.is_floating() => Self::Float(Float64Builder::with_capacity(0)),
            _ => Self::Text(StringBuilder::with_capacity(0, 0)),
        }
    }

    fn builder(&mut self) -> &mut dyn ArrayBuilder {
        match self {
            Self::Boolean(values) => values,
            Self::Integer(values) => values,
            Self::Unsigned(values) => values,
            Self::Float(values) => values,
            Self::Text(values) => values,
            Self::Bytes(values) => values,
        }
    }

    fn push(&mut self, cell: Cell<'_>) {
        let display = |values: &mut StringBuilder, value: &dyn std::fmt::Display| {
            _ = write!(values, "{value}");
            values.append_value("");
        };
        match (self, cell) {
            (Self::Boolean(values), Cell::Boolean(value)) => values.append_value(value),
            (Self::Boolean(values), Cell::Integer(value)) => values.append_value(value != 0),
            (Self::Boolean(values), Cell::Text(text)) => values.append_option(boolean(&text)),
            (Self::Boolean(values), _) => values.append_null(),
            (Self::Integer(values), Cell::Integer(value)) => values.append_value(value),
            (Self::Integer(values), Cell::Text(text)) => values.append_option(text.trim().parse().ok()),
            (Self::Integer(values), _) => values.append_null(),
            (Self::Unsigned(values), Cell::Unsigned(value)) => values.append_value(value),
            (Self::Unsigned(values), Cell::Text(text)) => values.append_option(text.trim().parse().ok()),
            (Self::Unsigned(values), _) => values.append_null(),
            (Self::Float(values), Cell::Float(value)) => values.append_value(value),
            (Self::Float(values), Cell::Integer(value)) => values.append_value(value as f64),
            (Self::Float(values), Cell::Text(text)) => values.append_option(decimal(&text)),
            (Self::Float(values), _) => values.append_null(),
            (Self::Text(values), Cell::Text(text)) => values.append_value(text),
            (Self::Text(values), Cell::Boolean(value)) => display(values, &value),
            (Self::Text(values), Cell::Integer(value)) => display(values, &value),
            (Self::Text(values), Cell::Unsigned(value)) => display(values, &value),
            (Self::Text(values), Cell::Float(value)) => display(values, &value),
            (Self::Text(values), Cell::Bytes(bytes)) => values.append_value(String::from_utf8_lossy(bytes)),
            (Self::Text(values), Cell::Null) => values.append_null(),
            (Self::Bytes(values), Cell::Bytes(bytes)) => values.append_value(bytes),
            (Self::Bytes(values), Cell::Text(text)) => values.append_value(text.as_bytes()),
            (Self::Bytes(values), _) => values.append_null(),
        }
    }

    fn pad(&mut self, rows: usize) {
        for _ in self.builder().len()..rows {
            self.push(Cell::Null);
        }
    }
}

/// The requested columns of a run of rows. Cells that are never set are null.
pub struct ColumnsBuilder<'a> {
    fields: &'a Fields,
    columns: Vec<Values>,
}

impl<'a> ColumnsBuilder<'a> {
    pub fn new(fields: &'a Fields) -> Self {
        Self { fields, columns: fields.iter().map(|field| Values::new(field.data_type())).collect() }
    }

    /// Sets a cell, unless it has been set. `row` must not be less than in the previous call.
    pub fn set(&mut self, row: usize, column: usize, cell: Cell<'_>) {
        let values = &mut self.columns[column];
        values.pad(row);
        if values.builder().len() == row {
            values.push(cell);
        }
    }

    pub fn finish(self, rows: usize) -> Result<Vec<ArrayRef>> {
        let finish = |(mut values, field): (Values, &Arc<arrow_schema::Field>)| {
            values.pad(rows);
            arrow_cast::cast(&values.builder().finish(), field.data_type()).map_err(Error::malformed)
        };
        self.columns.into_iter().zip(self.fields).map(finish).collect()
    }
}

/// Does what `String::from_utf8_lossy` does, but is faster on valid text.
pub fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

pub fn boolean(text: &str) -> Option<bool> {
    let text = text.trim();
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

/// Parses a finite number with a decimal point or a decimal comma.
pub fn decimal(text: &str) -> Option<f64> {
    let respelled = || text.trim().replacen(',', ".", 1).replace('−', "-").parse().ok();
    text.parse().ok().or_else(respelled).filter(|number: &f64| number.is_finite())
}

/// Rewrites the unambiguous `2024/12/31` and `31.12.2024` as `2024-12-31`, and keeps any time after them.
pub fn iso_time(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let (date, time) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let parts = |mark: char| {
        let mut parts = date.split(mark).map(|part| part.parse::<u16>().ok());
        Some([parts.next()??, parts.next()??, parts.next()??]).filter(|_| parts.next().is_none())
    };
    match parts('/').or_else(|| parts('.').map(|[day, month, year]| [year, month, day])) {
        Some([year @ 1000..=9999, month, day]) => format!("{year}-{month:02}-{day:02}{time}").into(),
        _ => text.into(),
    }
}

/// Parses a decimal number, or degrees, minutes and seconds with a hemisphere: `51°30'26"N`, `0.1275 W`.
pub fn coordinate(text: &str) -> Option<f64> {
    decimal(text).or_else(|| {
        const HEMISPHERES: [char; 4] = ['N', 'E', 'S', 'W'];
        let text = text.trim();
        let numbers = text.strip_suffix(HEMISPHERES).or(text.strip_prefix(HEMISPHERES));
        let numbers = numbers.or(text.contains(['°', 'º']).then_some(text))?;
        let mut parts =
            numbers.split(['°', 'º', '\'', '′', '’', '"', '″', ' ']).filter(|part| !part.is_empty());
        let degrees = decimal(parts.next()?)?;
        let mut sum = degrees.abs();
        for (part, divisor) in parts.by_ref().take(2).zip([60.0, 3600.0]) {
            sum += decimal(part).filter(|part| (0.0..60.0).contains(part))? / divisor;
        }
        let is_negative = degrees.is_sign_negative() || text.contains(['S', 'W']);
        parts.next().is_none().then_some(if is_negative { -sum } else { sum })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_are_read_as_people_write_them() {
        let spellings = ["-0.5", " -0,5 ", "−5e-1", "0.5° W", "S0.5", "0°30'0\"S", "-0° 30′"];
        assert_eq!(spellings.map(coordinate), [Some(-0.5); 7]);
        assert_eq!(["", "NaN", "inf", "1.234,5", "N", "1°75'"].map(coordinate), [None; 6]);
    }
}

//! Builds typed columns from single values, for formats that store rows.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, UInt64Builder,
};
use arrow_schema::{DataType, Fields};
use mapsieve_core::{Error, Result};

use crate::numbers::decimal;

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

pub fn boolean(text: &str) -> Option<bool> {
    let text = text.trim();
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

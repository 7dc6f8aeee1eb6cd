//! The types of fields as `info` reports them.

use std::collections::BTreeMap;

use arrow_schema::{DataType, Field};

use crate::attributes::{holds_json, value_type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    Boolean,
    Integer,
    Float,
    Text,
    Date,
    Time,
    Timestamp,
    Binary,
    /// Lists, structures and maps.
    Json,
}

impl FieldType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Text => "text",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::Binary => "binary",
            Self::Json => "json",
        }
    }

    pub fn of(field: &Field) -> Self {
        match value_type(field.data_type()) {
            DataType::Boolean => Self::Boolean,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Time32(_) | DataType::Time64(_) => Self::Time,
            DataType::Timestamp(..) => Self::Timestamp,
            DataType::Decimal128(_, 0) => Self::Integer,
            kind if kind.is_integer() => Self::Integer,
            kind if kind.is_numeric() => Self::Float,
            kind if kind.is_binary() => Self::Binary,
            kind if kind.is_nested() || holds_json(field) => Self::Json,
            _ => Self::Text,
        }
    }

    /// Widens the type of the field `name` to the narrowest that also holds this type.
    pub fn widen(self, fields: &mut BTreeMap<String, Self>, name: &str) {
        let Some(known) = fields.get_mut(name) else {
            fields.insert(name.into(), self);
            return;
        };
        *known = match (*known, self) {
            _ if *known == self => self,
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            _ => Self::Text,
        };
    }
}

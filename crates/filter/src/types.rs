//! The types of expressions. Each is held in exactly one Arrow type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, IntervalUnit, TimeUnit};
use mapsieve_core::Result;
use mapsieve_formats::FieldType;
use mapsieve_formats::attributes::value_type;

use crate::zone::Zone;

pub const MAX_DIGITS: u8 = 38;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// The type of NULL, which goes with any other.
    Null,
    Bool,
    Int,
    /// A decimal with so many digits after the point. With none, it also holds the integers that outgrow 64 bits.
    Decimal(i8),
    /// Neither kind of float ever holds NaN or a negative zero.
    Float,
    Double,
    Text,
    Json,
    Date,
    /// Nanoseconds since midnight.
    Time,
    /// Microseconds since 1970, or nanoseconds if it `is_fine`.
    Timestamp {
        is_fine: bool,
        zone: Option<Zone>,
    },
    Interval,
    /// What lies within a list, a struct or a map is as the file has it, and is loaded when it is taken out.
    List(FieldRef),
    Struct(Fields),
    Map(FieldRef, bool),
}

impl Type {
    pub const WIDE_INT: Self = Self::Decimal(0);
    pub const TIMESTAMP: Self = Self::Timestamp { is_fine: false, zone: None };
    pub const UTC: Self = Self::Timestamp { is_fine: false, zone: Some(Zone::UTC) };

    pub fn of(field: &Field) -> Result<Self> {
        use DataType as Arrow;
        let kind = value_type(field.data_type());
        Ok(match kind {
            Arrow::Null => Self::Null,
            Arrow::Boolean => Self::Bool,
            Arrow::UInt64 => Self::WIDE_INT,
            Arrow::Decimal32(_, scale) | Arrow::Decimal64(_, scale) | Arrow::Decimal128(_, scale) => {
                Self::Decimal(*scale.max(&0))
            }
            Arrow::Float16 | Arrow::Float32 => Self::Float,
            _ if kind.is_integer() => Self::Int,
            _ if kind.is_numeric() => Self::Double,
            Arrow::Date32 | Arrow::Date64 => Self::Date,
            Arrow::Time32(_) | Arrow::Time64(_) => Self::Time,
            Arrow::Timestamp(unit, _) => {
                Self::Timestamp { is_fine: *unit == TimeUnit::Nanosecond, zone: Zone::of(kind)? }
            }
            Arrow::Duration(_) | Arrow::Interval(_) => Self::Interval,
            Arrow::List(item)
            | Arrow::LargeList(item)
            | Arrow::ListView(item)
            | Arrow::LargeListView(item)
            | Arrow::FixedSizeList(item, _) => Self::List(item.clone()),
            Arrow::Struct(members) => Self::Struct(members.clone()),
            Arrow::Map(entries, is_sorted) => Self::Map(entries.clone(), *is_sorted),
            _ if FieldType::of(field) == FieldType::Json => Self::Json,
            _ => Self::Text,
        })
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::Int => DataType::Int64,
            Self::Decimal(scale) => DataType::Decimal128(MAX_DIGITS, *scale),
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Text | Self::Json => DataType::Utf8,
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Nanosecond),
            Self::Timestamp { is_fine, zone } => DataType::Timestamp(
                if *is_fine { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
                zone.map(|zone| zone.arrow_name().into()),
            ),
            Self::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
            Self::List(item) => DataType::List(item.clone()),
            Self::Struct(members) => DataType::Struct(members.clone()),
            Self::Map(entries, is_sorted) => DataType::Map(entries.clone(), *is_sorted),
        }
    }

    /// The field of a list whose items have this type.
    pub fn as_item(&self) -> FieldRef {
        let marks =
            (*self == Self::Json).then(|| ("ARROW:extension:name".to_string(), "arrow.json".to_string()));
        Arc::new(Field::new_list_field(self.arrow(), true).with_metadata(HashMap::<_, _>::from_iter(marks)))
    }

    /// The digits after the point, if it is an integer or a decimal.
    pub fn scale(&self) -> Option<i8> {
        match self {
            Self::Int => Some(0),
            Self::Decimal(scale) => Some(*scale),
            _ => None,
        }
    }

    pub fn zone(&self) -> Option<Zone> {
        if let Self::Timestamp { zone, .. } = self { *zone } else { None }
    }

    pub fn is_fine(&self) -> bool {
        matches!(self, Self::Timestamp { is_fine: true, .. })
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_number(&self) -> bool {
        self.is_float() || self.scale().is_some()
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text | Self::Json)
    }

    pub fn has_date(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp { .. })
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Struct(_) | Self::Map(..))
    }

    /// The type as a message names it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "a condition",
            Self::Int | Self::Decimal(_) | Self::Float | Self::Double => "a number",
            Self::Text => "text",
            Self::Json => "JSON",
            Self::Date => "a date",
            Self::Time => "a time of day",
            Self::Timestamp { .. } => "a time",
            Self::Interval => "an interval",
            Self::List(_) => "a list",
            Self::Struct(_) => "a struct",
            Self::Map(..) => "a map",
        }
    }
}

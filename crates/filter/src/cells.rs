//! Any Arrow column as values.

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::{Array, ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringArray};
use arrow_schema::{DataType, TimeUnit};
use chrono::{Offset, TimeZone};
use mapsieve_core::{Error, Result};
use mapsieve_formats::attributes::{as_text, value_type};

use super::value::{DAY, Moment, SECOND, Value};

pub enum Cells {
    Bools(BooleanArray),
    Ints(Int64Array),
    WideInts(Decimal128Array),
    Floats(Float64Array),
    Texts(StringArray),
    /// With the nanoseconds to a step.
    Times(Int64Array, i128, Option<Tz>),
}

impl Cells {
    pub fn of(column: &ArrayRef) -> Result<Self> {
        let cast =
            |column: &ArrayRef, kind: &DataType| arrow_cast::cast(column, kind).map_err(Error::malformed);
        let kind = value_type(column.data_type());
        let plain = cast(column, kind)?;
        let ints = || Ok::<_, Error>(cast(&plain, &DataType::Int64)?.as_primitive().clone());
        Ok(match kind {
            DataType::Boolean => Self::Bools(plain.as_boolean().clone()),
            DataType::UInt64 | DataType::Decimal128(_, 0) => {
                Self::WideInts(cast(&plain, &DataType::Decimal128(38, 0))?.as_primitive().clone())
            }
            DataType::Date32 => Self::Times(ints()?, DAY, None),
            DataType::Date64 => Self::Times(ints()?, 1_000_000, None),
            DataType::Timestamp(unit, zone) => {
                let step = match unit {
                    TimeUnit::Second => SECOND,
                    TimeUnit::Millisecond => 1_000_000,
                    TimeUnit::Microsecond => 1000,
                    TimeUnit::Nanosecond => 1,
                };
                // Looking a named zone up for each row is slow.
                let zone = zone.as_deref().map(|zone| if zone == "UTC" { "+00:00" } else { zone });
                Self::Times(ints()?, step, zone.map(str::parse).transpose().map_err(Error::malformed)?)
            }
            _ if kind.is_integer() => Self::Ints(ints()?),
            _ if kind.is_numeric() => Self::Floats(cast(&plain, &DataType::Float64)?.as_primitive().clone()),
            _ => Self::Texts(as_text(&plain)?),
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Bools(cells) if cells.is_valid(row) => Value::Bool(cells.value(row)),
            Self::Ints(cells) if cells.is_valid(row) => Value::Int(cells.value(row).into()),
            Self::WideInts(cells) if cells.is_valid(row) => Value::Int(cells.value(row)),
            Self::Floats(cells) if cells.is_valid(row) => Value::float(cells.value(row)),
            Self::Texts(cells) if cells.is_valid(row) => Value::Text(cells.value(row).into()),
            Self::Times(cells, step, zone) if cells.is_valid(row) => {
                let stored = Moment { wall: i128::from(cells.value(row)) * step, offset: None };
                let offset = zone.map(|zone| {
                    stored
                        .clock()
                        .map_or(0, |utc| zone.offset_from_utc_datetime(&utc).fix().local_minus_utc())
                });
                Value::Time(Moment { wall: stored.wall + i128::from(offset.unwrap_or(0)) * SECOND, offset })
            }
            _ => Value::Null,
        }
    }

    /// The same as the value's [`Value::number`].
    #[inline]
    pub fn number(&self, row: usize) -> Option<f64> {
        match self {
            Self::Times(cells, step, _) if cells.is_valid(row) => {
                Value::Time(Moment { wall: i128::from(cells.value(row)) * step, offset: None }).number()
            }
            _ => self.get(row).number(),
        }
    }

    /// The same as the value's [`Value::text`].
    #[inline]
    pub fn text(&self, row: usize) -> Option<&str> {
        match self {
            Self::Texts(cells) if cells.is_valid(row) => Some(cells.value(row)),
            Self::Bools(cells) if cells.is_valid(row) => {
                Some(if cells.value(row) { "true" } else { "false" })
            }
            _ => None,
        }
    }
}

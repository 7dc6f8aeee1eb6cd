//! Any Arrow column as values.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringArray};
use arrow_schema::DataType;
use mapsieve_core::{Error, Result};
use mapsieve_formats::attributes::{as_text, value_type};

use crate::load::nanoseconds_in;
use crate::times::DAY;
use crate::value::Value;

/// A column, cast to one of the few types that charts, sorting and styles tell apart.
pub enum Cells {
    Bools(BooleanArray),
    Ints(Int64Array),
    WideInts(Decimal128Array),
    Floats(Float64Array),
    Texts(StringArray),
    Times(TimeCells),
}

/// A column of dates or timestamps.
pub struct TimeCells {
    ticks: Int64Array,
    nanoseconds_per_tick: i64,
}

impl Cells {
    pub fn of(column: &ArrayRef) -> Result<Self> {
        let cast =
            |column: &ArrayRef, kind: &DataType| arrow_cast::cast(column, kind).map_err(Error::malformed);
        let kind = value_type(column.data_type());
        let plain = cast(column, kind)?;
        let ints = || Ok::<_, Error>(cast(&plain, &DataType::Int64)?.as_primitive().clone());
        let times =
            |nanoseconds_per_tick| ints().map(|ticks| Self::Times(TimeCells { ticks, nanoseconds_per_tick }));
        Ok(match kind {
            DataType::Boolean => Self::Bools(plain.as_boolean().clone()),
            DataType::UInt64 | DataType::Decimal128(_, 0) => {
                Self::WideInts(cast(&plain, &DataType::Decimal128(38, 0))?.as_primitive().clone())
            }
            DataType::Date32 => times(DAY)?,
            DataType::Date64 => times(1_000_000)?,
            DataType::Timestamp(unit, _) => times(nanoseconds_in(*unit))?,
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
            Self::Times(cells) if cells.ticks.is_valid(row) => {
                Value::Time(i128::from(cells.ticks.value(row)) * i128::from(cells.nanoseconds_per_tick))
            }
            _ => Value::Null,
        }
    }

    /// A row's [`Value::number`].
    #[inline]
    pub fn number(&self, row: usize) -> Option<f64> {
        match self {
            Self::Floats(cells) => {
                Some(cells.value(row) + 0.0).filter(|number| cells.is_valid(row) && !number.is_nan())
            }
            _ => self.get(row).number(),
        }
    }

    /// A row's text, borrowed from the column.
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

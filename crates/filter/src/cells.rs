//! Any Arrow column as values.

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::{Array, ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, StringArray};
use arrow_schema::{DataType, TimeUnit};
use chrono::{Offset, TimeZone};
use mapsieve_core::{Error, Result};
use mapsieve_formats::attributes::{as_text, value_type};

use crate::value::{DAY, Moment, SECOND, Value};

/// A column, cast to one of the few types that filters compute with.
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
    nanoseconds_per_tick: i128,
    zone: Option<Tz>,
}

impl TimeCells {
    /// A row's time as it is stored, without its zone.
    #[inline]
    fn stored(&self, row: usize) -> Moment {
        Moment { wall: i128::from(self.ticks.value(row)) * self.nanoseconds_per_tick, offset: None }
    }
}

impl Cells {
    pub fn of(column: &ArrayRef) -> Result<Self> {
        let cast =
            |column: &ArrayRef, kind: &DataType| arrow_cast::cast(column, kind).map_err(Error::malformed);
        let kind = value_type(column.data_type());
        let plain = cast(column, kind)?;
        let ints = || Ok::<_, Error>(cast(&plain, &DataType::Int64)?.as_primitive().clone());
        let times = |nanoseconds_per_tick, zone| {
            ints().map(|ticks| Self::Times(TimeCells { ticks, nanoseconds_per_tick, zone }))
        };
        Ok(match kind {
            DataType::Boolean => Self::Bools(plain.as_boolean().clone()),
            DataType::UInt64 | DataType::Decimal128(_, 0) => {
                Self::WideInts(cast(&plain, &DataType::Decimal128(38, 0))?.as_primitive().clone())
            }
            DataType::Date32 => times(DAY, None)?,
            DataType::Date64 => times(1_000_000, None)?,
            DataType::Timestamp(unit, zone) => {
                let tick = match unit {
                    TimeUnit::Second => SECOND,
                    TimeUnit::Millisecond => 1_000_000,
                    TimeUnit::Microsecond => 1000,
                    TimeUnit::Nanosecond => 1,
                };
                // Looking a named zone up for each row is slow.
                let zone = zone.as_deref().map(|zone| if zone == "UTC" { "+00:00" } else { zone });
                times(tick, zone.map(str::parse).transpose().map_err(Error::malformed)?)?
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
            Self::Times(cells) if cells.ticks.is_valid(row) => {
                let stored = cells.stored(row);
                let offset = cells.zone.map(|zone| {
                    stored
                        .clock()
                        .map_or(0, |utc| zone.offset_from_utc_datetime(&utc).fix().local_minus_utc())
                });
                Value::Time(Moment { wall: stored.wall + i128::from(offset.unwrap_or(0)) * SECOND, offset })
            }
            _ => Value::Null,
        }
    }

    /// A row's [`Value::number`], without the cost of looking up a time's zone.
    #[inline]
    pub fn number(&self, row: usize) -> Option<f64> {
        match self {
            Self::Times(cells) if cells.ticks.is_valid(row) => Value::Time(cells.stored(row)).number(),
            _ => self.get(row).number(),
        }
    }

    /// A row's [`Value::text`], borrowed from the column.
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

//! From a column as a file has it to the Arrow type that expressions compute with.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, IntervalMonthDayNanoType};
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use mapsieve_core::{Error, Result};
use mapsieve_formats::attributes::{as_text, value_type};

use crate::times::{SECOND, interval_of};
use crate::types::Type;

pub fn load(column: &ArrayRef) -> Result<ArrayRef> {
    let cast = |column: &ArrayRef, kind: &DataType| arrow_cast::cast(column, kind).map_err(Error::malformed);
    let stored = value_type(column.data_type());
    let (column, kind) = (cast(column, stored)?, Type::of(&Field::new("", stored.clone(), true))?);
    Ok(match (&kind, stored) {
        (Type::Text | Type::Json, _) if !stored.is_string() => Arc::new(as_text(&column)?),
        (Type::Float, _) => plain_floats(cast(&column, &kind.arrow())?.as_primitive::<Float32Type>()),
        (Type::Double, _) => plain_floats(cast(&column, &kind.arrow())?.as_primitive::<Float64Type>()),
        (_, DataType::Duration(unit)) => {
            let (ticks, tick) = (cast(&column, &DataType::Int64)?, i128::from(nanoseconds_in(*unit)));
            let ticks = ticks.as_primitive::<Int64Type>();
            Arc::new(
                ticks.unary_opt::<_, IntervalMonthDayNanoType>(|ticks| interval_of(i128::from(ticks) * tick)),
            )
        }
        _ => cast(&column, &kind.arrow())?,
    })
}

pub fn nanoseconds_in(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Turns NaN into null, and a negative zero into zero, which Arrow's comparisons would tell apart.
fn plain_floats<T: ArrowPrimitiveType>(floats: &PrimitiveArray<T>) -> ArrayRef {
    let (values, zero) = (floats.values(), T::Native::ZERO);
    let is_number = |value: T::Native| value.partial_cmp(&zero).is_some();
    let is_odd = |value: T::Native| !is_number(value) | value.is_eq(zero.neg_wrapping());
    if !values.iter().fold(false, |found, &value| found | is_odd(value)) {
        return Arc::new(floats.clone());
    }
    let numbers = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| is_number(values[row])));
    let values = values.iter().map(|value| value.add_wrapping(zero)).collect();
    Arc::new(PrimitiveArray::<T>::new(values, NullBuffer::union(floats.nulls(), Some(&numbers))))
}

//! The columns that a function is called with, and the loops that make its result where Arrow has no kernel.
//!
//! Throughout the crate, a column of one row stands for that value in every row.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, IntervalMonthDayNanoType,
    Time64NanosecondType, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Datum, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, IntervalMonthDayNano as Interval, NullBuffer, OffsetBuffer};
use chrono::{NaiveDate, NaiveDateTime};
use mapsieve_core::{Error, Result};

use crate::times::{SECOND, from_ticks};
use crate::types::Type;

/// How many bytes a function may add to the average text, and to a whole column.
const MAX_GROWTH: [usize; 2] = [1 << 16, 1 << 28];

/// A column for Arrow's kernels.
pub struct Operand<'a>(pub &'a dyn Array);

impl Datum for Operand<'_> {
    fn get(&self) -> (&dyn Array, bool) {
        (self.0, self.0.len() == 1)
    }
}

/// The index of a row in a column that may have only one.
pub fn place(column: &dyn Array, row: usize) -> usize {
    if column.len() == 1 { 0 } else { row }
}

#[derive(Clone, Copy)]
enum Values<'a> {
    Bools(&'a BooleanBuffer),
    Ints(&'a [i64]),
    Decimals(&'a [i128]),
    Floats(&'a [f32]),
    Doubles(&'a [f64]),
    Texts(&'a StringArray),
    Dates(&'a [i32]),
    Microseconds(&'a [i64]),
    Nanoseconds(&'a [i64]),
    Intervals(&'a [Interval]),
    Other,
}

impl<'a> Values<'a> {
    fn of(column: &'a ArrayRef, kind: &Type) -> Self {
        fn slice<T: ArrowPrimitiveType>(column: &ArrayRef) -> &[T::Native] {
            column.as_primitive::<T>().values()
        }
        match kind {
            Type::Bool => Self::Bools(column.as_boolean().values()),
            Type::Int => Self::Ints(slice::<Int64Type>(column)),
            Type::Decimal(_) => Self::Decimals(slice::<Decimal128Type>(column)),
            Type::Float => Self::Floats(slice::<Float32Type>(column)),
            Type::Double => Self::Doubles(slice::<Float64Type>(column)),
            Type::Text | Type::Json => Self::Texts(column.as_string()),
            Type::Date => Self::Dates(slice::<Date32Type>(column)),
            Type::Time => Self::Ints(slice::<Time64NanosecondType>(column)),
            Type::Timestamp { is_fine: true, .. } => {
                Self::Nanoseconds(slice::<TimestampNanosecondType>(column))
            }
            Type::Timestamp { .. } => Self::Microseconds(slice::<TimestampMicrosecondType>(column)),
            Type::Interval => Self::Intervals(slice::<IntervalMonthDayNanoType>(column)),
            _ => Self::Other,
        }
    }
}

/// One row of the arguments, none of which is null. Asking for another type than was bound is a bug.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Each argument's values, and a mask for `index` that is zero if there is only one.
    columns: &'a [(Values<'a>, usize)],
    pub index: usize,
}

impl<'a> Row<'a> {
    #[inline]
    fn get(self, argument: usize) -> (&'a Values<'a>, usize) {
        let (values, mask) = &self.columns[argument];
        (values, self.index & mask)
    }

    /// Whether an optional argument was given.
    pub fn has(self, argument: usize) -> bool {
        argument < self.columns.len()
    }

    /// An integer, a time of day, a date's days since 1970, or a condition as 0 or 1.
    #[inline]
    pub fn int(self, argument: usize) -> i64 {
        match self.get(argument) {
            (Values::Ints(values), row) => values[row],
            (Values::Dates(values), row) => values[row].into(),
            (Values::Bools(values), row) => values.value(row).into(),
            _ => unreachable!("an integer was bound"),
        }
    }

    /// The digits of a decimal, a timestamp's nanoseconds since 1970, or what [`Self::int`] gives.
    #[inline]
    pub fn exact(self, argument: usize) -> i128 {
        match self.get(argument) {
            (Values::Decimals(values), row) => values[row],
            (Values::Microseconds(values), row) => i128::from(values[row]) * 1000,
            (Values::Nanoseconds(values), row) => values[row].into(),
            _ => self.int(argument).into(),
        }
    }

    #[inline]
    pub fn double(self, argument: usize) -> f64 {
        match self.get(argument) {
            (Values::Doubles(values), row) => values[row],
            (Values::Floats(values), row) => values[row].into(),
            _ => unreachable!("a float was bound"),
        }
    }

    #[inline]
    pub fn text(self, argument: usize) -> &'a str {
        let (Values::Texts(values), row) = self.get(argument) else { unreachable!("text was bound") };
        values.value(row)
    }

    #[inline]
    pub fn interval(self, argument: usize) -> Interval {
        let (Values::Intervals(values), row) = self.get(argument) else {
            unreachable!("an interval was bound")
        };
        values[row]
    }

    /// A date or a timestamp as it is stored, which is in UTC if it has a zone, if the calendar reaches that far.
    #[inline]
    pub fn stored(self, argument: usize) -> Option<NaiveDateTime> {
        match self.get(argument) {
            (Values::Microseconds(values), row) => from_ticks(values[row], 1_000_000),
            (Values::Nanoseconds(values), row) => from_ticks(values[row], SECOND),
            _ => from_ticks(self.int(argument) * 86_400, 1),
        }
    }
}

pub struct Arguments<'a> {
    pub columns: &'a [ArrayRef],
    pub len: usize,
    values: Vec<(Values<'a>, usize)>,
    result: &'a Type,
    /// How many of the first arguments make the result null if they are.
    strict: usize,
}

impl<'a> Arguments<'a> {
    pub fn new(columns: &'a [ArrayRef], kinds: impl Iterator<Item = &'a Type>, result: &'a Type) -> Self {
        let mask = |column: &ArrayRef| if column.len() == 1 { 0 } else { usize::MAX };
        let values = columns.iter().zip(kinds).map(|(column, kind)| (Values::of(column, kind), mask(column)));
        let len = columns.iter().map(Array::len).find(|&len| len != 1).unwrap_or(1);
        Self { columns, len, values: values.collect(), result, strict: columns.len() }
    }

    /// The same arguments for a function that itself deals with nulls in those from `first` on.
    pub fn nullable_from(&self, first: usize) -> Self {
        Self { values: self.values.clone(), strict: first, ..*self }
    }

    pub fn operand(&self, argument: usize) -> Operand<'_> {
        Operand(&self.columns[argument])
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row { columns: &self.values, index }
    }

    /// The rows in which any argument is null.
    fn nulls(&self) -> Option<NullBuffer> {
        self.columns[..self.strict].iter().fold(None, |nulls, column| match column.logical_nulls() {
            Some(own) if own.null_count() == own.len() => Some(NullBuffer::new_null(self.len)),
            Some(own) if own.null_count() > 0 => NullBuffer::union(nulls.as_ref(), Some(&own)),
            _ => nulls,
        })
    }

    /// Calls `function` for each row without a null. Returns its results, and which rows have none.
    #[inline]
    fn each<T: Copy + Default>(
        &self,
        mut function: impl FnMut(Row<'_>) -> Option<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        let (nulls, mut failed) = (self.nulls(), Vec::new());
        let value = |index| {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)) {
                return T::default();
            }
            function(self.row(index)).unwrap_or_else(|| {
                failed.push(index);
                T::default()
            })
        };
        let values = (0..self.len).map(value).collect();
        if failed.is_empty() {
            return (values, nulls);
        }
        let mut failed = failed.into_iter().peekable();
        let succeeded = BooleanBuffer::collect_bool(self.len, |index| failed.next_if_eq(&index).is_none());
        (values, NullBuffer::union(nulls.as_ref(), Some(&succeeded.into())))
    }

    /// Makes the result row by row. It is null where an argument is, or where `function` gives nothing.
    #[inline]
    #[expect(clippy::unnecessary_wraps, reason = "it is the whole body of most kernels")]
    pub fn map<T: Output>(&self, mut function: impl FnMut(Row<'_>) -> Option<T>) -> Result<ArrayRef> {
        let (values, nulls) = self.each(|row| function(row)?.stored(self.result));
        Ok(T::column(values, nulls, self.result))
    }

    /// Does what [`Self::map`] does for text, which `function` writes piece by piece.
    pub fn texts(&self, mut function: impl FnMut(Row<'_>, &mut Writer) -> Option<()>) -> Result<ArrayRef> {
        let given: usize = self.columns.iter().map(Array::get_buffer_memory_size).sum();
        let limit = (given + (self.len * MAX_GROWTH[0]).min(MAX_GROWTH[1])).min(i32::MAX as usize);
        let mut writer = Writer { text: String::new(), limit, is_full: false };
        let (lengths, nulls) = self.each(|row| {
            let start = writer.text.len();
            if writer.is_full || function(row, &mut writer).is_none() {
                writer.text.truncate(start);
                return None;
            }
            Some(writer.text.len() - start)
        });
        if writer.is_full {
            return Err(Error::usage("the filter makes a text that is too long"));
        }
        let texts =
            StringArray::try_new(OffsetBuffer::from_lengths(lengths), writer.text.into_bytes().into(), nulls);
        Ok(Arc::new(texts.map_err(Error::usage)?))
    }
}

/// The text of a whole column, which may not grow without bounds.
pub struct Writer {
    text: String,
    limit: usize,
    is_full: bool,
}

impl Writer {
    #[inline]
    pub fn push(&mut self, piece: &str) -> Option<()> {
        self.is_full |= self.text.len() + piece.len() > self.limit;
        (!self.is_full).then(|| self.text.push_str(piece))
    }

    pub fn joined<'a>(&mut self, pieces: impl Iterator<Item = &'a str>, separator: &str) -> Option<()> {
        pieces.enumerate().try_for_each(|(index, piece)| {
            self.push(if index == 0 { "" } else { separator }).and(self.push(piece))
        })
    }

    pub fn chars(&mut self, mut characters: impl Iterator<Item = char>) -> Option<()> {
        characters.try_for_each(|character| self.push(character.encode_utf8(&mut [0; 4])))
    }
}

/// A value that a function may return.
pub trait Output {
    type Stored: Copy + Default;
    fn stored(self, kind: &Type) -> Option<Self::Stored>;
    fn column(values: Vec<Self::Stored>, nulls: Option<NullBuffer>, kind: &Type) -> ArrayRef;
}

fn primitive<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
    kind: &Type,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(kind.arrow()))
}

macro_rules! output {
    ($type:ty => $stored:ty, $store:expr, $column:expr) => {
        impl Output for $type {
            type Stored = $stored;

            #[inline]
            fn stored(self, kind: &Type) -> Option<$stored> {
                ($store as fn(Self, &Type) -> Option<$stored>)(self, kind)
            }

            fn column(values: Vec<$stored>, nulls: Option<NullBuffer>, kind: &Type) -> ArrayRef {
                ($column as fn(Vec<$stored>, Option<NullBuffer>, &Type) -> ArrayRef)(values, nulls, kind)
            }
        }
    };
}

output!(bool => bool, |truth, _| Some(truth), |values, nulls, _| {
    Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(values.len(), |row| values[row]), nulls))
});
output!(i64 => i64, |number, _| Some(number), |values, nulls, kind| match kind {
    Type::Time => primitive::<Time64NanosecondType>(values, nulls, kind),
    Type::Timestamp { is_fine: true, .. } => primitive::<TimestampNanosecondType>(values, nulls, kind),
    Type::Timestamp { .. } => primitive::<TimestampMicrosecondType>(values, nulls, kind),
    _ => primitive::<Int64Type>(values, nulls, kind),
});
output!(i128 => i128, |digits, _| Some(digits), primitive::<Decimal128Type>);
output!(f64 => f64, |number, _| (!number.is_nan()).then_some(number + 0.0), |values, nulls, kind| match kind {
    Type::Float => primitive::<Float32Type>(values.iter().map(|&x| x as f32 + 0.0).collect(), nulls, kind),
    _ => primitive::<Float64Type>(values, nulls, kind),
});
output!(Interval => Interval, |interval, _| Some(interval), primitive::<IntervalMonthDayNanoType>);
output!(NaiveDate => i32, |date, _| Some(date.to_epoch_days()), primitive::<Date32Type>);
// Nanoseconds reach only from 1677 to 2262. A time beyond still compares as earlier or later than all of them.
output!(NaiveDateTime => i64, |at, kind| Some(match at.and_utc() {
    at if kind.is_fine() => at.timestamp_nanos_opt().unwrap_or(at.timestamp().signum() * i64::MAX),
    at => at.timestamp_micros(),
}), i64::column);

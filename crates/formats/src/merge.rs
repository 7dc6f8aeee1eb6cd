//! One set of columns for files whose own differ.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use mapsieve_core::{Error, Result};

use super::attributes::{as_text, holds_json, value_type};

/// Gathers the fields of one file after another.
#[derive(Default)]
pub struct Merger {
    fields: Vec<Field>,
    /// By lower-case name.
    places: HashMap<String, Vec<usize>>,
}

impl Merger {
    /// Returns the merged column of each field. Names match in any case, unless one file tells them apart.
    pub fn add(&mut self, fields: &[Field]) -> Vec<usize> {
        let mut columns = Vec::new();
        for field in fields {
            let places = self.places.entry(field.name().to_lowercase()).or_default();
            let is_claimed = |place: usize| fields.iter().any(|own| own.name() == self.fields[place].name());
            let exact = places.iter().find(|&&place| self.fields[place].name() == field.name());
            let loose = || places.iter().find(|&&place| !columns.contains(&place) && !is_claimed(place));
            if let Some(&place) = exact.or_else(loose) {
                self.fields[place] = widened(&self.fields[place], field);
                columns.push(place);
            } else {
                places.push(self.fields.len());
                columns.push(self.fields.len());
                self.fields.push(field.clone().with_nullable(true));
            }
        }
        columns
    }

    /// Columns that never had a value become text, which every writer can store.
    pub fn finish(self) -> Schema {
        let typed = |field: Field| {
            if field.data_type().is_null() { field.with_data_type(DataType::Utf8) } else { field }
        };
        Schema::new(self.fields.into_iter().map(typed).collect::<Vec<_>>())
    }
}

fn widened(known: &Field, found: &Field) -> Field {
    use DataType::{Date32, Date64, Decimal128, Float64, Int64, Null, Timestamp, UInt64, Utf8};
    if known.data_type() == found.data_type() && holds_json(known) == holds_json(found)
        || found.data_type().is_null()
    {
        return known.clone();
    }
    let kind = match (value_type(known.data_type()), value_type(found.data_type())) {
        (Null, _) => return found.clone().with_name(known.name()).with_nullable(true),
        (a, b) if a == b => a.clone(),
        (a, b) if a.is_unsigned_integer() && b.is_unsigned_integer() => UInt64,
        (UInt64 | Decimal128(20, 0), other) | (other, UInt64 | Decimal128(20, 0)) if other.is_integer() => {
            Decimal128(20, 0)
        }
        (a, b) if a.is_integer() && b.is_integer() => Int64,
        (a, b) if a.is_numeric() && b.is_numeric() => Float64,
        (a, b) if a.is_binary() && b.is_binary() => DataType::Binary,
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        (Date32 | Date64, time @ Timestamp(_, None)) | (time @ Timestamp(_, None), Date32 | Date64) => {
            time.clone()
        }
        (Date32 | Date64, Date32 | Date64) => Timestamp(TimeUnit::Millisecond, None),
        _ => Utf8,
    };
    Field::new(known.name(), kind, true)
}

/// A file's column in the type of the merged one.
pub fn convert(column: &ArrayRef, kind: &DataType) -> Result<ArrayRef> {
    if column.data_type() == kind {
        Ok(column.clone())
    } else if *kind == DataType::Utf8 {
        Ok(Arc::new(as_text(column)?))
    } else {
        let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
        arrow_cast::cast_with_options(column, kind, &strict).map_err(Error::malformed)
    }
}

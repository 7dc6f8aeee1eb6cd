//! Attribute columns: their values as text or JSON, and their names.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use mapsieve_core::{Error, Result};

const EXTENSION_NAME: &str = "ARROW:extension:name";

/// Makes the field of a text column whose values are JSON.
pub(crate) fn json_field(name: &str) -> Field {
    let metadata = HashMap::from([
        (EXTENSION_NAME.to_string(), "arrow.json".to_string()),
        ("ARROW:extension:metadata".into(), String::new()),
    ]);
    Field::new(name, DataType::Utf8, true).with_metadata(metadata)
}

pub(crate) fn holds_json(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.json")
}

pub(crate) fn holds_uuids(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.uuid")
}

/// Writes a column of UUIDs in their usual form, for formats that lack the type. Other columns stay as they are.
pub(crate) fn with_uuids_as_text(field: &Field, column: &ArrayRef) -> ArrayRef {
    let Some(uuids) = column.as_fixed_size_binary_opt().filter(|_| holds_uuids(field)) else {
        return column.clone();
    };
    let text = |bytes: &[u8]| {
        let digits = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
        Some([&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-"))
    };
    Arc::new(uuids.iter().map(|bytes| text(bytes?)).collect::<StringArray>())
}

/// The approximate number of bytes that a column's own rows take once they are written out in full.
pub(crate) fn value_bytes(column: &dyn Array) -> usize {
    let lengths = |views: &[u128]| views.iter().map(|&view| view as u32 as usize).sum();
    match column.data_type() {
        DataType::Utf8View => lengths(column.as_string_view().views()),
        DataType::BinaryView => lengths(column.as_binary_view().views()),
        DataType::Dictionary(..) => {
            let values = column.as_any_dictionary().values();
            column.len() * (value_bytes(values) / values.len().max(1))
        }
        _ => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    }
}

/// The type of a column's values, however they are stored.
pub fn value_type(kind: &DataType) -> &DataType {
    match kind {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        _ => kind,
    }
}

/// Formats every value in full: nested ones as JSON, times in ISO 8601, bytes in hexadecimal.
pub fn as_text(column: &ArrayRef) -> Result<StringArray> {
    if let Some(text) = column.as_string_opt() {
        return Ok(text.clone());
    }
    if *column.data_type() == DataType::Date64 {
        return displayed(&arrow_cast::cast(column, &DataType::Date32).map_err(Error::malformed)?);
    } else if value_type(column.data_type()).is_nested() {
        return as_json(column);
    }
    displayed(column)
}

/// Formats every value as JSON. NaN and the infinities, which JSON lacks, become `null`.
pub(crate) fn as_json(column: &ArrayRef) -> Result<StringArray> {
    let field = Arc::new(Field::new("", column.data_type().clone(), true));
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let Ok(mut encoder) = make_encoder(&field, column, &options) else {
        // Some types have no JSON form, such as a map whose keys are not text.
        return as_json(&(Arc::new(displayed(column)?) as ArrayRef));
    };
    let mut json = Vec::new();
    map_to_text(column, |row, values| {
        json.clear();
        encoder.encode(row, &mut json);
        values.append_value(String::from_utf8_lossy(&json));
        Ok(())
    })
}

fn displayed(column: &ArrayRef) -> Result<StringArray> {
    let formatter = ArrayFormatter::try_new(column, &FormatOptions::new()).map_err(Error::malformed)?;
    map_to_text(column, |row, values| {
        formatter.value(row).write(values).map_err(Error::malformed)?;
        values.append_value("");
        Ok(())
    })
}

/// Builds a text column with the nulls of `column`. `append` adds the value of each row that is not null.
fn map_to_text(
    column: &ArrayRef,
    mut append: impl FnMut(usize, &mut StringBuilder) -> Result<()>,
) -> Result<StringArray> {
    let (nulls, mut values) = (column.logical_nulls(), StringBuilder::new());
    for row in 0..column.len() {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            values.append_null();
        } else {
            append(row, &mut values)?;
        }
    }
    Ok(values.finish())
}

/// Returns `wanted`, with a number after it if that name is taken.
pub fn unique_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_string();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}

/// Numbers each name that an earlier one has taken.
pub(crate) fn unique_names(wanted: impl Iterator<Item = impl AsRef<str>>) -> Vec<String> {
    // For each name that is taken, the last number that was tried after it.
    let mut taken = HashMap::<String, usize>::new();
    let number = |wanted: &str, taken: &mut HashMap<String, usize>| {
        let mut name = wanted.to_string();
        while taken.contains_key(&name) {
            let number = taken.entry(wanted.into()).or_default();
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        taken.insert(name.clone(), 1);
        name
    };
    wanted.map(|wanted| number(wanted.as_ref(), &mut taken)).collect()
}

/// A name for a new column that no column of `schema` has, in any case.
pub fn added_name(wanted: &str, schema: &Schema) -> String {
    unique_name(wanted, |name| schema.fields().iter().any(|field| field.name().eq_ignore_ascii_case(name)))
}

/// Appends a field to a schema, and numbers its name if that is taken.
pub fn with_field(schema: &Schema, wanted: &str, kind: DataType) -> SchemaRef {
    let added = Arc::new(Field::new(added_name(wanted, schema), kind, true));
    Arc::new(Schema::new(schema.fields().iter().cloned().chain([added]).collect::<Vec<_>>()))
}

//! The Arrow types that a Parquet file's columns are decoded to.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use base64::Engine;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};

/// Corrects the types that the crate chooses by itself.
pub fn retyped(footer: ArrowReaderMetadata) -> ArrowReaderMetadata {
    let (written, leaves) = (written_schema(&footer), footer.parquet_schema());
    // Without this statistic, a few bytes of dictionary can stand for more text than an array holds.
    let mut is_unbounded = vec![false; footer.schema().fields().len()];
    for (leaf, column) in
        footer.metadata().row_groups().iter().flat_map(|group| group.columns().iter().enumerate())
    {
        if let Some(flag) = is_unbounded.get_mut(leaves.get_column_root_idx(leaf)) {
            *flag |= column.dictionary_page_offset().is_some()
                && column.unencoded_byte_array_data_bytes().is_none();
        }
    }
    let retype = |(index, field): (usize, &FieldRef)| {
        let original = written.as_ref().and_then(|schema| schema.fields().get(index));
        let kind = match field.data_type() {
            DataType::Utf8 if is_unbounded[index] => DataType::Utf8View,
            DataType::Binary if is_unbounded[index] => DataType::BinaryView,
            kind => original.map_or(kind.clone(), |original| with_zones(kind, original.data_type())),
        };
        Field::clone(field).with_data_type(kind)
    };
    let fields: Vec<_> = footer.schema().fields().iter().enumerate().map(retype).collect();
    let schema = Schema::new_with_metadata(fields, footer.schema().metadata().clone());
    if schema == **footer.schema() {
        return footer;
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(footer.metadata().clone(), options).unwrap_or(footer)
}

/// Parquet has no seconds, and the crate drops the zone of a column that was converted from them.
fn with_zones(kind: &DataType, original: &DataType) -> DataType {
    use DataType::{LargeList, List, Map, Struct, Timestamp};
    let inner = |field: &FieldRef, original: &FieldRef| {
        Arc::new(Field::clone(field).with_data_type(with_zones(field.data_type(), original.data_type())))
    };
    match (kind, original) {
        (Timestamp(unit, Some(_)), Timestamp(_, zone @ Some(_))) => Timestamp(*unit, zone.clone()),
        (List(item), List(original)) => List(inner(item, original)),
        (LargeList(item), LargeList(original)) => LargeList(inner(item, original)),
        (Map(entries, is_sorted), Map(original, _)) => Map(inner(entries, original), *is_sorted),
        (Struct(members), Struct(originals)) if members.len() == originals.len() => {
            Struct(members.iter().zip(originals).map(|(member, original)| inner(member, original)).collect())
        }
        _ => kind.clone(),
    }
}

/// The schema that the table had before an Arrow library wrote it.
fn written_schema(footer: &ArrowReaderMetadata) -> Option<Schema> {
    let pairs = footer.metadata().file_metadata().key_value_metadata()?;
    let text = pairs.iter().find(|pair| pair.key == ARROW_SCHEMA_META_KEY)?.value.as_ref()?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&base64::prelude::BASE64_STANDARD.decode(text).ok()?).ok()
}

//! Writes record batches as the row groups of a Parquet file, in types that other programs read back.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, Schema, SchemaRef, TimeUnit};
use mapsieve_core::{Error, Result};
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use crate::merge::convert;
use crate::rows::batch;

/// Row groups are small enough that a box skips most of a sorted file, and that every core gets its share.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 128 << 20;

pub struct GroupWriter {
    file: SerializedFileWriter<File>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    /// The rows of the next group.
    batches: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

impl GroupWriter {
    pub fn new(file: File, fields: &[FieldRef], properties: WriterProperties) -> Result<Self> {
        let schema = Arc::new(Schema::new(fields.iter().map(stored_field).collect::<Vec<_>>()));
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(file, schema.clone(), options).map_err(Error::io)?;
        let (file, factory) = writer.into_serialized_writer().map_err(Error::io)?;
        Ok(Self { file, factory, schema, batches: Vec::new(), rows: 0, bytes: 0 })
    }

    pub fn write(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        let columns = columns
            .iter()
            .zip(self.schema.fields())
            .map(|(column, field)| convert(column, field.data_type()));
        let mut rest = batch(self.schema.clone(), columns.collect::<Result<_>>()?, rows)?;
        while rest.num_rows() > 0 {
            let taken = rest.num_rows().min(GROUP_ROWS - self.rows);
            (self.rows, self.bytes) = (self.rows + taken, self.bytes + rest.get_array_memory_size());
            self.batches.push(rest.slice(0, taken));
            rest = rest.slice(taken, rest.num_rows() - taken);
            if self.rows == GROUP_ROWS || self.bytes >= GROUP_BYTES {
                self.flush().map_err(Error::io)?;
            }
        }
        Ok(())
    }

    /// Encodes one column after another on each core, since an open column holds half a megabyte of compressor.
    fn flush(&mut self) -> parquet::errors::Result<()> {
        let batches = std::mem::take(&mut self.batches);
        (self.rows, self.bytes) = (0, 0);
        let mut writers: Vec<_> = self.schema.fields().iter().map(|_| Vec::new()).collect();
        let leaves = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        for (leaf, writer) in leaves.into_iter().enumerate() {
            writers[self.file.schema_descr().get_column_root_idx(leaf)].push(writer);
        }
        let encoded = writers.into_par_iter().enumerate().map(|(index, mut writers)| {
            for batch in &batches {
                let leaves = compute_leaves(self.schema.field(index), batch.column(index))?;
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            writers.into_iter().map(parquet::arrow::arrow_writer::ArrowColumnWriter::close).collect()
        });
        let chunks: Vec<Vec<_>> = encoded.collect::<parquet::errors::Result<_>>()?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().flatten().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close().map(drop)
    }

    /// Ends the file with these entries in its metadata.
    pub fn finish(mut self, entries: Vec<(String, String)>) -> Result<()> {
        if self.rows > 0 {
            self.flush().map_err(Error::io)?;
        }
        // Zones and durations exist only in Arrow's copy of the schema, whose metadata hides the file's from PyArrow.
        let metadata: std::collections::HashMap<_, _> = entries.iter().cloned().collect();
        let schema = encode_arrow_schema(&Schema::new_with_metadata(self.schema.fields().clone(), metadata));
        for (key, value) in entries.into_iter().chain([(ARROW_SCHEMA_META_KEY.into(), schema)]) {
            self.file.append_key_value_metadata(KeyValue::new(key, value));
        }
        self.file.close().map(drop).map_err(Error::io)
    }
}

/// Gives a field the nearest type that Parquet has. The others would be written as bare integers.
fn stored_field(field: &FieldRef) -> FieldRef {
    let kind = match field.data_type() {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        DataType::Interval(IntervalUnit::MonthDayNano) => DataType::Utf8,
        DataType::List(item) => DataType::List(stored_field(item)),
        DataType::LargeList(item) => DataType::LargeList(stored_field(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(stored_field(item), *size),
        DataType::Map(entries, is_sorted) => DataType::Map(stored_field(entries), *is_sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(stored_field).collect()),
        kind => kind.clone(),
    };
    Field::clone(field).with_data_type(kind).into()
}

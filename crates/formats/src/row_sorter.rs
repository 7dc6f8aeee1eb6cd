//! Sorts more rows than memory holds, by a key and then by their number.
//!
//! Each thread sorts what it has gathered, and writes that run to a temporary file in small blocks. The first and last
//! key of each block stay in memory. They cut all keys into parts of about equal size, and tell which blocks hold each
//! part, so the parts can be merged side by side.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::interleave::interleave_record_batch;
use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt};
use rayon::prelude::*;

use crate::attributes::value_bytes;
use crate::geometries::GeometryBuilder;
use crate::{Rows, well_known, well_known_binary};

/// The least size of a block. Each repeats the schema, so it grows by [`COLUMN_BYTES`] for each column.
const BLOCK_BYTES: usize = 12 << 10;
const COLUMN_BYTES: usize = 2 << 10;

/// The blocks that are copied out of the gathered rows at once.
const BLOCKS_PER_WRITE: usize = 64;

/// Longer runs would take more memory and save no time.
const MAX_RUN_BYTES: u64 = 128 << 20;

/// A part is this many times smaller than a run, since those who read it make several copies.
const PARTS_PER_RUN: usize = 8;

/// A row's key, and its number.
type Key = (u64, u64);

/// The columns that come before the attributes.
const KEY: usize = 0;
const NUMBER: usize = 1;
const GEOMETRY: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    key: Key,
    batch: u32,
    row: u32,
    bytes: u32,
}

struct Block {
    first: Key,
    last: Key,
    offset: u64,
    length: usize,
}

/// What one thread at a time adds to.
struct Writer {
    batches: Vec<RecordBatch>,
    entries: Vec<Entry>,
    bytes: usize,
    file: File,
    written: u64,
    runs: Vec<Vec<Block>>,
}

fn picked(batches: &[RecordBatch], entries: &[Entry]) -> Result<RecordBatch> {
    let picks: Vec<_> = entries.iter().map(|entry| (entry.batch as usize, entry.row as usize)).collect();
    interleave_record_batch(&batches.iter().collect::<Vec<_>>(), &picks).map_err(Error::io)
}

fn keys_of(batch: &RecordBatch) -> impl Iterator<Item = Key> {
    let [keys, numbers] =
        [KEY, NUMBER].map(|column| batch.column(column).as_primitive::<UInt64Type>().values());
    keys.iter().copied().zip(numbers.iter().copied())
}

impl Writer {
    fn write_run(&mut self, block_bytes: usize) -> Result<()> {
        self.entries.sort_unstable();
        let (mut filled, mut run) = (0, Vec::new());
        let blocks = self.entries.split_inclusive(|entry| {
            filled = if filled >= block_bytes { 0 } else { filled } + entry.bytes as usize;
            filled >= block_bytes
        });
        for blocks in blocks.collect::<Vec<_>>().chunks(BLOCKS_PER_WRITE) {
            let (rows, mut bytes, mut start) = (picked(&self.batches, &blocks.concat())?, Vec::new(), 0);
            for entries in blocks {
                let before = bytes.len();
                let mut stream = StreamWriter::try_new(&mut bytes, rows.schema_ref()).map_err(Error::io)?;
                stream.write(&rows.slice(start, entries.len())).map_err(Error::io)?;
                start += entries.len();
                run.push(Block {
                    first: entries[0].key,
                    last: entries[entries.len() - 1].key,
                    offset: self.written + before as u64,
                    length: bytes.len() - before,
                });
            }
            self.file.write_all(&bytes)?;
            self.written += bytes.len() as u64;
        }
        self.runs.push(run);
        (self.batches, self.entries, self.bytes) = Default::default();
        Ok(())
    }
}

pub struct RowSorter {
    folder: PathBuf,
    attributes: SchemaRef,
    schema: SchemaRef,
    run_bytes: usize,
    idle: Mutex<Vec<Writer>>,
}

impl RowSorter {
    /// Its threads hold about `memory` bytes together. Its temporary files in `folder` have no names.
    pub fn new(folder: &Path, attributes: SchemaRef, memory: u64) -> Self {
        let leading = [DataType::UInt64, DataType::UInt64, DataType::Binary];
        let leading = leading.into_iter().map(|kind| Arc::new(Field::new("", kind, false)));
        let schema = Arc::new(Schema::new(leading.chain(attributes.fields().to_vec()).collect::<Vec<_>>()));
        let run_bytes = (memory / rayon::current_num_threads() as u64).min(MAX_RUN_BYTES) as usize;
        Self { folder: folder.into(), attributes, schema, run_bytes, idle: Mutex::default() }
    }

    fn block_bytes(&self) -> usize {
        BLOCK_BYTES + COLUMN_BYTES * self.schema.fields().len()
    }

    /// Adds those of `rows` that `key_of` gives a key, by their offset. After a failure, the sorter has lost rows.
    pub fn add(&self, rows: &Rows, key_of: impl Fn(usize) -> Option<u64>) -> Result<()> {
        let (offsets, keys): (Vec<_>, Vec<_>) =
            (0..rows.len()).filter_map(|row| Some((row as u64, key_of(row)?))).unzip();
        if offsets.is_empty() {
            return Ok(());
        }
        let (mut geometries, mut bytes) = (BinaryBuilder::new(), Vec::new());
        for &row in &offsets {
            bytes.clear();
            rows.geometries.shape(row as usize).inspect(|&shape| well_known::write_binary(&mut bytes, shape));
            geometries.append_value(&bytes);
        }
        let (geometries, offsets) = (geometries.finish(), UInt64Array::from(offsets));
        let attributes = arrow_select::take::take_arrays(rows.attributes.columns(), &offsets, None);
        let attributes = attributes.map_err(Error::malformed)?;
        let each = size_of::<Key>()
            + attributes.iter().map(|column| value_bytes(column)).sum::<usize>() / keys.len();
        let numbers = offsets.unary::<_, UInt64Type>(|offset| rows.first_row + offset);
        let leading: [ArrayRef; 3] =
            [Arc::new(UInt64Array::from(keys)), Arc::new(numbers), Arc::new(geometries.clone())];
        let batch =
            crate::rows::batch(self.schema.clone(), [&leading[..], &attributes].concat(), offsets.len())?;

        let idle = self.idle.lock().pop();
        let mut writer = idle.map_or_else(|| self.new_writer(), Ok)?;
        for (row, key) in keys_of(&batch).enumerate() {
            let bytes = each + geometries.value(row).len();
            writer.entries.push(Entry {
                key,
                batch: writer.batches.len() as u32,
                row: row as u32,
                bytes: bytes as u32,
            });
            writer.bytes += bytes + size_of::<Entry>();
        }
        writer.batches.push(batch);
        if writer.bytes >= self.run_bytes {
            writer.write_run(self.block_bytes())?;
        }
        self.idle.lock().push(writer);
        Ok(())
    }

    fn new_writer(&self) -> Result<Writer> {
        let file = tempfile::tempfile_in(&self.folder)?;
        Ok(Writer { batches: Vec::new(), entries: Vec::new(), bytes: 0, file, written: 0, runs: Vec::new() })
    }

    pub fn finish(self) -> Result<SortedRows> {
        let block_bytes = self.block_bytes();
        let close = |mut writer: Writer| {
            writer.write_run(block_bytes)?;
            Ok((RandomAccessFile::try_new(writer.file)?, writer.runs))
        };
        let files: Vec<_> = self.idle.into_inner().into_par_iter().map(close).collect::<Result<_>>()?;
        let runs = files.iter().flat_map(|(_, runs)| runs);
        let mut blocks: Vec<_> = runs.clone().flatten().map(|block| (block.first, block.length)).collect();
        blocks.par_sort_unstable();
        // A part reads about one block of each run in vain.
        let (part_bytes, mut filled) = ((self.run_bytes / PARTS_PER_RUN).max(runs.count() * block_bytes), 0);
        let parts = blocks.split_inclusive(|&(_, length)| {
            filled = if filled >= part_bytes { 0 } else { filled } + length;
            filled >= part_bytes
        });
        let starts = parts.map(|blocks| blocks[0].0).collect();
        Ok(SortedRows { attributes: self.attributes, starts, files })
    }
}

pub struct SortedRows {
    attributes: SchemaRef,
    /// The first key of each part.
    starts: Vec<Key>,
    files: Vec<(RandomAccessFile, Vec<Vec<Block>>)>,
}

impl SortedRows {
    pub fn parts(&self) -> usize {
        self.starts.len()
    }

    /// The rows of a part in their order, and the number of each.
    pub fn read(&self, part: usize) -> Result<(Rows, Vec<u64>)> {
        let keys = self.starts[part]..self.starts.get(part + 1).copied().unwrap_or((u64::MAX, u64::MAX));
        let (mut batches, mut entries, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        for (file, run) in self.files.iter().flat_map(|(file, runs)| runs.iter().map(move |run| (file, run)))
        {
            let blocks = &run[run.partition_point(|block| block.last < keys.start)..];
            for block in blocks.iter().take_while(|block| block.first < keys.end) {
                bytes.resize(block.length, 0);
                file.read_exact_at(block.offset, &mut bytes)?;
                let batch =
                    StreamReader::try_new(&*bytes, None).and_then(|mut stream| stream.next().transpose());
                let batch =
                    batch.map_err(Error::io)?.ok_or_else(|| Error::io("a temporary file is damaged"))?;
                let wanted = (0..).zip(keys_of(&batch)).filter(|(_, key)| keys.contains(key));
                entries.extend(wanted.map(|(row, key)| Entry {
                    key,
                    batch: batches.len() as u32,
                    row,
                    bytes: 0,
                }));
                batches.push(batch);
            }
        }
        entries.sort_unstable();
        let sorted = picked(&batches, &entries)?;
        drop(batches);
        let mut builder = GeometryBuilder::default();
        for bytes in sorted.column(GEOMETRY).as_binary::<i32>().iter().flatten() {
            let mut outcome = Ok(());
            builder.row(|builder| outcome = well_known_binary::read(builder, bytes));
            outcome?;
        }
        let rows =
            Rows::new(0, builder.finish(), self.attributes.clone(), sorted.columns()[GEOMETRY + 1..].into())?;
        Ok((rows, keys_of(&sorted).map(|(_, number)| number).collect()))
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;
    use mapsieve_geo::LonLat;

    use super::*;
    use crate::Geometries;

    #[test]
    fn the_parts_equal_a_sort_in_memory() {
        let schema = Arc::new(Schema::new(vec![Field::new("name", DataType::Utf8, true)]));
        for (seed, memory, distinct) in [(1, 0, 1), (2, 0, 50), (3, 1 << 20, u64::MAX), (4, 1 << 30, 9)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let keys: Vec<_> =
                (0..20_000).map(|_| (random.u8(..9) > 0).then(|| random.u64(..distinct))).collect();
            let name = |row: usize| (!row.is_multiple_of(7)).then(|| row.to_string().repeat(1 + row % 5));
            let folder = tempfile::tempdir().unwrap();
            let sorter = RowSorter::new(folder.path(), schema.clone(), memory);
            keys.par_chunks(1000).enumerate().for_each(|(batch, keys)| {
                let all = 1000 * batch..1000 * (batch + 1);
                let points = all.clone().map(|row| LonLat { lon: row as f64, lat: 0.0 }).collect();
                let names = vec![Arc::new(all.clone().map(name).collect::<StringArray>()) as _];
                let rows =
                    Rows::new(all.start as u64, Geometries::from_points(points), schema.clone(), names);
                sorter.add(&rows.unwrap(), |row| keys[row]).unwrap();
            });
            let (merged, mut found) = (sorter.finish().unwrap(), Vec::new());
            assert_eq!(merged.parts() > 1, memory < 1 << 30);
            for (rows, numbers) in (0..merged.parts()).map(|part| merged.read(part).unwrap()) {
                for (offset, number) in numbers.into_iter().map(|number| number as usize).enumerate() {
                    let text = rows.attributes.column(0).as_string::<i32>().iter().nth(offset).unwrap();
                    assert_eq!(text, name(number).as_deref());
                    assert_eq!(rows.geometries.point(offset).unwrap().lon as usize, number);
                    found.push(number);
                }
            }
            let mut expected: Vec<_> = (0..keys.len()).filter(|&row| keys[row].is_some()).collect();
            expected.sort_by_key(|&row| keys[row]);
            assert_eq!(found, expected);
        }
    }
}

//! Gives a layer the columns of a table, by a key.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_schema::Schema;
use mapsieve_core::text::{counted, grouped};
use mapsieve_core::{Error, Progress, Result};
use mapsieve_filter::{Expression, find_field};
use mapsieve_formats::attributes::{added_name, as_text};
use mapsieve_formats::{Columns, Dataset, DerivedField};
use mapsieve_io::Join;
use parking_lot::Mutex;

/// The table is held in memory, and may take this much of it.
const MAX_TABLE_BYTES: usize = 1 << 30;

/// The keys of a larger layer are not read just to tell which have no partner.
const MAX_CHECKED_BYTES: u64 = 1 << 30;

/// A key in the form in which `01001`, `1001` and `1001.0` agree.
fn loose(key: &str) -> &str {
    let whole = key
        .split_once('.')
        .filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'))
        .map_or(key, |(whole, _)| whole);
    if whole.is_empty() || !whole.bytes().all(|digit| digit.is_ascii_digit()) {
        return key;
    }
    Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0")
}

/// How many rows there are of some kind, and the key of the first.
#[derive(Default)]
struct Tally {
    rows: u64,
    first: Option<(u64, String)>,
}

impl Tally {
    fn add(&mut self, row: u64, key: &str) {
        self.rows += 1;
        if self.first.as_ref().is_none_or(|&(first, _)| row < first) {
            self.first = Some((row, key.into()));
        }
    }

    fn remark(&self, sentence: impl FnOnce(u64) -> String) -> Option<String> {
        self.first.as_ref().map(|(_, key)| format!("{}, such as '{key:.40}'", sentence(self.rows)))
    }
}

pub struct JoinedTable {
    rows: RecordBatch,
    key_column: usize,
    /// The first row of each key as it is written, and of each [`loose`] one.
    exact: HashMap<String, u32>,
    loose: HashMap<String, u32>,
    repeated: Tally,
    /// Differs whenever its values do.
    digest: u64,
    warnings: Vec<String>,
}

impl JoinedTable {
    pub fn read(table: &Dataset, key: &str) -> Result<Self> {
        let (schema, mut runs, mut bytes) = (table.schema()?, Vec::new(), 0);
        let key_column = find_field(&schema, key)?;
        let report = table.scan_in_order(Columns::All, None, &Progress::default(), &Ok, &mut |rows| {
            bytes += rows.bytes();
            runs.push(rows.attributes);
            let too_large = || Error::usage("a joined table may take up to 1 GiB of memory");
            (bytes <= MAX_TABLE_BYTES).then_some(()).ok_or_else(too_large)
        })?;
        let rows = arrow_select::concat::concat_batches(&schema, &runs).map_err(Error::malformed)?;
        let mut hasher = DefaultHasher::new();
        for column in rows.columns() {
            column.data_type().hash(&mut hasher);
            as_text(column)?.iter().for_each(|text| text.hash(&mut hasher));
        }
        let (mut exact, mut by_loose, mut repeated) = (HashMap::new(), HashMap::new(), Tally::default());
        for (row, key) in (0..).zip(&as_text(rows.column(key_column))?) {
            let Some(key) = key.map(str::trim).filter(|key| !key.is_empty()) else { continue };
            match exact.entry(key.to_owned()) {
                Entry::Occupied(_) => repeated.add(row.into(), key),
                Entry::Vacant(entry) => {
                    _ = by_loose.entry(loose(key).to_owned()).or_insert(*entry.insert(row));
                }
            }
        }
        // Where its rows lie does not matter.
        let report = mapsieve_formats::ScanReport { at_origin: 0, ..report };
        let warnings = if table.columns().chosen.is_none() { report.warnings() } else { report.remarks };
        Ok(Self { rows, key_column, exact, loose: by_loose, repeated, digest: hasher.finish(), warnings })
    }

    fn row_of(&self, key: &str) -> Option<u32> {
        self.exact.get(key.trim()).or_else(|| self.loose.get(loose(key.trim()))).copied()
    }

    fn rows_of(&self, keys: &ArrayRef) -> Result<UInt32Array> {
        Ok(as_text(keys)?.iter().map(|key| self.row_of(key?)).collect())
    }

    /// Adds its columns to a layer, and returns what the user should know. The layer `is_whole` unless it is read in a box.
    pub fn join(self: &Arc<Self>, layer: &mut Dataset, join: &Join, is_whole: bool) -> Result<Vec<String>> {
        let key = Arc::new(key_of(&*layer.schema()?, &join.layer_key)?);
        let mut remarks = self.warnings.clone();
        remarks.extend(
            self.repeated
                .remark(|rows| format!("left out {} with the key of an earlier one", counted(rows, "row"))),
        );
        if is_whole && !layer.is_part() && layer.crs().is_ok() && layer.bytes() <= MAX_CHECKED_BYTES {
            remarks.extend(self.unmatched(layer, &key)?);
        }
        for (column, field) in self
            .rows
            .schema_ref()
            .fields()
            .iter()
            .enumerate()
            .filter(|&(column, _)| column != self.key_column)
        {
            let (table, inputs, key) = (self.clone(), key.columns.clone(), key.clone());
            let compute = move |columns: &[ArrayRef], len| {
                let rows = table.rows_of(&key.over(columns, len)?)?;
                arrow_select::take::take(table.rows.column(column), &rows, None).map_err(Error::malformed)
            };
            layer.add_field(DerivedField {
                field: field
                    .as_ref()
                    .clone()
                    .with_name(added_name(field.name(), &*layer.schema()?))
                    .with_nullable(true),
                inputs,
                member: None,
                compute: Box::new(compute),
                definition: format!("{:?}", (&join.layer_key, self.digest, self.key_column, column)),
            });
        }
        Ok(remarks.into_iter().map(|remark| format!("joining {}: {remark}", join.table.title())).collect())
    }

    /// Says which features and which of its own rows have no partner.
    fn unmatched(&self, layer: &Dataset, key: &Expression) -> Result<Vec<String>> {
        let (lone, is_used) = (
            Mutex::new(Tally::default()),
            (0..self.rows.num_rows()).map(|_| AtomicBool::new(false)).collect::<Vec<_>>(),
        );
        let report = layer.scan(Columns::WithoutGeometry(&key.columns), &Progress::default(), &|rows| {
            for (row, key) in
                (rows.first_row..).zip(&as_text(&key.over(rows.attributes.columns(), rows.len())?)?)
            {
                match key.and_then(|key| self.row_of(key)) {
                    Some(found) => is_used[found as usize].store(true, Relaxed),
                    None => lone.lock().add(row, key.unwrap_or_default()),
                }
            }
            Ok(())
        })?;
        let mut unused = Tally::default();
        for (key, &row) in self.exact.iter().filter(|&(_, &row)| !is_used[row as usize].load(Relaxed)) {
            unused.add(row.into(), key);
        }
        let lone = lone.into_inner().remark(|rows| {
            format!("it has no row for {} of {}", grouped(rows), counted(report.rows, "feature"))
        });
        Ok(lone
            .into_iter()
            .chain(unused.remark(|rows| format!("no feature has the key of {}", counted(rows, "row"))))
            .collect())
    }
}

/// A layer's key: a field, or else an expression.
fn key_of(schema: &Schema, key: &str) -> Result<Expression> {
    Expression::of_path(key, schema).or_else(|_| Expression::new(key, schema))
}

#[cfg(test)]
mod tests {
    use super::loose;

    #[test]
    fn only_whole_numbers_lose_their_zeros() {
        let keys = ["01001", "1001.00", "000", "0.0", "1.50", "007b", "A01", ".0"];
        assert_eq!(keys.map(loose), ["1001", "1001", "0", "0", "1.50", "007b", "A01", ".0"]);
    }
}

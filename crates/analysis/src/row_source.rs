//! A layer's source rows, read again whenever attributes or exact coordinates are needed.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{ArrayRef, Float64Array};
use arrow_schema::{DataType, SchemaRef};
use mapsieve_core::{Error, ErrorKind, Progress, Result, Shared};
use mapsieve_filter::{Cells, Value};
use mapsieve_formats::attributes::with_field;
use mapsieve_formats::demo::DemoTable;
use mapsieve_formats::write::Writer;
use mapsieve_formats::{Columns, Dataset, Geometries, Rows, rows_within};
use parking_lot::Mutex;
use rayon::prelude::*;

/// A file within both limits is kept in memory from the first time that single rows are fetched.
const KEPT_BYTES: u64 = 256 << 20;
const KEPT_ROWS: u64 = 8_000_000;

enum Origin {
    /// `is_whole` says whether the file was loaded to its end.
    File {
        dataset: Arc<Dataset>,
        is_whole: bool,
    },
    Memory(SchemaRef),
    Demo(DemoTable),
}

/// A field that the source lacks, with a number for each row. Rows beyond those, and NaN, are null.
#[derive(Clone, PartialEq)]
pub struct AddedColumn {
    pub name: String,
    pub values: Option<Shared<Vec<f64>>>,
    pub is_whole: bool,
}

impl AddedColumn {
    fn kind(&self) -> DataType {
        if self.is_whole { DataType::Int64 } else { DataType::Float64 }
    }

    fn slice(&self, first_row: usize, len: usize) -> Result<ArrayRef> {
        let value = |row| self.values.as_ref()?.get(row).copied().filter(|value: &f64| !value.is_nan());
        let values: Float64Array = (first_row..first_row + len).map(value).collect();
        arrow_cast::cast(&values, &self.kind()).map_err(Error::malformed)
    }
}

pub struct RowSource {
    origin: Origin,
    /// It follows the source's own fields.
    added: Mutex<Option<AddedColumn>>,
    /// Rows are numbered below this. Of a file that has not been read, it is a guess.
    pub rows: u64,
    /// The rows from this one on are left out.
    end: u64,
    kept: Mutex<Option<Arc<Vec<Rows>>>>,
}

/// What a scan has to yield. It may yield more rows.
#[derive(Clone, Copy, Default)]
pub struct ScanRequest<'a> {
    pub columns: &'a [usize],
    pub geometry: bool,
    /// The rows that are wanted, in ascending order, or `None` for all.
    pub rows: Option<&'a [u32]>,
}

/// A run of rows with the columns that were asked for.
pub struct RowBatch<'a> {
    pub first_row: u64,
    pub len: usize,
    pub geometries: &'a Geometries,
    pub columns: &'a [ArrayRef],
    /// Those of the request's rows that lie in this batch.
    pub wanted: &'a [u32],
}

impl RowBatch<'_> {
    /// The offsets of the wanted rows from the batch's first.
    pub fn wanted_offsets(&self) -> impl Iterator<Item = usize> {
        self.wanted.iter().map(|&row| (u64::from(row) - self.first_row) as usize)
    }
}

impl ScanRequest<'_> {
    fn within(&self, first_row: u64, len: usize) -> &[u32] {
        rows_within(self.rows.unwrap_or_default(), first_row..first_row + len as u64)
    }

    fn meets(&self, first_row: u64, len: usize) -> bool {
        self.rows.is_none() || !self.within(first_row, len).is_empty()
    }
}

impl RowSource {
    fn new(origin: Origin, rows: u64) -> Self {
        Self { origin, added: Mutex::default(), rows, end: rows, kept: Mutex::default() }
    }

    pub fn of_file(dataset: Arc<Dataset>, rows: u64, is_whole: bool) -> Self {
        if is_whole {
            dataset.confirm_rows(rows);
        }
        Self::new(Origin::File { dataset, is_whole }, rows)
    }

    pub fn of_unread_file(dataset: Arc<Dataset>, guessed_rows: u64) -> Self {
        Self { end: u64::MAX, ..Self::of_file(dataset, guessed_rows, false) }
    }

    /// The runs follow each other, and there is at least one.
    pub fn in_memory(runs: Vec<Rows>) -> Self {
        let rows = runs.iter().map(|run| run.len() as u64).sum();
        let source = Self::new(Origin::Memory(runs[0].attributes.schema()), rows);
        Self { kept: Mutex::new(Some(Arc::new(runs))), ..source }
    }

    /// Has neither rows nor fields.
    pub fn blank() -> Self {
        Self::in_memory(vec![Rows::empty(Arc::new(arrow_schema::Schema::empty()))])
    }

    pub fn of_demo(table: DemoTable) -> Self {
        let rows = table.rows().into();
        Self::new(Origin::Demo(table), rows)
    }

    /// The file, if the rows are a file's.
    pub(super) fn dataset(&self) -> Option<&Dataset> {
        if let Origin::File { dataset, .. } = &self.origin { Some(dataset) } else { None }
    }

    pub fn added(&self) -> Option<AddedColumn> {
        self.added.lock().clone()
    }

    pub fn set_added(&self, column: Option<AddedColumn>) {
        *self.added.lock() = column;
    }

    /// The rows' schema. For CSV and GeoJSON the first call reads the files through.
    pub fn schema(&self) -> Result<SchemaRef> {
        let own = self.own_schema()?;
        Ok(self.added().map_or(own.clone(), |added| with_field(&own, &added.name, added.kind())))
    }

    fn own_schema(&self) -> Result<SchemaRef> {
        match &self.origin {
            Origin::File { dataset, .. } => dataset.schema(),
            Origin::Memory(schema) => Ok(schema.clone()),
            Origin::Demo(_) => Ok(DemoTable::schema()),
        }
    }

    /// Gives batches of rows to `sink`, from many threads and in no order.
    pub fn scan(
        &self,
        request: ScanRequest<'_>,
        progress: &Progress,
        sink: impl Fn(RowBatch<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.read(request, false, progress, &sink)
    }

    fn read(
        &self,
        request: ScanRequest<'_>,
        in_order: bool,
        progress: &Progress,
        sink: &(dyn Fn(RowBatch<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let own = if request.columns.is_empty() { 0 } else { self.own_schema()?.fields().len() };
        let Some(place) = request.columns.iter().position(|&column| column >= own) else {
            return self.read_own(request, in_order, progress, sink);
        };
        // The field may have been taken away since it was asked for.
        let added = self.added().ok_or_else(Error::cancelled)?;
        let columns = &[&request.columns[..place], &request.columns[place + 1..]].concat();
        self.read(ScanRequest { columns, ..request }, in_order, progress, &|batch| {
            let mut columns = batch.columns.to_vec();
            columns.insert(place, added.slice(batch.first_row as usize, batch.len)?);
            sink(RowBatch { columns: &columns, ..batch })
        })
    }

    fn read_own(
        &self,
        request: ScanRequest<'_>,
        in_order: bool,
        progress: &Progress,
        sink: &(dyn Fn(RowBatch<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let hand_over = |first_row: u64, len: usize, geometries: &Geometries, columns: &[ArrayRef]| {
            if progress.cancelled.load(Relaxed) {
                return Err(Error::cancelled());
            }
            let len = len.min(self.end.saturating_sub(first_row) as usize);
            let wanted = request.within(first_row, len);
            let batch = RowBatch { first_row, len, geometries, columns, wanted };
            if len > 0 && request.meets(first_row, len) { sink(batch) } else { Ok(()) }
        };
        let each = |runs: usize, visit: &(dyn Fn(usize) -> Result<()> + Sync)| {
            if in_order {
                (0..runs).try_for_each(visit)
            } else {
                (0..runs).into_par_iter().try_for_each(visit)
            }
        };
        match (self.kept(request.rows.is_some())?, &self.origin) {
            (Some(runs), _) => each(runs.len(), &|run| {
                let Rows { first_row, geometries, attributes } = &runs[run];
                let columns: Vec<_> =
                    request.columns.iter().map(|&column| attributes.column(column).clone()).collect();
                hand_over(*first_row, geometries.len(), geometries, &columns)
            }),
            (None, Origin::Demo(table)) => each(table.runs(), &|run| {
                let rows = table.rows_of(run);
                if !request.meets(rows.start.into(), rows.len()) {
                    return Ok(());
                }
                let (geometries, columns) = table.read(run, request.columns, request.geometry);
                hand_over(rows.start.into(), rows.len(), &geometries, &columns)
            }),
            (None, Origin::File { dataset, is_whole }) => {
                let sink = |rows: Rows| {
                    hand_over(rows.first_row, rows.len(), &rows.geometries, rows.attributes.columns())
                };
                // A fault in the geometry may be what ended the rows that were loaded.
                let needs_geometry = request.geometry || *is_whole && dataset.rows() != Some(self.rows);
                let columns =
                    if needs_geometry { Columns::Only } else { Columns::WithoutGeometry }(request.columns);
                let report = dataset.scan_rows(columns, request.rows, in_order, progress, &sink)?;
                if *is_whole && request.rows.is_none() { self.check_count(report.rows) } else { Ok(()) }
            }
            (None, Origin::Memory(_)) => Ok(()),
        }
    }

    /// Fails if the number of rows has changed: shifted rows would give features the attributes of others.
    fn check_count(&self, rows: u64) -> Result<()> {
        let changed = || {
            Error::new(ErrorKind::Changed, "its rows differ from those that were loaded")
                .with_advice("reload it")
        };
        (rows == self.rows).then_some(()).ok_or_else(changed)
    }

    fn kept(&self, starts_keeping: bool) -> Result<Option<Arc<Vec<Rows>>>> {
        let mut kept = self.kept.lock();
        if let Origin::File { dataset, is_whole: true } = &self.origin
            && starts_keeping
            && !dataset.is_part()
            && kept.is_none()
            && dataset.bytes() <= KEPT_BYTES
            && self.rows <= KEPT_ROWS
        {
            let mut runs = Vec::new();
            let report =
                dataset.scan_in_order(Columns::All, None, &Progress::default(), &Ok, &mut |rows| {
                    runs.push(rows);
                    Ok(())
                })?;
            self.check_count(report.rows)?;
            tracing::debug!(rows = self.rows, bytes = dataset.bytes(), "keeping a file's rows in memory");
            *kept = Some(Arc::new(runs));
        }
        Ok(kept.clone())
    }

    /// Gives `rows`, which must ascend, to `sink` in their order and with all their columns.
    fn for_each_picked(
        &self,
        rows: &[u32],
        progress: &Progress,
        sink: impl FnMut(Rows) -> Result<()> + Send,
    ) -> Result<()> {
        let (schema, sink) = (self.schema()?, Mutex::new(sink));
        let columns: Vec<_> = (0..schema.fields().len()).collect();
        let request = ScanRequest { columns: &columns, geometry: true, rows: Some(rows) };
        self.read(request, true, progress, &|batch| {
            let offsets: Vec<_> = batch.wanted_offsets().map(|offset| offset as u32).collect();
            sink.lock()(Rows::picked(batch.geometries, schema.clone(), batch.columns, &offsets)?)
        })
    }

    /// Reads `rows` with all their columns, in the order given.
    pub fn fetch(&self, rows: &[u32], progress: &Progress) -> Result<Rows> {
        let mut ascending = rows.to_vec();
        ascending.sort_unstable();
        let (mut runs, mut places) = (Vec::new(), Vec::new());
        self.for_each_picked(&ascending, progress, |run| {
            places.extend((0..run.len()).map(|row| (runs.len(), row)));
            runs.push(run);
            Ok(())
        })?;
        self.check_count(self.rows + (rows.len() - places.len()) as u64)?;
        let picks: Vec<_> =
            rows.iter().map(|row| places[ascending.partition_point(|other| other < row)]).collect();
        Rows::interleave(&runs.iter().collect::<Vec<_>>(), &picks)
    }

    /// Writes `rows`, which must ascend, in the format that the path names.
    pub fn export(&self, rows: &[u32], path: &Path, progress: &Progress) -> Result<()> {
        self.write(rows, Writer::create(path, self.schema()?)?, progress)
    }

    /// Writes `rows`, which must ascend, and finishes the writer.
    pub fn write(&self, rows: &[u32], mut writer: Writer, progress: &Progress) -> Result<()> {
        let mut written = 0;
        self.for_each_picked(rows, progress, |run| {
            written += run.len();
            writer.write(&run)
        })?;
        self.check_count(self.rows + (rows.len() - written) as u64)?;
        writer.finish()
    }

    /// Sorts `rows`, which must ascend, by a column. Nulls come last, and equal values keep their order.
    pub fn sorted(
        &self,
        rows: &[u32],
        column: usize,
        descending: bool,
        progress: &Progress,
    ) -> Result<Vec<u32>> {
        let found = Mutex::new(Vec::with_capacity(rows.len()));
        let request = ScanRequest { columns: &[column], geometry: false, rows: Some(rows) };
        self.scan(request, progress, |batch| {
            let cells = Cells::of(&batch.columns[0])?;
            let value =
                |&row: &u32| (cells.get((u64::from(row) - batch.first_row) as usize).into_owned(), row);
            let values: Vec<_> = batch.wanted.iter().map(value).collect();
            found.lock().extend(values);
            Ok(())
        })?;
        let mut found = found.into_inner();
        found.par_sort_unstable_by(|(a, a_row), (b, b_row)| {
            let order = if descending { b.compare(a) } else { a.compare(b) };
            let nulls_last = || matches!(a, Value::Null).cmp(&matches!(b, Value::Null));
            order.unwrap_or_else(nulls_last).then(a_row.cmp(b_row))
        });
        Ok(found.into_iter().map(|(_, row)| row).collect())
    }
}

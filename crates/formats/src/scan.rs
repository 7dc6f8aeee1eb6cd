//! Reading a dataset through, on every core.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow_array::{ArrayRef, UInt32Array, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use mapsieve_core::text::{counted, grouped};
use mapsieve_core::{Error, Progress, Result};
use parking_lot::{Condvar, Mutex};

use super::dataset::{Dataset, SkippedFile, Supply};
use super::geometries::Geometries;
use super::merge::convert;
use super::rows::{Rows, batch};
use super::table::{Piece, Pieces, Request};

/// How many runs a thread decodes ahead of its turn in an ordered scan.
const MAX_HELD_RUNS: usize = 4;

/// The attributes that a scan decodes.
#[derive(Clone, Copy, Debug)]
pub enum Columns<'a> {
    None,
    All,
    /// By their places in the dataset's schema.
    Only(&'a [usize]),
}

#[derive(Clone, Debug, Default)]
pub struct ScanReport {
    /// Those that were read: all, unless there is a box.
    pub rows: u64,
    /// Of `rows`, those without usable geometry.
    pub skipped: u64,
    /// The first of them, counted from 0, and why.
    pub first_skipped: Option<(u64, String)>,
    /// Points at exactly 0,0, which mostly stands for "unknown".
    pub at_origin: u64,
    pub skipped_files: Vec<SkippedFile>,
}

impl ScanReport {
    /// What the user should know, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        const NAMED_FILES: usize = 20;
        let files = self.skipped_files.iter().take(NAMED_FILES);
        let mut warnings: Vec<_> =
            files.map(|file| format!("skipped {}: {}", file.name, file.error)).collect();
        if self.skipped_files.len() > NAMED_FILES {
            warnings.push(format!(
                "skipped {}",
                counted((self.skipped_files.len() - NAMED_FILES) as u64, "more file")
            ));
        }
        if let Some((row, reason)) = &self.first_skipped {
            let (count, row) = (counted(self.skipped, "row"), grouped(row + 1));
            warnings.push(format!("skipped {count} without usable geometry, first row {row}: {reason}"));
        }
        warnings.extend((self.at_origin > 0).then(|| format!("{} at 0,0", counted(self.at_origin, "row"))));
        warnings
    }

    fn count(&mut self, rows: &Rows) {
        let geometries = &rows.geometries;
        let (skipped, at_origin) = if let Some(points) = geometries.as_points() {
            let at_origin = points.iter().filter(|at| (at.lon, at.lat) == (0.0, 0.0)).count();
            (points.iter().filter(|at| at.lon.is_nan()).count(), at_origin)
        } else {
            let is_origin =
                |&row: &usize| geometries.point(row).is_some_and(|at| (at.lon, at.lat) == (0.0, 0.0));
            let skipped = (0..rows.len()).filter(|&row| geometries.shape(row).is_none()).count();
            (skipped, (0..rows.len()).filter(is_origin).count())
        };
        let first = (0..rows.len()).take_while(|_| skipped > 0).find(|&row| geometries.shape(row).is_none());
        self.add(Self {
            rows: rows.len() as u64,
            skipped: skipped as u64,
            first_skipped: first.map(|row| (rows.first_row + row as u64, geometries.fault(row).into())),
            at_origin: at_origin as u64,
            skipped_files: Vec::new(),
        });
    }

    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.skipped += other.skipped;
        self.at_origin += other.at_origin;
        self.first_skipped = self.first_skipped.take().into_iter().chain(other.first_skipped).min();
    }
}

type Sink<'a> = &'a (dyn Fn(Rows) -> Result<()> + Sync);

impl Dataset {
    /// Hands every row to `sink`, in runs, from many threads at once and in no order.
    ///
    /// With a box, what lies outside it is left unread where the format allows. Runs that are read come
    /// whole; [`Geometries::touching`] picks from them.
    pub fn scan(&self, columns: Columns<'_>, progress: &Progress, sink: Sink<'_>) -> Result<ScanReport> {
        self.scan_rows(columns, None, false, progress, sink)
    }

    /// With `wanted` rows, which ascend, it leaves out the pieces that it knows to have none of them.
    pub fn scan_rows(
        &self,
        columns: Columns<'_>,
        wanted: Option<&[u32]>,
        in_order: bool,
        progress: &Progress,
        sink: Sink<'_>,
    ) -> Result<ScanReport> {
        self.crs()?;
        Scan { wanted, ..Scan::new(self, columns, progress, sink, in_order)? }.run()
    }

    /// The same, but one run at a time and in the source's order.
    pub fn scan_in_order(
        &self,
        columns: Columns<'_>,
        progress: &Progress,
        sink: &mut (dyn FnMut(Rows) -> Result<()> + Send),
    ) -> Result<ScanReport> {
        let sink = Mutex::new(sink);
        self.scan_rows(columns, None, true, progress, &|rows| sink.lock()(rows))
    }

    /// Counts the rows of a dataset that has no CRS.
    pub fn count(&self, progress: &Progress) -> Result<ScanReport> {
        Scan::new(self, Columns::None, progress, &|_| Ok(()), false)?.run()
    }
}

/// Decoders of binary formats may panic on damaged bytes. That must fail the file, not the program.
pub(super) fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Error::malformed("the file is damaged")))
}

/// Lets pieces through in their order, and sums their rows.
#[derive(Default)]
struct Turnstile {
    /// The piece whose turn it is, and the rows before it.
    state: Mutex<(usize, u64)>,
    turned: Condvar,
}

impl Turnstile {
    fn wait(&self, piece: usize) {
        self.turned.wait_while(&mut self.state.lock(), |state| state.0 != piece);
    }

    /// Returns the rows before the piece.
    fn pass(&self, piece: usize, rows: u64) -> u64 {
        self.wait(piece);
        let mut state = self.state.lock();
        let before = state.1;
        *state = (piece + 1, before.saturating_add(rows));
        self.turned.notify_all();
        before
    }
}

/// How far the members have been cut into pieces.
#[derive(Default)]
struct Cursor<'a> {
    member: usize,
    pieces: Option<Pieces<'a>>,
    /// The bytes of this member that its pieces so far stand for.
    reached: u64,
    issued: usize,
}

struct Job<'a> {
    number: usize,
    member: usize,
    bytes: u64,
    piece: Piece<'a>,
}

struct Scan<'a> {
    dataset: &'a Dataset,
    schema: SchemaRef,
    /// For each member, one for each column of `schema`.
    supplies: Vec<Result<Vec<Supply>>>,
    progress: &'a Progress,
    sink: Sink<'a>,
    wanted: Option<&'a [u32]>,
    cursor: Mutex<Cursor<'a>>,
    numbering: Turnstile,
    delivery: Option<Turnstile>,
    /// What ends the whole scan.
    failure: Mutex<Option<Error>>,
    /// For each member, the error of the earliest piece that has one.
    faults: Mutex<Vec<Option<(usize, Error)>>>,
}

impl<'a> Scan<'a> {
    fn new(
        dataset: &'a Dataset,
        columns: Columns<'_>,
        progress: &'a Progress,
        sink: Sink<'a>,
        is_ordered: bool,
    ) -> Result<Self> {
        let members = dataset.members.len();
        progress.done.store(0, Ordering::Relaxed);
        progress.total.store(dataset.bytes(), Ordering::Relaxed);
        let wanted = match columns {
            Columns::None => Vec::new(),
            Columns::All => (0..dataset.schema()?.fields().len()).collect(),
            Columns::Only(wanted) => wanted.to_vec(),
        };
        let (schema, supplies) = if wanted.is_empty() {
            (Schema::empty(), vec![Ok(Vec::new()); members])
        } else {
            let merged = dataset.merged();
            let schema = merged.schema.project(&wanted).map_err(Error::malformed)?;
            let pick = |all: &Vec<Supply>| wanted.iter().map(|&column| all[column].clone()).collect();
            (schema, merged.supplies.iter().map(|all| all.as_ref().map(pick).map_err(Clone::clone)).collect())
        };
        Ok(Self {
            dataset,
            schema: Arc::new(schema),
            supplies,
            progress,
            sink,
            wanted: None,
            cursor: Mutex::default(),
            numbering: Turnstile::default(),
            delivery: is_ordered.then(Turnstile::default),
            failure: Mutex::default(),
            faults: Mutex::new(vec![None; members]),
        })
    }

    fn run(self) -> Result<ScanReport> {
        let report = Mutex::new(ScanReport {
            skipped_files: self.dataset.skipped_files.clone(),
            ..Default::default()
        });
        // Threads of their own: they wait for each other and for the disk, which rayon's must not.
        std::thread::scope(|scope| {
            for _ in 0..rayon::current_num_threads() {
                scope.spawn(|| {
                    let mut own = ScanReport::default();
                    while let Some(job) = self.next_job() {
                        self.work(job, &mut own);
                    }
                    report.lock().add(own);
                });
            }
        });
        self.check()?;
        let (mut report, faults) = (report.into_inner(), self.faults.into_inner());
        let is_total_loss = faults.iter().all(Option::is_some);
        for (member, fault) in self.dataset.members.iter().zip(faults) {
            match fault {
                Some((_, error)) if self.dataset.members.len() == 1 => return Err(error),
                Some((_, error)) if is_total_loss => return Err(error.about(&member.file)),
                Some((_, error)) => {
                    report.skipped_files.push(SkippedFile { name: member.file.clone(), error });
                }
                None => {}
            }
        }
        self.progress.done.store(self.progress.total.load(Ordering::Relaxed), Ordering::Relaxed);
        Ok(report)
    }

    fn check(&self) -> Result<()> {
        match self.failure.lock().clone() {
            Some(error) => Err(error),
            None if self.progress.cancelled.load(Ordering::Relaxed) => Err(Error::cancelled()),
            None => Ok(()),
        }
    }

    fn blame(&self, member: usize, piece: usize, error: Error) {
        let fault = &mut self.faults.lock()[member];
        if fault.as_ref().is_none_or(|(earliest, _)| piece < *earliest) {
            *fault = Some((piece, error));
        }
    }

    fn next_job(&self) -> Option<Job<'a>> {
        let mut cursor = self.cursor.lock();
        while self.check().is_ok() && self.wants(self.numbering.state.lock().1..u64::MAX) {
            let (member, number) = (cursor.member, cursor.issued);
            let length = self.dataset.members.get(member)?.bytes;
            let next = guarded(|| {
                let pieces = match &mut cursor.pieces {
                    Some(pieces) => pieces,
                    unopened => unopened.insert(self.pieces(member)?),
                };
                // In a layer of many files, row numbers must not depend on when a fault is noticed.
                let is_lost = self.dataset.members.len() == 1 && self.faults.lock()[member].is_some();
                if is_lost { Ok(None) } else { pieces.next().transpose() }
            });
            match next {
                Ok(Some(piece)) => {
                    let bytes =
                        ((piece.reach.min(1.0) * length as f64) as u64).saturating_sub(cursor.reached);
                    cursor.reached += bytes;
                    cursor.issued += 1;
                    return Some(Job { number, member, bytes, piece });
                }
                Ok(None) => {}
                Err(error) => self.blame(member, number, error),
            }
            self.progress.done.fetch_add(length - cursor.reached, Ordering::Relaxed);
            *cursor = Cursor { member: member + 1, issued: number, ..Default::default() };
        }
        None
    }

    fn wants(&self, rows: std::ops::Range<u64>) -> bool {
        self.wanted.is_none_or(|wanted| {
            let next = wanted.get(wanted.partition_point(|&row| u64::from(row) < rows.start));
            next.is_some_and(|&row| rows.contains(&row.into()))
        })
    }

    fn pieces(&self, member: usize) -> Result<Pieces<'a>> {
        let supplies = self.supplies[member].as_ref().map_err(Clone::clone)?.iter();
        let fields = supplies
            .filter_map(|supply| if let Supply::Field(field) = supply { Some(field.clone()) } else { None });
        let window = match &self.dataset.placements[member] {
            Ok(placement) => {
                self.dataset.bbox.filter(|_| !placement.is_swapped).map(|bbox| (bbox, placement.crs.clone()))
            }
            Err(error) if self.dataset.crs().is_ok() => return Err(error.clone()),
            Err(_) => None,
        };
        self.dataset.members[member].table.pieces(Request { fields: fields.collect(), window })
    }

    /// Passes both turnstiles whatever happens, or the other threads would wait for ever.
    fn work(&self, Job { number, member, bytes, piece }: Job<'a>, report: &mut ScanReport) {
        let rows =
            piece.rows.or_else(|| self.wanted.and(self.dataset.piece_rows.lock().get(&number).copied()));
        let mut next_row = rows.map(|rows| self.numbering.pass(number, rows));
        let mut held = Vec::new();
        let decoded = guarded(|| {
            if next_row.zip(rows).is_some_and(|(first, rows)| !self.wants(first..first.saturating_add(rows)))
            {
                return Ok(());
            }
            (piece.decode)(&mut |geometries, columns| {
                self.check()?;
                let length = geometries.len() as u64;
                let first_row = next_row.unwrap_or_else(|| {
                    self.dataset.piece_rows.lock().insert(number, length);
                    self.numbering.pass(number, length)
                });
                next_row = Some(first_row + length);
                let rows = self.assemble(member, first_row, geometries, columns)?;
                report.count(&rows);
                held.extend((length > 0).then_some(rows));
                if self.delivery.is_none() || held.len() == MAX_HELD_RUNS {
                    self.deliver(number, &mut held);
                }
                Ok(())
            })
        });
        if next_row.is_none() {
            self.numbering.pass(number, 0);
        }
        self.deliver(number, &mut held);
        if let Some(delivery) = &self.delivery {
            delivery.pass(number, 0);
        }
        if let Err(error) = decoded {
            self.blame(member, number, error);
        }
        self.progress.done.fetch_add(bytes, Ordering::Relaxed);
    }

    fn deliver(&self, piece: usize, held: &mut Vec<Rows>) {
        if let Some(delivery) = &self.delivery {
            delivery.wait(piece);
        }
        let deliver = |rows| self.check().and_then(|()| (self.sink)(rows));
        let delivered = catch_unwind(AssertUnwindSafe(|| held.drain(..).try_for_each(deliver)));
        if let Err(error) = delivered.unwrap_or_else(|_| Err(Error::malformed("loading it crashed"))) {
            self.failure.lock().get_or_insert(error);
        }
    }

    fn assemble(
        &self,
        member: usize,
        first_row: u64,
        mut geometries: Geometries,
        own: Vec<ArrayRef>,
    ) -> Result<Rows> {
        if let Ok(placement) = &self.dataset.placements[member] {
            placement.apply(&mut geometries);
        }
        let (length, mut own) = (geometries.len(), own.into_iter());
        let mut columns = Vec::new();
        for (supply, field) in self.supplies[member].iter().flatten().zip(self.schema.fields()) {
            let kind = field.data_type();
            columns.push(match supply {
                Supply::Absent => new_null_array(kind, length),
                Supply::Field(_) => {
                    convert(&own.next().ok_or_else(|| Error::malformed("a column is missing"))?, kind)?
                }
                Supply::Partition(value) => {
                    let first = UInt32Array::from_value(0, length);
                    arrow_select::take::take(&convert(value, kind)?, &first, None)
                        .map_err(Error::malformed)?
                }
            });
        }
        Ok(Rows { first_row, geometries, attributes: batch(self.schema.clone(), columns, length)? })
    }
}

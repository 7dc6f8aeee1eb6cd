//! Reading a dataset through, on every core.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering;

use arrow_array::{ArrayRef, UInt32Array, new_null_array};
use arrow_schema::Fields;
use mapsieve_core::{Error, Progress, Result, catch_panic};
use parking_lot::{Condvar, Mutex};

use crate::dataset::{Dataset, Kept};
use crate::derived::Derivation;
use crate::geometries::Geometries;
use crate::long_edges;
use crate::merge::{ColumnSource, MergedSchema, convert};
use crate::report::{ScanReport, SkippedFile, is_fetch_failure};
use crate::rows::{Rows, rows_within};
use crate::table::{Piece, Pieces, ReadRequest, Window, catch_reader_panic};

/// The bytes of rows that a thread holds ahead of its turn in an ordered scan.
const MAX_HELD_BYTES: usize = 48 << 20;

/// So many wanted rows of a piece are each decoded alone. Each of them reads the dictionaries anew.
const MAX_SINGLE_ROWS: usize = 3;

/// A scan of remote files has up to so many threads, if the groups that they hold at once take no more than this.
const MAX_FETCHING_THREADS: u64 = 24;
const MAX_FETCHED_BYTES: u64 = 256 << 20;

/// The attributes that a scan decodes.
#[derive(Clone, Copy, Debug)]
pub enum Columns<'a> {
    None,
    All,
    /// The columns with these indices in the dataset's schema.
    Only(&'a [usize]),
    /// Like `Only`, but the rows' geometries mean nothing, and the report has only the number of rows.
    WithoutGeometry(&'a [usize]),
}

type Pick<'a> = &'a (dyn Fn(Rows) -> Result<Rows> + Sync);
type Sink<'a> = &'a (dyn Fn(Rows) -> Result<()> + Sync);

impl Dataset {
    /// Hands every row to `sink`, in runs, from many threads at once and in no order.
    ///
    /// With a box, what lies outside it is left unread where the format allows. Runs that are read come
    /// whole; [`Geometries::touching`] picks from them.
    pub fn scan(&self, columns: Columns<'_>, progress: &Progress, sink: Sink<'_>) -> Result<ScanReport> {
        self.scan_rows(columns, None, false, progress, sink)
    }

    /// Scans the geometry of some of its files, whose rows then count from the first of those.
    pub fn scan_files(&self, files: Range<usize>, progress: &Progress, sink: Sink<'_>) -> Result<ScanReport> {
        self.crs()?;
        let scan = Scan::new(self, Columns::None, progress, sink, false)?;
        progress
            .total
            .store(self.members[files.clone()].iter().map(|member| member.bytes).sum(), Ordering::Relaxed);
        scan.cursor.lock().member = files.start;
        Scan { end_member: files.end, ..scan }.run_members()
    }

    /// Scans like [`Self::scan`], optionally in order. Given the ascending numbers of `wanted` rows, it leaves
    /// out the pieces that it knows to have none of them.
    pub fn scan_rows(
        &self,
        columns: Columns<'_>,
        wanted: Option<&[u32]>,
        in_order: bool,
        progress: &Progress,
        sink: Sink<'_>,
    ) -> Result<ScanReport> {
        self.crs()?;
        Scan { wanted_rows: wanted, ..Scan::new(self, columns, progress, sink, in_order)? }.run()
    }

    /// Hands every run to `pick`, on many threads at once, and what that returns to `sink`, one run at a time and
    /// in the source's order. `wanted` is as in [`Self::scan_rows`].
    pub fn scan_in_order(
        &self,
        columns: Columns<'_>,
        wanted: Option<&[u32]>,
        progress: &Progress,
        pick: Pick<'_>,
        sink: &mut (dyn FnMut(Rows) -> Result<()> + Send),
    ) -> Result<ScanReport> {
        self.crs()?;
        let sink = Mutex::new(sink);
        Scan {
            pick,
            wanted_rows: wanted,
            ..Scan::new(self, columns, progress, &|rows| sink.lock()(rows), true)?
        }
        .run()
    }

    /// Counts the rows of a dataset that has no CRS.
    pub fn count(&self, progress: &Progress) -> Result<ScanReport> {
        Scan::new(self, Columns::None, progress, &|_| Ok(()), false)?.run()
    }
}

/// Makes threads take turns in the order of their pieces, and sums the pieces' rows.
#[derive(Default)]
struct Sequencer {
    turn: Mutex<Turn>,
    advanced: Condvar,
}

#[derive(Default)]
struct Turn {
    piece: usize,
    first_row: u64,
}

impl Sequencer {
    fn wait(&self, piece: usize) {
        self.advanced.wait_while(&mut self.turn.lock(), |turn| turn.piece != piece);
    }

    /// Waits for the piece's turn and ends it. Returns the number of the piece's first row.
    fn advance(&self, piece: usize, rows: u64) -> u64 {
        self.wait(piece);
        let mut turn = self.turn.lock();
        let first_row = turn.first_row;
        *turn = Turn { piece: piece + 1, first_row: first_row.saturating_add(rows) };
        self.advanced.notify_all();
        first_row
    }
}

/// How far the members have been cut into pieces.
#[derive(Default)]
struct Cursor<'a> {
    member: usize,
    pieces: Option<Pieces<'a>>,
    /// The bytes of this member that its pieces so far stand for.
    issued_bytes: u64,
    issued_pieces: usize,
    /// The pieces of the members before, and the rows that those members state.
    pieces_before: usize,
    rows_before: u64,
}

/// A piece that a thread has taken to decode.
struct Assignment<'a> {
    /// The piece's index among those of all members.
    number: usize,
    member: usize,
    number_in_member: usize,
    bytes: u64,
    piece: Piece<'a>,
}

#[derive(Clone)]
struct PieceFault {
    piece: usize,
    error: Error,
}

struct Scan<'a> {
    dataset: &'a Dataset,
    /// The columns that are decoded.
    columns: MergedSchema,
    derivation: Option<Derivation<'a>>,
    skips_geometry: bool,
    progress: &'a Progress,
    pick: Pick<'a>,
    sink: Sink<'a>,
    wanted_rows: Option<&'a [u32]>,
    cursor: Mutex<Cursor<'a>>,
    end_member: usize,
    /// Gives each piece the number of its first row.
    numbering: Sequencer,
    /// Keeps the calls of `sink` in order, if the scan is ordered.
    delivery: Option<Sequencer>,
    /// The error from `sink` that ends the whole scan.
    failure: Mutex<Option<Error>>,
    /// For each member, the error of the earliest piece that has one.
    faults: Mutex<Vec<Option<PieceFault>>>,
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
            Columns::Only(wanted) | Columns::WithoutGeometry(wanted) => wanted.to_vec(),
        };
        let skips_geometry = matches!(columns, Columns::WithoutGeometry(_));
        let (columns, derivation) = if wanted.is_empty() {
            (MergedSchema::empty(members), None)
        } else {
            let merged = dataset.merged();
            let derivation = Derivation::new(&merged.schema, &dataset.derived, &wanted)?;
            let columns = match &derivation {
                Some(derivation) => merged
                    .project(&derivation.stored)?
                    .with_members(|place| derivation.members_of(derivation.stored[place])),
                None => merged.project(&wanted)?,
            };
            (columns, derivation)
        };
        Ok(Self {
            dataset,
            columns,
            derivation,
            skips_geometry,
            progress,
            pick: &Ok,
            sink,
            wanted_rows: None,
            cursor: Mutex::default(),
            end_member: members,
            numbering: Sequencer::default(),
            delivery: is_ordered.then(Sequencer::default),
            failure: Mutex::default(),
            faults: Mutex::new(vec![None; members]),
        })
    }

    fn run(self) -> Result<ScanReport> {
        let dataset = self.dataset;
        self.run_members().map(|report| dataset.with_unopened(report))
    }

    fn threads(&self) -> usize {
        let groups = self.dataset.members.iter().flat_map(|member| &member.metadata.groups);
        let bytes = groups.map(|group| {
            if self.columns.schema.fields().is_empty() { group.geometry_bytes } else { group.bytes }
        });
        let fetching =
            bytes.max().map_or(0, |largest| MAX_FETCHING_THREADS.min(MAX_FETCHED_BYTES / largest.max(1)));
        rayon::current_num_threads().max(fetching as usize)
    }

    fn run_members(self) -> Result<ScanReport> {
        let report = Mutex::new(ScanReport::default());
        // These threads borrow the dataset and the sink, so they cannot be the scheduler's. They wait for each
        // other and for the disk, which rayon's must not.
        std::thread::scope(|scope| {
            for _ in 0..self.threads() {
                scope.spawn(|| {
                    let mut thread_report = ScanReport::default();
                    while let Some(assignment) = self.next_assignment() {
                        self.decode(assignment, &mut thread_report);
                    }
                    report.lock().add(thread_report);
                });
            }
        });
        self.check()?;
        let (mut report, faults) = (report.into_inner(), self.faults.into_inner());
        let have_all_failed = faults.iter().all(Option::is_some);
        for (member, fault) in self.dataset.members.iter().zip(faults) {
            let Some(PieceFault { error, .. }) = fault else { continue };
            if have_all_failed {
                return Err(if self.dataset.members.len() == 1 { error } else { error.about(&member.file) });
            }
            report.skipped_files.push(SkippedFile { name: member.file.clone(), error });
        }
        report.remarks = self.dataset.remarks();
        self.progress.done.store(self.progress.total.load(Ordering::Relaxed), Ordering::Relaxed);
        tracing::debug!(layer = self.dataset.name(), report.rows, report.skipped, "scanned");
        Ok(report)
    }

    fn check(&self) -> Result<()> {
        match self.failure.lock().clone() {
            Some(error) => Err(error),
            None if self.progress.cancelled.load(Ordering::Relaxed) => Err(Error::cancelled()),
            None => Ok(()),
        }
    }

    fn record_fault(&self, member: usize, piece: usize, error: Error) {
        if self.dataset.members[member].is_remote && is_fetch_failure(&error) {
            let file = &self.dataset.members[member].file;
            self.failure.lock().get_or_insert(if self.dataset.members.len() == 1 {
                error
            } else {
                error.about(file)
            });
            return;
        }
        let fault = &mut self.faults.lock()[member];
        if fault.as_ref().is_none_or(|earliest| piece < earliest.piece) {
            *fault = Some(PieceFault { piece, error });
        }
    }

    fn next_assignment(&self) -> Option<Assignment<'a>> {
        let mut cursor = self.cursor.lock();
        while self.check().is_ok() && self.wants(self.numbering.turn.lock().first_row..u64::MAX) {
            let (member, number) = (cursor.member, cursor.issued_pieces);
            let file = self.dataset.members[..self.end_member].get(member)?;
            let (length, stated) = (file.bytes, file.metadata.rows.unwrap_or(0));
            let rows_after = cursor.rows_before.saturating_add(stated);
            let is_wanted = self.wants(cursor.rows_before..rows_after)
                || !self.dataset.has_stated_rows.load(Ordering::Relaxed);
            let next = catch_reader_panic(|| {
                let pieces = match &mut cursor.pieces {
                    Some(pieces) => pieces,
                    unopened if is_wanted => unopened.insert(self.pieces(member)?),
                    unopened => unopened.insert(Piece::unread(stated, 1.0).alone()),
                };
                // In a layer of many files, row numbers must not depend on when a fault is noticed.
                let has_failed = self.dataset.members.len() == 1 && self.faults.lock()[member].is_some();
                if has_failed { Ok(None) } else { pieces.next().transpose() }
            });
            match next {
                Ok(Some(piece)) => {
                    let bytes = ((piece.progress.min(1.0) * length as f64) as u64)
                        .saturating_sub(cursor.issued_bytes);
                    cursor.issued_bytes += bytes;
                    cursor.issued_pieces += 1;
                    let number_in_member = number - cursor.pieces_before;
                    return Some(Assignment { number, member, number_in_member, bytes, piece });
                }
                Ok(None) => {}
                Err(error) => self.record_fault(member, number, error),
            }
            self.progress.done.fetch_add(length - cursor.issued_bytes, Ordering::Relaxed);
            *cursor = Cursor {
                member: member + 1,
                issued_pieces: number,
                pieces_before: number,
                rows_before: rows_after,
                ..Default::default()
            };
        }
        None
    }

    fn wants(&self, rows: Range<u64>) -> bool {
        self.wanted_among(rows).is_none_or(|wanted| !wanted.is_empty())
    }

    /// `None` if all rows are wanted.
    fn wanted_among(&self, rows: Range<u64>) -> Option<&[u32]> {
        self.wanted_rows.map(|wanted| rows_within(wanted, rows))
    }

    fn pieces(&self, member: usize) -> Result<Pieces<'a>> {
        let column_sources = self.columns.sources[member].as_ref().map_err(Clone::clone)?.iter();
        let fields = column_sources.filter_map(|source| {
            if let ColumnSource::Field(field) = source { Some(field.clone()) } else { None }
        });
        let window = match &self.dataset.transforms[member] {
            Ok(transform) if transform.is_swapped => None,
            Ok(transform) => self.dataset.bbox.map(|bbox| Window {
                bbox,
                crs: transform.crs.clone(),
                edges: self.dataset.edges,
            }),
            Err(error) if self.dataset.crs().is_ok() => return Err(error.clone()),
            Err(_) => None,
        };
        let fields: Fields = fields.collect();
        let skips_geometry = self.skips_geometry && !fields.is_empty();
        let pieces =
            || self.dataset.members[member].table.pieces(ReadRequest { fields, window, skips_geometry });
        Ok(match self.dataset.kept {
            Kept::All => pieces()?,
            Kept::GroupsInBox => {
                Box::new(pieces()?.filter(|piece| !piece.as_ref().is_ok_and(|piece| piece.is_unread)))
            }
            Kept::Nothing => Box::new(std::iter::empty()),
        })
    }

    /// Decodes and delivers a piece. It advances both sequencers whatever happens, or the other threads would
    /// wait for ever.
    fn decode(
        &self,
        Assignment { number, member, number_in_member, bytes, piece }: Assignment<'a>,
        report: &mut ScanReport,
    ) {
        let key = (member, number_in_member);
        let rows =
            piece.rows.or_else(|| self.wanted_rows.and(self.dataset.piece_rows.lock().get(&key).copied()));
        let first = rows.map(|rows| self.numbering.advance(number, rows));
        let wanted =
            first.zip(rows).and_then(|(first, rows)| self.wanted_among(first..first.saturating_add(rows)));
        let (next_row, mut held) = (Cell::new(first), Vec::new());
        let decoded = catch_reader_panic(|| {
            let emit = &mut |geometries: Geometries, columns| {
                self.check()?;
                let length = geometries.len() as u64;
                let first_row = next_row.get().unwrap_or_else(|| {
                    self.dataset.piece_rows.lock().insert(key, length);
                    self.numbering.advance(number, length)
                });
                next_row.set(Some(first_row + length));
                let rows = self.assemble(member, first_row, geometries, columns, report)?;
                // A value that cannot be computed is no fault of its file, so it ends the scan.
                let derive = |rows| match &self.derivation {
                    Some(derivation) => derivation.apply(rows),
                    None => Ok(rows),
                };
                match catch_panic(|| (self.pick)(derive(rows)?)) {
                    Ok(rows) => held.extend((rows.len() > 0).then_some(rows)),
                    Err(error) => _ = self.failure.lock().get_or_insert(error),
                }
                if self.delivery.is_none() || held.iter().map(Rows::bytes).sum::<usize>() >= MAX_HELD_BYTES {
                    self.deliver(number, &mut held);
                }
                Ok(())
            };
            match (wanted.zip(first), piece.decode_part) {
                (Some(([], _)), _) => Ok(()),
                (Some((wanted, first)), Some(decode_part)) => {
                    let is_joined = |a: &u32, b: &u32| wanted.len() > MAX_SINGLE_ROWS || a == b;
                    wanted.chunk_by(is_joined).try_for_each(|part| {
                        let [start, last] = [part[0], part[part.len() - 1]].map(u64::from);
                        next_row.set(Some(start));
                        decode_part(start - first..last + 1 - first, emit)
                    })
                }
                _ => (piece.decode)(emit),
            }
        });
        if next_row.get().is_none() {
            self.numbering.advance(number, 0);
        }
        self.deliver(number, &mut held);
        if let Some(delivery) = &self.delivery {
            delivery.advance(number, 0);
        }
        if let Err(error) = decoded {
            self.record_fault(member, number, error);
        }
        self.progress.done.fetch_add(bytes, Ordering::Relaxed);
    }

    fn deliver(&self, piece: usize, held: &mut Vec<Rows>) {
        if let Some(delivery) = &self.delivery {
            delivery.wait(piece);
        }
        let deliver = |rows| self.check().and_then(|()| (self.sink)(rows));
        if let Err(error) = catch_panic(|| held.drain(..).try_for_each(deliver)) {
            self.failure.lock().get_or_insert(error);
        }
    }

    fn assemble(
        &self,
        member: usize,
        first_row: u64,
        mut geometries: Geometries,
        decoded: Vec<ArrayRef>,
        report: &mut ScanReport,
    ) -> Result<Rows> {
        if self.skips_geometry {
            report.rows += geometries.len() as u64;
        } else {
            report.count_at_origin(&geometries);
            if let Ok(transform) = &self.dataset.transforms[member] {
                transform.apply(&mut geometries);
            }
            report.crossing += long_edges::settle(&mut geometries, self.dataset.edges);
            report.count(first_row, &geometries);
        }
        let (length, mut decoded) = (geometries.len(), decoded.into_iter());
        let mut columns = Vec::new();
        for (source, field) in self.columns.sources[member].iter().flatten().zip(self.columns.schema.fields())
        {
            let kind = field.data_type();
            columns.push(match source {
                ColumnSource::Absent => new_null_array(kind, length),
                ColumnSource::Field(_) => {
                    convert(&decoded.next().ok_or_else(|| Error::malformed("a column is missing"))?, kind)?
                }
                ColumnSource::Partition(value) => {
                    let first = UInt32Array::from_value(0, length);
                    arrow_select::take::take(&convert(value, kind)?, &first, None)
                        .map_err(Error::malformed)?
                }
            });
        }
        Rows::new(first_row, geometries, self.columns.schema.clone(), columns)
    }
}

//! Takes rows in any order, and writes their geometry as a segment.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use arrow_schema::Schema;
use mapsieve_core::text::counted;
use mapsieve_core::{Error, ErrorKind, Progress, Result};
use mapsieve_formats::{Dataset, RowSorter, Rows, ScanReport};
use mapsieve_geo::{Bounds, FirstView, Position, Rect, morton};
use mapsieve_io::atomic_file::folder_of;
use mapsieve_mesh::{CHUNK_POINTS, place};
use parking_lot::Mutex;

use crate::decimals;
use crate::format::{Footer, Manifest, Summary};
use crate::point_sorter::PointSorter;
use crate::shape_writer::{SHAPE_WORK, WrittenShapes};
use crate::writer::SegmentWriter;

/// Rows are numbered in 32 bits, and each chunk may waste some numbers.
pub const MAX_ROWS: u64 = 4_000_000_000;

/// What a point takes of memory while it waits to be sorted.
const GATHERED_BYTES: u64 = 16;

/// Longer runs would take more memory and save no time.
const MAX_RUN_POINTS: u64 = 1 << 22;

/// Merging takes about this many times the memory for each point that gathering does.
const MERGE_FACTOR: usize = 4;

pub fn check_rows(rows: u64) -> Result<()> {
    let error = || {
        Error::io(format!(
            "it has {}, and a layer holds up to {}",
            counted(rows, "row"),
            counted(MAX_ROWS, "row")
        ))
        .with_advice("open some of its files; query, and render of points, take any number")
    };
    (rows <= MAX_ROWS).then_some(()).ok_or_else(error)
}

/// What has been learned of the rows that were added.
#[derive(Default)]
pub struct Seen {
    pub view: FirstView,
    /// One more than the greatest row.
    pub rows: u64,
    shapes: u64,
    /// Whether the exact coordinates of some rows do not follow from their positions.
    needs_source: bool,
}

pub struct SegmentBuilder {
    folder: PathBuf,
    /// Only rows that touch this box are kept.
    bbox: Option<Bounds>,
    run_points: usize,
    origin: Position,
    elsewhere: PointSorter,
    at_origin: PointSorter,
    shapes: RowSorter,
    pub seen: Mutex<Seen>,
    failure: OnceLock<Error>,
}

pub fn cannot_write(folder: &Path, cause: impl Into<Error>) -> Error {
    match cause.into() {
        error if *error.kind() == ErrorKind::Cancelled => error,
        error => error.about(format_args!("cannot write its index in {}", folder.display())).with_advice(
            "building it takes up to 24 bytes of disk for each point, and 40 for each vertex of a shape; \
             --cache names another folder",
        ),
    }
}

impl SegmentBuilder {
    /// Its threads hold about `memory` bytes together, and its temporary files lie in `folder`. The points at `origin`
    /// are kept apart.
    pub fn new(folder: PathBuf, origin: Position, bbox: Option<Bounds>, memory: u64) -> Self {
        let share = memory / rayon::current_num_threads() as u64 / GATHERED_BYTES;
        // A power of two, since that is what a growing list allocates.
        let run_points = 1 << share.clamp(CHUNK_POINTS.into(), MAX_RUN_POINTS).ilog2();
        let [elsewhere, at_origin] = [(); 2].map(|()| PointSorter::new(&folder, run_points));
        let shapes = RowSorter::new(&folder, Arc::new(Schema::empty()), memory);
        let (seen, failure) = Default::default();
        Self { folder, bbox, run_points, origin, elsewhere, at_origin, shapes, seen, failure }
    }

    /// Adds rows that have no attributes. Many threads may add at once.
    pub fn add(&self, rows: &Rows) -> Result<()> {
        let (geometries, end) = (&rows.geometries, rows.first_row + rows.len() as u64);
        check_rows(end)?;
        let (mut points, mut point_rows, mut at_origin) =
            (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()), Vec::new());
        let (mut shapes, mut keys, mut needs_source) = (Vec::new(), Vec::new(), false);
        for (offset, shape) in (0..rows.len()).filter_map(|offset| Some((offset, geometries.shape(offset)?)))
        {
            let row = rows.first_row as u32 + offset as u32;
            if let [only] = *shape.vertices() {
                if self.bbox.is_none_or(|bbox| bbox.contains(only)) {
                    needs_source = needs_source || !decimals::is_recoverable(only);
                    match place(only) {
                        at if at == self.origin => at_origin.push((at, row)),
                        at => {
                            points.push(at);
                            point_rows.push(row);
                        }
                    }
                }
            } else if let Some(bounds) =
                Some(shape.bounds()).filter(|&bounds| self.bbox.is_none_or(|bbox| bbox.overlaps(bounds)))
            {
                let bounds = Rect::of(bounds);
                shapes.push(bounds);
                keys.resize(offset, None);
                keys.push(Some(morton::encode(bounds.middle())));
            }
        }
        let view = FirstView::of(&points, &shapes);
        let sort = || {
            self.elsewhere.add(points.into_iter().zip(point_rows))?;
            self.at_origin.add(at_origin.into_iter())?;
            if keys.is_empty() { Ok(()) } else { self.shapes.add(rows, |offset| *keys.get(offset)?) }
        };
        sort().map_err(|cause| self.failure.get_or_init(|| cannot_write(&self.folder, cause)).clone())?;
        let seen = &mut *self.seen.lock();
        seen.view.add(view);
        (seen.rows, seen.shapes) = (seen.rows.max(end), seen.shapes + shapes.len() as u64);
        seen.needs_source |= needs_source || !shapes.is_empty();
        Ok(())
    }

    /// What an index has to say of the rows. `None` unless `report` shows that their files were read to their ends.
    pub fn summary(&self, report: &ScanReport) -> Option<Summary> {
        let Seen { view, rows, needs_source, .. } = &*self.seen.lock();
        (report.rows == *rows && report.skipped_files.is_empty())
            .then(|| Summary::new(report, view.rect(), !needs_source))
    }

    /// Writes the segment to an empty file. `files` is for its manifest.
    pub fn finish(self, file: File, files: Vec<String>, summary: Summary, progress: &Progress) -> Result<()> {
        let Self { folder, run_points, elsewhere, at_origin, shapes, seen, failure, .. } = self;
        if let Some(failure) = failure.into_inner() {
            return Err(failure);
        } else if progress.cancelled.load(Relaxed) {
            return Err(Error::cancelled());
        }
        let write = || {
            let (elsewhere, at_origin, shapes) = (elsewhere.finish()?, at_origin.finish()?, shapes.finish()?);
            progress
                .next_stage((elsewhere.len + at_origin.len) as u64 + SHAPE_WORK * seen.into_inner().shapes);
            let writer = SegmentWriter::new(file, progress)?;
            let mut chunks = writer.points(&elsewhere, run_points / MERGE_FACTOR)?;
            let first_origin_chunk = chunks.len();
            drop(elsewhere);
            chunks.extend(writer.points(&at_origin, run_points / MERGE_FACTOR)?);
            let manifest = Manifest { files, first_origin_chunk, first_dot_chunk: chunks.len(), summary };
            let WrittenShapes { groups, blocks, dot_chunks, .. } = WrittenShapes::write(&writer, &shapes)?;
            chunks.extend(dot_chunks);
            Ok(writer.finish(&Footer { chunks, groups, blocks, manifest })?)
        };
        write().map_err(|error: Error| cannot_write(&folder, error))
    }
}

/// Writes the segment of a whole layer to a new file, with about `memory` bytes for sorting.
pub fn write_segment(dataset: &Dataset, path: &Path, memory: u64, progress: &Progress) -> Result<ScanReport> {
    check_rows(dataset.rows().unwrap_or(0))?;
    let builder = SegmentBuilder::new(folder_of(path).into(), place(dataset.origin()), None, memory);
    let report = dataset.scan_files(0..dataset.files(), progress, &|rows| builder.add(&rows))?;
    let Some(summary) = builder.summary(&report) else {
        let fault = report.skipped_files.into_iter().next().map(|file| file.error.about(file.name));
        return Err(fault.unwrap_or_else(|| Error::malformed("it cannot be read to its end")));
    };
    let file = File::create_new(path)?;
    builder.finish(file.try_clone()?, Vec::new(), summary, progress)?;
    file.sync_all()?;
    Ok(report)
}

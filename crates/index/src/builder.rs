//! Takes points in any order, and writes them as a segment.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use mapsieve_core::{Error, Progress, Result};
use mapsieve_geo::Position;
use mapsieve_io::disk_cache::{DiskCache, Key};
use mapsieve_mesh::{CHUNK_POINTS, PointChunk, PointRun};
use positioned_io::{RandomAccessFile, WriteAt};
use rayon::prelude::*;

use crate::format::{self, ChunkRecord, LEAF_BYTES, Manifest, Summary};
use crate::packing;
use crate::segment::Segment;
use crate::sorter::{Sorted, Sorter};

const CHUNK: usize = CHUNK_POINTS as usize;

/// What a point takes of memory while it waits to be sorted.
const GATHERED_BYTES: u64 = 16;

/// Longer runs would take more memory and save no time.
const MAX_RUN_POINTS: u64 = 1 << 22;

/// Merging takes about this many times the memory for each point that gathering does.
const MERGE_FACTOR: usize = 4;

/// The place in the cache of a segment that is yet to be built.
pub(crate) struct Destination {
    pub cache: Arc<DiskCache>,
    pub key: Key,
    pub files: Vec<String>,
}

pub struct SegmentBuilder {
    folder: PathBuf,
    destination: Option<Destination>,
    run_points: usize,
    origin: Position,
    elsewhere: Sorter,
    at_origin: Sorter,
    failure: OnceLock<Error>,
}

fn cannot_write(folder: &Path, cause: io::Error) -> Error {
    Error::io(format!("cannot write its index in {}", folder.display()))
        .caused_by(cause)
        .with_advice("building it takes up to 24 bytes of disk for each point; --cache names another folder")
}

impl SegmentBuilder {
    /// Its threads hold about `memory` bytes of points together. The points at `origin` are kept apart.
    pub(crate) fn new(
        folder: PathBuf,
        destination: Option<Destination>,
        origin: Position,
        memory: u64,
    ) -> Self {
        let share = memory / rayon::current_num_threads() as u64 / GATHERED_BYTES;
        // A power of two, since that is what a growing list allocates.
        let run_points = 1 << share.clamp(CHUNK_POINTS.into(), MAX_RUN_POINTS).ilog2();
        let [elsewhere, at_origin] = [(); 2].map(|()| Sorter::new(&folder, run_points));
        Self { folder, destination, run_points, origin, elsewhere, at_origin, failure: OnceLock::new() }
    }

    /// Adds points, and the rows that lie at 0,0. Rows count from `first_row`. Many threads may add at once.
    pub fn add(&self, first_row: u32, points: &PointRun, at_origin: &[u32]) -> Result<()> {
        let add = || {
            self.elsewhere
                .add(points.positions.iter().zip(&points.ids).map(|(&at, row)| (at, first_row + row)))?;
            self.at_origin.add(at_origin.iter().map(|row| (self.origin, first_row + row)))
        };
        add().map_err(|cause| self.failure.get_or_init(|| cannot_write(&self.folder, cause)).clone())
    }

    /// Writes the segment. It stays in the cache only if it has a `summary`, which says that it holds its files whole.
    pub fn finish(self, summary: Option<Summary>, progress: &Progress) -> Result<Segment> {
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }
        let folder = self.folder.clone();
        self.write(summary, progress).map_err(|cause| {
            if progress.cancelled.load(Relaxed) { Error::cancelled() } else { cannot_write(&folder, cause) }
        })
    }

    fn write(self, summary: Option<Summary>, progress: &Progress) -> io::Result<Segment> {
        let parts = [self.elsewhere.finish()?, self.at_origin.finish()?];
        let [first_origin_chunk, origin_chunks] = parts.each_ref().map(|sorted| sorted.len.div_ceil(CHUNK));
        progress.next_stage(parts.iter().map(|sorted| sorted.len as u64).sum());
        let (file, unfinished) = match self.destination.filter(|_| summary.is_some()) {
            Some(destination) => {
                let unfinished = destination.cache.create()?;
                (unfinished.as_file().try_clone()?, Some((unfinished, destination)))
            }
            None => (tempfile::tempfile_in(&self.folder)?, None),
        };
        let writer = ChunkWriter {
            file: RandomAccessFile::try_new(file.try_clone()?)?,
            end: AtomicU64::new(((first_origin_chunk + origin_chunks) * LEAF_BYTES) as u64),
            batch_points: self.run_points / MERGE_FACTOR,
            progress,
        };
        let mut table = Vec::new();
        for sorted in parts {
            table.extend(writer.write_all(&sorted, table.len())?);
        }
        let files = unfinished.as_ref().map(|(_, destination)| destination.files.clone()).unwrap_or_default();
        let manifest = Manifest { files, first_origin_chunk, summary: summary.unwrap_or_default() };
        let end = writer.end.into_inner();
        (&writer.file).write_all_at(end, &format::footer(end, &table, &manifest)?)?;
        // If it cannot be kept, it still serves this once.
        let entry = unfinished.and_then(|(unfinished, Destination { cache, key, .. })| {
            cache.keep(&key, unfinished).ok().map(|()| (cache, key))
        });
        Segment::open(file, entry).ok_or_else(|| io::Error::other("it cannot be read back"))
    }
}

struct ChunkWriter<'a> {
    file: RandomAccessFile,
    /// The end of the room that has been given out.
    end: AtomicU64,
    batch_points: usize,
    progress: &'a Progress,
}

impl ChunkWriter<'_> {
    /// Writes the chunks from `first_chunk` on, and returns their records.
    fn write_all(&self, sorted: &Sorted, first_chunk: usize) -> io::Result<Vec<ChunkRecord>> {
        let step = self.batch_points.max(sorted.overhead()).next_multiple_of(CHUNK);
        let batch = |start: usize| {
            if self.progress.cancelled.load(Relaxed) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let (positions, rows) = sorted.read(start..sorted.len.min(start + step))?;
            self.progress.done.fetch_add(rows.len() as u64, Relaxed);
            self.write(&PointRun::indexed(positions, 0).with_ids(rows), first_chunk + start / CHUNK)
        };
        // A round at a time, so that other work on these threads gets its turn, and only so many batches are in memory.
        let (starts, mut records) = ((0..sorted.len).step_by(step).collect::<Vec<_>>(), Vec::new());
        for round in starts.chunks(rayon::current_num_threads()) {
            records.extend(round.par_iter().copied().map(batch).collect::<io::Result<Vec<_>>>()?.concat());
        }
        Ok(records)
    }

    fn write(&self, run: &PointRun, first_chunk: usize) -> io::Result<Vec<ChunkRecord>> {
        let (mut bytes, mut records) = (Vec::with_capacity(8 * run.ids.len()), Vec::new());
        for (index, rows) in run.ids.chunks(CHUNK).enumerate() {
            let (PointChunk { bounds, count, leaf_size, .. }, start) = (run.chunks[index], bytes.len());
            packing::pack(&run.positions_of(index), bounds, &mut bytes);
            records.push(ChunkRecord {
                offset: start as u64,
                min: bounds.min,
                max: bounds.max,
                count,
                leaf_size,
                leaves_crc: crc32fast::hash(bytemuck::cast_slice(&run.leaves_of(index..index + 1))),
                positions_crc: crc32fast::hash(&bytes[start..]),
                rows_crc: crc32fast::hash(bytemuck::cast_slice(rows)),
                padding: 0,
            });
            bytes.extend_from_slice(bytemuck::cast_slice(rows));
        }
        let offset = self.end.fetch_add(bytes.len() as u64, Relaxed);
        (&self.file).write_all_at(offset, &bytes)?;
        (&self.file).write_all_at((first_chunk * LEAF_BYTES) as u64, bytemuck::cast_slice(&run.leaves))?;
        Ok(records
            .into_iter()
            .map(|record| ChunkRecord { offset: offset + record.offset, ..record })
            .collect())
    }
}

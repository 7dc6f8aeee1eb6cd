//! Appends to a segment's file, from many threads at once.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Progress, Result};
use mapsieve_mesh::{CHUNK_POINTS, PointChunk, PointRun};
use positioned_io::{RandomAccessFile, WriteAt};
use rayon::prelude::*;

use crate::format::{ChunkRecord, Footer, LEAF_BYTES, Span};
use crate::packing;
use crate::point_sorter::SortedPoints;

pub const CHUNK: usize = CHUNK_POINTS as usize;

pub struct SegmentWriter<'a> {
    file: RandomAccessFile,
    /// The end of the room that has been given out.
    end: AtomicU64,
    pub progress: &'a Progress,
}

impl<'a> SegmentWriter<'a> {
    pub fn new(file: File, progress: &'a Progress) -> io::Result<Self> {
        Ok(Self { file: RandomAccessFile::try_new(file)?, end: AtomicU64::new(0), progress })
    }

    /// Writes what `put` makes of each item, one after the other, and returns where each lies.
    pub fn append<T>(
        &self,
        items: impl Iterator<Item = T>,
        put: impl Fn(T, &mut Vec<u8>),
    ) -> io::Result<Vec<Span>> {
        let (mut bytes, mut spans) = (Vec::new(), Vec::new());
        for item in items {
            let start = bytes.len();
            put(item, &mut bytes);
            let (length, crc) = ((bytes.len() - start) as u32, crc32fast::hash(&bytes[start..]));
            spans.push(Span { offset: start as u64, length, crc });
        }
        let offset = self.end.fetch_add(bytes.len() as u64, Relaxed);
        (&self.file).write_all_at(offset, &bytes)?;
        Ok(spans.into_iter().map(|span| Span { offset: offset + span.offset, ..span }).collect())
    }

    /// Does `work` for some items on every core, and hands the results to `take` in order. It goes a round at a time,
    /// so that other work on these threads gets its turn, and only so many results are in memory.
    pub fn in_rounds<T: Send>(
        &self,
        items: &[usize],
        work: impl Fn(usize) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        for round in items.chunks(rayon::current_num_threads()) {
            if self.progress.cancelled.load(Relaxed) {
                return Err(Error::cancelled());
            }
            let results = round.par_iter().map(|&item| work(item)).collect::<Result<Vec<_>>>()?;
            results.into_iter().try_for_each(&mut take)?;
        }
        Ok(())
    }

    /// Writes all points, about `batch_points` at a time on each thread.
    pub fn points(&self, sorted: &SortedPoints, batch_points: usize) -> Result<Vec<ChunkRecord>> {
        let step = batch_points.max(sorted.overhead()).next_multiple_of(CHUNK);
        let write = |start: usize| {
            let (positions, rows) = sorted.read(start..sorted.len.min(start + step))?;
            self.progress.done.fetch_add(rows.len() as u64, Relaxed);
            Ok(self.chunks(&PointRun::indexed(positions, 0).with_ids(rows))?)
        };
        let (starts, mut records) = ((0..sorted.len).step_by(step).collect::<Vec<_>>(), Vec::new());
        self.in_rounds(&starts, write, |written| {
            records.extend(written);
            Ok(())
        })?;
        Ok(records)
    }

    /// Writes a run's leaves, positions and ids, each together, so that those of neighbouring chunks are one read.
    pub fn chunks(&self, run: &PointRun) -> io::Result<Vec<ChunkRecord>> {
        let copy = |bytes: &[u8], out: &mut Vec<u8>| out.extend_from_slice(bytes);
        let leaves = self.append(bytemuck::cast_slice(&run.leaves).chunks(LEAF_BYTES), copy)?;
        let pack = |index: usize, out: &mut _| {
            packing::pack(&run.positions_of(index), run.chunks[index].bounds, out);
        };
        let positions = self.append(0..run.chunks.len(), pack)?;
        let ids = self.append(bytemuck::cast_slice(&run.ids).chunks(4 * CHUNK), copy)?;
        let record =
            |(index, &PointChunk { bounds, count, leaf_size, level }): (usize, &PointChunk)| ChunkRecord {
                leaves: leaves[index],
                positions: positions[index],
                ids: ids[index],
                bounds: [bounds.min, bounds.max],
                count: count as u16,
                level: level.into(),
                leaf_size,
            };
        Ok(run.chunks.iter().enumerate().map(record).collect())
    }

    pub fn finish(self, footer: &Footer) -> io::Result<()> {
        let end = self.end.into_inner();
        (&self.file).write_all_at(end, &footer.to_bytes(end)?)
    }
}

//! Sorts more points than memory holds, by Morton key and then by row.
//!
//! Each thread sorts what it has gathered and writes that run to a temporary file. The first entry of every block of
//! a run stays in memory. Those entries tell which blocks can hold a given range of ranks, so any such range can be
//! merged by itself, however unevenly the points are spread.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use mapsieve_geo::{Position, morton};
use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt};
use rayon::prelude::*;

const BLOCK_POINTS: usize = 256;

/// A Morton key above a row.
type Entry = u128;

/// An entry on disk.
type Words = [u32; 3];

fn to_words(entry: Entry) -> Words {
    [0, 32, 64].map(|shift| (entry >> shift) as u32)
}

fn from_words([row, low, high]: Words) -> Entry {
    Entry::from(high) << 64 | Entry::from(low) << 32 | Entry::from(row)
}

struct Run {
    /// The number of entries before it in its file.
    start: usize,
    len: usize,
    /// The first entry of each block.
    firsts: Vec<Entry>,
}

/// What one thread at a time adds to.
struct Writer {
    gathered: Vec<Entry>,
    file: File,
    runs: Vec<Run>,
}

impl Writer {
    fn write_run(&mut self) -> io::Result<()> {
        self.gathered.sort_unstable();
        for entries in self.gathered.chunks(1 << 16) {
            let words: Vec<_> = entries.iter().copied().map(to_words).collect();
            self.file.write_all(bytemuck::cast_slice(&words))?;
        }
        let start = self.runs.last().map_or(0, |run| run.start + run.len);
        let firsts = self.gathered.iter().copied().step_by(BLOCK_POINTS).collect();
        self.runs.push(Run { start, len: self.gathered.len(), firsts });
        self.gathered.clear();
        Ok(())
    }
}

pub struct PointSorter {
    folder: PathBuf,
    run_points: usize,
    idle: Mutex<Vec<Writer>>,
}

impl PointSorter {
    /// Each thread that adds points holds up to `run_points` of them. Its temporary files have no names.
    pub fn new(folder: &Path, run_points: usize) -> Self {
        Self { folder: folder.into(), run_points, idle: Mutex::default() }
    }

    /// Adds positions with their rows, which must all differ. After a failure, the sorter has lost points.
    pub fn add(&self, points: impl Iterator<Item = (Position, u32)>) -> io::Result<()> {
        let mut points = points.peekable();
        if points.peek().is_none() {
            return Ok(());
        }
        let idle = self.idle.lock().pop();
        let mut writer = match idle {
            Some(writer) => writer,
            None => {
                Writer { gathered: Vec::new(), file: tempfile::tempfile_in(&self.folder)?, runs: Vec::new() }
            }
        };
        for (at, row) in points {
            writer.gathered.push(Entry::from(morton::encode(at)) << 32 | Entry::from(row));
            if writer.gathered.len() == self.run_points {
                writer.write_run()?;
            }
        }
        self.idle.lock().push(writer);
        Ok(())
    }

    pub fn finish(self) -> io::Result<SortedPoints> {
        let close = |mut writer: Writer| {
            writer.write_run()?;
            Ok((RandomAccessFile::try_new(writer.file)?, writer.runs))
        };
        let files: Vec<_> = self.idle.into_inner().into_par_iter().map(close).collect::<io::Result<_>>()?;
        let runs = files.iter().flat_map(|(_, runs)| runs);
        let mut firsts: Vec<_> = runs.clone().flat_map(|run| &run.firsts).copied().collect();
        firsts.par_sort_unstable();
        Ok(SortedPoints { len: runs.clone().map(|run| run.len).sum(), runs: runs.count(), firsts, files })
    }
}

pub struct SortedPoints {
    pub len: usize,
    runs: usize,
    /// The first entries of all blocks, in order.
    firsts: Vec<Entry>,
    files: Vec<(RandomAccessFile, Vec<Run>)>,
}

impl SortedPoints {
    /// About how many points a call of [`Self::read`] reads in vain.
    pub fn overhead(&self) -> usize {
        2 * self.runs * BLOCK_POINTS
    }

    /// The positions and rows of the points that have these ranks.
    pub fn read(&self, ranks: Range<usize>) -> io::Result<(Vec<Position>, Vec<u32>)> {
        // Below the first entry of the nth block lie at most n blocks of points, and at least one block a run fewer.
        let low = self.firsts[ranks.start / BLOCK_POINTS];
        let high =
            self.firsts.get(ranks.end.div_ceil(BLOCK_POINTS) + self.runs).copied().unwrap_or(Entry::MAX);
        let (mut entries, mut words, mut below) =
            (Vec::with_capacity(ranks.len() + self.overhead()), Vec::<Words>::new(), 0);
        for (file, runs) in &self.files {
            for run in runs {
                let blocks_below = |limit| run.firsts.partition_point(|&first| first < limit);
                let start = blocks_below(low).saturating_sub(1) * BLOCK_POINTS;
                words.resize((blocks_below(high) * BLOCK_POINTS).min(run.len) - start, [0; 3]);
                let offset = (run.start + start) * size_of::<Words>();
                file.read_exact_at(offset as u64, bytemuck::cast_slice_mut(&mut words))?;
                let [from, to] =
                    [low, high].map(|limit| words.partition_point(|&entry| from_words(entry) < limit));
                below += start + from;
                entries.extend(words[from..to].iter().copied().map(from_words));
            }
        }
        // The stable sort merges the runs that it finds.
        #[expect(clippy::stable_sort_primitive)]
        entries.sort();
        let wanted = &entries[ranks.start - below..][..ranks.len()];
        Ok(wanted.iter().map(|&entry| (morton::decode((entry >> 32) as u64), entry as u32)).unzip())
    }
}

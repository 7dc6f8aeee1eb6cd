//! The points of a data layer. All of them stay in memory or on disk. Their chunk table and leaves stay on the
//! GPU, and their positions come in as views need them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use mapsieve_analysis::FeatureStyles;
use mapsieve_compute::gpu::{Buffer, Gpu, gpu_struct};
use mapsieve_core::{Result, Revision, Shared};
use mapsieve_geo::{Position, Rect};
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS, Leaf, PointChunk, PointRun};
use rayon::prelude::*;

use super::Paging;
use super::slots::{ABSENT, SLOT_BYTES, Slots, index_in_page, page_of};

const SUMMARY_BYTES: u64 = CHUNK_LEAVES as u64 * size_of::<Leaf>() as u64;

/// The chunks of one upload while all are loaded: 64 MB.
const PRELOAD_CHUNKS: usize = 2048;

/// The most bytes that a software adapter preloads. It would hold a second copy in the same memory, and gain
/// little by it.
const SOFTWARE_PRELOAD: u64 = 256 << 20;

/// The most bytes that are preloaded from disk. More would keep the first frame waiting.
const STORED_PRELOAD: u64 = 1 << 30;

/// The chunks whose leaves are uploaded in one write: 4 MB.
const LEAF_BATCH: usize = 2048;

/// The chunks in a group, which a view can settle without looking at each.
pub const GROUP_CHUNKS: usize = 64;

/// The most stored chunks that one thread reads and uploads at a time.
const READ_CHUNKS: usize = 16;

/// Changes to the slot table that lie no further apart are written at once, since each write has its cost.
const SLOT_TABLE_GAP: u32 = 16_384;

gpu_struct! {
    /// A [`PointChunk`] as the GPU has it.
    pub struct ChunkEntry {
        low: [u32; 2],
        high: [u32; 2],
        count: u32,
        leaf_size: u32,
        level: u32,
        padding: u32,
    }
}

struct PlacedRun {
    first_chunk: usize,
    run: Arc<PointRun>,
}

/// Consecutive chunks of a run, and the consecutive slots that they go to.
struct ChunkCopy {
    run: Arc<PointRun>,
    chunks: Range<usize>,
    page: wgpu::Buffer,
    offset: u64,
    /// The styles of the points, the first of the chunks among those of the set, and the page for their codes.
    codes: Option<(Shared<FeatureStyles>, usize, wgpu::Buffer)>,
}

impl ChunkCopy {
    fn write(&self, gpu: &Gpu) {
        let Self { run, chunks, page, offset, codes } = self;
        if let Some((styles, first, page)) = codes {
            let codes = styles.of_chunks(*first..first + chunks.len());
            gpu.queue.write_buffer(
                page,
                offset / (size_of::<Position>() / size_of::<u16>()) as u64,
                bytemuck::cast_slice(&codes),
            );
        }
        gpu.queue.write_buffer(page, *offset, bytemuck::cast_slice(&run.positions_in(chunks.clone())));
    }
}

pub struct PointSet {
    gpu: Gpu,
    runs: Vec<PlacedRun>,
    chunks: Vec<PointChunk>,
    /// Each stands for [`GROUP_CHUNKS`] chunks, with their least level and their largest leaf.
    groups: Vec<PointChunk>,
    /// The number of chunks at the end that are left out.
    pub hidden: usize,
    pub table: Buffer,
    pub slots: Slots,
    pub slot_table: Buffer,
    /// The pages of leaves, with [running counts](Leaf::accumulate).
    pub summaries: Vec<Buffer>,
    /// For moving points, the centres that those of each page circle. Each frame then rewrites the pages.
    pub centers: Vec<Buffer>,
    /// The styles whose codes are uploaded with the positions.
    styles: Option<Shared<FeatureStyles>>,
    /// How many chunks the last view wanted.
    wanted: usize,
    /// The stored chunks that have slots, but whose positions are still on their way. They are in order.
    pending: Vec<u32>,
    /// Whether every chunk is on the GPU.
    pub is_whole: bool,
    /// Moves whenever chunks come or go.
    pub revision: Revision,
}

impl PointSet {
    /// Refuses a set whose summary cannot fit, before anyone spends time on making it.
    pub fn check_capacity(gpu: &Gpu, count: u64) -> Result<()> {
        let what = format!("the summary of {} points", mapsieve_core::text::grouped(count));
        gpu.check_capacity(&what, count.div_ceil(CHUNK_POINTS.into()) * SUMMARY_BYTES)
    }

    fn summary_chunks(&self) -> u32 {
        (self.gpu.caps.binding_bytes.min(1 << 30) / SUMMARY_BYTES) as u32
    }

    /// The first chunk of a page of leaves, and its number of chunks.
    pub fn summary_page(&self, page: u32) -> (u32, u32) {
        (page * self.summary_chunks(), (self.summaries[page as usize].size() / SUMMARY_BYTES) as u32)
    }

    /// Makes a set and uploads its leaves, which blocks. Either all of `runs` have leaves or none has.
    pub fn new(gpu: &Gpu, runs: impl IntoIterator<Item = Arc<PointRun>>) -> Result<Self> {
        let mut set = Self {
            gpu: gpu.clone(),
            runs: Vec::new(),
            chunks: Vec::new(),
            groups: Vec::new(),
            hidden: 0,
            table: gpu.storage::<ChunkEntry>("the chunk table", 1_u32)?,
            slots: Slots::default(),
            slot_table: gpu.storage::<u32>("the slot table", 1_u32)?,
            summaries: Vec::new(),
            centers: Vec::new(),
            styles: None,
            wanted: 0,
            pending: Vec::new(),
            is_whole: false,
            revision: Revision::next(),
        };
        set.extend(runs)?;
        if set.runs.first().is_some_and(|placed| placed.run.has_leaves()) {
            let (len, step) = (set.chunks.len(), set.summary_chunks() as usize);
            let pages = (0..len).step_by(step).map(|first| set.upload_leaves(first, len.min(first + step)));
            set.summaries = pages.collect::<Result<_>>()?;
        }
        Ok(set)
    }

    /// Makes the page of the leaves of the chunks from `first` to `end`.
    fn upload_leaves(&self, first: usize, end: usize) -> Result<Buffer> {
        let page = self
            .gpu
            .storage::<Leaf>("the summary of a layer", (end - first) as u64 * u64::from(CHUNK_LEAVES))?;
        let batches = self.runs.iter().flat_map(|placed| {
            let end = end.min(placed.first_chunk + placed.run.chunks.len());
            let starts = (first.max(placed.first_chunk)..end).step_by(LEAF_BATCH);
            starts.map(move |start| (placed, start, end.min(start + LEAF_BATCH)))
        });
        for (round, batches) in batches.collect::<Vec<_>>().chunks(32).enumerate() {
            if round > 0 {
                self.gpu.finish(self.gpu.encoder())?;
            }
            let read = |&(PlacedRun { first_chunk, run }, start, end): &(&PlacedRun, usize, usize)| {
                let mut leaves = run.leaves_of(start - first_chunk..end - first_chunk).into_owned();
                leaves.chunks_mut(CHUNK_LEAVES as usize).for_each(Leaf::accumulate);
                self.gpu.queue.write_buffer(
                    &page,
                    (start - first) as u64 * SUMMARY_BYTES,
                    bytemuck::cast_slice(&leaves),
                );
            };
            batches.par_iter().for_each(read);
        }
        Ok(page)
    }

    /// Adds runs without their leaves.
    pub fn extend(&mut self, runs: impl IntoIterator<Item = Arc<PointRun>>) -> Result<()> {
        let runs: Vec<_> = runs.into_iter().filter(|run| !run.chunks.is_empty()).collect();
        if runs.is_empty() {
            return Ok(());
        }
        self.is_whole = false;
        self.revision.advance();
        let len = (self.chunks.len() + runs.iter().map(|run| run.chunks.len()).sum::<usize>()) as u32;
        let grown = self.gpu.grow::<ChunkEntry>(&mut self.table, "the chunk table", len);
        let grown = grown.and_then(|()| self.gpu.grow::<u32>(&mut self.slot_table, "the slot table", len));
        for run in runs.into_iter().filter(|_| grown.is_ok()) {
            self.slots.add_chunks(run.chunks.len());
            self.chunks.extend(&run.chunks);
            self.runs.push(PlacedRun { first_chunk: self.chunks.len() - run.chunks.len(), run });
        }
        let join = |a: PointChunk, b: PointChunk| PointChunk {
            bounds: a.bounds.union(b.bounds),
            count: a.count + b.count,
            // Chunks of several levels are never all summed at once.
            leaf_size: if a.level == b.level { a.leaf_size.max(b.leaf_size) } else { u32::MAX },
            level: a.level.min(b.level),
        };
        let fresh = self.chunks.chunks_exact(GROUP_CHUNKS).skip(self.groups.len());
        self.groups.extend(fresh.filter_map(|group| group.iter().copied().reduce(join)));
        let entry = |&PointChunk { bounds, count, leaf_size, level }: &PointChunk| ChunkEntry {
            low: bounds.min,
            high: bounds.max,
            count,
            leaf_size,
            level: level.into(),
            padding: 0,
        };
        self.gpu.write(&self.table, &self.chunks.iter().map(entry).collect::<Vec<_>>());
        self.gpu.write(&self.slot_table, &self.slots.of_chunk);
        grown
    }

    /// Makes a set with every position on the GPU.
    pub fn resident(gpu: &Gpu, run: PointRun) -> Result<Self> {
        let mut set = Self::new(gpu, [Arc::new(run)])?;
        set.load_all()?;
        Ok(set)
    }

    pub fn moving(gpu: &Gpu, centers: Vec<Position>) -> Result<Self> {
        let mut set = Self::resident(gpu, PointRun::plain(centers, 0))?;
        let mut rest = &set.runs[0].run.positions[..];
        for page in &set.slots.pages {
            let centers;
            (centers, rest) = rest.split_at(rest.len().min(page.size() as usize / size_of::<Position>()));
            set.centers.push(gpu.upload("centres of moving points", centers)?);
        }
        Ok(set)
    }

    /// Copies the set to another device. Its positions come in as views need them.
    pub fn on_device(&self, gpu: &Gpu) -> Result<Self> {
        if self.is_moving() {
            return Self::moving(gpu, self.runs[0].run.positions.clone());
        }
        Ok(Self { hidden: self.hidden, ..Self::new(gpu, self.runs.iter().map(|placed| placed.run.clone()))? })
    }

    /// Uploads every position now, if that leaves half of the free memory to others. It blocks.
    pub fn preload(&mut self) -> Result<()> {
        let bytes = self.chunks.len() as u64 * SLOT_BYTES;
        let available =
            (self.gpu.free_bytes() / 2).min(if self.gpu.is_software() { SOFTWARE_PRELOAD } else { u64::MAX });
        let is_remote = self.runs.iter().any(|placed| placed.run.is_remote());
        let is_cheap = !self.is_stored() || bytes <= STORED_PRELOAD && !is_remote;
        if bytes <= available && is_cheap && self.load_all().is_err() {
            while self.shrink(true) {}
        }
        self.gpu.check()
    }

    fn load_all(&mut self) -> Result<()> {
        while self.slots.len() < self.chunks.len() {
            self.slots.grow(&self.gpu, self.chunks.len() - self.slots.len())?;
        }
        let mut missing = self.slots.want(&(0..self.chunks.len() as u32).collect::<Vec<_>>());
        for chunks in missing.chunks_mut(PRELOAD_CHUNKS) {
            self.upload(chunks);
            if let Some(upload) = self.pending_upload() {
                upload();
                self.finish_upload();
            }
            self.gpu.finish(self.gpu.encoder())?;
        }
        self.is_whole = true;
        Ok(())
    }

    /// Has the codes of these styles uploaded with the positions. If they are new, all chunks have to come in again.
    pub fn set_styles(&mut self, styles: Option<&Shared<FeatureStyles>>) {
        if self.styles.as_ref() != styles {
            while styles.is_some() && self.shrink(true) {}
            (self.styles, self.slots.has_codes) = (styles.cloned(), styles.is_some());
            self.slots.code_pages.clear();
        }
    }

    /// Uploads about `max_bytes` of the chunks that `wanted` lists, the first ones first.
    /// Returns how that leaves the view, and whether anything came in. Stored chunks only get their slots, and come in
    /// through [`Self::pending_upload`].
    pub fn page_in(&mut self, max_bytes: u64, wanted: impl FnOnce(&Self) -> Vec<u32>) -> (Paging, bool) {
        if self.is_whole {
            return (Paging::Complete, false);
        } else if !self.pending.is_empty() {
            return (Paging::InProgress, false);
        }
        let wanted = wanted(self);
        self.wanted = wanted.len();
        let mut missing = self.slots.want(&wanted);
        while self.slots.len() < wanted.len() {
            // With slots to spare, a view that returns finds its chunks still there.
            let step = wanted.len().max((self.gpu.budget() / 8 / SLOT_BYTES) as usize);
            // Without a summary the layer is still loading, and more chunks will come.
            let limit =
                if self.summaries.is_empty() { wanted.len() } else { self.chunks.len() - self.slots.len() };
            if self.slots.grow(&self.gpu, step.min(limit)).is_err() {
                break;
            }
        }
        let (all, due) = (missing.len(), missing.len().min(max_bytes.div_ceil(SLOT_BYTES) as usize));
        let served = if due == 0 { 0 } else { self.upload(&mut missing[..due]) };
        let paging = match (served == all, served == due) {
            (true, _) => Paging::Complete,
            (false, true) => Paging::InProgress,
            (false, false) => Paging::OverBudget,
        };
        (paging, served > 0)
    }

    /// Gives slots to as many of `chunks` as there is room for, and returns their number. Those in memory are uploaded.
    fn upload(&mut self, chunks: &mut [u32]) -> usize {
        let served = self.slots.assign(chunks);
        if self.is_stored() {
            self.pending = served.into();
            self.update_slot_table(&[]);
        } else {
            self.copies(served, usize::MAX).iter().for_each(|copy| copy.write(&self.gpu));
            self.update_slot_table(served);
        }
        served.len()
    }

    /// The work of reading and uploading the stored chunks that have just got slots. It blocks, and
    /// [`Self::finish_upload`] must follow it.
    pub fn pending_upload(&self) -> Option<impl FnOnce() + Send + use<>> {
        let (copies, gpu) = (self.copies(&self.pending, READ_CHUNKS), self.gpu.clone());
        (!self.pending.is_empty()).then_some(move || copies.par_iter().for_each(|copy| copy.write(&gpu)))
    }

    /// Lets frames use the chunks of [`Self::pending_upload`].
    pub fn finish_upload(&mut self) {
        let arrived = std::mem::take(&mut self.pending);
        self.update_slot_table(&arrived);
    }

    /// Tells the GPU of the chunks that have `arrived`, and of those that have lost their slots.
    fn update_slot_table(&mut self, arrived: &[u32]) {
        let mut changed = [&std::mem::take(&mut self.slots.evicted), arrived].concat();
        changed.sort_unstable();
        self.revision.advance();
        for near in changed.chunk_by(|a, b| b - a <= SLOT_TABLE_GAP) {
            let chunks = near[0] as usize..=near[near.len() - 1] as usize;
            let mut slots = self.slots.of_chunk[chunks.clone()].to_vec();
            for pending in
                self.pending.iter().map(|&chunk| chunk as usize).filter(|chunk| chunks.contains(chunk))
            {
                slots[pending - chunks.start()] = ABSENT;
            }
            self.gpu.queue.write_buffer(
                &self.slot_table,
                4 * u64::from(near[0]),
                bytemuck::cast_slice(&slots),
            );
        }
    }

    /// Joins chunks that have slots into as few copies of up to `max_chunks` as it can.
    fn copies(&self, chunks: &[u32], max_chunks: usize) -> Vec<ChunkCopy> {
        let slot = |chunk: u32| self.slots.of_chunk[chunk as usize];
        let starts_run = |chunk: u32| matches!(self.locate(chunk as usize), (_, 0));
        let adjoin = |&a: &u32, &b: &u32| a + 1 == b && slot(a).wrapping_add(1) == slot(b) && !starts_run(b);
        let copy = |adjacent: &[u32]| {
            let ((run, index), slot) = (self.locate(adjacent[0] as usize), slot(adjacent[0]));
            Some(ChunkCopy {
                run: run.clone(),
                chunks: index..index + adjacent.len(),
                page: wgpu::Buffer::clone(self.slots.pages.get(page_of(slot))?),
                offset: index_in_page(slot) as u64 * SLOT_BYTES,
                codes: self
                    .styles
                    .clone()
                    .zip(self.slots.code_pages.get(page_of(slot)))
                    .map(|(styles, page)| (styles, adjacent[0] as usize, wgpu::Buffer::clone(page))),
            })
        };
        chunks.chunk_by(adjoin).flat_map(|adjacent| adjacent.chunks(max_chunks)).filter_map(copy).collect()
    }

    /// Gives up a page that the view can spare or, if it `must`, any. Returns whether it did.
    pub fn shrink(&mut self, must: bool) -> bool {
        let shrank = !self.is_moving() && self.slots.shrink(if must { 0 } else { self.wanted });
        if shrank {
            self.is_whole = false;
            self.update_slot_table(&[]);
        }
        shrank
    }

    /// The run that holds a chunk, and the chunk's index there.
    pub(crate) fn locate(&self, chunk: usize) -> (&Arc<PointRun>, usize) {
        let placed = &self.runs[self.runs.partition_point(|placed| placed.first_chunk <= chunk) - 1];
        (&placed.run, chunk - placed.first_chunk)
    }

    /// The positions of a chunk, or for moving points the centres of their orbits.
    pub fn positions_of(&self, chunk: usize) -> Cow<'_, [Position]> {
        let (run, index) = self.locate(chunk);
        run.positions_of(index)
    }

    /// The row of the point in a slot, or for a dot its shape. `None` for a slot that is not in use.
    pub fn id_of(&self, slot: usize) -> Option<u32> {
        let (chunk, place) = (slot / CHUNK_POINTS as usize, slot % CHUNK_POINTS as usize);
        let (run, index) = (chunk < self.chunks.len()).then(|| self.locate(chunk))?;
        run.id_of(index * CHUNK_POINTS as usize + place)
    }

    pub fn leaves_of(&self, chunk: usize) -> Cow<'_, [Leaf]> {
        let (run, index) = self.locate(chunk);
        run.leaves_of(index..index + 1)
    }

    /// Every `step`th of the points of some chunks.
    pub fn every_nth(&self, chunks: impl Iterator<Item = usize>, step: usize) -> Vec<Position> {
        let mut before = 0_usize;
        let firsts = chunks.filter_map(|chunk| {
            let (first, count) = (before.next_multiple_of(step) - before, self.chunks[chunk].count as usize);
            before += count;
            (first < count).then_some((chunk, first))
        });
        let pick = |(chunk, first)| {
            self.positions_of(chunk).iter().skip(first).step_by(step).copied().collect::<Vec<_>>()
        };
        firsts.collect::<Vec<_>>().into_par_iter().flat_map_iter(pick).collect()
    }

    pub fn is_stored(&self) -> bool {
        self.runs.iter().any(|placed| placed.run.is_stored())
    }

    pub fn is_resident(&self, chunk: usize) -> bool {
        self.slots.of_chunk[chunk] != ABSENT && self.pending.binary_search(&(chunk as u32)).is_err()
    }

    /// The chunks that are not hidden.
    pub fn chunks(&self) -> &[PointChunk] {
        &self.chunks[..self.chunks.len() - self.hidden]
    }

    /// The groups that have no hidden chunk. The last chunks may belong to none.
    pub fn groups(&self) -> &[PointChunk] {
        &self.groups[..self.chunks().len() / GROUP_CHUNKS]
    }

    pub fn is_moving(&self) -> bool {
        !self.centers.is_empty()
    }

    pub fn count(&self) -> u64 {
        let shown = self.runs.iter().take_while(|placed| placed.first_chunk < self.chunks().len());
        shown.map(|placed| placed.run.count() as u64).sum()
    }

    pub fn extent(&self) -> Rect {
        self.chunks().iter().map(|chunk| chunk.bounds).fold(Rect::EMPTY, Rect::union)
    }
}

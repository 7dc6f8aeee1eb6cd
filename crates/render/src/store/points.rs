//! The points of a data layer. All of them stay on the host. Their chunk table and leaves stay on the
//! GPU, and their positions come in as views need them.

use std::sync::Arc;

use mapsieve_compute::gpu::{Buffer, Gpu, gpu_struct};
use mapsieve_core::Result;
use mapsieve_geo::{Position, Rect};
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS, Leaf, PointChunk, PointRun};

use super::slots::{ABSENT, SLOT_BYTES, Slots};

const SUMMARY_BYTES: u64 = CHUNK_LEAVES as u64 * size_of::<Leaf>() as u64;

/// Chunks to an upload: 16 MB, which a frame copies in a few milliseconds.
const UPLOAD_CHUNKS: usize = 512;

/// A software adapter would hold a second copy in the same memory, and gain little by it.
const SOFTWARE_PRELOAD: u64 = 256 << 20;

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

/// How far a view has what it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Paging {
    #[default]
    Complete,
    /// The budget has no room for the rest.
    OverBudget,
    InProgress,
}

pub struct PointSet {
    gpu: Gpu,
    /// Each with the number of its first chunk.
    runs: Vec<(usize, Arc<PointRun>)>,
    chunks: Vec<PointChunk>,
    /// So many of the last chunks are left out.
    pub hidden: usize,
    pub table: Buffer,
    pub slots: Slots,
    pub slot_table: Buffer,
    /// The leaves, in pages of [`Self::summary_chunks`] chunks.
    pub summaries: Vec<Buffer>,
    /// For moving points, the places that those of each page circle. Each frame then rewrites the pages.
    pub homes: Vec<Buffer>,
    /// How many chunks the last view wanted.
    wanted: usize,
    /// Whether every chunk is on the GPU.
    pub is_whole: bool,
}

impl PointSet {
    /// Refuses a set whose summary cannot fit, before anyone spends time on making it.
    pub fn check_capacity(gpu: &Gpu, count: u64) -> Result<()> {
        let what = format!("the summary of {} points", mapsieve_core::text::grouped(count));
        gpu.check_capacity(&what, count.div_ceil(CHUNK_POINTS.into()) * SUMMARY_BYTES)
    }

    pub fn summary_chunks(&self) -> u32 {
        (self.gpu.caps.binding_bytes.min(1 << 30) / SUMMARY_BYTES) as u32
    }

    /// Either all of `runs` have leaves or none has. It blocks while it uploads them.
    pub fn new(gpu: &Gpu, runs: impl IntoIterator<Item = Arc<PointRun>>) -> Result<Self> {
        let mut set = Self {
            gpu: gpu.clone(),
            runs: Vec::new(),
            chunks: Vec::new(),
            hidden: 0,
            table: gpu.storage::<ChunkEntry>("the chunk table", 1_u32)?,
            slots: Slots::default(),
            slot_table: gpu.storage::<u32>("the slot table", 1_u32)?,
            summaries: Vec::new(),
            homes: Vec::new(),
            wanted: 0,
            is_whole: false,
        };
        set.extend(runs)?;
        let leaves: Vec<_> = (0..set.chunks.len()).map(|chunk| set.leaves_of(chunk)).collect();
        let pages = leaves.chunks(set.summary_chunks() as usize).filter(|page| !page[0].is_empty());
        set.summaries =
            pages.map(|page| gpu.upload("the summary of a layer", &page.concat())).collect::<Result<_>>()?;
        Ok(set)
    }

    /// Adds runs without their leaves.
    pub fn extend(&mut self, runs: impl IntoIterator<Item = Arc<PointRun>>) -> Result<()> {
        let runs: Vec<_> = runs.into_iter().filter(|run| !run.chunks.is_empty()).collect();
        if runs.is_empty() {
            return Ok(());
        }
        self.is_whole = false;
        let len = (self.chunks.len() + runs.iter().map(|run| run.chunks.len()).sum::<usize>()) as u32;
        let grown = self.gpu.grow::<ChunkEntry>(&mut self.table, "the chunk table", len);
        let grown = grown.and_then(|()| self.gpu.grow::<u32>(&mut self.slot_table, "the slot table", len));
        for run in runs.into_iter().filter(|_| grown.is_ok()) {
            self.slots.add_chunks(run.chunks.len());
            self.chunks.extend(&run.chunks);
            self.runs.push((self.chunks.len() - run.chunks.len(), run));
        }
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

    /// With every position on the GPU.
    pub fn resident(gpu: &Gpu, run: PointRun) -> Result<Self> {
        let mut set = Self::new(gpu, [Arc::new(run)])?;
        set.load_all()?;
        Ok(set)
    }

    pub fn moving(gpu: &Gpu, homes: Vec<Position>) -> Result<Self> {
        let mut set = Self::resident(gpu, PointRun::plain(homes, 0))?;
        let mut rest = &set.runs[0].1.positions[..];
        for page in &set.slots.pages {
            let homes;
            (homes, rest) = rest.split_at(rest.len().min(page.size() as usize / size_of::<Position>()));
            set.homes.push(gpu.upload("homes of moving points", homes)?);
        }
        Ok(set)
    }

    /// The same points on another device. Their positions come in as views need them.
    pub fn on_device(&self, gpu: &Gpu) -> Result<Self> {
        let mut runs = self.runs.iter().map(|(_, run)| run.clone());
        match runs.clone().next().filter(|_| self.is_moving()) {
            Some(homes) => Self::moving(gpu, homes.positions.clone()),
            None => Ok(Self { hidden: self.hidden, ..Self::new(gpu, &mut runs)? }),
        }
    }

    /// Uploads every position now, if that leaves half of the free memory to others. It blocks.
    pub fn preload(&mut self) -> Result<()> {
        let bytes = self.chunks.len() as u64 * SLOT_BYTES;
        let room =
            (self.gpu.free_bytes() / 2).min(if self.gpu.is_software() { SOFTWARE_PRELOAD } else { u64::MAX });
        if bytes <= room && self.load_all().is_err() {
            while self.shrink(true) {}
        }
        self.gpu.check()
    }

    fn load_all(&mut self) -> Result<()> {
        while self.slots.len() < self.chunks.len() {
            self.slots.grow(&self.gpu, self.chunks.len() - self.slots.len())?;
        }
        let mut missing = self.slots.want(&(0..self.chunks.len() as u32).collect::<Vec<_>>());
        for chunks in missing.chunks_mut(4 * UPLOAD_CHUNKS) {
            self.upload(chunks);
            self.gpu.finish(self.gpu.encoder())?;
        }
        self.is_whole = true;
        Ok(())
    }

    /// Uploads a frame's share of the chunks that `wanted` lists, the first ones first.
    /// Returns how that leaves the view, and whether anything came in.
    pub fn page_in(&mut self, wanted: impl FnOnce(&[PointChunk]) -> Vec<u32>) -> (Paging, bool) {
        if self.is_whole {
            return (Paging::Complete, false);
        }
        let wanted = wanted(self.chunks());
        self.wanted = wanted.len();
        let mut missing = self.slots.want(&wanted);
        while self.slots.len() < wanted.len() {
            // With slots to spare, a view that returns finds its chunks still there.
            let step = wanted.len().max((self.gpu.budget() / 8 / SLOT_BYTES) as usize);
            // Without a summary the layer is still loading, and more chunks will come.
            let most =
                if self.summaries.is_empty() { wanted.len() } else { self.chunks.len() - self.slots.len() };
            if self.slots.grow(&self.gpu, step.min(most)).is_err() {
                break;
            }
        }
        let (all, due) = (missing.len(), missing.len().min(UPLOAD_CHUNKS));
        let served = if due == 0 { 0 } else { self.upload(&mut missing[..due]) };
        let paging = match (served == all, served == due) {
            (true, _) => Paging::Complete,
            (false, true) => Paging::InProgress,
            (false, false) => Paging::OverBudget,
        };
        (paging, served > 0)
    }

    /// Returns how many of `chunks` got a slot.
    fn upload(&mut self, chunks: &mut [u32]) -> usize {
        let served = self.slots.assign(chunks);
        let slot = |chunk: u32| self.slots.of_chunk[chunk as usize];
        let adjoin =
            |&a: &u32, &b: &u32| a + 1 == b && slot(a) + 1 == slot(b) && self.locate(b as usize).1 > 0;
        for stretch in served.chunk_by(adjoin) {
            let ((run, index), slot) = (self.locate(stretch[0] as usize), slot(stretch[0]));
            let positions = &run.positions[index * CHUNK_POINTS as usize..];
            self.gpu.queue.write_buffer(
                &self.slots.pages[slot as usize >> 16],
                u64::from(slot & 0xffff) * SLOT_BYTES,
                bytemuck::cast_slice(
                    &positions[..positions.len().min(stretch.len() * CHUNK_POINTS as usize)],
                ),
            );
        }
        self.gpu.write(&self.slot_table, &self.slots.of_chunk);
        served.len()
    }

    /// Gives up a page that the view can spare or, if it `must`, any. Returns whether it did.
    pub fn shrink(&mut self, must: bool) -> bool {
        let shrank = !self.is_moving() && self.slots.shrink(if must { 0 } else { self.wanted });
        if shrank {
            self.is_whole = false;
            self.gpu.write(&self.slot_table, &self.slots.of_chunk);
        }
        shrank
    }

    fn locate(&self, chunk: usize) -> (&Arc<PointRun>, usize) {
        let (first, run) = &self.runs[self.runs.partition_point(|run| run.0 <= chunk) - 1];
        (run, chunk - first)
    }

    /// A chunk's run and its place there, for another thread.
    pub fn shared(&self, chunk: usize) -> (Arc<PointRun>, usize) {
        let (run, index) = self.locate(chunk);
        (run.clone(), index)
    }

    /// For moving points, their homes.
    pub fn positions_of(&self, chunk: usize) -> &[Position] {
        let (run, index) = self.locate(chunk);
        run.positions_of(index)
    }

    pub fn leaves_of(&self, chunk: usize) -> &[Leaf] {
        let (run, index) = self.locate(chunk);
        run.leaves_of(index)
    }

    pub fn is_resident(&self, chunk: usize) -> bool {
        self.slots.of_chunk[chunk] != ABSENT
    }

    /// Those that are shown.
    pub fn chunks(&self) -> &[PointChunk] {
        &self.chunks[..self.chunks.len() - self.hidden]
    }

    pub fn is_moving(&self) -> bool {
        !self.homes.is_empty()
    }

    pub fn count(&self) -> u64 {
        let shown = self.runs.iter().take_while(|run| run.0 < self.chunks().len());
        shown.map(|(_, run)| run.positions.len() as u64).sum()
    }

    pub fn extent(&self) -> Rect {
        self.chunks().iter().map(|chunk| chunk.bounds).fold(Rect::EMPTY, Rect::union)
    }
}

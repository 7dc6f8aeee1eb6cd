//! Pages of slots, each of which holds the positions of one chunk for as long as it is needed.

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::Result;
use mapsieve_geo::Position;
use mapsieve_mesh::CHUNK_POINTS;

/// The low bits of a slot's number are its place in a page, and the others are the page.
pub const SLOT_BITS: u32 = 16;

/// Marks a chunk without a slot, or a slot without a chunk.
pub const ABSENT: u32 = u32::MAX;

pub const SLOT_BYTES: u64 = CHUNK_POINTS as u64 * size_of::<Position>() as u64;

/// Each page costs a few dispatches a frame, so pages are as large as drivers readily allocate.
const MAX_PAGE_BYTES: u64 = 1 << 30;

pub fn page_of(slot: u32) -> usize {
    slot as usize >> SLOT_BITS
}

pub fn index_in_page(slot: u32) -> usize {
    slot as usize % (1 << SLOT_BITS)
}

/// A page table from chunks to slots. A frame may want tens of thousands of chunks, so it keeps their last use in
/// an array, and not in a [`mapsieve_core::Cache`], which would hash each.
#[derive(Default)]
pub struct Slots {
    pub pages: Vec<Buffer>,
    /// The slot of each chunk.
    pub of_chunk: Vec<u32>,
    /// The chunk in each slot of each page.
    chunk_in_slot: Vec<Vec<u32>>,
    /// The last round in which each chunk was wanted.
    last_wanted: Vec<u32>,
    round: u32,
}

impl Slots {
    pub fn len(&self) -> usize {
        self.chunk_in_slot.iter().map(Vec::len).sum()
    }

    pub fn add_chunks(&mut self, count: usize) {
        self.of_chunk.resize(self.of_chunk.len() + count, ABSENT);
        self.last_wanted.resize(self.of_chunk.len(), 0);
    }

    /// Adds a page of up to `slots`, or a smaller one if the budget is short.
    pub fn grow(&mut self, gpu: &Gpu, slots: usize) -> Result<()> {
        let max_slots =
            (gpu.caps.binding_bytes.min(MAX_PAGE_BYTES).min(gpu.budget() / 8) / SLOT_BYTES).max(1) as usize;
        // A page is of no use without memory for the scratch that draws it.
        let _spare = gpu.reserve("drawing points", gpu.budget() / 8)?;
        let mut slots = slots.clamp(1, max_slots);
        let page = loop {
            match gpu.storage::<Position>("a page of points", slots as u32 * CHUNK_POINTS) {
                Err(_) if slots > max_slots.div_ceil(8) => slots /= 2,
                page => break page?,
            }
        };
        self.pages.push(page);
        self.chunk_in_slot.push(vec![ABSENT; slots]);
        Ok(())
    }

    /// Gives up the last page, if `kept` slots remain.
    pub fn shrink(&mut self, kept: usize) -> bool {
        let remaining = self.len() - self.chunk_in_slot.last().map_or(0, Vec::len);
        let Some(chunk_in_slot) = self.chunk_in_slot.pop_if(|_| remaining >= kept) else { return false };
        self.pages.pop();
        for chunk in chunk_in_slot.into_iter().filter(|&chunk| chunk != ABSENT) {
            self.of_chunk[chunk as usize] = ABSENT;
        }
        true
    }

    /// Starts a round in which these chunks keep their slots, and returns those that have none.
    pub fn want(&mut self, chunks: &[u32]) -> Vec<u32> {
        self.round += 1;
        for &chunk in chunks {
            self.last_wanted[chunk as usize] = self.round;
        }
        chunks.iter().copied().filter(|&chunk| self.of_chunk[chunk as usize] == ABSENT).collect()
    }

    /// Gives the first of `missing` the slots that were wanted longest ago, and returns those that got one.
    pub fn assign<'a>(&mut self, missing: &'a mut [u32]) -> &'a [u32] {
        let age = |chunk: u32| self.last_wanted.get(chunk as usize).copied().unwrap_or(0);
        let all = (0..)
            .zip(&self.chunk_in_slot)
            .flat_map(|(page, chunk_in_slot)| (page << SLOT_BITS..).zip(chunk_in_slot));
        let mut free: Vec<(u32, u32)> =
            all.map(|(slot, &chunk)| (age(chunk), slot)).filter(|&(age, _)| age != self.round).collect();
        if free.len() > missing.len() {
            free.select_nth_unstable(missing.len());
            free.truncate(missing.len());
        }
        // In order, so that neighbours are uploaded together.
        let served = &mut missing[..free.len()];
        served.sort_unstable();
        free.sort_unstable_by_key(|&(_, slot)| slot);
        for (&chunk, (_, slot)) in served.iter().zip(free) {
            let evicted =
                std::mem::replace(&mut self.chunk_in_slot[page_of(slot)][index_in_page(slot)], chunk);
            if evicted != ABSENT {
                self.of_chunk[evicted as usize] = ABSENT;
            }
            self.of_chunk[chunk as usize] = slot;
        }
        served
    }
}

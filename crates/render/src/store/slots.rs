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
    /// The style codes of the points in each page, if it `has_codes`.
    pub code_pages: Vec<Buffer>,
    pub has_codes: bool,
    /// The slot of each chunk.
    pub of_chunk: Vec<u32>,
    /// The chunk in each slot of each page.
    chunk_in_slot: Vec<Vec<u32>>,
    /// The last round in which each chunk was wanted.
    last_wanted: Vec<u32>,
    round: u32,
    /// The slots that hold no chunk, the first last.
    vacant: Vec<u32>,
    /// The chunks that have lost their slots, until someone takes note of that.
    pub evicted: Vec<u32>,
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
        if self.has_codes {
            self.code_pages.push(gpu.storage::<u16>("a page of style codes", slots as u32 * CHUNK_POINTS)?);
        }
        let first = (self.pages.len() as u32) << SLOT_BITS;
        self.vacant.splice(..0, (first..first + slots as u32).rev());
        self.pages.push(page);
        self.chunk_in_slot.push(vec![ABSENT; slots]);
        Ok(())
    }

    /// Gives up the last page, if `kept` slots remain.
    pub fn shrink(&mut self, kept: usize) -> bool {
        let remaining = self.len() - self.chunk_in_slot.last().map_or(0, Vec::len);
        let Some(chunk_in_slot) = self.chunk_in_slot.pop_if(|_| remaining >= kept) else { return false };
        self.pages.pop();
        self.code_pages.pop();
        self.vacant.retain(|&slot| page_of(slot) < self.pages.len());
        for chunk in chunk_in_slot.into_iter().filter(|&chunk| chunk != ABSENT) {
            self.of_chunk[chunk as usize] = ABSENT;
            self.evicted.push(chunk);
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

    /// Empties up to `count` of the slots that were wanted longest ago, and not in this round.
    fn vacate(&mut self, count: usize) {
        let all = (0..)
            .zip(&self.chunk_in_slot)
            .flat_map(|(page, chunk_in_slot)| (page << SLOT_BITS..).zip(chunk_in_slot));
        let ages = all.filter_map(|(slot, &chunk)| Some((*self.last_wanted.get(chunk as usize)?, slot)));
        let mut idle: Vec<(u32, u32)> = ages.filter(|&(age, _)| age != self.round).collect();
        if idle.len() > count {
            idle.select_nth_unstable(count);
            idle.truncate(count);
        }
        for (_, slot) in idle {
            let chunk =
                std::mem::replace(&mut self.chunk_in_slot[page_of(slot)][index_in_page(slot)], ABSENT);
            self.of_chunk[chunk as usize] = ABSENT;
            self.evicted.push(chunk);
            self.vacant.push(slot);
        }
        self.vacant.sort_unstable_by_key(|&slot| !slot);
    }

    /// Gives slots to the first of `missing`, and returns those that got one, in order.
    pub fn assign<'a>(&mut self, missing: &'a mut [u32]) -> &'a [u32] {
        if self.vacant.len() < missing.len() {
            // Looking through all slots takes long, so it serves some more frames.
            self.vacate((missing.len() - self.vacant.len()).max(self.len() / 32));
        }
        let served = missing.len().min(self.vacant.len());
        // In order, so that neighbours are uploaded together.
        missing[..served].sort_unstable();
        for (&chunk, slot) in missing.iter().zip(self.vacant.drain(self.vacant.len() - served..).rev()) {
            self.chunk_in_slot[page_of(slot)][index_in_page(slot)] = chunk;
            self.of_chunk[chunk as usize] = slot;
        }
        &missing[..served]
    }
}

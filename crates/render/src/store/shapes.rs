//! Pages that the chunks of many batches share.

use std::ops::Range;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::Result;
use mapsieve_mesh::{BatchLayer, Chunk, Kind, MAX_CHUNK_WORDS, ShapeBatch, Word};
use range_alloc::RangeAllocator;

const WORD_BYTES: u64 = size_of::<Word>() as u64;

/// Room for a few screens of dense tiles, so that most views need one page.
const MAX_PAGE_BYTES: u64 = 64 << 20;

/// Neighbouring chunks are placed and uploaded together, in slabs of at most this many words.
const MAX_SLAB_WORDS: u32 = 1 << 17;

pub struct Page {
    /// The columns of chunks.
    pub words: Buffer,
}

#[derive(Clone, Debug)]
pub struct StoredChunk {
    pub page: usize,
    pub chunk: Chunk,
}

/// A batch on the GPU. Its room is given back by [`ShapeStore::remove`].
pub struct StoredShapes {
    pub layers: Vec<BatchLayer>,
    /// By layer and kind, and then in paint order.
    chunks: Vec<StoredChunk>,
    slabs: Vec<(usize, Range<u32>)>,
}

impl StoredShapes {
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    pub fn chunks(&self, layer: usize, kind: Kind) -> &[StoredChunk] {
        let key = |stored: &StoredChunk| (stored.chunk.layer as usize, stored.chunk.kind);
        let start = self.chunks.partition_point(|stored| key(stored) < (layer, kind));
        &self.chunks[start..self.chunks.partition_point(|stored| key(stored) <= (layer, kind))]
    }
}

pub struct ShapeStore {
    gpu: Gpu,
    page_words: u32,
    pages: Vec<Option<(Page, RangeAllocator<u32>)>>,
}

impl ShapeStore {
    pub fn new(gpu: &Gpu) -> Self {
        let page_bytes = (gpu.budget() / 16).min(MAX_PAGE_BYTES).min(gpu.caps.binding_bytes);
        Self {
            gpu: gpu.clone(),
            page_words: ((page_bytes / WORD_BYTES) as u32).max(MAX_CHUNK_WORDS),
            pages: Vec::new(),
        }
    }

    /// `None` where a page has been released.
    pub fn pages(&self) -> impl ExactSizeIterator<Item = Option<&Page>> {
        self.pages.iter().map(|slot| slot.as_ref().map(|(page, _)| page))
    }

    /// Stores all of `batch`, or none of it.
    pub fn insert(&mut self, batch: &ShapeBatch) -> Result<StoredShapes> {
        let mut stored = StoredShapes { layers: batch.layers.clone(), chunks: Vec::new(), slabs: Vec::new() };
        let slab_words = MAX_SLAB_WORDS.min(self.page_words / 4).max(MAX_CHUNK_WORDS);
        let mut rest = &batch.chunks[..];
        while let Some(start) = rest.first().map(|chunk| chunk.words.start) {
            let slab;
            (slab, rest) = rest.split_at(rest.partition_point(|chunk| chunk.words.end - start <= slab_words));
            // Pages are drawn in order, so a batch never steps back to an earlier one.
            let first_page = stored.slabs.last().map_or(0, |slab| slab.0);
            let (page, room) = match self.allocate(first_page, slab[slab.len() - 1].words.end - start) {
                Ok(place) => place,
                Err(error) => {
                    self.remove(stored);
                    return Err(error);
                }
            };
            let moved = |words: &Range<u32>| words.start - start + room.start..words.end - start + room.start;
            stored.chunks.extend(slab.iter().map(|chunk| StoredChunk {
                page,
                chunk: Chunk { words: moved(&chunk.words), ..chunk.clone() },
            }));
            stored.slabs.push((page, room));
        }
        let mut words = &batch.words[..];
        for (page, room) in &stored.slabs {
            let slab;
            (slab, words) = words.split_at(room.len());
            if let Some((page, _)) = &self.pages[*page] {
                self.gpu.queue.write_buffer(
                    &page.words,
                    u64::from(room.start) * WORD_BYTES,
                    bytemuck::cast_slice(slab),
                );
            }
        }
        stored.chunks.sort_by_key(|stored| (stored.chunk.layer, stored.chunk.kind));
        Ok(stored)
    }

    pub fn remove(&mut self, stored: StoredShapes) {
        for (page, room) in stored.slabs {
            if let Some((_, allocator)) = &mut self.pages[page] {
                allocator.free_range(room);
            }
            // The first page stays, since allocating it again would cost a frame.
            self.pages[page].take_if(|(_, allocator)| page > 0 && allocator.is_empty());
        }
    }

    fn allocate(&mut self, first_page: usize, words: u32) -> Result<(usize, Range<u32>)> {
        loop {
            for (index, slot) in self.pages.iter_mut().enumerate().skip(first_page) {
                if let Some(room) =
                    slot.as_mut().and_then(|(_, allocator)| allocator.allocate_range(words).ok())
                {
                    return Ok((index, room));
                }
            }
            // A page is of no use without room for the scratch that draws it.
            let _scratch =
                self.gpu.reserve("drawing a page of shapes", u64::from(self.page_words) * WORD_BYTES)?;
            let page = Page { words: self.gpu.storage::<Word>("a page of shapes", self.page_words)? };
            let page = Some((page, RangeAllocator::new(0..self.page_words)));
            match self.pages.iter_mut().skip(first_page).find(|slot| slot.is_none()) {
                Some(slot) => *slot = page,
                None => self.pages.push(page),
            }
        }
    }
}

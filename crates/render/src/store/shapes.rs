//! Pages that the chunks of many batches share.

use std::ops::Range;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::Result;
use mapsieve_mesh::{BatchLayer, Chunk, Kind, MAX_CHUNK_WORDS, ShapeBatch, Word};
use range_alloc::RangeAllocator;

const WORD_BYTES: u64 = size_of::<Word>() as u64;

/// A page holds a few screens of dense tiles, so that most views need only one.
const MAX_PAGE_BYTES: u64 = 64 << 20;

/// Neighbouring chunks are placed and uploaded together, in slabs of at most this many words.
const MAX_SLAB_WORDS: u32 = 1 << 17;

pub struct Page {
    /// The columns of chunks.
    pub words: Buffer,
    allocator: RangeAllocator<u32>,
}

/// The words of a page that neighbouring chunks take together.
struct Slab {
    page: usize,
    words: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct StoredChunk {
    pub page: usize,
    pub chunk: Chunk,
}

/// A batch on the GPU. Its memory is given back by [`ShapeStore::remove`].
pub struct StoredShapes {
    pub layers: Vec<BatchLayer>,
    /// The chunks, sorted by layer and kind, and then in paint order.
    chunks: Vec<StoredChunk>,
    slabs: Vec<Slab>,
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
    pages: Vec<Option<Page>>,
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

    /// The pages in their order, with `None` where one has been released.
    pub fn pages(&self) -> impl ExactSizeIterator<Item = Option<&Page>> {
        self.pages.iter().map(Option::as_ref)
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
            let first_page = stored.slabs.last().map_or(0, |slab| slab.page);
            let Slab { page, words: target } =
                match self.allocate(first_page, slab[slab.len() - 1].words.end - start) {
                    Ok(place) => place,
                    Err(error) => {
                        self.remove(stored);
                        return Err(error);
                    }
                };
            let moved =
                |words: &Range<u32>| words.start - start + target.start..words.end - start + target.start;
            stored.chunks.extend(slab.iter().map(|chunk| StoredChunk {
                page,
                chunk: Chunk { words: moved(&chunk.words), ..chunk.clone() },
            }));
            stored.slabs.push(Slab { page, words: target });
        }
        let mut words = &batch.words[..];
        for slab in &stored.slabs {
            if let (Some(page), Some(words)) = (&self.pages[slab.page], words.split_off(..slab.words.len())) {
                let offset = u64::from(slab.words.start) * WORD_BYTES;
                self.gpu.queue.write_buffer(&page.words, offset, bytemuck::cast_slice(words));
            }
        }
        stored.chunks.sort_by_key(|stored| (stored.chunk.layer, stored.chunk.kind));
        Ok(stored)
    }

    pub fn remove(&mut self, stored: StoredShapes) {
        for slab in stored.slabs {
            if let Some(page) = &mut self.pages[slab.page] {
                page.allocator.free_range(slab.words);
            }
            // The first page stays, since allocating it again would cost a frame.
            self.pages[slab.page].take_if(|page| slab.page > 0 && page.allocator.is_empty());
        }
    }

    fn allocate(&mut self, first_page: usize, words: u32) -> Result<Slab> {
        loop {
            for (index, slot) in self.pages.iter_mut().enumerate().skip(first_page) {
                if let Some(words) = slot.as_mut().and_then(|page| page.allocator.allocate_range(words).ok())
                {
                    return Ok(Slab { page: index, words });
                }
            }
            // A page is of no use without memory for the scratch that draws it.
            let _scratch =
                self.gpu.reserve("drawing a page of shapes", u64::from(self.page_words) * WORD_BYTES)?;
            let words = self.gpu.storage::<Word>("a page of shapes", self.page_words)?;
            let page = Some(Page { words, allocator: RangeAllocator::new(0..self.page_words) });
            match self.pages.iter_mut().skip(first_page).find(|slot| slot.is_none()) {
                Some(slot) => *slot = page,
                None => self.pages.push(page),
            }
        }
    }
}

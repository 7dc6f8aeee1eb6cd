//! The shapes of a data layer. Their blocks stay on the host, and come into the store as views need them.

use std::sync::Arc;

use mapsieve_core::Cache;
use mapsieve_mesh::Block;

use super::{Paging, ShapeStore, StoredShapes};

/// The bytes of one upload, which a frame copies in a few milliseconds.
const UPLOAD_BYTES: u64 = 16 << 20;

/// Blocks that are out of view may take this many bytes. More would scatter a view over many pages.
const MAX_IDLE_BYTES: u64 = 64 << 20;

pub struct Entry {
    pub block: Arc<Block>,
    /// The number that is added to the block's rows.
    pub first_row: u32,
    pub stored: Option<StoredShapes>,
}

#[derive(Default)]
pub struct BlockSet {
    entries: Vec<Entry>,
    /// One more than the greatest row.
    pub rows: u32,
    pub has_fills: bool,
    wanted: Vec<usize>,
    /// The indices of the entries that are on the GPU.
    resident: Cache<usize, ()>,
}

impl BlockSet {
    pub fn push(&mut self, block: Arc<Block>, first_row: u32) {
        self.rows = self.rows.max(first_row + block.batch.layers[0].rows);
        self.has_fills |= block.has_fills();
        self.entries.push(Entry { block, first_row, stored: None });
    }

    /// The blocks that the last [`Self::page_in`] wanted.
    pub fn wanted(&self) -> impl Iterator<Item = &Entry> {
        self.wanted.iter().map(|&index| &self.entries[index])
    }

    /// Uploads a frame's share of the wanted blocks. Returns how that leaves the view, and whether anything
    /// came in.
    pub fn page_in(&mut self, store: &mut ShapeStore, is_wanted: impl Fn(&Block) -> bool) -> (Paging, bool) {
        self.wanted =
            (0..self.entries.len()).filter(|&index| is_wanted(&self.entries[index].block)).collect();
        self.resident.start_round();
        let missing: Vec<_> =
            self.wanted.iter().copied().filter(|&index| !self.resident.touch(index)).collect();
        for index in self.resident.surplus(MAX_IDLE_BYTES) {
            self.unload(store, index);
        }
        let mut uploaded = 0;
        for index in missing {
            if uploaded >= UPLOAD_BYTES {
                return (Paging::InProgress, true);
            }
            let entry = &mut self.entries[index];
            let Ok(stored) = store.insert(&entry.block.batch) else {
                return (Paging::OverBudget, uploaded > 0);
            };
            let bytes = size_of_val(&entry.block.batch.words[..]) as u64;
            entry.stored = Some(stored);
            self.resident.insert(index, (), bytes);
            uploaded += bytes;
        }
        (Paging::Complete, uploaded > 0)
    }

    /// Takes the block that has been out of view longest off the GPU, and returns its index.
    pub fn evict(&mut self, store: &mut ShapeStore) -> Option<usize> {
        self.resident.oldest_idle().map(|(_, index)| index).inspect(|&index| self.unload(store, index))
    }

    fn unload(&mut self, store: &mut ShapeStore, index: usize) {
        self.resident.remove(index);
        if let Some(stored) = self.entries[index].stored.take() {
            store.remove(stored);
        }
    }

    /// A copy with the same blocks, none of them on the GPU.
    pub fn unloaded(&self) -> Self {
        let mut blocks = Self::default();
        self.entries.iter().for_each(|entry| blocks.push(entry.block.clone(), entry.first_row));
        blocks
    }

    /// Takes every block off the GPU.
    pub fn release(&mut self, store: &mut ShapeStore) {
        (0..self.entries.len()).for_each(|index| self.unload(store, index));
    }
}

//! The shapes of a data layer. Their blocks stay on the host, and come into the store as views need them.

use std::sync::Arc;

use mapsieve_mesh::Block;

use super::{Paging, ShapeStore, StoredShapes};

/// Words to an upload: 16 MB, which a frame copies in a few milliseconds.
const UPLOAD_WORDS: usize = 1 << 21;

/// Blocks that are out of view may take this many words. More would scatter a view over many pages.
const SPARE_WORDS: usize = 1 << 23;

pub struct Entry {
    pub block: Arc<Block>,
    /// Is added to the block's rows.
    pub first_row: u32,
    pub stored: Option<StoredShapes>,
    last_wanted: u64,
}

#[derive(Default)]
pub struct BlockSet {
    entries: Vec<Entry>,
    /// One more than the greatest row.
    pub rows: u32,
    pub has_fills: bool,
    round: u64,
}

impl BlockSet {
    pub fn push(&mut self, block: Arc<Block>, first_row: u32) {
        self.rows = self.rows.max(first_row + block.batch.layers[0].rows);
        self.has_fills |= block.has_fills();
        self.entries.push(Entry { block, first_row, stored: None, last_wanted: 0 });
    }

    /// Those that the last [`Self::page_in`] wanted.
    pub fn wanted(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.last_wanted == self.round)
    }

    /// Uploads a frame's share of the blocks that are `wanted`.
    /// Returns how that leaves the view, and whether anything came in.
    pub fn page_in(&mut self, store: &mut ShapeStore, wanted: impl Fn(&Block) -> bool) -> (Paging, bool) {
        self.round += 1;
        self.entries
            .iter_mut()
            .filter(|entry| wanted(&entry.block))
            .for_each(|entry| entry.last_wanted = self.round);
        let mut spare: usize = self.spare().map(|entry| entry.block.batch.words.len()).sum();
        while spare > SPARE_WORDS {
            spare -= self.evict(store).unwrap_or(spare);
        }
        let mut uploaded = 0;
        for entry in
            self.entries.iter_mut().filter(|entry| entry.last_wanted == self.round && entry.stored.is_none())
        {
            if uploaded >= UPLOAD_WORDS {
                return (Paging::InProgress, true);
            }
            let Ok(stored) = store.insert(&entry.block.batch) else {
                return (Paging::OverBudget, uploaded > 0);
            };
            entry.stored = Some(stored);
            uploaded += entry.block.batch.words.len();
        }
        (Paging::Complete, uploaded > 0)
    }

    fn spare(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut().filter(|entry| entry.stored.is_some() && entry.last_wanted != self.round)
    }

    /// Takes the block that has been out of view longest off the GPU, and returns its words.
    pub fn evict(&mut self, store: &mut ShapeStore) -> Option<usize> {
        let oldest = self.spare().min_by_key(|entry| entry.last_wanted)?;
        store.remove(oldest.stored.take()?);
        Some(oldest.block.batch.words.len())
    }

    /// The same blocks, none of them on the GPU.
    pub fn unloaded(&self) -> Self {
        let mut blocks = Self::default();
        self.entries.iter().for_each(|entry| blocks.push(entry.block.clone(), entry.first_row));
        blocks
    }

    pub fn release(&mut self, store: &mut ShapeStore) {
        self.entries
            .iter_mut()
            .filter_map(|entry| entry.stored.take())
            .for_each(|stored| store.remove(stored));
    }
}

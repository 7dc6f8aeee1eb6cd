//! The shapes of a data layer. Their blocks stay in memory or on disk, and come into the store as views need them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use mapsieve_core::Cache;
use mapsieve_geo::Rect;
use mapsieve_mesh::{Block, ShapeBatch};
use rayon::prelude::*;

use super::{Paging, ShapeStore, StoredShapes};

/// Blocks that are out of view may take this many bytes. More would scatter a view over many pages.
const MAX_IDLE_BYTES: u64 = 64 << 20;

/// The blocks in a group, which a view can settle without looking at each.
const GROUP_BLOCKS: usize = 64;

/// The most stored blocks that have been read and wait for their upload. A full one takes 400 kB.
const READ_BLOCKS: usize = 96;

pub struct Entry {
    pub block: Arc<Block>,
    /// The number that is added to the block's rows.
    pub first_row: u32,
    pub stored: Option<StoredShapes>,
}

struct Group {
    levels: Range<u8>,
    bounds: Rect,
}

/// Stored blocks that have been read, each after its index.
pub type ReadBlocks = Vec<(usize, ShapeBatch)>;

#[derive(Default)]
pub struct BlockSet {
    entries: Vec<Entry>,
    groups: Vec<Group>,
    /// One more than the greatest row.
    pub rows: u32,
    pub has_fills: bool,
    wanted: Vec<usize>,
    /// The indices of the entries that are on the GPU.
    resident: Cache<usize, ()>,
    /// The stored blocks that are wanted and have been read, and those that have not.
    read: HashMap<usize, ShapeBatch>,
    unread: Vec<usize>,
}

impl BlockSet {
    pub fn push(&mut self, block: Arc<Block>, first_row: u32) {
        self.rows = self.rows.max(first_row + block.rows);
        self.has_fills |= block.has_fills;
        let (mut levels, mut bounds) = (block.levels.start..block.levels.end, block.bounds);
        if let Some(group) = self.groups.pop_if(|_| !self.entries.len().is_multiple_of(GROUP_BLOCKS)) {
            levels = levels.start.min(group.levels.start)..levels.end.max(group.levels.end);
            bounds = bounds.union(group.bounds);
        }
        self.groups.push(Group { levels, bounds });
        self.entries.push(Entry { block, first_row, stored: None });
    }

    /// The blocks that the last [`Self::page_in`] wanted.
    pub fn wanted(&self) -> impl Iterator<Item = &Entry> {
        self.wanted.iter().map(|&index| &self.entries[index])
    }

    /// Uploads about `max_bytes` of the blocks whose levels and bounds are wanted. Returns how that leaves the view,
    /// and whether anything came in. Stored blocks must first come through [`Self::pending_read`].
    pub fn page_in(
        &mut self,
        store: &mut ShapeStore,
        max_bytes: u64,
        is_wanted: impl Fn(Range<u8>, Rect) -> bool,
    ) -> (Paging, bool) {
        let groups =
            self.groups.iter().enumerate().filter(|(_, group)| is_wanted(group.levels.clone(), group.bounds));
        let members = groups
            .flat_map(|(group, _)| group * GROUP_BLOCKS..self.entries.len().min((group + 1) * GROUP_BLOCKS));
        let is_member_wanted = |&index: &usize| {
            let Block { levels, bounds, .. } = *self.entries[index].block;
            is_wanted(levels.start..levels.end, bounds)
        };
        self.wanted = members.filter(is_member_wanted).collect();
        self.resident.start_round();
        let missing: Vec<_> =
            self.wanted.iter().copied().filter(|&index| !self.resident.touch(index)).collect();
        for index in self.resident.surplus(MAX_IDLE_BYTES) {
            self.unload(store, index);
        }
        self.read.retain(|index, _| missing.binary_search(index).is_ok());
        let is_unread =
            |index: &usize| self.entries[*index].block.stored.is_some() && !self.read.contains_key(index);
        let at_hand: Vec<_>;
        (self.unread, at_hand) = missing.into_iter().partition(is_unread);
        let mut uploaded = 0;
        for index in at_hand {
            if uploaded >= max_bytes {
                return (Paging::InProgress, true);
            }
            let entry = &mut self.entries[index];
            let batch = self.read.get(&index).unwrap_or(&entry.block.batch);
            let Ok(stored) = store.insert(batch) else {
                return (Paging::OverBudget, uploaded > 0);
            };
            // Even a block that could not be read has come in.
            let bytes = size_of_val(&batch.words[..]).max(1) as u64;
            entry.stored = Some(stored);
            self.resident.insert(index, (), bytes);
            self.read.remove(&index);
            uploaded += bytes;
        }
        (if self.unread.is_empty() { Paging::Complete } else { Paging::InProgress }, uploaded > 0)
    }

    /// The work of reading some of the stored blocks that the view lacks. Its result is for [`Self::finish_read`].
    pub fn pending_read(&self) -> Option<impl FnOnce() -> ReadBlocks + Send + use<>> {
        let due = self.unread.iter().take(READ_BLOCKS.saturating_sub(self.read.len()));
        let due: Vec<_> = due.map(|&index| (index, self.entries[index].block.clone())).collect();
        let read = |(index, block): (usize, Arc<Block>)| Some((index, block.stored.as_ref()?()));
        (!due.is_empty()).then_some(move || due.into_par_iter().filter_map(read).collect())
    }

    pub fn finish_read(&mut self, blocks: ReadBlocks) {
        self.read.extend(blocks);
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

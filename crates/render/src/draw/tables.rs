//! The numbers that shapes look up by their row, such as paints and classes, in one buffer.
//! A table is uploaded once, however many frames use it.

use std::collections::HashMap;
use std::sync::Weak;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::{Result, Shared};

/// A table, and the place in it of row 0.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub table: &'a Shared<Vec<u32>>,
    pub first: u32,
}

const SPARE_WORDS: u64 = 1 << 21;

const LABEL: &str = "the paints of shapes";

struct StoredTable {
    table: Weak<Vec<u32>>,
    first: u32,
    end: u32,
}

pub struct Tables {
    pub buffer: Buffer,
    /// The tables in the buffer, by their address on the host.
    places: HashMap<usize, StoredTable>,
    used: u32,
}

fn address(table: &Shared<Vec<u32>>) -> usize {
    std::ptr::from_ref::<Vec<u32>>(table).addr()
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { buffer: gpu.storage::<u32>(LABEL, 1_u32)?, places: HashMap::new(), used: 0 })
    }

    /// Appends the tables that are new. Once the buffer is full, it drops all that `lookups` do not name.
    pub fn hold<'a>(
        &mut self,
        gpu: &Gpu,
        lookups: &(impl Iterator<Item = Lookup<'a>> + Clone),
    ) -> Result<()> {
        let lacking = |held: &Self| -> HashMap<_, _> {
            let tables = lookups.clone().map(|Lookup { table, .. }| (address(table), table));
            tables.filter(|(address, _)| !held.places.contains_key(address)).collect()
        };
        let words = |tables: &HashMap<_, &Shared<Vec<u32>>>| {
            tables.values().map(|table| table.len() as u64).sum::<u64>()
        };
        // A filter that is dragged replaces the last table in each frame.
        let is_last = |stored: &StoredTable| stored.end == self.used;
        let is_named = |known: usize| lookups.clone().any(|lookup| address(lookup.table) == known);
        if let Some((_, replaced)) =
            self.places.extract_if(|&known, stored| is_last(stored) && !is_named(known)).next()
        {
            self.used = replaced.first;
        }
        let mut new = lacking(self);
        if u64::from(self.used) + words(&new) > self.buffer.size() / 4 {
            (self.places, self.used) = Default::default();
            new = lacking(self);
            // Tiles come and go, so the buffer gets words to spare.
            let padded =
                words(&new) + (gpu.budget() / 1024).min(gpu.caps.binding_bytes / 64).min(SPARE_WORDS);
            gpu.grow::<u32>(&mut self.buffer, LABEL, padded.try_into().unwrap_or(u32::MAX))?;
        }
        let (first, mut joined) = (self.used, Vec::<u32>::with_capacity(words(&new) as usize));
        for (address, table) in new {
            let start = first + joined.len() as u32;
            self.places.insert(
                address,
                StoredTable { table: table.downgrade(), first: start, end: start + table.len() as u32 },
            );
            joined.extend(table.iter());
        }
        if !joined.is_empty() {
            gpu.queue.write_buffer(&self.buffer, 4 * u64::from(first), bytemuck::cast_slice(&joined));
        }
        self.used += joined.len() as u32;
        Ok(())
    }

    /// Where row 0 of a table that is held lies in the buffer.
    pub fn place_of(&self, Lookup { table, first }: Lookup<'_>) -> u32 {
        self.places[&address(table)].first + first
    }

    pub fn start_of(&self, table: Option<&Shared<Vec<u32>>>) -> u32 {
        table.map_or(0, |table| self.place_of(Lookup { table, first: 0 }))
    }

    /// What the buffer should hold, from the host's tables.
    pub fn contents(&self) -> Vec<u32> {
        let mut words = vec![0; self.used as usize];
        for (table, first) in
            self.places.values().filter_map(|stored| Some((stored.table.upgrade()?, stored.first)))
        {
            words[first as usize..][..table.len()].copy_from_slice(&table);
        }
        words
    }
}

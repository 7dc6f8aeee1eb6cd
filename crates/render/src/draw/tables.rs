//! The numbers that shapes look up by their row, such as paints and classes, in one buffer.
//! A table is uploaded once, however many frames use it.

use std::collections::HashMap;
use std::sync::Weak;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::{Result, Shared};

/// A table, and the place in it of row 0.
#[derive(Clone, Copy)]
pub struct Lookup<'a>(pub &'a Shared<Vec<u32>>, pub u32);

const SPARE_WORDS: u64 = 1 << 21;

const LABEL: &str = "the paints of shapes";

pub struct Tables {
    pub buffer: Buffer,
    /// By address, with where each starts.
    places: HashMap<usize, (Weak<Vec<u32>>, u32)>,
    used: u32,
}

fn address(table: &Shared<Vec<u32>>) -> usize {
    std::ptr::from_ref::<Vec<u32>>(table).addr()
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { buffer: gpu.storage::<u32>(LABEL, 1_u32)?, places: HashMap::new(), used: 0 })
    }

    /// Appends those that are new. Once there is no room, all others are dropped.
    pub fn hold<'a>(
        &mut self,
        gpu: &Gpu,
        lookups: &(impl Iterator<Item = Lookup<'a>> + Clone),
    ) -> Result<()> {
        let lacking = |own: &Self| -> HashMap<_, _> {
            let tables = lookups.clone().map(|lookup| (address(lookup.0), lookup.0));
            tables.filter(|table| !own.places.contains_key(&table.0)).collect()
        };
        let words =
            |tables: &HashMap<_, &Shared<Vec<u32>>>| tables.values().map(|own| own.len() as u64).sum::<u64>();
        let mut new = lacking(self);
        if u64::from(self.used) + words(&new) > self.buffer.size() / 4 {
            (self.places, self.used) = Default::default();
            new = lacking(self);
            // Tiles come and go, so they get room to spare.
            let roomy = words(&new) + (gpu.budget() / 1024).min(gpu.caps.binding_bytes / 64).min(SPARE_WORDS);
            gpu.grow::<u32>(&mut self.buffer, LABEL, roomy.try_into().unwrap_or(u32::MAX))?;
        }
        let (first, mut joined) = (self.used, Vec::<u32>::with_capacity(words(&new) as usize));
        for (address, table) in new {
            self.places.insert(address, (table.downgrade(), first + joined.len() as u32));
            joined.extend(table.iter());
        }
        if !joined.is_empty() {
            gpu.queue.write_buffer(&self.buffer, 4 * u64::from(first), bytemuck::cast_slice(&joined));
        }
        self.used += joined.len() as u32;
        Ok(())
    }

    /// For one that it holds.
    pub fn place_of(&self, Lookup(table, first): Lookup<'_>) -> u32 {
        self.places[&address(table)].1 + first
    }

    /// What the buffer should hold, from the host's tables.
    pub fn contents(&self) -> Vec<u32> {
        let mut words = vec![0; self.used as usize];
        for (table, first) in
            self.places.values().filter_map(|(table, first)| Some((table.upgrade()?, *first)))
        {
            words[first as usize..][..table.len()].copy_from_slice(&table);
        }
        words
    }
}

//! A cache that weighs its entries in bytes and gives up the least recently used first.

use std::collections::HashMap;
use std::hash::Hash;

use crate::revision::Revision;

struct Entry<V> {
    value: V,
    bytes: u64,
    last_used: Revision,
}

/// Use is counted in rounds, such as frames. Entries that the present round has used are never offered for
/// eviction. The owner evicts, since an entry may hold GPU memory that only the owner can release.
pub struct Cache<K, V> {
    entries: HashMap<K, Entry<V>>,
    round: Revision,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), round: Revision::next() }
    }
}

impl<K: Copy + Ord + Hash, V> Cache<K, V> {
    /// Makes every entry idle until it is touched again.
    pub fn start_round(&mut self) {
        self.round.advance();
    }

    /// Marks an entry as used in this round. Returns whether it exists.
    pub fn touch(&mut self, key: K) -> bool {
        self.entries.get_mut(&key).map(|entry| entry.last_used = self.round).is_some()
    }

    /// Adds an entry as used in this round, and returns the value that it replaces.
    pub fn insert(&mut self, key: K, value: V, bytes: u64) -> Option<V> {
        self.entries.insert(key, Entry { value, bytes, last_used: self.round }).map(|entry| entry.value)
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.entries.get(&key).map(|entry| &entry.value)
    }

    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.entries.get_mut(&key).map(|entry| &mut entry.value)
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        self.entries.remove(&key).map(|entry| entry.value)
    }

    /// Removes every entry.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        self.entries.drain().map(|(key, entry)| (key, entry.value))
    }

    fn idle(&self) -> impl Iterator<Item = (&K, &Entry<V>)> {
        self.entries.iter().filter(|(_, entry)| entry.last_used != self.round)
    }

    /// The weight of the entries that this round has not used.
    pub fn idle_bytes(&self) -> u64 {
        self.idle().map(|(_, entry)| entry.bytes).sum()
    }

    /// The entry that has been idle longest, and when it was last used. Those times compare across caches.
    pub fn oldest_idle(&self) -> Option<(Revision, K)> {
        self.idle().map(|(&key, entry)| (entry.last_used, key)).min()
    }

    /// The idle entries to remove, oldest first, so that those left weigh at most `max_idle_bytes`.
    pub fn surplus(&self, max_idle_bytes: u64) -> Vec<K> {
        let mut excess = self.idle_bytes().saturating_sub(max_idle_bytes);
        if excess == 0 {
            return Vec::new();
        }
        let mut idle: Vec<_> = self.idle().collect();
        idle.sort_unstable_by_key(|&(&key, entry)| (entry.last_used, key));
        let surplus = idle.into_iter().take_while(|(_, entry)| {
            let is_needed = excess > 0;
            excess = excess.saturating_sub(entry.bytes);
            is_needed
        });
        surplus.map(|(&key, _)| key).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Cache;

    #[test]
    fn the_oldest_idle_entries_go_first_and_those_in_use_never() {
        let mut cache = Cache::default();
        for (key, bytes) in [('a', 500), ('b', 10), ('c', 30), ('d', 20)] {
            cache.insert(key, (), bytes);
            cache.start_round();
        }
        assert!(cache.touch('a') && !cache.touch('z'));
        assert_eq!((cache.idle_bytes(), cache.oldest_idle().map(|(_, key)| key)), (60, Some('b')));
        assert_eq!(
            [60, 50, 49, 0].map(|limit| String::from_iter(cache.surplus(limit))),
            ["", "b", "bc", "bcd"]
        );
    }
}

//! Stamps that tell whether something has changed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// When something last changed. All revisions come from one counter, so the greatest revision among
/// several parts moves whenever any of them changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(u64);

impl Revision {
    /// A revision that is later than every other so far.
    pub fn next() -> Self {
        static COUNTER: AtomicU64 = AtomicU64::new(1);
        Self(COUNTER.fetch_add(1, Relaxed))
    }

    /// Records a change.
    pub fn advance(&mut self) {
        *self = Self::next();
    }

    /// Stores `value` in `place`, and records a change if it differs from what was there.
    pub fn set<T: PartialEq>(&mut self, place: &mut T, value: T) {
        if *place != value {
            *place = value;
            self.advance();
        }
    }
}

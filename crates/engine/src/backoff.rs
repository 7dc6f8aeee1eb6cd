//! When to ask again for what a server or a disk did not give.

use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Each pause is twice the last, until something succeeds.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
    pub next_try: Option<Instant>,
}

impl Backoff {
    /// Returns whether it is time to try again.
    pub fn is_due(&mut self, has_failed: bool, first_pause: Duration) -> bool {
        if !has_failed {
            self.next_try = None;
            return false;
        }
        let pause = (first_pause * (1 << self.failures.min(8))).min(LONGEST_PAUSE);
        let is_due = *self.next_try.get_or_insert_with(|| Instant::now() + pause) <= Instant::now();
        if is_due {
            (self.failures, self.next_try) = (self.failures + 1, None);
        }
        is_due
    }

    /// Starts afresh after a success. Returns whether there had been failures.
    pub fn reset(&mut self) -> bool {
        std::mem::take(&mut self.failures) > 0
    }
}

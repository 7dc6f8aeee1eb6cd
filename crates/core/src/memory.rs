//! The limit that the user has set on the memory of this process.

use std::sync::OnceLock;

static LIMIT: OnceLock<u64> = OnceLock::new();

pub fn set_limit(bytes: u64) {
    _ = LIMIT.set(bytes);
}

/// The limit in bytes, or `u64::MAX` if there is none.
pub fn limit() -> u64 {
    LIMIT.get().copied().unwrap_or(u64::MAX)
}

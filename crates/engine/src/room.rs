//! Refusing a layer that the host cannot hold.

use mapsieve_core::text::{bytes, counted};
use mapsieve_core::{Error, Result};

/// Rows are numbered in 32 bits, and each chunk may waste some numbers.
const MAX_FEATURES: u64 = 4_000_000_000;

pub fn check_host_memory(features: u64, needed: u64, free: u64) -> Result<()> {
    let lack = if features > MAX_FEATURES {
        format!("a layer holds up to {}", counted(MAX_FEATURES, "feature"))
    } else if needed > free {
        format!("that needs {} of memory, and {} is free", bytes(needed), bytes(free))
    } else {
        return Ok(());
    };
    Err(Error::io(format!("cannot load {}: {lack}; load a part with --bbox", counted(features, "feature"))))
}

//! Refuses work on a layer that memory cannot hold. A layer on disk may have far more rows than that.

use mapsieve_core::text::{bytes, counted};
use mapsieve_core::{Error, Result, memory};

/// For less than this, the system is not asked what is free.
const SMALL_BYTES: u64 = 64 << 20;

pub fn check_room(what: &str, needed: u64) -> Result<()> {
    let allowed = if needed < SMALL_BYTES { memory::limit() } else { memory::allowed() };
    let error =
        || Error::io(format!("{what} needs {} of memory, and {} is free", bytes(needed), bytes(allowed)));
    (needed <= allowed)
        .then_some(())
        .ok_or_else(|| error().with_advice("raise --memory, or load a part with --bbox"))
}

/// A list takes twice its size while it is gathered.
pub fn check_room_to_list(rows: u64) -> Result<()> {
    check_room(&format!("listing {}", counted(rows, "row")), 8 * rows)
}

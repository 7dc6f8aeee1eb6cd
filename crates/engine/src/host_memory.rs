//! Refusing a layer that the host cannot hold, and returning freed memory to the system.

use mapsieve_core::text::{bytes, counted};
use mapsieve_core::{Error, Result};
use mapsieve_index::MAX_ROWS;

pub fn check_host_memory(features: u64, needed: u64, free: u64) -> Result<()> {
    let lack = if features > MAX_ROWS {
        format!("a layer holds up to {}", counted(MAX_ROWS, "feature"))
    } else if needed > free {
        format!("that needs {} of memory, and {} is free", bytes(needed), bytes(free))
    } else {
        return Ok(());
    };
    Err(Error::io(format!("cannot load {}: {lack}", counted(features, "feature")))
        .with_advice("load a part with --bbox"))
}

/// glibc keeps what workers have freed in up to eight arenas a core, which adds up as sources come and go.
pub fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "std has no way to trim the allocator")]
    // SAFETY: it takes no pointers, and locks each arena while it works.
    mapsieve_core::scheduler::spawn(mapsieve_core::Priority::Background, || {
        _ = unsafe { libc::malloc_trim(0) }
    });
}

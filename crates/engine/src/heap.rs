//! Returns freed host memory to the system.

/// glibc keeps what workers have freed in up to eight arenas a core, which adds up as sources come and go.
pub fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "std has no way to trim the allocator")]
    // SAFETY: it takes no pointers, and locks each arena while it works.
    rayon::spawn(|| _ = unsafe { libc::malloc_trim(0) });
}

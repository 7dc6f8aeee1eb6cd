//! Checks that turn wrong sizes and broken invariants into errors.

use mapsieve_core::{Error, Result};

use crate::gpu::Gpu;

/// Fails unless `len` elements fit one binding.
pub fn check_fits<T>(gpu: &Gpu, what: &str, len: u32) -> Result<()> {
    let (needed, available) = (u64::from(len) * size_of::<T>() as u64, gpu.caps.binding_bytes);
    if needed > available {
        let what = format!("{what} of {} elements", mapsieve_core::text::grouped(len.into()));
        return Err(Error::too_large(&what, needed, available, "the device's limit on one binding"));
    }
    Ok(())
}

/// Fails unless each of the caller's buffers is storage for `len` elements, and at least one.
pub fn check_holds<T>(buffers: &[&wgpu::Buffer], len: u32) -> Result<()> {
    let needed = u64::from(len.max(1)) * size_of::<T>() as u64;
    for (bytes, usage) in buffers.iter().map(|buffer| (buffer.size(), buffer.usage())) {
        if bytes < needed || !usage.contains(wgpu::BufferUsages::STORAGE) {
            return Err(Error::usage(format!(
                "a STORAGE buffer of {needed} bytes is needed, but this one has {bytes} bytes and {usage:?}"
            )));
        }
    }
    Ok(())
}

pub fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::verification(otherwise)) }
}

//! Scan, compaction, sort and gather over `wgpu` buffers. They know nothing of maps.
//!
//! Each is prepared for one length, which sizes its scratch, and can then be recorded into your
//! encoder any number of times. Buffers that you pass need `STORAGE` usage. No workgroup waits for
//! another, and without subgroups every kernel keeps to WebGPU's default limits.

mod checks;
mod compact;
mod gather;
mod memory;
pub mod reference;
mod scan;
mod sort;
#[cfg(test)]
mod tests;

pub use checks::{check_fits, check_holds, ensure};
pub use compact::{Compact, Order};
pub use compact::{Selection, TILE as SELECTION_TILE};
pub use gather::Gather;
pub use memory::{Clear, Copy};
pub use scan::Scan;
pub use sort::{KeyType, Sort};

use crate::gpu::Shader;

/// Invocations to a workgroup: the most that WebGPU promises.
pub const LANES: u32 = 256;

/// A compute shader with workgroups of [`LANES`].
pub fn shader(name: &'static str) -> Shader {
    Shader::new(name).constant("LANES", LANES)
}

pub fn pass<'a>(encoder: &'a mut wgpu::CommandEncoder, label: &str) -> wgpu::ComputePass<'a> {
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None })
}

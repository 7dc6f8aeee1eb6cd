//! Scan, compaction, sort and gather over `wgpu` buffers. They know nothing of maps.
//!
//! Each is prepared for one length, which sizes its scratch, and can then be recorded into your
//! encoder any number of times. Buffers that you pass need `STORAGE` usage. No workgroup waits for
//! another, and without subgroups every kernel keeps to WebGPU's default limits.
//!
//! ```
//! use mapsieve::primitives::{Gather, KeyType, Sort};
//! use mapsieve::{Gpu, GpuOptions};
//! use wgpu::util::DeviceExt;
//!
//! let gpu = Gpu::new(&GpuOptions::default())?;
//! let buffer = |words: &[u32]| {
//!     gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
//!         label: None,
//!         contents: bytemuck::cast_slice(words),
//!         usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
//!     })
//! };
//! let depths = buffer(&[2.5, -1.0, f32::NAN, 0.0].map(f32::to_bits));
//! let (ids, ids_by_depth) = (buffer(&[10, 11, 12, 13]), buffer(&[0; 4]));
//!
//! let mut sort = Sort::new(&gpu, 4, KeyType::F32)?;
//! let mut gather = Gather::new(&gpu, 4, 1)?;
//! let mut encoder = gpu.device().create_command_encoder(&Default::default());
//! sort.encode(&mut encoder, &depths)?;
//! gather.encode(&mut encoder, sort.indices(), &ids, &ids_by_depth)?;
//! gpu.queue().submit([encoder.finish()]);
//!
//! assert_eq!(gpu.read::<u32>(&ids_by_depth, 4)?, [11, 13, 10, 12]);
//! # Ok::<(), mapsieve::Error>(())
//! ```

mod checks;
mod compact;
mod gather;
mod memory;
pub(crate) mod reference;
mod scan;
mod sort;
#[cfg(test)]
mod tests;

pub(crate) use checks::{check_fits, check_holds, ensure};
pub use compact::{Compact, Order};
pub(crate) use compact::{Selection, TILE as SELECTION_TILE};
pub use gather::Gather;
pub(crate) use memory::{Clear, Copy};
pub use scan::Scan;
pub use sort::{KeyType, Sort};

use crate::gpu::Shader;

/// Invocations to a workgroup: the most that WebGPU promises.
pub(crate) const LANES: u32 = 256;

/// A compute shader with workgroups of [`LANES`].
pub(crate) fn shader(name: &'static str) -> Shader {
    Shader::new(name).constant("LANES", LANES)
}

pub(crate) fn pass<'a>(encoder: &'a mut wgpu::CommandEncoder, label: &str) -> wgpu::ComputePass<'a> {
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None })
}

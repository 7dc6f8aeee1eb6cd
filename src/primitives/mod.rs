//! Data-parallel building blocks over `wgpu` buffers. They know nothing of maps.

mod memory;
mod scan;

pub(crate) use memory::{Clear, Copy};
pub use scan::Scan;

use crate::gpu::Shader;

/// Invocations to a workgroup: the most that WebGPU promises.
pub(crate) const LANES: u32 = 256;

/// A compute shader with workgroups of [`LANES`].
pub(crate) fn shader(name: &'static str) -> Shader {
    Shader::new(name).constant("LANES", LANES)
}

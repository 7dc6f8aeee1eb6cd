//! The device, its memory, shaders, readback and timing. Nothing here knows of maps.

mod capacity;
mod device;
mod edits;
mod kernel;
mod layout;
mod memory;
mod readback;
mod shader;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod texture;
mod timer;

pub use crate::gpu_struct;
pub use device::{GRID_WIDTH, Gpu, GpuOptions};
pub use edits::{Compiled, shader_files};
pub use kernel::{Bindings, Kernel};
pub use layout::{Field, GpuStruct};
pub use memory::{Buffer, Reservation};
pub use readback::Download;
pub use shader::Shader;
pub use texture::Texture;
pub use timer::{PassTimer, Timings};

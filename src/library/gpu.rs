//! The device that the primitives and the spatial structures run on.

use bytemuck::Pod;
use mapsieve_compute::gpu;
pub use mapsieve_compute::gpu::GpuOptions;

use super::error::{Error, Result};

/// A device and its queue, with a byte budget, a pool of scratch buffers and compiled kernels.
///
/// Clones share all of these.
#[derive(Clone)]
pub struct Gpu(pub(super) gpu::Gpu);

impl Gpu {
    /// Opens a device of its own.
    ///
    /// # Errors
    /// If no adapter matches `options`, or it refuses a device.
    pub fn new(options: &GpuOptions) -> Result<Self> {
        gpu::Gpu::new(options).map(Self).map_err(Error::from_inner)
    }

    /// Works on the caller's device, using subgroups if it has that feature, within `budget` bytes.
    #[must_use]
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue, budget: u64) -> Self {
        Self(gpu::Gpu::from_device(device, queue, budget))
    }

    /// The device on which to make buffers and encoders.
    #[must_use]
    pub fn device(&self) -> &wgpu::Device {
        self.0.device()
    }

    /// The queue to which to submit them.
    #[must_use]
    pub fn queue(&self) -> &wgpu::Queue {
        self.0.queue()
    }

    /// The bytes of the budget that are taken, pooled scratch included.
    #[must_use]
    pub fn used_bytes(&self) -> u64 {
        self.0.used_bytes()
    }

    /// Frees the scratch buffers that are not in use.
    pub fn trim(&self) {
        self.0.trim();
    }

    /// Waits for all submitted work, and reads the first `len` elements of `buffer`.
    ///
    /// # Errors
    /// If `buffer` is shorter or lacks `COPY_SRC` usage, if `T` is not made of whole 32-bit words,
    /// or if the device fails.
    pub fn read<T: Pod>(&self, buffer: &wgpu::Buffer, len: u32) -> Result<Vec<T>> {
        self.0.read(buffer, len).map_err(Error::from_inner)
    }
}

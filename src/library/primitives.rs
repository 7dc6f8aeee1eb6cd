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

use mapsieve_compute::primitives;
pub use mapsieve_compute::primitives::{KeyType, Order};

use super::error::{Error, Result};
use super::gpu::Gpu;

/// An exclusive prefix sum of `u32`s. Sums wrap.
pub struct Scan(primitives::Scan);

impl Scan {
    /// Prepares to scan `len` elements.
    ///
    /// # Errors
    /// If the elements exceed a binding, or the scratch the budget.
    pub fn new(gpu: &Gpu, len: u32) -> Result<Self> {
        primitives::Scan::new(&gpu.0, len).map(Self).map_err(Error::from_inner)
    }

    /// Records the scan of `input` into `output`, two different storage buffers.
    ///
    /// # Errors
    /// If either is too short.
    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        input: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<()> {
        self.0.encode(encoder, input, output).map_err(Error::from_inner)
    }

    /// Reads both buffers back, and checks that the last offset plus the last input is the total,
    /// as is every offset before it. Both need `COPY_SRC` usage.
    ///
    /// # Errors
    /// If that does not hold.
    pub fn verify(&self, input: &wgpu::Buffer, output: &wgpu::Buffer) -> Result<()> {
        self.0.verify(input, output).map_err(Error::from_inner)
    }
}

/// Keeps the `u32` values whose flags are not zero, and leaves their count on the GPU.
pub struct Compact(primitives::Compact);

impl Compact {
    /// The byte in [`Self::arguments`] at which those of a `draw_indirect` start.
    pub const DRAW_OFFSET: u64 = primitives::Compact::DRAW_OFFSET;

    /// The byte at which those of a `dispatch_workgroups_indirect` start. Beyond
    /// [`Self::GROUPS_PER_ROW`] workgroups the dispatch has several rows, and the last is filled up.
    pub const DISPATCH_OFFSET: u64 = primitives::Compact::DISPATCH_OFFSET;

    /// The byte at which the number of kept values lies.
    pub const COUNT_OFFSET: u64 = primitives::Compact::COUNT_OFFSET;

    /// Workgroup `(x, y)` of the dispatch is number `y * GROUPS_PER_ROW + x`.
    pub const GROUPS_PER_ROW: u32 = primitives::Compact::GROUPS_PER_ROW;

    /// Prepares to compact `len` values.
    ///
    /// # Errors
    /// If the values exceed a binding, or the scratch the budget.
    pub fn new(gpu: &Gpu, len: u32, order: Order) -> Result<Self> {
        primitives::Compact::new(&gpu.0, len, order).map(Self).map_err(Error::from_inner)
    }

    /// Sizes the arguments: vertices to draw for each kept value, and kept values to a workgroup.
    /// Both start as 1.
    #[must_use]
    pub fn with_arguments(self, vertices_per_element: u32, elements_per_group: u32) -> Self {
        Self(self.0.with_arguments(vertices_per_element, elements_per_group))
    }

    /// Records the compaction of `values` by `flags` into `output`, which must be able to hold them all.
    ///
    /// # Errors
    /// If a buffer is too short.
    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        values: &wgpu::Buffer,
        flags: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<()> {
        self.0.encode(encoder, values, flags, output).map_err(Error::from_inner)
    }

    /// The number of values that the last compaction kept, as such and as indirect arguments.
    #[must_use]
    pub fn arguments(&self) -> &wgpu::Buffer {
        self.0.arguments()
    }
}

/// `output[i] = values[indices[i]]`.
pub struct Gather(primitives::Gather);

impl Gather {
    /// Prepares to gather `len` elements of 1, 2 or 4 `words` of 32 bits.
    ///
    /// # Errors
    /// If `words` is none of those, or the elements exceed a binding.
    pub fn new(gpu: &Gpu, len: u32, words: u32) -> Result<Self> {
        primitives::Gather::new(&gpu.0, len, words).map(Self).map_err(Error::from_inner)
    }

    /// Records the gather.
    ///
    /// # Errors
    /// If a buffer is too short.
    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        indices: &wgpu::Buffer,
        values: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<()> {
        self.0.encode(encoder, indices, values, output).map_err(Error::from_inner)
    }
}

/// Sorts keys, and gives each one's index in the input. Equal keys keep their order.
///
/// Use a [`Gather`] to put other columns in that order.
pub struct Sort(primitives::Sort);

impl Sort {
    /// Prepares to sort `len` keys. It takes twice the memory of the keys and their indices, and 1 byte a key
    /// more.
    ///
    /// # Errors
    /// If the keys exceed a binding, or the scratch the budget.
    pub fn new(gpu: &Gpu, len: u32, key_type: KeyType) -> Result<Self> {
        primitives::Sort::new(&gpu.0, len, key_type).map(Self).map_err(Error::from_inner)
    }

    /// Records the whole sort. `keys` is left as it is.
    ///
    /// # Errors
    /// If `keys` is too short.
    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, keys: &wgpu::Buffer) -> Result<()> {
        self.0.encode(encoder, keys).map_err(Error::from_inner)
    }

    /// The number of steps. Each passes over the keys at most three times.
    #[must_use]
    pub fn steps(&self) -> usize {
        self.0.steps()
    }

    /// Records one step. Submitting the steps of a long sort one by one, in order, keeps a slow GPU
    /// clear of its driver's watchdog.
    ///
    /// # Errors
    /// If `keys` is too short.
    ///
    /// # Panics
    /// If there is no such step.
    pub fn encode_step(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        keys: &wgpu::Buffer,
        step: usize,
    ) -> Result<()> {
        self.0.encode_step(encoder, keys, step).map_err(Error::from_inner)
    }

    /// The keys in order, bit for bit as they were.
    #[must_use]
    pub fn keys(&self) -> &wgpu::Buffer {
        self.0.keys()
    }

    /// For each of [`Self::keys`], its index in the input, as a `u32`.
    #[must_use]
    pub fn indices(&self) -> &wgpu::Buffer {
        self.0.indices()
    }

    /// Reads the last sort back, and checks that its keys never decrease and, by a checksum, that its
    /// pairs are those of `input`, which needs `COPY_SRC` usage.
    ///
    /// # Errors
    /// If either does not hold.
    pub fn verify(&self, input: &wgpu::Buffer) -> Result<()> {
        self.0.verify(input).map_err(Error::from_inner)
    }
}

//! Choosing an adapter, and what the rest of the crate may assume of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mapsieve_core::{Error, Result};
use parking_lot::Mutex;

use super::edits::{Compiled, Edits};
use super::memory::Memory;

/// Wide enough for any job, and narrow enough that the last row wastes few workgroups.
pub const GRID_WIDTH: u32 = 1024;

/// Software adapters take minutes over work that a GPU finishes in a second.
const WAIT_LIMIT: Duration = Duration::from_mins(10);

/// How to choose and limit a device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GpuOptions {
    /// Part of the adapter's name or backend, in either letter case. By default, the fastest one.
    pub adapter: Option<String>,
    /// The bytes that buffers and textures may take. By default half of a discrete GPU's memory,
    /// or else a quarter of the host's free memory. A failed allocation lowers it.
    pub budget: Option<u64>,
    /// Use no subgroups, and keep to WebGPU's default limits in all but the size of buffers.
    pub portable: bool,
    /// Read results back and check them wherever the library waits for the GPU anyway.
    pub verify: bool,
}

/// The limits that size pages and pick kernels. Tests lower them.
#[derive(Clone, Copy, Debug)]
pub struct Caps {
    pub binding_bytes: u64,
    /// Workgroups to a row of a dispatch.
    pub grid_width: u32,
    /// Workgroups that share a list of work: about two for each that a large GPU runs at once.
    pub striding_groups: u32,
    pub subgroups: bool,
    /// The fewest and the most lanes that a subgroup may have.
    pub subgroup_lanes: [u32; 2],
    pub workgroup_bytes: u32,
    pub workgroup_lanes: u32,
    pub timestamps: bool,
    /// The most memory that the host is taken to have free.
    pub host_bytes: u64,
}

/// A device and its queue, with a byte budget, a pool of scratch buffers and compiled kernels.
///
/// Clones share all of these.
#[derive(Clone)]
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub caps: Caps,
    pub verifies: bool,
    pub(super) memory: Arc<Memory>,
    /// By shader source.
    pub(super) pipelines: Arc<Mutex<HashMap<String, Compiled<wgpu::ComputePipeline>>>>,
    pub(super) edits: Arc<Mutex<Edits>>,
    /// The first, unless the device has been lost since.
    failure: Arc<Mutex<Option<(Fault, String)>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    /// Ours, which another device would meet too.
    Mistake,
    OutOfMemory,
    Lost,
}

impl Gpu {
    /// Opens a device of its own.
    ///
    /// # Errors
    /// If no adapter matches `options`, or it refuses a device.
    pub fn new(options: &GpuOptions) -> Result<Self> {
        Self::open(&Self::choose_adapter(&Self::instance(), None, options)?, options)
    }

    /// Works on the caller's device, using subgroups if it has that feature, within `budget` bytes.
    #[must_use]
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue, budget: u64) -> Self {
        let (limits, info) = (device.limits(), device.adapter_info());
        let caps = Caps {
            binding_bytes: limits
                .max_storage_buffer_binding_size
                .min(limits.max_buffer_size)
                .min(u32::MAX.into())
                & !15,
            grid_width: GRID_WIDTH,
            striding_groups: if info.device_type == wgpu::DeviceType::Cpu { 64 } else { 2048 },
            subgroups: device.features().contains(wgpu::Features::SUBGROUP),
            subgroup_lanes: [info.subgroup_min_size.max(4), info.subgroup_max_size.clamp(4, 128)],
            workgroup_lanes: limits
                .max_compute_invocations_per_workgroup
                .min(limits.max_compute_workgroup_size_x),
            workgroup_bytes: limits.max_compute_workgroup_storage_size,
            timestamps: device.features().contains(wgpu::Features::TIMESTAMP_QUERY),
            host_bytes: u64::MAX,
        };
        Self {
            device,
            queue,
            caps,
            verifies: false,
            memory: Memory::new(budget),
            pipelines: Arc::default(),
            edits: Arc::default(),
            failure: Arc::default(),
        }
    }

    /// The device on which to make buffers and encoders.
    #[must_use]
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// The queue to which to submit them.
    #[must_use]
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    pub fn instance() -> wgpu::Instance {
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
    }

    pub fn choose_adapter(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface<'_>>,
        options: &GpuOptions,
    ) -> Result<wgpu::Adapter> {
        let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        adapters.retain(|adapter| surface.is_none_or(|surface| adapter.is_surface_supported(surface)));
        adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
            wgpu::DeviceType::DiscreteGpu => 0,
            wgpu::DeviceType::IntegratedGpu => 1,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
            wgpu::DeviceType::Cpu => 3,
        });
        let names: Vec<_> = adapters.iter().map(|adapter| describe(&adapter.get_info())).collect();
        let wanted = options.adapter.as_deref().unwrap_or_default();
        match names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase())) {
            Some(index) => Ok(adapters.swap_remove(index)),
            None if names.is_empty() => Err(Error::gpu(
                "no graphics adapter found: mapsieve needs Vulkan, Metal or DirectX 12. Install your GPU's driver, \
                 or on Linux the software one (Debian and Ubuntu: apt install mesa-vulkan-drivers libvulkan1)",
            )),
            None => {
                Err(Error::gpu(format!("no adapter is called '{wanted}'; choose from: {}", names.join("; "))))
            }
        }
    }

    pub fn open(adapter: &wgpu::Adapter, options: &GpuOptions) -> Result<Self> {
        let mut features = wgpu::Features::TIMESTAMP_QUERY;
        features.set(wgpu::Features::SUBGROUP, !options.portable);
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("mapsieve"),
            required_features: features & adapter.features(),
            required_limits: if options.portable {
                portable_limits(&adapter.limits())
            } else {
                adapter.limits()
            },
            ..Default::default()
        };
        let info = adapter.get_info();
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(|cause| {
            Error::gpu(format!(
                "{} refuses a device ({cause}); update its driver or choose another with --adapter",
                describe(&info)
            ))
        })?;
        let budget = options.budget.unwrap_or_else(|| super::capacity::default_budget(adapter));
        let gpu = Self { verifies: options.verify, ..Self::from_device(device, queue, budget) };
        let (errors, losses) = (gpu.failure.clone(), gpu.failure.clone());
        gpu.device.on_uncaptured_error(Arc::new(move |error| {
            let fault =
                if let wgpu::Error::OutOfMemory { .. } = error { Fault::OutOfMemory } else { Fault::Mistake };
            errors.lock().get_or_insert((fault, error.to_string()));
        }));
        gpu.device.set_device_lost_callback(move |_, cause| {
            *losses.lock() = Some((Fault::Lost, format!("the device was lost {cause}")));
        });
        Ok(gpu)
    }

    pub fn adapter_name(&self) -> String {
        describe(&self.device.adapter_info())
    }

    /// Whether both are handles to one device.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.failure, &other.failure)
    }

    pub fn is_software(&self) -> bool {
        self.device.adapter_info().device_type == wgpu::DeviceType::Cpu
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    /// The first error that the device has reported, if any.
    pub fn check(&self) -> Result<()> {
        self.failure
            .lock()
            .as_ref()
            .map_or(Ok(()), |(_, cause)| Err(Error::gpu(format!("the GPU failed: {}", cause.trim()))))
    }

    /// If the device is lost or has run out of memory, the budget for one that takes its place.
    pub fn replacement_budget(&self) -> Option<u64> {
        // A loss is reported only when the device is polled.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            self.device
                .poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(Duration::from_secs(5)) })
        }));
        match self.failure.lock().as_ref()?.0 {
            Fault::Mistake => None,
            Fault::OutOfMemory => Some((self.used_bytes() / 4 * 3).max(self.budget().min(128 << 20))),
            Fault::Lost => Some(self.budget()),
        }
    }

    /// Submits a pass of what `record` records, and blocks until all work is done.
    pub fn run(&self, record: impl FnOnce(&mut wgpu::ComputePass<'_>)) -> Result<()> {
        let mut encoder = self.encoder();
        record(&mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default()));
        self.finish(encoder)
    }

    /// Submits `encoder`, and blocks until all work is done.
    pub fn finish(&self, encoder: wgpu::CommandEncoder) -> Result<()> {
        self.queue.submit([encoder.finish()]);
        let waited =
            self.device.poll(wgpu::PollType::Wait { submission_index: None, timeout: Some(WAIT_LIMIT) });
        waited.map_err(|cause| Error::gpu(cause).about("the GPU did not finish"))?;
        self.check()
    }
}

fn portable_limits(offered: &wgpu::Limits) -> wgpu::Limits {
    let wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, .. } = *offered;
    wgpu::Limits { max_buffer_size, max_storage_buffer_binding_size, ..Default::default() }
}

fn describe(info: &wgpu::AdapterInfo) -> String {
    format!("{} ({:?})", info.name, info.backend)
}

//! How much memory the device and the host have to offer.

use super::Gpu;

/// For a discrete GPU that does not tell its size.
const UNKNOWN_DISCRETE_BYTES: u64 = 4_000_000_000;

/// For a system that does not tell what is free.
const UNKNOWN_HOST_BYTES: u64 = 8_000_000_000;

/// Half of a discrete GPU's memory. Where the GPU shares the host's, a quarter of what is free.
pub(super) fn default_budget(adapter: &wgpu::Adapter) -> u64 {
    if shares_memory(&adapter.get_info()) {
        (free_host_bytes() / 4).max(256_000_000)
    } else {
        device_bytes(adapter).map_or(UNKNOWN_DISCRETE_BYTES, |bytes| bytes / 2)
    }
}

fn shares_memory(info: &wgpu::AdapterInfo) -> bool {
    info.device_type != wgpu::DeviceType::DiscreteGpu
}

#[cfg(not(target_vendor = "apple"))]
#[expect(unsafe_code, reason = "wgpu does not report the size of a device's memory")]
fn device_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are those of a live adapter, and are only asked for their properties.
    let memory = unsafe {
        let raw = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        raw.shared_instance().raw_instance().get_physical_device_memory_properties(raw.raw_physical_device())
    };
    let local = memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0);
    local.map(|heap| heap.size).max()
}

#[cfg(target_vendor = "apple")]
fn device_bytes(_: &wgpu::Adapter) -> Option<u64> {
    None
}

fn free_host_bytes() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return UNKNOWN_HOST_BYTES };
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container.unwrap_or(u64::MAX))
}

impl Gpu {
    /// The host memory that is free, less what the budget may yet take of it.
    pub fn free_host_bytes(&self) -> u64 {
        let free = free_host_bytes().min(self.caps.host_bytes);
        let shared = if shares_memory(&self.device.adapter_info()) { self.free_bytes() } else { 0 };
        free - shared.min(free / 4)
    }
}

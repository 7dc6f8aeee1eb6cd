//! Devices for tests. A machine without an adapter fails them.

use std::sync::LazyLock;

use super::budget::Budget;
use super::{Gpu, GpuOptions};

static DEVICES: LazyLock<[Gpu; 2]> = LazyLock::new(|| {
    [false, true]
        .map(|portable| Gpu::new(&GpuOptions { portable, ..Default::default() }).expect("a GPU adapter"))
});

fn fresh(device: &Gpu, budget: u64) -> Gpu {
    let mut gpu = device.clone();
    gpu.budget = Budget::new(budget);
    gpu.edits = std::sync::Arc::default();
    // So narrow that small dispatches fold into rows.
    gpu.caps.grid_width = 3;
    gpu.caps.striding_groups = 5;
    gpu
}

pub fn with_budget(budget: u64) -> Gpu {
    fresh(&DEVICES[0], budget)
}

pub fn gpu() -> Gpu {
    with_budget(1 << 30)
}

/// Returns a device with subgroups, and one within WebGPU's default limits.
pub fn both_paths() -> [Gpu; 2] {
    assert!(DEVICES[0].caps.subgroups, "tests need an adapter with subgroups, such as lavapipe");
    DEVICES.each_ref().map(|device| fresh(device, 1 << 30))
}

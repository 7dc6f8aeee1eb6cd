//! The device as workers see it. It may be replaced while they run.

use std::sync::Arc;
use std::time::Duration;

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, catch_panic};
use parking_lot::{Condvar, Mutex};

/// How long a worker whose device is lost waits for another.
const REPLACEMENT_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct SharedGpu {
    current: Arc<Mutex<Gpu>>,
    replaced: Arc<Condvar>,
}

impl SharedGpu {
    pub fn new(gpu: &Gpu) -> Self {
        Self { current: Arc::new(Mutex::new(gpu.clone())), replaced: Arc::default() }
    }

    pub fn current(&self) -> Gpu {
        self.current.lock().clone()
    }

    pub fn replace(&self, gpu: &Gpu) {
        *self.current.lock() = gpu.clone();
        self.replaced.notify_all();
    }

    /// Runs `work` on the current device and, if that is lost meanwhile, again on the next. It blocks.
    pub fn run<T>(&self, work: impl Fn(&Gpu) -> Result<T>) -> Result<T> {
        loop {
            let gpu = self.current();
            // wgpu may panic on a device that is lost.
            let outcome = catch_panic(|| work(&gpu));
            if outcome.is_ok() || gpu.replacement_budget().is_none() {
                return outcome;
            }
            let current = &mut self.current.lock();
            if self
                .replaced
                .wait_while_for(current, |current| current.is_same(&gpu), REPLACEMENT_WAIT)
                .timed_out()
            {
                return outcome;
            }
        }
    }
}

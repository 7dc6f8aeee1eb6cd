//! The byte budget that features, scratch buffers and textures share, and the handles that count against it.

use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub(super) struct Budget {
    pub limit: AtomicU64,
    pub used: AtomicU64,
    /// Allocations beyond this total fail as they would on a full device.
    #[cfg(any(test, feature = "testing"))]
    pub device_bytes: AtomicU64,
    /// Scratch buffers that nobody holds. They count as used until something else needs the memory.
    pub pool: Mutex<Vec<Buffer>>,
}

impl Budget {
    pub fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self {
            limit: limit.into(),
            used: 0.into(),
            #[cfg(any(test, feature = "testing"))]
            device_bytes: u64::MAX.into(),
            pool: Mutex::default(),
        })
    }
}

/// Bytes of the budget, given back on drop.
pub struct Reservation {
    pub(super) budget: Weak<Budget>,
    pub(super) bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(budget) = self.budget.upgrade() {
            budget.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// A buffer that counts against the budget.
pub struct Buffer {
    pub(super) raw: wgpu::Buffer,
    pub(super) reservation: Reservation,
    pub(super) returns_to_pool: bool,
}

impl Deref for Buffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.raw
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(budget) = self.reservation.budget.upgrade().filter(|_| self.returns_to_pool) {
            let bytes = std::mem::take(&mut self.reservation.bytes);
            let reservation = Reservation { budget: Arc::downgrade(&budget), bytes };
            budget.pool.lock().push(Self { raw: self.raw.clone(), reservation, returns_to_pool: false });
        }
    }
}

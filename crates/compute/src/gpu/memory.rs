//! One byte budget for features, scratch and textures.

use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use wgpu::BufferUsages as Usages;

use super::Gpu;

const STORAGE: Usages = Usages::STORAGE.union(Usages::COPY_SRC).union(Usages::COPY_DST);

/// Large uploads go in pieces, which bounds the staging memory and each submission's time.
const UPLOAD_BYTES: usize = 32 << 20;

pub struct Memory {
    budget: AtomicU64,
    used: AtomicU64,
    /// Allocations beyond it fail as on a full device.
    #[cfg(any(test, feature = "testing"))]
    device_bytes: AtomicU64,
    /// Scratch that nobody holds. It counts as used until something else needs the room.
    pool: Mutex<Vec<(wgpu::Buffer, Reservation)>>,
}

impl Memory {
    pub fn new(budget: u64) -> Arc<Self> {
        Arc::new(Self {
            budget: budget.into(),
            used: 0.into(),
            #[cfg(any(test, feature = "testing"))]
            device_bytes: u64::MAX.into(),
            pool: Mutex::default(),
        })
    }
}

/// Bytes of the budget, given back on drop.
pub struct Reservation {
    memory: Weak<Memory>,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.upgrade() {
            memory.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// A buffer that counts against the budget.
pub struct Buffer {
    raw: wgpu::Buffer,
    reservation: Reservation,
    pooled: bool,
}

impl Deref for Buffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.raw
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(memory) = self.reservation.memory.upgrade().filter(|_| self.pooled) {
            let kept = Reservation {
                memory: Arc::downgrade(&memory),
                bytes: std::mem::take(&mut self.reservation.bytes),
            };
            memory.pool.lock().push((self.raw.clone(), kept));
        }
    }
}

impl Gpu {
    /// The bytes of the budget that are taken, pooled scratch included.
    #[must_use]
    pub fn used_bytes(&self) -> u64 {
        self.memory.used.load(Relaxed)
    }

    pub fn budget(&self) -> u64 {
        self.memory.budget.load(Relaxed)
    }

    /// Idle scratch counts as free.
    pub fn free_bytes(&self) -> u64 {
        let idle: u64 = self.memory.pool.lock().iter().map(|(_, reservation)| reservation.bytes).sum();
        self.budget().saturating_sub(self.used_bytes().saturating_sub(idle))
    }

    #[cfg(any(test, feature = "testing"))]
    pub fn fail_beyond(&self, bytes: u64) {
        self.memory.device_bytes.store(bytes, Relaxed);
    }

    /// Frees the scratch buffers that are not in use.
    pub fn trim(&self) {
        self.memory.pool.lock().clear();
    }

    pub fn reserve(&self, what: &str, bytes: u64) -> Result<Reservation> {
        let fits = |used: u64| used.checked_add(bytes).filter(|&total| total <= self.budget());
        let take = || self.memory.used.fetch_update(Relaxed, Relaxed, fits);
        let taken = take().or_else(|_| {
            self.trim();
            take()
        });
        match taken {
            Ok(_) => Ok(Reservation { memory: Arc::downgrade(&self.memory), bytes }),
            Err(used) => Err(Error::too_large(
                what,
                bytes,
                self.budget().saturating_sub(used),
                "what is left of the budget (--gpu-budget)",
            )),
        }
    }

    /// Refuses a job that cannot fit, with its whole size, before any of it is allocated.
    pub fn check_capacity(&self, what: &str, bytes: u64) -> Result<()> {
        self.reserve(what, bytes).map(drop)
    }

    /// Runs `create`, turning the driver's "out of memory" into an error and a lower budget.
    pub fn allocate<T>(
        &self,
        what: &str,
        bytes: u64,
        create: impl FnOnce() -> T,
    ) -> Result<(T, Reservation)> {
        let reservation = self.reserve(what, bytes)?;
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let created = create();
        let failed = pollster::block_on(scope.pop()).is_some();
        #[cfg(any(test, feature = "testing"))]
        let failed = failed || self.used_bytes() > self.memory.device_bytes.load(Relaxed);
        if !failed {
            return Ok((created, reservation));
        }
        // Half as much may still fit.
        self.memory.budget.fetch_min(self.used_bytes() - bytes.div_ceil(2), Relaxed);
        Err(Error::too_large(what, bytes, 0, "the device's free memory"))
    }

    /// Zeroed, and rounded up to 16 bytes.
    pub fn buffer(&self, label: &str, bytes: u64, usage: Usages) -> Result<Buffer> {
        let size = bytes.max(1).next_multiple_of(16);
        let (available, limit) = if usage.contains(Usages::STORAGE) {
            (self.caps.binding_bytes, "the device's limit on one binding")
        } else {
            (self.device.limits().max_buffer_size, "the device's limit on one buffer")
        };
        if size > available {
            return Err(Error::too_large(label, size, available, limit));
        }
        let descriptor =
            wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        let (raw, reservation) = self.allocate(label, size, || self.device.create_buffer(&descriptor))?;
        Ok(Buffer { raw, reservation, pooled: false })
    }

    /// Room for `len` zeroed elements, and at least one.
    pub fn storage<T>(&self, label: &str, len: impl Into<u64>) -> Result<Buffer> {
        self.buffer(label, len.into().max(1) * size_of::<T>() as u64, STORAGE)
    }

    /// Storage that also serves as the arguments of draws or dispatches.
    pub fn arguments(&self, label: &str, words: u32) -> Result<Buffer> {
        self.buffer(label, u64::from(words) * 4, STORAGE | Usages::INDIRECT)
    }

    /// Room for at least `len` elements, holding anything. It returns to the pool on drop.
    pub fn scratch<T>(&self, label: &str, len: impl Into<u64>) -> Result<Buffer> {
        let len = len.into();
        let bytes = (len.max(1) * size_of::<T>() as u64).next_multiple_of(16);
        let mut pool = self.memory.pool.lock();
        let fitting =
            pool.iter().position(|(buffer, _)| (bytes..=bytes + bytes / 4).contains(&buffer.size()));
        if let Some((raw, reservation)) = fitting.map(|index| pool.swap_remove(index)) {
            return Ok(Buffer { raw, reservation, pooled: true });
        }
        drop(pool);
        let mut buffer = self.storage::<T>(label, len)?;
        buffer.pooled = true;
        Ok(buffer)
    }

    pub fn uniform<T: Pod>(&self, label: &str, value: &T) -> Result<Buffer> {
        let buffer = self.buffer(label, size_of::<T>() as u64, Usages::UNIFORM | Usages::COPY_DST)?;
        self.write(&buffer, std::slice::from_ref(value));
        Ok(buffer)
    }

    pub fn upload<T: Pod>(&self, label: &str, values: &[T]) -> Result<Buffer> {
        let buffer = self.storage::<T>(label, values.len() as u64)?;
        self.write_large(&buffer, values)?;
        Ok(buffer)
    }

    /// Takes effect at the start of the next submission.
    pub fn write<T: Pod>(&self, buffer: &wgpu::Buffer, values: &[T]) {
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(values));
    }

    /// Like [`Self::write`], but waits for the GPU between pieces.
    pub fn write_large<T: Pod>(&self, buffer: &wgpu::Buffer, values: &[T]) -> Result<()> {
        for (index, piece) in bytemuck::cast_slice::<T, u8>(values).chunks(UPLOAD_BYTES).enumerate() {
            if index > 0 {
                self.finish(self.encoder())?;
            }
            self.queue.write_buffer(buffer, (index * UPLOAD_BYTES) as u64, piece);
        }
        Ok(())
    }

    /// Replaces `buffer` by larger, zeroed storage if it cannot hold `len` elements.
    pub fn grow<T>(&self, buffer: &mut Buffer, label: &str, len: u32) -> Result<()> {
        let bytes = u64::from(len) * size_of::<T>() as u64;
        if bytes > buffer.size() {
            let roomy = (bytes + bytes / 4).min(self.caps.binding_bytes).max(bytes);
            *buffer = self.buffer(label, roomy, buffer.usage())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::gpu::testing;

    #[test]
    fn scratch_is_counted_reused_and_given_up_for_other_needs() {
        let gpu = testing::with_budget(1000);
        let first = gpu.scratch::<u32>("a", 200_u32).unwrap().clone();
        assert_eq!(gpu.used_bytes(), 800);
        assert!(*gpu.scratch::<u32>("b", 190_u32).unwrap() == first);
        let lasting = gpu.storage::<u32>("c", 100_u32).unwrap();
        assert_eq!(gpu.used_bytes(), 400);
        let refusal = gpu.storage::<u32>("the table", 200_u32).err().unwrap().to_string();
        assert!(
            refusal.starts_with("the table needs 800 B") && refusal.ends_with("allows 600 B"),
            "{refusal}"
        );
        drop(lasting);
        assert_eq!(gpu.used_bytes(), 0);
    }
}

//! Reads buffers back to the host.

use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use mapsieve_core::{Error, Result};

use super::{Buffer, Gpu};

/// Large reads go in pieces, so that they need little of the budget.
const PIECE_BYTES: u64 = 16 << 20;

/// A staging buffer that is filled by a submission and polled afterwards.
pub struct Download {
    staging: Buffer,
    mapped: Arc<OnceLock<bool>>,
}

impl Download {
    pub fn new(gpu: &Gpu, bytes: u64) -> Result<Self> {
        let staging =
            gpu.buffer("readback", bytes, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)?;
        Ok(Self { staging, mapped: Arc::default() })
    }

    pub fn staging(&self) -> &wgpu::Buffer {
        &self.staging
    }

    /// Asks for the staging buffer's content as `encoder` leaves it.
    pub fn request(&mut self, encoder: &wgpu::CommandEncoder) {
        self.mapped = Arc::default();
        let mapped = self.mapped.clone();
        encoder.map_buffer_on_submit(&self.staging, wgpu::MapMode::Read, .., move |result| {
            _ = mapped.set(result.is_ok());
        });
    }

    pub fn copy(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        offset: u64,
        bytes: u64,
    ) {
        encoder.copy_buffer_to_buffer(source, offset, &self.staging, 0, bytes);
        self.request(encoder);
    }

    /// Appends the first `len` elements to `values`, if they have arrived.
    pub fn take<T: Pod>(&mut self, len: usize, values: &mut Vec<T>) -> Result<bool> {
        let Some(&mapped) = self.mapped.get() else { return Ok(false) };
        self.mapped = Arc::default();
        let view = self.staging.get_mapped_range(..).ok().filter(|_| mapped);
        let view = view.ok_or_else(|| Error::gpu("the GPU's results could not be read back"))?;
        values.extend_from_slice(bytemuck::cast_slice(&view[..len * size_of::<T>()]));
        drop(view);
        self.staging.unmap();
        Ok(true)
    }
}

impl Gpu {
    /// Waits for all submitted work, and reads the first `len` elements of `buffer`.
    pub fn read<T: Pod>(&self, buffer: &wgpu::Buffer, len: u32) -> Result<Vec<T>> {
        let (size, bytes, usage) = (size_of::<T>() as u64, buffer.size(), buffer.usage());
        let whole_words = size > 0 && size.is_multiple_of(4);
        if !whole_words || bytes < size * u64::from(len) || !usage.contains(wgpu::BufferUsages::COPY_SRC) {
            let message =
                format!("cannot read {len} elements of {size} bytes from {bytes} bytes with {usage:?}");
            return Err(Error::usage(message));
        }
        let per_piece = (PIECE_BYTES.min(self.free_bytes() / 2) / size).max(1);
        let mut download = Download::new(self, per_piece.min(len.into()) * size)?;
        let mut values = Vec::with_capacity(len as usize);
        while values.len() < len as usize {
            let done = values.len() as u64;
            let count = per_piece.min(u64::from(len) - done);
            let mut encoder = self.encoder();
            download.copy(&mut encoder, buffer, done * size, count * size);
            self.finish_download(encoder, &mut download, count as usize, &mut values)?;
        }
        Ok(values)
    }

    /// Submits the encoder that fills `download`, and waits for its content.
    pub fn finish_download<T: Pod>(
        &self,
        encoder: wgpu::CommandEncoder,
        download: &mut Download,
        len: usize,
        values: &mut Vec<T>,
    ) -> Result<()> {
        self.finish(encoder)?;
        // Another thread's poll may have claimed the callback, and be about to run it.
        download.mapped.wait();
        download.take(len, values).map(drop)
    }
}

//! Puts a column in the order that a sort found.

use mapsieve_core::{Error, Result};

use super::{LANES, check_fits, check_holds, pass, shader};
use crate::gpu::{Buffer, Gpu, Kernel};

/// `output[i] = values[indices[i]]`.
pub struct Gather {
    len: u32,
    words: u32,
    len_buffer: Buffer,
    kernel: Kernel,
}

impl Gather {
    /// Prepares to gather `len` elements of 1, 2 or 4 `words` of 32 bits.
    pub fn new(gpu: &Gpu, len: u32, words: u32) -> Result<Self> {
        let element = match words {
            1 => "u32",
            2 => "vec2u",
            4 => "vec4u",
            _ => {
                return Err(Error::usage(format!("a gather moves elements of 1, 2 or 4 words, not {words}")));
            }
        };
        check_fits::<u32>(gpu, "a gather", len.saturating_mul(words))?;
        let kernel = Kernel::new(gpu, &shader("primitives/gather").alias("Element", element));
        Ok(Self { len, words, len_buffer: gpu.uniform("gather length", &len)?, kernel })
    }

    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        indices: &wgpu::Buffer,
        values: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<()> {
        check_holds::<u32>(&[indices], self.len)?;
        check_holds::<u32>(&[values], self.words)?;
        check_holds::<u32>(&[output], self.len.max(1) * self.words)?;
        self.record(&mut pass(encoder, "gather"), indices, values, output);
        Ok(())
    }

    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        indices: &wgpu::Buffer,
        values: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) {
        self.kernel.run(pass, &[&self.len_buffer, indices, values, output], self.len.div_ceil(LANES));
    }
}

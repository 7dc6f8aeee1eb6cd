//! Kernels that clear and copy whole buffers within a compute pass.

use super::{LANES, shader};
use crate::gpu::{Gpu, Kernel};

fn groups(buffer: &wgpu::Buffer) -> u32 {
    ((buffer.size() / 16) as u32).div_ceil(LANES)
}

pub struct Clear(Kernel);

impl Clear {
    pub fn new(gpu: &Gpu) -> Self {
        Self(Kernel::new(gpu, &shader("primitives/clear")))
    }

    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, buffer: &wgpu::Buffer) {
        self.0.run(pass, &[buffer], groups(buffer));
    }
}

pub struct Copy(Kernel);

impl Copy {
    pub fn new(gpu: &Gpu) -> Self {
        Self(Kernel::new(gpu, &shader("primitives/copy")))
    }

    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, input: &wgpu::Buffer, output: &wgpu::Buffer) {
        self.0.run(pass, &[input, output], groups(input));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Clear, Copy};
    use crate::gpu::testing;

    proptest! {
        #![proptest_config(mapsieve_core::testing::seeded(8))]

        #[test]
        fn copying_and_clearing_reach_every_word(values in prop::collection::vec(1..u32::MAX, 1..9000)) {
            let (gpu, len) = (testing::gpu(), values.len() as u32);
            let input = gpu.upload("input", &values).unwrap();
            let output = gpu.storage::<u32>("output", len).unwrap();
            gpu.run(|pass| {
                Copy::new(&gpu).record(pass, &input, &output);
                Clear::new(&gpu).record(pass, &input);
            }).unwrap();
            prop_assert_eq!(gpu.read::<u32>(&input, len).unwrap(), vec![0; values.len()]);
            prop_assert_eq!(gpu.read::<u32>(&output, len).unwrap(), values);
        }
    }
}

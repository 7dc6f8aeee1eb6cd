//! The exclusive prefix sum: reduce each tile, scan the sums, then scan each tile from its offset.

use super::{LANES, shader};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Kernel};

/// Elements to a lane: the greatest odd number whose tile fits WebGPU's workgroup memory.
const ITEMS: u32 = 13;
const TILE: u32 = LANES * ITEMS;

/// Up to this many tiles, each sums all before it: that is quicker than two more dispatches.
const DIRECT_TILES: u32 = 8;

/// An exclusive prefix sum of `u32`s. Sums wrap.
pub struct Scan {
    tiles: u32,
    len: Buffer,
    scan: Kernel,
    offsets: Buffer,
    /// Absent if the input is short.
    level_above: Option<Box<(Kernel, Buffer, Scan)>>,
}

impl Scan {
    /// Prepares to scan `len` elements.
    ///
    /// # Errors
    /// If the scratch does not fit.
    pub fn new(gpu: &Gpu, len: u32) -> Result<Self> {
        let kernel = |name| {
            Kernel::new(gpu, &shader(name).constant("ITEMS", ITEMS).constant("DIRECT_TILES", DIRECT_TILES))
        };
        let tiles = len.div_ceil(TILE);
        let level_above = if tiles > DIRECT_TILES {
            Some(Box::new((
                kernel("primitives/scan_reduce"),
                gpu.scratch::<u32>("scan sums", tiles)?,
                Self::new(gpu, tiles)?,
            )))
        } else {
            None
        };
        let offsets = gpu.scratch::<u32>("scan offsets", tiles)?;
        Ok(Self {
            tiles,
            len: gpu.uniform("scan length", &len)?,
            scan: kernel("primitives/scan"),
            offsets,
            level_above,
        })
    }

    pub(crate) fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        input: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) {
        if let Some((reduce, sums, above)) = self.level_above.as_deref_mut() {
            reduce.run(pass, &[&self.len, input, sums], self.tiles);
            above.record(pass, sums, &self.offsets);
        }
        self.scan.run(pass, &[&self.len, input, &self.offsets, output], self.tiles);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::testing;

    #[test]
    fn equals_the_running_sum() {
        let mut random = fastrand::Rng::with_seed(3);
        for gpu in testing::both_paths() {
            for len in [
                0,
                1,
                LANES - 1,
                LANES + 1,
                TILE - 1,
                TILE,
                TILE + 1,
                DIRECT_TILES * TILE,
                DIRECT_TILES * TILE + 1,
            ] {
                let values: Vec<u32> = (0..len).map(|_| random.u32(..)).collect();
                let (input, output) =
                    (gpu.upload("in", &values).unwrap(), gpu.storage::<u32>("out", len).unwrap());
                testing::run(&gpu, |pass| Scan::new(&gpu, len).unwrap().record(pass, &input, &output));
                let sums = values
                    .iter()
                    .scan(0_u32, |sum, &value| Some(std::mem::replace(sum, sum.wrapping_add(value))));
                assert_eq!(gpu.read::<u32>(&output, len).unwrap(), sums.collect::<Vec<_>>());
            }
        }
    }
}

//! The exclusive prefix sum: reduce each tile, scan the sums, then scan each tile from its offset.

use mapsieve_core::Result;

use super::{LANES, check_fits, check_holds, ensure, pass, shader};
use crate::gpu::{Buffer, Gpu, Kernel};

/// Elements to a lane: odd, and the fastest of 5 to 21 on an H100.
const ITEMS: u32 = 9;
#[cfg(test)]
pub(super) const TILE: u32 = LANES * ITEMS;

/// Up to this many tiles, each sums all before it: that is quicker than two more dispatches.
pub(super) const DIRECT_TILES: u32 = 12;

/// An exclusive prefix sum of `u32`s. Sums wrap.
pub struct Scan {
    gpu: Gpu,
    count: u32,
    tiles: u32,
    len: Buffer,
    kernel: Kernel,
    offsets: Buffer,
    /// `None` if the input is short enough for each tile to sum all before it.
    level_above: Option<Box<TileSums>>,
}

/// The sum of each tile, and the scan that turns those sums into the tiles' offsets.
struct TileSums {
    reduce: Kernel,
    sums: Buffer,
    scan: Scan,
}

impl Scan {
    pub fn new(gpu: &Gpu, len: u32) -> Result<Self> {
        check_fits::<u32>(gpu, "a scan", len)?;
        Self::with_tiles(gpu, len, ITEMS, DIRECT_TILES)
    }

    #[cfg(test)]
    pub(super) fn levels(&self) -> u32 {
        1 + self.level_above.as_ref().map_or(0, |above| above.scan.levels())
    }

    pub(super) fn with_tiles(gpu: &Gpu, len: u32, items: u32, direct_tiles: u32) -> Result<Self> {
        let kernel = |name| {
            Kernel::new(gpu, &shader(name).constant("ITEMS", items).constant("DIRECT_TILES", direct_tiles))
        };
        let tiles = len.div_ceil(LANES * items);
        let level_above = if tiles > direct_tiles {
            Some(Box::new(TileSums {
                reduce: kernel("primitives/scan_reduce"),
                sums: gpu.scratch::<u32>("scan sums", tiles)?,
                scan: Self::with_tiles(gpu, tiles, items, direct_tiles)?,
            }))
        } else {
            None
        };
        let offsets = gpu.scratch::<u32>("scan offsets", tiles)?;
        Ok(Self {
            gpu: gpu.clone(),
            count: len,
            tiles,
            len: gpu.uniform("scan length", &len)?,
            kernel: kernel("primitives/scan"),
            offsets,
            level_above,
        })
    }

    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        input: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<()> {
        check_holds::<u32>(&[input, output], self.count)?;
        self.record(&mut pass(encoder, "scan"), input, output);
        Ok(())
    }

    /// Reads both buffers back, and checks them against the CPU's scan.
    pub fn verify(&self, input: &wgpu::Buffer, output: &wgpu::Buffer) -> Result<()> {
        let (values, offsets) =
            (self.gpu.read::<u32>(input, self.count)?, self.gpu.read::<u32>(output, self.count)?);
        let total = values.iter().fold(0_u32, |sum, &value| sum.wrapping_add(value));
        let reached =
            offsets.last().zip(values.last()).map_or(0, |(offset, &value)| offset.wrapping_add(value));
        ensure(reached == total, "a scan's last offset plus its last input is not the total")?;
        let expected = super::reference::scan(&values);
        ensure(offsets == expected, "a scan's offset is not the sum of the inputs before it")
    }

    pub fn record(&mut self, pass: &mut wgpu::ComputePass<'_>, input: &wgpu::Buffer, output: &wgpu::Buffer) {
        if let Some(TileSums { reduce, sums, scan }) = self.level_above.as_deref_mut() {
            reduce.run(pass, &[&self.len, input, sums], self.tiles);
            scan.record(pass, sums, &self.offsets);
        }
        self.kernel.run(pass, &[&self.len, input, &self.offsets, output], self.tiles);
    }
}

//! Stream compaction: one-bit flags and a count for each tile, offsets for the tiles, a scatter.

use std::mem::offset_of;

use mapsieve_core::Result;

use super::{Clear, Scan, check_fits, check_holds, pass, shader};
use crate::gpu::{Buffer, Gpu, Kernel, Shader, gpu_struct};

/// The elements that one workgroup handles.
pub const TILE: u32 = 4096;

gpu_struct! {
    struct CompactSettings {
        len: u32,
        vertices_per_element: u32,
        elements_per_group: u32,
    }
}

gpu_struct! {
    /// The arguments of a `draw_indirect`.
    pub struct DrawArguments {
        vertices: u32,
        instances: u32,
        first_vertex: u32,
        first_instance: u32,
    }
}

gpu_struct! {
    /// The number of elements that a compaction kept: as a draw, as a dispatch, and as such.
    pub struct CompactArguments {
        draw: DrawArguments,
        groups_x: u32,
        groups_y: u32,
        groups_z: u32,
        count: u32,
    }
}

/// Keeps the elements that a WGSL function `keep(index)` accepts, and writes `value_of(index)` for each. The
/// bindings of `keep` start at 3, and those of `value_of` at 4.
pub struct Selection {
    tiles: u32,
    settings: Buffer,
    flags: Buffer,
    counts: Buffer,
    /// Where each tile's output starts, followed by the total.
    pub offsets: Buffer,
    pub arguments: Buffer,
    flag: Kernel,
    scan: Scan,
    scatter: Kernel,
    finish: Kernel,
}

fn compact_shader(name: &'static str) -> Shader {
    shader(name).declare::<CompactSettings>().declare::<CompactArguments>().constant("TILE", TILE)
}

impl Selection {
    /// Prepares for `len` elements. `keep` and `value` add the two functions to a shader.
    pub fn new(
        gpu: &Gpu,
        len: u32,
        keep: impl Fn(Shader) -> Shader,
        value: impl Fn(Shader) -> Shader,
    ) -> Result<Self> {
        let tiles = len.div_ceil(TILE);
        let settings = CompactSettings { len, vertices_per_element: 1, elements_per_group: 1 };
        Ok(Self {
            tiles,
            settings: gpu.uniform("compaction settings", &settings)?,
            flags: gpu.scratch::<u32>("compaction flags", tiles * (TILE / 32))?,
            counts: gpu.scratch::<u32>("compaction counts", tiles + 1)?,
            offsets: gpu.scratch::<u32>("compaction offsets", tiles + 1)?,
            arguments: gpu.arguments::<CompactArguments>("compaction arguments")?,
            flag: Kernel::new(gpu, &keep(compact_shader("primitives/compact_flag"))),
            scan: Scan::new(gpu, tiles + 1)?,
            scatter: Kernel::new(gpu, &value(compact_shader("primitives/compact_scatter"))),
            finish: Kernel::new(gpu, &compact_shader("primitives/compact_finish")),
        })
    }

    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        keep: &[&wgpu::Buffer],
        value: &[&wgpu::Buffer],
        output: &wgpu::Buffer,
    ) {
        self.flag.run(pass, &[&[&*self.settings, &self.flags, &self.counts], keep].concat(), self.tiles);
        self.scan.record(pass, &self.counts, &self.offsets);
        self.scatter.run(
            pass,
            &[&[&self.settings, &self.flags, &self.offsets, output], value].concat(),
            self.tiles,
        );
        self.finish.run(pass, &[&self.settings, &self.offsets, &self.arguments], 1);
    }

    pub fn verify(&self) -> Result<()> {
        self.scan.verify(&self.counts, &self.offsets)
    }
}

/// Whether a compaction keeps its input's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The order is kept: tiles take their offsets from a scan.
    Stable,
    /// The order may change: tiles take their offsets from an atomic counter, in one pass.
    Any,
}

struct Unordered {
    clear: Clear,
    kernel: Kernel,
}

/// Keeps the `u32` values whose flags are not zero, and leaves their count on the GPU.
pub struct Compact {
    gpu: Gpu,
    len: u32,
    selection: Selection,
    unordered: Option<Unordered>,
}

impl Compact {
    pub const DRAW_OFFSET: u64 = offset_of!(CompactArguments, draw) as u64;
    pub const DISPATCH_OFFSET: u64 = offset_of!(CompactArguments, groups_x) as u64;
    pub const COUNT_OFFSET: u64 = offset_of!(CompactArguments, count) as u64;
    pub const GROUPS_PER_ROW: u32 = crate::gpu::GRID_WIDTH;

    pub fn new(gpu: &Gpu, len: u32, order: Order) -> Result<Self> {
        check_fits::<u32>(gpu, "a compaction", len)?;
        let selection = Selection::new(
            gpu,
            len,
            |shader| shader.with("primitives/keep_flagged"),
            |shader| shader.with("primitives/value_stored"),
        )?;
        let unordered = (order == Order::Any).then(|| Unordered {
            clear: Clear::new(gpu),
            kernel: Kernel::new(gpu, &compact_shader("primitives/compact_unordered")),
        });
        Ok(Self { gpu: gpu.clone(), len, selection, unordered })
    }

    pub fn with_arguments(self, vertices_per_element: u32, elements_per_group: u32) -> Self {
        let elements_per_group = elements_per_group.max(1);
        let settings = CompactSettings { len: self.len, vertices_per_element, elements_per_group };
        self.gpu.write(&self.selection.settings, &[settings]);
        self
    }

    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        values: &wgpu::Buffer,
        flags: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) -> Result<()> {
        check_holds::<u32>(&[values, flags, output], self.len)?;
        self.record(&mut pass(encoder, "compact"), values, flags, output);
        Ok(())
    }

    pub fn record(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        values: &wgpu::Buffer,
        flags: &wgpu::Buffer,
        output: &wgpu::Buffer,
    ) {
        let Some(Unordered { clear, kernel }) = &mut self.unordered else {
            return self.selection.record(pass, &[flags], &[values], output);
        };
        let Selection { tiles, settings, offsets, arguments, finish, .. } = &mut self.selection;
        clear.record(pass, offsets);
        kernel.run(pass, &[settings, values, flags, offsets, output], *tiles);
        finish.run(pass, &[settings, offsets, arguments], 1);
    }

    /// The [`CompactArguments`] of the last compaction.
    pub fn arguments(&self) -> &wgpu::Buffer {
        &self.selection.arguments
    }
}

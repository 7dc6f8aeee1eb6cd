//! Stream compaction: one-bit flags and a count for each tile, offsets for the tiles, a scatter.

use mapsieve_core::Result;

use super::{Clear, Scan, check_fits, check_holds, pass, shader};
use crate::gpu::{Buffer, Gpu, Kernel, Shader, gpu_struct};

/// Elements to a workgroup, as in `shared/bit_tile.wgsl`.
pub const TILE: u32 = 4096;

gpu_struct! {
    struct CompactSettings {
        len: u32,
        vertices_per_element: u32,
        elements_per_group: u32,
    }
}

/// Keeps the elements that a WGSL function `keep(index)` accepts, writing `value_of(index)`.
/// The own bindings of `keep` start at 3, and those of `value_of` at 4.
pub struct Selection {
    tiles: u32,
    settings: Buffer,
    flags: Buffer,
    counts: Buffer,
    /// For each tile, and after the last the total.
    pub offsets: Buffer,
    pub arguments: Buffer,
    flag: Kernel,
    scan: Scan,
    scatter: Kernel,
    finish: Kernel,
}

fn compact_shader(name: &'static str) -> Shader {
    shader(name).declare::<CompactSettings>()
}

impl Selection {
    /// `keep` and `value` add the two functions to a shader.
    pub fn new(
        gpu: &Gpu,
        len: u32,
        keep: impl Fn(Shader) -> Shader,
        value: impl Fn(Shader) -> Shader,
    ) -> Result<Self> {
        let tiles = len.div_ceil(TILE);
        Ok(Self {
            tiles,
            settings: gpu.uniform(
                "compaction settings",
                &CompactSettings { len, vertices_per_element: 1, elements_per_group: 1 },
            )?,
            flags: gpu.scratch::<u32>("compaction flags", tiles * (TILE / 32))?,
            counts: gpu.scratch::<u32>("compaction counts", tiles + 1)?,
            offsets: gpu.scratch::<u32>("compaction offsets", tiles + 1)?,
            arguments: gpu.arguments("compaction arguments", 8)?,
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
        let own: [&wgpu::Buffer; 3] = [&self.settings, &self.flags, &self.counts];
        self.flag.run(pass, &[&own, keep].concat(), self.tiles);
        self.scan.record(pass, &self.counts, &self.offsets);
        let own: [&wgpu::Buffer; 4] = [&self.settings, &self.flags, &self.offsets, output];
        self.scatter.run(pass, &[&own, value].concat(), self.tiles);
        self.finish.run(pass, &[&self.settings, &self.offsets, &self.arguments], 1);
    }

    pub fn verify(&self) -> Result<()> {
        self.scan.verify(&self.counts, &self.offsets)
    }
}

/// Whether a compaction keeps its input's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// It does: tiles take their offsets from a scan.
    Stable,
    /// It need not: tiles take their offsets from an atomic counter, in one pass.
    Any,
}

/// Keeps the `u32` values whose flags are not zero, and leaves their count on the GPU.
pub struct Compact {
    gpu: Gpu,
    len: u32,
    selection: Selection,
    unordered: Option<(Clear, Kernel)>,
}

impl Compact {
    /// The byte in [`Self::arguments`] at which those of a `draw_indirect` start.
    pub const DRAW_OFFSET: u64 = 0;
    /// The byte at which those of a `dispatch_workgroups_indirect` start. Beyond
    /// [`Self::GROUPS_PER_ROW`] workgroups the dispatch has several rows, and the last is filled up.
    pub const DISPATCH_OFFSET: u64 = 16;
    /// The byte at which the number of kept values lies.
    pub const COUNT_OFFSET: u64 = 28;
    /// Workgroup `(x, y)` of the dispatch is number `y * GROUPS_PER_ROW + x`.
    pub const GROUPS_PER_ROW: u32 = crate::gpu::GRID_WIDTH;

    /// Prepares to compact `len` values.
    ///
    /// # Errors
    /// If the values exceed a binding, or the scratch the budget.
    pub fn new(gpu: &Gpu, len: u32, order: Order) -> Result<Self> {
        check_fits::<u32>(gpu, "a compaction", len)?;
        let selection = Selection::new(
            gpu,
            len,
            |shader| shader.with("primitives/keep_flagged"),
            |shader| shader.with("primitives/value_stored"),
        )?;
        let unordered = (order == Order::Any)
            .then(|| (Clear::new(gpu), Kernel::new(gpu, &compact_shader("primitives/compact_unordered"))));
        Ok(Self { gpu: gpu.clone(), len, selection, unordered })
    }

    /// Sizes the arguments: vertices to draw for each kept value, and kept values to a workgroup.
    /// Both start as 1.
    #[must_use]
    pub fn with_arguments(self, vertices_per_element: u32, elements_per_group: u32) -> Self {
        let settings = CompactSettings {
            len: self.len,
            vertices_per_element,
            elements_per_group: elements_per_group.max(1),
        };
        self.gpu.write(&self.selection.settings, &[settings]);
        self
    }

    /// Records the compaction of `values` by `flags` into `output`, which has room for them all.
    ///
    /// # Errors
    /// If a buffer is too short.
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
        let Some((clear, unordered)) = &mut self.unordered else {
            return self.selection.record(pass, &[flags], &[values], output);
        };
        let Selection { tiles, settings, offsets, arguments, finish, .. } = &mut self.selection;
        clear.record(pass, offsets);
        unordered.run(pass, &[settings, values, flags, offsets, output], *tiles);
        finish.run(pass, &[settings, offsets, arguments], 1);
    }

    /// The count of the last compaction, as such and as indirect arguments.
    #[must_use]
    pub fn arguments(&self) -> &wgpu::Buffer {
        &self.selection.arguments
    }
}

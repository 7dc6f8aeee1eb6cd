//! A linear quadtree: points in Morton order, in which every cell is one range.

use mapsieve_core::{Error, Result};
use mapsieve_geo::{Position, Rect};

use super::keys::{KeyBits, Node, Tree};
use super::{OccupiedCells, reference};
use crate::gpu::{Buffer, Gpu, Kernel, PassTimer};
use crate::primitives::{
    self, CompactArguments, Gather, LANES, Sort, SortPhase, check_fits, check_holds, ensure, pass, shader,
};

/// Fewer points than this are sorted sooner on the host; `bench crossover` measures it.
pub const CPU_WINS_BELOW: usize = 8192;

/// The scratch and the kernels that only a build needs.
struct Builder {
    keys: Buffer,
    make_keys: Kernel,
    sort: Sort,
    gather: Gather,
}

/// Points in Morton order, their rows, and a table of the occupied cells of one level.
pub struct Quadtree {
    pub(super) gpu: Gpu,
    pub(super) tree: Tree,
    pub(super) cells: OccupiedCells,
    positions: Buffer,
    rows: Rows,
    nodes: Buffer,
    write_nodes: Kernel,
}

enum Rows {
    /// The sort's own output, for a tree that can be built again.
    Sorted(Box<Builder>),
    Kept(Buffer),
}

impl Quadtree {
    /// Prepares a tree that can be built again in every frame.
    pub fn new(gpu: &Gpu, len: u32, extent: Rect, bits: KeyBits, level: u32) -> Result<Self> {
        check_fits::<Position>(gpu, "a quadtree", len)?;
        let key_words = u64::from(len.max(1)) << u32::from(bits == KeyBits::Wide);
        let make_keys = Tree::declare_in(shader("spatial/make_keys")).with(bits.key_type().shader_part());
        let builder = Builder {
            sort: Sort::new(gpu, len, bits.key_type())?,
            keys: gpu.scratch::<u32>("Morton keys", key_words)?,
            make_keys: Kernel::new(gpu, &make_keys),
            gather: Gather::new(gpu, len, 2)?,
        };
        let tree = Tree::new(len, extent, bits, level)?;
        let positions = gpu.storage::<Position>("sorted positions", len)?;
        Self::assemble(gpu, tree, positions, Rows::Sorted(Box::new(builder)))
    }

    fn assemble(gpu: &Gpu, tree: Tree, positions: Buffer, rows: Rows) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            tree,
            cells: OccupiedCells::of_sorted_points(gpu, tree)?,
            positions,
            rows,
            nodes: gpu.storage::<Node>("the node table", tree.max_cells())?,
            write_nodes: Kernel::new(gpu, &Tree::declare_in(shader("spatial/write_nodes")).declare::<Node>()),
        })
    }

    /// Builds a tree once, and waits for it. On the GPU each step is a submission, so that none is long
    /// enough for a driver's watchdog.
    pub fn build(gpu: &Gpu, positions: &[Position], bits: KeyBits, level: u32) -> Result<Self> {
        Self::build_on(
            gpu,
            positions,
            (bits, level),
            positions.len() < CPU_WINS_BELOW || !gpu.prefers_device_sort(),
        )
    }

    pub fn build_on(
        gpu: &Gpu,
        positions: &[Position],
        (bits, level): (KeyBits, u32),
        on_cpu: bool,
    ) -> Result<Self> {
        let (len, extent) = (u32::try_from(positions.len()).unwrap_or(u32::MAX), Rect::around(positions));
        if on_cpu {
            let tree = Tree::new(len, extent, bits, level)?;
            let rows = reference::morton_order(&tree, positions);
            let sorted = gpu.upload("sorted positions", &primitives::reference::gather(&rows, positions))?;
            let mut built = Self::assemble(gpu, tree, sorted, Rows::Kept(gpu.upload("rows", &rows)?))?;
            gpu.run(|pass| built.record_nodes(pass))?;
            return Ok(built);
        }
        let mut built = Self::new(gpu, len, extent, bits, level)?;
        let input = gpu.upload("positions", positions)?;
        for step in 0..built.steps() {
            let mut encoder = gpu.encoder();
            built.encode_step(&mut encoder, &input, step)?;
            gpu.submit(encoder);
        }
        if gpu.verifies {
            built.verify()?;
        }
        // Only the rows of the sort are needed from here on.
        let (rows, mut encoder) = (gpu.storage::<u32>("rows", len)?, gpu.encoder());
        encoder.copy_buffer_to_buffer(built.rows(), 0, &rows, 0, u64::from(len) * 4);
        gpu.finish(encoder)?;
        built.rows = Rows::Kept(rows);
        Ok(built)
    }

    pub fn encode(&mut self, encoder: &mut wgpu::CommandEncoder, positions: &wgpu::Buffer) -> Result<()> {
        (0..self.steps()).try_for_each(|step| self.encode_step(encoder, positions, step))
    }

    pub fn steps(&self) -> usize {
        if let Rows::Sorted(builder) = &self.rows { builder.sort.steps() + 3 } else { 1 }
    }

    pub fn encode_step(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        positions: &wgpu::Buffer,
        step: usize,
    ) -> Result<()> {
        if let Rows::Kept(_) = self.rows {
            let error = Error::usage("a quadtree from `build` has given up its scratch");
            return Err(error.with_advice("make one with `new`"));
        }
        check_holds::<Position>(&[positions], self.tree.len)?;
        self.record_step(&mut pass(encoder, self.step_name(step)), positions, step);
        Ok(())
    }

    pub fn step_name(&self, step: usize) -> &'static str {
        match self.steps().saturating_sub(step) {
            _ if step == 0 => "keys",
            2 => "gather",
            0 | 1 => "node table",
            _ => "sort",
        }
    }

    pub fn record_step(&mut self, pass: &mut wgpu::ComputePass<'_>, input: &wgpu::Buffer, step: usize) {
        let Rows::Sorted(builder) = &mut self.rows else { return };
        let Builder { keys, make_keys, sort, gather } = &mut **builder;
        match step.checked_sub(1) {
            None => make_keys.run(pass, &[&self.cells.settings, input, keys], self.tree.len.div_ceil(LANES)),
            Some(round) if round < sort.steps() => sort.record_step(pass, keys, round),
            Some(round) if round == sort.steps() => {
                gather.record(pass, sort.indices(), input, &self.positions);
            }
            Some(_) => self.record_nodes(pass),
        }
    }

    /// Records the whole build, with a timed pass for each kernel.
    pub fn encode_timed(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        timer: &mut PassTimer,
        input: &wgpu::Buffer,
    ) {
        for step in 0..self.steps() {
            match (self.step_name(step), &mut self.rows) {
                ("sort", Rows::Sorted(builder)) => {
                    for (phase, name) in SortPhase::ALL {
                        let pass = &mut timer.compute_pass(encoder, name);
                        builder.sort.record_phase(pass, &builder.keys, step - 1, phase);
                    }
                }
                (name, _) => self.record_step(&mut timer.compute_pass(encoder, name), input, step),
            }
        }
    }

    fn record_nodes(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        self.cells.record(pass, &self.positions);
        let buffers = [
            &self.cells.settings,
            &self.positions,
            self.cells.indices(),
            self.cells.arguments(),
            &self.nodes,
        ];
        self.write_nodes.run(pass, &buffers, self.tree.max_cells().div_ceil(LANES));
    }

    /// The positions in Morton order. Those with equal keys keep their order.
    pub fn positions(&self) -> &wgpu::Buffer {
        &self.positions
    }

    /// For each of [`Self::positions`], its index in the input, as a `u32`.
    pub fn rows(&self) -> &wgpu::Buffer {
        match &self.rows {
            Rows::Sorted(builder) => builder.sort.indices(),
            Rows::Kept(rows) => rows,
        }
    }

    pub fn nodes(&self) -> &wgpu::Buffer {
        &self.nodes
    }

    pub fn arguments(&self) -> &wgpu::Buffer {
        self.cells.arguments()
    }

    /// Reads the last build back, and checks its sort, its scan and its node table.
    pub fn verify(&self) -> Result<()> {
        if let Rows::Sorted(builder) = &self.rows {
            builder.sort.verify(&builder.keys)?;
        }
        self.cells.selection.verify()?;
        let expected = reference::nodes(&self.tree, &self.gpu.read(&self.positions, self.tree.len)?);
        let count = self.gpu.read::<CompactArguments>(self.arguments(), 1)?[0].count;
        let agrees =
            count as usize == expected.len() && self.gpu.read::<Node>(&self.nodes, count)? == expected;
        ensure(agrees, "the node table differs from the CPU's")
    }

    /// Whether the last build put `input` in the CPU's order.
    pub fn matches(&self, input: &[Position]) -> Result<bool> {
        let rows = reference::morton_order(&self.tree, input);
        let sorted = self.gpu.read::<Position>(&self.positions, self.tree.len)?;
        Ok(self.gpu.read::<u32>(self.rows(), self.tree.len)? == rows
            && sorted == primitives::reference::gather(&rows, input)
            && self.verify().is_ok())
    }

    /// The bindings of `spatial/lookup.wgsl`, and two more.
    pub(super) fn lookup<'a>(
        &'a self,
        input: &'a wgpu::Buffer,
        output: &'a wgpu::Buffer,
    ) -> [&'a wgpu::Buffer; 6] {
        [&self.cells.settings, &self.positions, &self.nodes, self.arguments(), input, output]
    }
}

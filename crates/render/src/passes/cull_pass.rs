//! The chain that sifts one page of shapes: chunk cull, flags, block scan, compaction, draw arguments.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::Scan;
use mapsieve_core::Result;
use mapsieve_mesh::CHUNK_PARTS;

use super::{Cull, CullSettings, DrawRange, Stage, Strategy, Trim, WorkItem, shader};
use crate::store::Page;

#[derive(Clone, Copy)]
pub struct CullInputs<'a> {
    pub page: &'a Page,
    pub windows: &'a wgpu::Buffer,
    /// A feature whose paint or class is 0 there is left out.
    pub tables: &'a wgpu::Buffer,
    pub tallies: &'a wgpu::Buffer,
}

/// The buffers that have an entry for each work item.
struct Lists {
    /// Always more than the items, so that the last offset is the total.
    slots: u32,
    items: Buffer,
    kept: Buffer,
    flags: Buffer,
    counts: Buffer,
    offsets: Buffer,
    scan: Scan,
}

impl Lists {
    fn new(gpu: &Gpu, slots: u32, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            slots,
            items: gpu.storage::<WorkItem>("work items", slots)?,
            kept: gpu.storage::<u32>("kept chunks", 1 + slots)?,
            flags: gpu.storage::<u32>("flags", strategy.flag_words(u64::from(slots * CHUNK_PARTS)))?,
            counts: gpu.storage::<u32>("block counts", slots)?,
            offsets: gpu.storage::<u32>("block offsets", slots)?,
            scan: Scan::new(gpu, slots)?,
        })
    }
}

pub struct ShapeCullPass {
    strategy: Strategy,
    most_groups: u32,
    item_count: u32,
    lists: Lists,
    settings: Buffer,
    ranges: Buffer,
    /// Each is a primitive's address and its window.
    pub survivors: Buffer,
    pub trims: Buffer,
    /// The arguments of a `draw_indirect` for each range.
    pub draws: Buffer,
    cull_chunks: Kernel,
    flag: Kernel,
    compact: Kernel,
    write_arguments: Kernel,
}

impl ShapeCullPass {
    /// Bytes of one draw's arguments.
    pub const DRAW_BYTES: u64 = 16;

    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        let kernel = |name| Kernel::new(gpu, &strategy.applied_to(shader(name)));
        Ok(Self {
            strategy,
            most_groups: gpu.caps.striding_groups,
            item_count: 0,
            lists: Lists::new(gpu, 1, strategy)?,
            settings: gpu.uniform("sieve settings", &CullSettings::default())?,
            ranges: gpu.storage::<DrawRange>("draw ranges", 1_u32)?,
            survivors: gpu.storage::<u32>("survivor list", 2_u32)?,
            trims: gpu.storage::<Trim>("the survivors' paints", 1_u32)?,
            draws: gpu.arguments("draw arguments", 4)?,
            cull_chunks: kernel("passes/cull_chunks"),
            flag: kernel("passes/flag_shapes"),
            compact: kernel("passes/compact_shapes"),
            write_arguments: kernel("passes/write_arguments"),
        })
    }

    pub fn set_items(&mut self, gpu: &Gpu, items: &[WorkItem]) -> Result<()> {
        self.item_count = items.len() as u32;
        if self.item_count >= self.lists.slots {
            self.lists = Lists::new(gpu, self.item_count + self.item_count / 2 + 1, self.strategy)?;
        }
        gpu.write(&self.lists.items, items);
        Ok(())
    }

    /// Fills in the settings' counts, and makes room for `settings.capacity` survivors if a binding has it.
    pub fn set_draws(&mut self, gpu: &Gpu, ranges: &[DrawRange], settings: CullSettings) -> Result<()> {
        let draws = ranges.len() as u32;
        let capacity = settings.capacity.min(Self::max_capacity(gpu));
        gpu.grow::<[u32; 2]>(&mut self.survivors, "the survivor list", capacity)?;
        gpu.grow::<Trim>(&mut self.trims, "the survivors' paints", capacity * settings.has_trims)?;
        gpu.grow::<DrawRange>(&mut self.ranges, "draw ranges", draws)?;
        gpu.grow::<[u32; 4]>(&mut self.draws, "draw arguments", draws)?;
        gpu.write(&self.ranges, ranges);
        if self.strategy.cull == Cull::Atomic {
            gpu.write(&self.lists.offsets, &ranges.iter().map(|range| range.first_place).collect::<Vec<_>>());
        }
        let skip_chunks = self.strategy.skips_chunks.into();
        gpu.write(
            &self.settings,
            &[CullSettings { items: self.item_count, skip_chunks, draws, capacity, ..settings }],
        );
        Ok(())
    }

    pub fn max_capacity(gpu: &Gpu) -> u32 {
        (gpu.caps.binding_bytes / size_of::<Trim>() as u64) as u32
    }

    /// Checks the last frame's scan.
    pub fn verify(&self) -> Result<()> {
        if self.strategy.cull == Cull::Atomic {
            return Ok(());
        }
        self.lists.scan.verify(&self.lists.counts, &self.lists.offsets)
    }

    /// A frame records each stage for all its pages before the next stage.
    pub fn record(&mut self, stage: Stage, pass: &mut wgpu::ComputePass<'_>, inputs: CullInputs<'_>) {
        let CullInputs { page, windows, tables, tallies } = inputs;
        let groups = self.item_count.min(self.most_groups);
        let Lists { slots, items, kept, flags, counts, offsets, scan } = &mut self.lists;
        let (settings, words, survivors) = (&self.settings, &page.words, &self.survivors);
        match stage {
            Stage::Chunks => {
                self.cull_chunks.run(
                    pass,
                    &[settings, items, windows, counts, kept],
                    slots.div_ceil(self.strategy.lanes),
                );
            }
            Stage::Flags => {
                self.flag.run_row(
                    pass,
                    &[kept, items, windows, words, tables, flags, counts, tallies],
                    groups,
                );
            }
            Stage::Scan if self.strategy.cull == Cull::Atomic => {}
            Stage::Scan => scan.record(pass, counts, offsets),
            Stage::Compact => {
                self.compact.run_row(
                    pass,
                    &[settings, kept, flags, offsets, items, words, survivors, tables, &self.trims],
                    groups,
                );
            }
            Stage::Arguments => {
                self.write_arguments.run(
                    pass,
                    &[settings, &self.ranges, offsets, kept, tallies, &self.draws],
                    1,
                );
            }
        }
    }
}

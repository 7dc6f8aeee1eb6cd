//! Culls one page of shapes: chunk cull, flags, block scan, compaction, draw arguments.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::DrawArguments;
use mapsieve_core::Result;
use mapsieve_mesh::CHUNK_PARTS;

use super::stage::ChunkOffsets;
use super::{Cull, CullSettings, DrawRange, PrimitiveStyle, Stage, Strategy, WorkItem, shader};
use crate::store::Page;

#[derive(Clone, Copy)]
pub struct CullInputs<'a> {
    pub page: &'a Page,
    pub windows: &'a wgpu::Buffer,
    /// The paints and classes of features. One whose paint or class is 0 is left out.
    pub tables: &'a wgpu::Buffer,
    pub frame_counts: &'a wgpu::Buffer,
}

/// The buffers that have an entry for each work item.
struct Lists {
    items: Buffer,
    kept: Buffer,
    flags: Buffer,
}

impl Lists {
    fn new(gpu: &Gpu, slots: u32, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            items: gpu.storage::<WorkItem>("work items", slots)?,
            kept: gpu.storage::<u32>("kept chunks", 1 + slots)?,
            flags: gpu.storage::<u32>("flags", strategy.flag_words(u64::from(slots * CHUNK_PARTS)))?,
        })
    }
}

pub struct ShapeCullPass {
    strategy: Strategy,
    max_groups: u32,
    item_count: u32,
    lists: Lists,
    pub chunks: ChunkOffsets,
    settings: Buffer,
    ranges: Buffer,
    /// The address and the window of each surviving primitive.
    pub survivors: Buffer,
    pub primitive_styles: Buffer,
    /// The arguments of a `draw_indirect` for each range.
    pub draws: Buffer,
    cull_chunks: Kernel,
    flag: Kernel,
    compact: Kernel,
    write_arguments: Kernel,
}

impl ShapeCullPass {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        let kernel = |name| Kernel::new(gpu, &strategy.applied_to(shader(name)));
        Ok(Self {
            strategy,
            max_groups: gpu.caps.striding_groups,
            item_count: 0,
            lists: Lists::new(gpu, 1, strategy)?,
            chunks: ChunkOffsets::new(gpu, 1, strategy.cull)?,
            settings: gpu.uniform("cull settings", &CullSettings::default())?,
            ranges: gpu.storage::<DrawRange>("draw ranges", 1_u32)?,
            survivors: gpu.storage::<u32>("survivor list", 2_u32)?,
            primitive_styles: gpu.storage::<PrimitiveStyle>("the survivors' paints", 1_u32)?,
            draws: gpu.arguments::<DrawArguments>("draw arguments")?,
            cull_chunks: kernel("passes/cull_chunks"),
            flag: kernel("passes/flag_shapes"),
            compact: kernel("passes/compact_shapes"),
            write_arguments: kernel("passes/write_arguments"),
        })
    }

    pub fn set_items(&mut self, gpu: &Gpu, items: &[WorkItem]) -> Result<()> {
        self.item_count = items.len() as u32;
        if self.item_count >= self.chunks.len {
            let len = self.item_count + self.item_count / 2 + 1;
            (self.lists, self.chunks) =
                (Lists::new(gpu, len, self.strategy)?, ChunkOffsets::new(gpu, len, self.strategy.cull)?);
        }
        gpu.write(&self.lists.items, items);
        Ok(())
    }

    /// Fills in the settings' counts, and allocates `settings.capacity` survivors if a binding has it.
    pub fn set_draws(&mut self, gpu: &Gpu, ranges: &[DrawRange], settings: CullSettings) -> Result<()> {
        let draws = ranges.len() as u32;
        let capacity = settings.capacity.min(Self::max_capacity(gpu));
        gpu.grow::<[u32; 2]>(&mut self.survivors, "the survivor list", capacity)?;
        let styled = capacity * settings.has_primitive_styles;
        gpu.grow::<PrimitiveStyle>(&mut self.primitive_styles, "the survivors' paints", styled)?;
        gpu.fill(&mut self.ranges, "draw ranges", ranges)?;
        gpu.grow::<DrawArguments>(&mut self.draws, "draw arguments", draws)?;

        if self.strategy.cull == Cull::Atomic {
            gpu.write(
                &self.chunks.offsets,
                &ranges.iter().map(|range| range.first_place).collect::<Vec<_>>(),
            );
        }
        let skip_chunks = self.strategy.skips_chunks.into();
        let settings = CullSettings { items: self.item_count, skip_chunks, draws, capacity, ..settings };
        gpu.write(&self.settings, &[settings]);
        Ok(())
    }

    pub fn max_capacity(gpu: &Gpu) -> u32 {
        (gpu.caps.binding_bytes / size_of::<PrimitiveStyle>() as u64) as u32
    }

    /// Records one stage. A frame records each stage for all its pages before the next stage.
    pub fn record(&mut self, stage: Stage, pass: &mut wgpu::ComputePass<'_>, inputs: CullInputs<'_>) {
        let CullInputs { page, windows, tables, frame_counts } = inputs;
        let groups = self.item_count.min(self.max_groups);
        let (Lists { items, kept, flags }, ChunkOffsets { len, counts, offsets, .. }) =
            (&self.lists, &self.chunks);
        let (settings, words, styles) = (&*self.settings, &page.words, &self.primitive_styles);
        match stage {
            Stage::Chunks => {
                let groups = len.div_ceil(self.strategy.lanes);
                self.cull_chunks.run(pass, &[settings, items, windows, counts, kept], groups);
            }
            Stage::Flags => {
                let buffers = [kept, items, windows, words, tables, flags, counts, frame_counts];
                self.flag.run_row(pass, &buffers, groups);
            }
            Stage::Scan => self.chunks.record(pass),
            Stage::Compact => {
                let buffers = [settings, kept, flags, offsets, items, words, &self.survivors, tables, styles];
                self.compact.run_row(pass, &buffers, groups);
            }
            Stage::Arguments => {
                let buffers = [settings, &self.ranges, offsets, kept, frame_counts, &self.draws];
                self.write_arguments.run(pass, &buffers, 1);
            }
        }
    }
}

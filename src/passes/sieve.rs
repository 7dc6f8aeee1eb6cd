//! The chain that sifts one page: chunk cull, flags, block scan, compaction, draw arguments.

use super::{DrawRange, SieveSettings, WorkItem, shader};
use crate::batch::{CHUNK_PARTS, CHUNK_POINTS};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Kernel};
use crate::primitives::{LANES, Scan};
use crate::store::Page;

const _: () = assert!(CHUNK_PARTS == LANES && CHUNK_POINTS == 16 * LANES);

/// Workgroups that share the kept chunks: about two for each that a large GPU runs at once.
const STRIDING_GROUPS: u32 = 2048;

/// What a page holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Elements {
    /// A survivor is a point's index.
    Points,
    /// A survivor is a primitive's address and its window.
    Shapes,
}

impl Elements {
    fn survivor_words(self) -> u32 {
        if self == Self::Points { 1 } else { 2 }
    }
}

#[derive(Clone, Copy)]
pub enum Stage {
    Chunks,
    Flags,
    Scan,
    Compact,
    Arguments,
}

impl Stage {
    pub const ALL: [(Self, &'static str); 5] = [
        (Self::Chunks, "chunk cull"),
        (Self::Flags, "flag"),
        (Self::Scan, "scan"),
        (Self::Compact, "compact"),
        (Self::Arguments, "arguments"),
    ];
}

#[derive(Clone, Copy)]
pub struct SieveInputs<'a> {
    pub page: &'a Page,
    pub windows: &'a wgpu::Buffer,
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
    fn new(gpu: &Gpu, elements: Elements, slots: u32) -> Result<Self> {
        let chunk = if elements == Elements::Points { CHUNK_POINTS } else { CHUNK_PARTS };
        Ok(Self {
            slots,
            items: gpu.storage::<WorkItem>("work items", slots)?,
            kept: gpu.storage::<u32>("kept chunks", 1 + slots)?,
            flags: gpu.storage::<u32>("flags", slots * (chunk / 32))?,
            counts: gpu.storage::<u32>("block counts", slots)?,
            offsets: gpu.storage::<u32>("block offsets", slots)?,
            scan: Scan::new(gpu, slots)?,
        })
    }
}

pub struct Sieve {
    elements: Elements,
    item_count: u32,
    lists: Lists,
    settings: Buffer,
    ranges: Buffer,
    pub survivors: Buffer,
    /// The arguments of a `draw_indirect` for each range.
    pub draws: Buffer,
    /// The arguments of the draw that shades a crowded layer, and how many chunks it accumulates.
    pub crowded: Buffer,
    cull_chunks: Kernel,
    flag: Kernel,
    compact: Kernel,
    write_arguments: Kernel,
}

impl Sieve {
    /// Bytes of one draw's arguments.
    pub const DRAW_BYTES: u64 = 16;

    pub fn new(gpu: &Gpu, elements: Elements) -> Result<Self> {
        let kernel = |name| Kernel::new(gpu, &shader(name));
        let (flag, compact) = match elements {
            Elements::Points => ("passes/flag_points", "passes/compact_points"),
            Elements::Shapes => ("passes/flag_shapes", "passes/compact_shapes"),
        };
        Ok(Self {
            elements,
            item_count: 0,
            lists: Lists::new(gpu, elements, 1)?,
            settings: gpu.uniform("sieve settings", &SieveSettings::default())?,
            ranges: gpu.storage::<DrawRange>("draw ranges", 1_u32)?,
            survivors: gpu.storage::<u32>("survivor list", 2_u32)?,
            draws: gpu.arguments("draw arguments", 4)?,
            crowded: gpu.arguments("accumulation arguments", 5)?,
            cull_chunks: kernel("passes/cull_chunks"),
            flag: kernel(flag),
            compact: kernel(compact),
            write_arguments: kernel("passes/write_arguments"),
        })
    }

    pub fn set_items(&mut self, gpu: &Gpu, items: &[WorkItem]) -> Result<()> {
        self.item_count = items.len() as u32;
        if self.item_count >= self.lists.slots {
            // The items of shapes change with the view; those of points never do.
            let spare = if self.elements == Elements::Shapes { self.item_count / 2 } else { 0 };
            self.lists = Lists::new(gpu, self.elements, self.item_count + spare + 1)?;
        }
        gpu.write(&self.lists.items, items);
        Ok(())
    }

    /// Fills in the settings' counts, and makes room for `settings.capacity` survivors if a binding has it.
    pub fn set_draws(&mut self, gpu: &Gpu, ranges: &[DrawRange], settings: SieveSettings) -> Result<()> {
        let draws = ranges.len() as u32;
        let capacity = settings.capacity.min(Self::max_capacity(gpu, self.elements));
        gpu.grow::<u32>(&mut self.survivors, "the survivor list", capacity * self.elements.survivor_words())?;
        gpu.grow::<DrawRange>(&mut self.ranges, "draw ranges", draws)?;
        gpu.grow::<[u32; 4]>(&mut self.draws, "draw arguments", draws)?;
        gpu.write(&self.ranges, ranges);
        gpu.write(&self.settings, &[SieveSettings { items: self.item_count, draws, capacity, ..settings }]);
        Ok(())
    }

    pub fn max_capacity(gpu: &Gpu, elements: Elements) -> u32 {
        (gpu.caps.binding_bytes / 4) as u32 / elements.survivor_words()
    }

    /// The list of kept chunks and their flags, which outlive the chain until the next frame.
    pub(super) fn flagged(&self) -> [&wgpu::Buffer; 2] {
        [&self.lists.kept, &self.lists.flags]
    }

    pub(super) fn items(&self) -> &wgpu::Buffer {
        &self.lists.items
    }

    /// Checks the last frame's scan.
    pub fn verify(&self) -> Result<()> {
        self.lists.scan.verify(&self.lists.counts, &self.lists.offsets)
    }

    pub(super) fn striding_groups(&self) -> u32 {
        self.item_count.min(STRIDING_GROUPS)
    }

    /// A frame records each stage for all its pages before the next stage.
    pub fn record(&mut self, stage: Stage, pass: &mut wgpu::ComputePass<'_>, inputs: SieveInputs<'_>) {
        let SieveInputs { page, windows, tallies } = inputs;
        let groups = self.striding_groups();
        let Lists { slots, items, kept, flags, counts, offsets, scan } = &mut self.lists;
        let (settings, words, survivors) = (&self.settings, &page.words, &self.survivors);
        match stage {
            Stage::Chunks => {
                self.cull_chunks.run(pass, &[settings, items, windows, counts, kept], slots.div_ceil(LANES))
            }
            Stage::Flags => {
                // Something must be bound even where no mask is read.
                let mask = page.lasting_mask.as_ref().unwrap_or(words);
                self.flag.run_row(
                    pass,
                    &[settings, kept, items, windows, words, mask, flags, counts, tallies],
                    groups,
                );
            }
            Stage::Scan => scan.record(pass, counts, offsets),
            Stage::Compact if self.elements == Elements::Points => {
                self.compact.run_row(pass, &[settings, kept, flags, offsets, tallies, survivors], groups);
            }
            Stage::Compact => {
                self.compact.run_row(pass, &[settings, kept, flags, offsets, items, words, survivors], groups)
            }
            Stage::Arguments => {
                self.write_arguments.run(
                    pass,
                    &[settings, &self.ranges, offsets, kept, tallies, &self.draws, &self.crowded],
                    1,
                );
            }
        }
    }
}

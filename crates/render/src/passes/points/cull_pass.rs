//! The chain that sifts a layer of points: chunk cull, flags, scan, compaction, draw arguments.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel, gpu_struct};
use mapsieve_compute::primitives::{LANES, Scan};
use mapsieve_core::Result;
use mapsieve_mesh::CHUNK_POINTS;

use super::{PerPage, PointView, shader};
use crate::passes::{Cull, Stage, Strategy};
use crate::store::PointSet;

const _: () = assert!(CHUNK_POINTS == 16 * LANES);

gpu_struct! {
    pub struct PointSettings {
        /// The box that survivors lie in.
        origin: [u32; 2],
        span: [u32; 2],
        chunks: u32,
        /// 0 makes every chunk straddle.
        skip_chunks: u32,
        /// Whether the layer has a lasting mask.
        masked: u32,
        /// Chunks whose leaves are all smaller than this are not read.
        pixel_units: u32,
        level: u32,
        layer_counts: u32,
        /// With more survivors than this, they are accumulated and not listed.
        marker_limit: u32,
        copies: u32,
        /// Whether the host has counted the chunks that are needed but absent, and what it found.
        cpu_counts: u32,
        cpu_counts_survivors: u32,
    }
}

impl From<&PointView> for PointSettings {
    fn from(view: &PointView) -> Self {
        let PointView { origin, span, pixel_units, level, layer_counts, copies, .. } = *view;
        let marker_limit = view.list_limit();
        Self {
            origin,
            span,
            skip_chunks: 1,
            pixel_units,
            level,
            layer_counts,
            marker_limit,
            copies,
            ..Default::default()
        }
    }
}

/// The buffers that have an entry for each chunk.
struct Lists {
    /// Always more than the chunks, so that the last offset is the total.
    len: u32,
    listed: Buffer,
    counts: Buffer,
    offsets: Buffer,
    scan: Scan,
}

impl Lists {
    fn new(gpu: &Gpu, len: u32) -> Result<Self> {
        Ok(Self {
            len,
            listed: gpu.storage::<[u32; 2]>("kept chunks", 1 + len)?,
            counts: gpu.storage::<u32>("block counts", len)?,
            offsets: gpu.storage::<u32>("block offsets", len)?,
            scan: Scan::new(gpu, len)?,
        })
    }
}

pub struct PointCullPass {
    strategy: Strategy,
    most_groups: u32,
    settings: PointSettings,
    uniform: Buffer,
    lists: Lists,
    pub(super) flags: Buffer,
    /// If there is one, a point survives only where its bit is set.
    pub mask: Option<wgpu::Buffer>,
    /// Each is its chunk times [`CHUNK_POINTS`], plus its place there.
    pub survivors: Buffer,
    /// `Verdict` in `shared/listed.wgsl`.
    pub verdict: Buffer,
    cull: Kernel,
    flag: PerPage,
    compact: Kernel,
    write_verdict: Kernel,
}

impl PointCullPass {
    /// The bytes in the verdict at which the arguments of the two draws start.
    pub const DISCS_OFFSET: u64 = 0;
    pub const SHADE_OFFSET: u64 = 16;

    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        let settings = PointSettings::default();
        let shader = |name| strategy.applied_to(shader(name));
        Ok(Self {
            strategy,
            most_groups: gpu.caps.striding_groups,
            settings,
            uniform: gpu.uniform("point settings", &settings)?,
            lists: Lists::new(gpu, 1)?,
            flags: gpu.storage::<u32>("flags", 1_u32)?,
            mask: None,
            survivors: gpu.storage::<u32>("the survivor list", 1_u32)?,
            verdict: gpu.arguments("draw arguments", 11)?,
            cull: Kernel::new(gpu, &shader("points/cull")),
            flag: PerPage::new(shader("points/flag")),
            compact: Kernel::new(gpu, &shader("points/compact")),
            write_verdict: Kernel::new(gpu, &shader("points/write_verdict")),
        })
    }

    /// Fills in what the settings say of `set`.
    pub fn prepare(&mut self, gpu: &Gpu, set: &PointSet, settings: PointSettings) -> Result<()> {
        let chunks = set.chunks().len() as u32;
        self.settings = PointSettings { chunks, masked: self.mask.is_some().into(), ..settings };
        if !(chunks + 1..=chunks + chunks / 2 + 1).contains(&self.lists.len) {
            // A layer that has grown is still loading.
            let spare = if self.lists.len > 1 { chunks / 4 } else { 0 };
            self.lists = Lists::new(gpu, chunks + spare + 1)?;
        }
        let words = self.strategy.flag_words(set.slots.len() as u64 * u64::from(CHUNK_POINTS));
        gpu.grow::<u32>(&mut self.flags, "flags", words.try_into().unwrap_or(u32::MAX))?;
        let capacity = self.capacity();
        gpu.grow::<u32>(&mut self.survivors, "the survivor list", capacity)?;
        gpu.write(&self.uniform, &[self.settings]);
        self.flag.resize(gpu, set.slots.pages.len(), |page| [page, 1], None)
    }

    /// The most survivors that it lists.
    pub fn capacity(&self) -> u32 {
        self.settings.marker_limit.min(self.settings.chunks.saturating_mul(CHUNK_POINTS))
    }

    /// The list of kept chunks, which outlives the chain until the next frame.
    pub(super) fn listed(&self) -> &wgpu::Buffer {
        &self.lists.listed
    }

    /// Something must be bound even where no mask is read.
    pub(super) fn bound_mask<'a>(&'a self, set: &'a PointSet) -> &'a wgpu::Buffer {
        self.mask.as_ref().unwrap_or(&set.slot_table)
    }

    pub(super) fn striding_groups(&self) -> u32 {
        self.settings.chunks.min(self.most_groups)
    }

    /// Checks the last frame's scan.
    pub fn verify(&self) -> Result<()> {
        if self.strategy.cull == Cull::Atomic {
            return Ok(());
        }
        self.lists.scan.verify(&self.lists.counts, &self.lists.offsets)
    }

    pub fn record(
        &mut self,
        stage: Stage,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        tallies: &wgpu::Buffer,
    ) {
        let (groups, mask) = (self.striding_groups(), &self.bound_mask(set).clone());
        let Self { uniform, flags, lists: Lists { len, listed, counts, offsets, scan }, .. } = self;
        match stage {
            Stage::Chunks => {
                self.cull.run(
                    pass,
                    &[uniform, &set.table, &set.slot_table, counts, listed, tallies, mask],
                    len.div_ceil(self.strategy.lanes),
                );
            }
            Stage::Flags => {
                for (flag, page) in self.flag.uses.iter_mut().zip(&set.slots.pages) {
                    flag.kernel.run_row(
                        pass,
                        &[uniform, &flag.uniform, listed, &set.table, page, mask, flags, counts, tallies],
                        groups,
                    );
                }
            }
            Stage::Scan if self.strategy.cull == Cull::Atomic => {}
            Stage::Scan => scan.record(pass, counts, offsets),
            Stage::Compact => {
                self.compact.run_row(
                    pass,
                    &[uniform, listed, flags, offsets, &self.survivors, mask, counts, tallies],
                    groups,
                );
            }
            Stage::Arguments => {
                self.write_verdict.run(pass, &[uniform, offsets, listed, tallies, &self.verdict], 1);
            }
        }
    }
}

//! Crowded points: added to counters in compute, which then become colours or one disc for each cell.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::{Clear, LANES, Scan, Selection};
use mapsieve_core::Result;
use mapsieve_style::PointMode;

use super::{CpuCounts, Marks, PerPage, PointAttributes, PointCullPass, PointView, shader};
use crate::passes::Strategy;
use crate::store::PointSet;

/// Counters that one lane measures.
const ITEMS: u32 = 16;

/// Lanes that share the leaves of a chunk.
const TEAM: u32 = 16;

/// The classes of `shared/histogram.wgsl`, and one more for their total.
pub(super) const CLASSES: u32 = 257;

struct Shading {
    histogram: Buffer,
    below: Buffer,
    clear: Clear,
    measure: Kernel,
    scan: Scan,
    shade: Kernel,
}

struct Thinning {
    cells: u32,
    occupied: Buffer,
    select: Selection,
    place: Kernel,
}

/// What the kernels are compiled for. A software adapter pays for every branch, taken or not.
#[derive(Clone, Copy, PartialEq)]
struct Variant {
    mode: u32,
    masked: u32,
    has_styles: bool,
}

impl Variant {
    fn of(view: &PointView) -> Self {
        Self { mode: view.mode, masked: view.masked, has_styles: view.planes > 1 }
    }
}

/// Shades follow from the histogram of a whole picture, so one that is drawn in parts is gone over twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sweep {
    /// A whole picture, or its first part.
    #[default]
    First,
    /// A further part, which adds to the histogram.
    Further,
    /// A part that is drawn with the histogram as it stands.
    Again,
}

pub struct Raster {
    pub sweep: Sweep,
    pub counters: Buffer,
    /// For each pixel of the picture, premultiplied.
    pub colors: Buffer,
    view: PointView,
    /// Absent while the counters start from the host's.
    clear: Option<Clear>,
    variant: Variant,
    accumulate: PerPage,
    add_leaves: PerPage,
    shading: Shading,
    /// Takes the place of the shading in markers mode.
    thinning: Option<Thinning>,
}

impl Raster {
    pub fn new(gpu: &Gpu, view: &PointView, strategy: Strategy) -> Result<Self> {
        let variant @ Variant { mode, masked, has_styles } = Variant::of(view);
        let adding = |name| shader(name).constant("MASKED", masked);
        let sink = if has_styles { "points/sink_tones" } else { "points/sink_counts" };
        Ok(Self {
            sweep: Sweep::First,
            counters: gpu.storage::<u32>("pixel counters", 1_u32)?,
            colors: gpu.storage::<u32>("shaded counters", 1_u32)?,
            view: PointView::default(),
            clear: None,
            variant,
            accumulate: PerPage::new(strategy.flags_in(adding("points/accumulate")).with(sink)),
            add_leaves: PerPage::new(adding("points/add_leaves").with(sink).constant("TEAM", TEAM)),
            shading: Shading {
                histogram: gpu.storage::<u32>("the histogram of counts", CLASSES)?,
                below: gpu.storage::<u32>("the ranks of counts", CLASSES)?,
                clear: Clear::new(gpu),
                measure: Kernel::new(gpu, &shader("points/measure").constant("ITEMS", ITEMS)),
                scan: Scan::new(gpu, CLASSES)?,
                shade: Kernel::new(
                    gpu,
                    &shader("points/shade").constant("MODE", mode).constant("HAS_STYLES", has_styles.into()),
                ),
            },
            thinning: None,
        })
    }

    pub fn suits(&self, view: &PointView) -> bool {
        self.variant == Variant::of(view)
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        set: &PointSet,
        view: &PointView,
        point_attributes: &PointAttributes,
        cpu_counts: Option<&CpuCounts>,
    ) -> Result<()> {
        self.view = *view;
        gpu.grow::<u32>(
            &mut self.counters,
            "counting points for each pixel",
            view.counters().saturating_mul(view.planes),
        )?;
        let words = self.counters.size() as usize / 4;
        let cells = words as u32 / view.planes;
        self.thinning.take_if(|thinning| !view.is(PointMode::Markers) || thinning.cells != cells);
        if !view.is(PointMode::Markers) {
            let pixels = self.pixels();
            gpu.grow::<u32>(&mut self.colors, "shading points for each pixel", pixels)?;
        } else if self.thinning.is_none() {
            self.thinning = Some(Thinning {
                cells,
                occupied: gpu.storage::<u32>("occupied cells", cells)?,
                select: Selection::new(
                    gpu,
                    cells,
                    |shader| shader.declare::<PointView>().with("points/keep_occupied"),
                    |shader| shader.with("primitives/value_index"),
                )?,
                place: Kernel::new(
                    gpu,
                    &shader("points/place_cells").constant("HAS_STYLES", self.variant.has_styles.into()),
                ),
            });
        }
        if let Some(CpuCounts { counters, .. }) = cpu_counts {
            self.clear = None;
            gpu.write(&self.counters, &[counters, &vec![0; words - counters.len()][..]].concat());
        } else {
            self.clear.get_or_insert_with(|| Clear::new(gpu));
        }
        let (styles, chunks) = (point_attributes.style_code_pages(), set.summary_chunks());
        self.accumulate.resize(gpu, set.slots.pages.len(), |page| [page, 1], styles)?;
        self.add_leaves.resize(gpu, set.summaries.len(), |page| [page * chunks, chunks], styles)
    }

    fn pixels(&self) -> u32 {
        self.view.size[0] as u32 * self.view.size[1] as u32
    }

    /// Follows the sieve's last stage, which decides whether anything is accumulated.
    pub fn accumulate(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        cull_pass: &PointCullPass,
        [view, tallies]: [&wgpu::Buffer; 2],
    ) {
        let (verdict, listed, counters) = (&cull_pass.verdict, cull_pass.listed(), &self.counters);
        if let Some(clear) = &mut self.clear {
            clear.record(pass, counters);
        }
        let mask = cull_pass.bound_mask(set);
        for own in &mut self.accumulate.uses {
            let page = &set.slots.pages[own.page];
            let mut buffers =
                vec![view, &own.uniform, verdict, listed, &set.table, &cull_pass.flags, page, counters, mask];
            buffers.extend(own.codes.as_ref().map(|styles| &styles.0));
            own.kernel.run_row(pass, &buffers, cull_pass.striding_groups());
        }
        let groups = cull_pass.striding_groups().min((set.chunks().len() as u32).div_ceil(LANES / TEAM));
        for own in &mut self.add_leaves.uses {
            let leaves = &set.summaries[own.page];
            let mut buffers =
                vec![view, &own.uniform, verdict, listed, &set.table, leaves, counters, tallies, mask];
            buffers.extend(own.codes.as_ref().map(|styles| &styles.0));
            own.kernel.run_row(pass, &buffers, groups);
        }
    }

    /// Turns the counters into colours, or in markers mode into `marks`.
    pub fn resolve(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        cull_pass: &PointCullPass,
        marks: &Marks,
        [view, tallies]: [&wgpu::Buffer; 2],
    ) {
        let (counters, count, pixels) = (&self.counters, self.view.counters(), self.pixels());
        if let Some(Thinning { occupied, select, place, .. }) = &mut self.thinning {
            select.record(pass, &[counters, view], &[], occupied);
            let buffers = [
                view,
                counters,
                occupied,
                &select.arguments,
                &marks.places,
                &cull_pass.verdict,
                tallies,
                &marks.palette,
            ];
            return place.run(pass, &buffers, count.div_ceil(LANES));
        }
        let Shading { histogram, below, clear, measure, scan, shade } = &mut self.shading;
        if self.sweep == Sweep::First {
            clear.record(pass, histogram);
        }
        if self.sweep != Sweep::Again {
            measure.run(pass, &[view, counters, tallies, histogram], count.div_ceil(LANES * ITEMS));
        }
        scan.record(pass, histogram, below);
        shade.run(
            pass,
            &[view, &cull_pass.verdict, counters, tallies, below, &self.colors, &marks.palette, histogram],
            pixels.div_ceil(LANES),
        );
    }
}

//! Crowded points: added to counters in compute, which then become colours or one disc for each cell.

use super::{Marks, PerPage, PointMode, PointSieve, PointView, Spilled, shader};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Kernel};
use crate::primitives::{Clear, LANES, Scan, Selection};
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

pub struct Raster {
    pub counters: Buffer,
    /// For each pixel of the picture, premultiplied.
    pub colors: Buffer,
    view: PointView,
    /// Absent while the counters start from the host's.
    clear: Option<Clear>,
    accumulate: PerPage,
    add_leaves: PerPage,
    shading: Shading,
    /// Takes the place of the shading in markers mode.
    thinning: Option<Thinning>,
}

impl Raster {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            counters: gpu.storage::<u32>("pixel counters", 1_u32)?,
            colors: gpu.storage::<u32>("shaded counters", 1_u32)?,
            view: PointView::default(),
            clear: None,
            accumulate: PerPage::new(shader("points/accumulate")),
            add_leaves: PerPage::new(shader("points/add_leaves").constant("TEAM", TEAM)),
            shading: Shading {
                histogram: gpu.storage::<u32>("the histogram of counts", CLASSES)?,
                below: gpu.storage::<u32>("the ranks of counts", CLASSES)?,
                clear: Clear::new(gpu),
                measure: Kernel::new(gpu, &shader("points/measure").constant("ITEMS", ITEMS)),
                scan: Scan::new(gpu, CLASSES)?,
                shade: Kernel::new(gpu, &shader("points/shade")),
            },
            thinning: None,
        })
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        set: &PointSet,
        view: &PointView,
        spilled: Option<&Spilled>,
    ) -> Result<()> {
        self.view = *view;
        gpu.grow::<u32>(&mut self.counters, "counting points for each pixel", view.counters())?;
        let cells = (self.counters.size() / 4) as u32;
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
                    |shader| shader.with("primitives/keep_flagged"),
                    |shader| shader.with("primitives/value_index"),
                )?,
                place: Kernel::new(gpu, &shader("points/place_cells")),
            });
        }
        if let Some(Spilled { counters, .. }) = spilled {
            self.clear = None;
            gpu.write(&self.counters, &[counters, &vec![0; cells as usize - counters.len()][..]].concat());
        } else {
            self.clear.get_or_insert_with(|| Clear::new(gpu));
        }
        self.accumulate.resize(gpu, set.slots.pages.len(), 1)?;
        self.add_leaves.resize(gpu, set.summaries.len(), set.summary_chunks())
    }

    fn pixels(&self) -> u32 {
        self.view.size[0] as u32 * self.view.size[1] as u32
    }

    /// Follows the sieve's last stage, which decides whether anything is accumulated.
    pub fn accumulate(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        sieve: &PointSieve,
        [view, tallies]: [&wgpu::Buffer; 2],
    ) {
        let (verdict, listed, counters) = (&sieve.verdict, sieve.listed(), &self.counters);
        if let Some(clear) = &mut self.clear {
            clear.record(pass, counters);
        }
        for ((kernel, number), page) in self.accumulate.uses.iter_mut().zip(&set.slots.pages) {
            let buffers = [view, number, verdict, listed, &set.table, &sieve.flags, page, counters];
            kernel.run_row(pass, &buffers, sieve.striding_groups());
        }
        let groups = sieve.striding_groups().min((set.chunks().len() as u32).div_ceil(LANES / TEAM));
        for ((kernel, range), leaves) in self.add_leaves.uses.iter_mut().zip(&set.summaries) {
            kernel.run_row(
                pass,
                &[view, range, verdict, listed, &set.table, leaves, counters, tallies],
                groups,
            );
        }
    }

    /// Turns the counters into colours, or in markers mode into `marks`.
    pub fn resolve(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        sieve: &PointSieve,
        marks: &Marks,
        [view, tallies]: [&wgpu::Buffer; 2],
    ) {
        let (counters, count, pixels) = (&self.counters, self.view.counters(), self.pixels());
        if let Some(Thinning { occupied, select, place, .. }) = &mut self.thinning {
            select.record(pass, &[counters], &[], occupied);
            let buffers =
                [view, counters, occupied, &select.arguments, &marks.places, &sieve.verdict, tallies];
            return place.run(pass, &buffers, count.div_ceil(LANES));
        }
        let Shading { histogram, below, clear, measure, scan, shade } = &mut self.shading;
        clear.record(pass, histogram);
        measure.run(pass, &[view, counters, tallies, histogram], count.div_ceil(LANES * ITEMS));
        scan.record(pass, histogram, below);
        shade.run(
            pass,
            &[view, &sieve.verdict, counters, tallies, below, &self.colors],
            pixels.div_ceil(LANES),
        );
    }
}

//! Adds crowded points to counters in compute, and turns those into colours or into one marker for each cell.

use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::{Clear, LANES, Scan};
use mapsieve_compute::spatial::OccupiedCells;
use mapsieve_core::Result;
use mapsieve_style::PointMode;

use super::layout::{CLASSES, PointPage, shader};
use super::paged::{PageDispatch, PagedKernel};
use super::{CpuCounts, CulledPoints, Markers, PointAttributes, PointCullPass, PointView};
use crate::passes::Strategy;
use crate::store::PointSet;

/// Counters that one lane measures.
const ITEMS: u32 = 16;

/// Lanes that share the leaves of a chunk.
const TEAM: u32 = 16;

// The measuring pass gives each class of the histogram to one lane.
const _: () = assert!(CLASSES == LANES);

struct Shading {
    histogram: Buffer,
    below: Buffer,
    clear: Clear,
    measure: Kernel,
    scan: Scan,
    shade: Kernel,
}

/// Turns each occupied cell into one marker.
struct CellMarkers {
    max_cells: u32,
    occupied: OccupiedCells,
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

/// Which pass over a picture a frame is. Shades follow from the histogram of a whole picture, so one that is
/// drawn in parts is gone over twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HistogramPass {
    /// A whole picture, or its first part.
    #[default]
    First,
    /// A further part, which adds to the histogram.
    Add,
    /// A part that is drawn with the histogram as it stands.
    Reuse,
}

pub struct PointRasterizer {
    pub histogram_pass: HistogramPass,
    pub counters: Buffer,
    /// The premultiplied colour of each pixel of the picture.
    pub colors: Buffer,
    view: PointView,
    /// `None` while the counters start from the CPU's counts.
    clear: Option<Clear>,
    variant: Variant,
    accumulate: PagedKernel,
    /// One reads the style code of each point, and the other that of each leaf. Only one has dispatches.
    add_leaves: [PagedKernel; 2],
    shading: Shading,
    /// Takes the place of the shading in markers mode.
    thinning: Option<CellMarkers>,
}

impl PointRasterizer {
    pub fn new(gpu: &Gpu, view: &PointView, strategy: Strategy) -> Result<Self> {
        let variant @ Variant { mode, masked, has_styles } = Variant::of(view);
        let adding = |name| shader(name).constant("MASKED", masked);
        let sink = if has_styles { "points/sink_styles" } else { "points/sink_counts" };
        let shade = shader("points/shade").constant("MODE", mode).constant("HAS_STYLES", has_styles);
        Ok(Self {
            histogram_pass: HistogramPass::First,
            counters: gpu.storage::<u32>("pixel counters", 1_u32)?,
            colors: gpu.storage::<u32>("shaded counters", 1_u32)?,
            view: PointView::default(),
            clear: None,
            variant,
            accumulate: PagedKernel::new(strategy.flags_in(adding("points/accumulate")).with(sink)),
            add_leaves: [sink, "points/sink_leaf_styles"]
                .map(|sink| PagedKernel::new(adding("points/add_leaves").with(sink).constant("TEAM", TEAM))),
            shading: Shading {
                histogram: gpu.storage::<u32>("the histogram of counts", CLASSES + 1)?,
                below: gpu.storage::<u32>("the ranks of counts", CLASSES + 1)?,
                clear: Clear::new(gpu),
                measure: Kernel::new(gpu, &shader("points/measure").constant("ITEMS", ITEMS)),
                scan: Scan::new(gpu, CLASSES + 1)?,
                shade: Kernel::new(gpu, &shade),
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
        attributes: &PointAttributes,
        cpu_counts: Option<&CpuCounts>,
    ) -> Result<()> {
        self.view = *view;
        let counters = view.counters().saturating_mul(view.planes);
        gpu.grow::<u32>(&mut self.counters, "counting points for each pixel", counters)?;
        let words = self.counters.size() as usize / 4;
        let max_cells = words as u32 / view.planes;
        self.thinning.take_if(|thinning| !view.is(PointMode::Markers) || thinning.max_cells != max_cells);
        if !view.is(PointMode::Markers) {
            let pixels = self.pixels();
            gpu.grow::<u32>(&mut self.colors, "shading points for each pixel", pixels)?;
        } else if self.thinning.is_none() {
            let place = shader("points/place_thinned").constant("HAS_STYLES", self.variant.has_styles);
            let occupied = OccupiedCells::of_counters(gpu, max_cells)?;
            self.thinning = Some(CellMarkers { max_cells, occupied, place: Kernel::new(gpu, &place) });
        }
        self.thinning.iter().for_each(|thinning| thinning.occupied.set_grid(gpu, view.grid));
        if let Some(CpuCounts { counters, .. }) = cpu_counts {
            self.clear = None;
            gpu.write(&self.counters, &[counters, &vec![0; words - counters.len()][..]].concat());
        } else {
            self.clear.get_or_insert_with(|| Clear::new(gpu));
        }
        let (styles, chunks) = (attributes.styles.as_deref(), set.summary_chunks());
        self.accumulate.resize_for_points(gpu, set, styles)?;
        let leaf_page = |page| PointPage { first: page * chunks, count: chunks, ..Default::default() };
        let leaf_codes = attributes.leaf_codes().map(|codes| &codes.pages);
        self.add_leaves[usize::from(leaf_codes.is_none())].dispatches.clear();
        let codes = leaf_codes.or(styles.map(|styles| &styles.pages));
        self.add_leaves[usize::from(leaf_codes.is_some())].resize(gpu, set.summaries.len(), leaf_page, codes)
    }

    fn pixels(&self) -> u32 {
        let [width, height] = self.view.transform.target_size;
        width as u32 * height as u32
    }

    /// Adds the points to the counters, if the cull's last stage has found them too crowded to list.
    pub fn accumulate(&mut self, pass: &mut wgpu::ComputePass<'_>, points: CulledPoints<'_>) {
        let CulledPoints { set, cull_pass, view, frame_counts } = points;
        let PointCullPass { cull_result, listed, flags, .. } = cull_pass;
        let (counters, table, mask) = (&self.counters, &set.table, cull_pass.bound_mask(set));
        self.clear.iter_mut().for_each(|clear| clear.record(pass, counters));
        for PageDispatch { kernel, uniform, page, codes, .. } in &mut self.accumulate.dispatches {
            let positions = &set.slots.pages[*page];
            let mut buffers =
                vec![view, uniform, cull_result, listed, table, flags, positions, counters, mask];
            buffers.extend(&*codes);
            kernel.run_row(pass, &buffers, cull_pass.striding_groups());
        }
        let groups = cull_pass.striding_groups().min((set.chunks().len() as u32).div_ceil(LANES / TEAM));
        for PageDispatch { kernel, uniform, page, codes, .. } in
            self.add_leaves.iter_mut().flat_map(|kernel| &mut kernel.dispatches)
        {
            let leaves = &set.summaries[*page];
            let mut buffers =
                vec![view, uniform, cull_result, listed, table, leaves, counters, frame_counts, mask];
            buffers.extend(&*codes);
            kernel.run_row(pass, &buffers, groups);
        }
    }

    /// Turns the counters into colours, or in markers mode into `markers`.
    pub fn resolve(&mut self, pass: &mut wgpu::ComputePass<'_>, points: CulledPoints<'_>, markers: &Markers) {
        let CulledPoints { cull_pass: PointCullPass { cull_result, .. }, view, frame_counts, .. } = points;
        let Markers { buffer: markers, palette, .. } = markers;
        let (counters, count, pixels) = (&self.counters, self.view.counters(), self.pixels());
        if let Some(CellMarkers { occupied, place, .. }) = &mut self.thinning {
            occupied.record(pass, counters);
            let (cells, arguments) = (occupied.indices(), occupied.arguments());
            let buffers = [view, counters, cells, arguments, markers, cull_result, frame_counts, palette];
            return place.run(pass, &buffers, count.div_ceil(LANES));
        }
        let Shading { histogram, below, clear, measure, scan, shade } = &mut self.shading;
        if self.histogram_pass == HistogramPass::First {
            clear.record(pass, histogram);
        }
        if self.histogram_pass != HistogramPass::Reuse {
            measure.run(pass, &[view, counters, frame_counts, histogram], count.div_ceil(LANES * ITEMS));
        }
        scan.record(pass, histogram, below);
        let buffers = [view, cull_result, counters, frame_counts, below, &self.colors, palette, histogram];
        shade.run(pass, &buffers, pixels.div_ceil(LANES));
    }
}

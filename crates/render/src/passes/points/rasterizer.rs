//! Adds crowded points to counters in compute, and turns those into colours or into one marker for each cell.

use mapsieve_analysis::Coloring;
use mapsieve_compute::gpu::{Buffer, Gpu, Kernel};
use mapsieve_compute::primitives::{Clear, LANES, Scan};
use mapsieve_compute::spatial::OccupiedCells;
use mapsieve_core::Result;
use mapsieve_style::PointMode;

use super::cloud::CloudPass;
use super::heatmap::{HeatPass, ShadeBuffers};
use super::layout::{CLASSES, shader};
use super::leaf_pass::LeafPass;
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
    coloring: u32,
}

impl Variant {
    fn of(view: &PointView) -> Self {
        Self { mode: view.mode, masked: view.masked, coloring: view.coloring }
    }

    fn has_styles(self) -> bool {
        self.coloring != Coloring::None as u32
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
    /// `None` until there are styles for whose leaves no worker has made the codes.
    pub(super) leaf_pass: Option<LeafPass>,
    add_leaves: PagedKernel,
    shading: Shading,
    /// Takes the place of the shading in markers mode.
    thinning: Option<CellMarkers>,
    /// Takes the place of the shading's last steps in a heatmap.
    pub(super) heat_pass: Option<HeatPass>,
    /// Takes the place of all counting and shading in a point cloud.
    cloud_pass: Option<CloudPass>,
}

impl PointRasterizer {
    pub fn new(gpu: &Gpu, view: &PointView, strategy: Strategy) -> Result<Self> {
        let variant @ Variant { mode, masked, coloring } = Variant::of(view);
        let has_styles = variant.has_styles();
        let adding = |name, styled_sink| {
            let sink = if has_styles { styled_sink } else { "points/sink_counts" };
            shader(name).constants([("MASKED", masked), ("COLORING", coloring)]).with(sink)
        };
        let shade = shader("points/shade").constant("MODE", mode).constant("HAS_STYLES", has_styles);
        Ok(Self {
            histogram_pass: HistogramPass::First,
            counters: gpu.storage::<u32>("pixel counters", 1_u32)?,
            colors: gpu.storage::<u32>("shaded counters", 1_u32)?,
            view: PointView::default(),
            clear: None,
            variant,
            accumulate: PagedKernel::new(
                strategy.flags_in(adding("points/accumulate", "points/sink_styles")),
            ),
            leaf_pass: None,
            add_leaves: PagedKernel::new(
                adding("points/add_leaves", "points/sink_leaf_styles").constant("TEAM", TEAM),
            ),
            shading: Shading {
                histogram: gpu.storage::<u32>("the histogram of counts", CLASSES + 1)?,
                below: gpu.storage::<u32>("the ranks of counts", CLASSES + 1)?,
                clear: Clear::new(gpu),
                measure: Kernel::new(gpu, &shader("points/measure").constant("ITEMS", ITEMS)),
                scan: Scan::new(gpu, CLASSES + 1)?,
                shade: Kernel::new(gpu, &shade),
            },
            thinning: None,
            cloud_pass: view.is(PointMode::Cloud).then(|| CloudPass::new(gpu, view)),
            heat_pass: view.is(PointMode::Heatmap).then(|| HeatPass::new(gpu)).transpose()?,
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
            gpu.grow::<u32>(&mut self.colors, "shading points for each pixel", view.pixels())?;
        } else if self.thinning.is_none() {
            let place = shader("points/place_thinned").constant("HAS_STYLES", self.variant.has_styles());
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
        self.heat_pass.iter_mut().try_for_each(|heat_pass| heat_pass.prepare(gpu, view))?;
        if let Some(cloud_pass) = &mut self.cloud_pass {
            return cloud_pass.prepare(gpu, set, view, attributes);
        } else if view.is(PointMode::Links) {
            // The links are added in place of the points.
            return Ok(());
        }
        self.accumulate.resize_for_points(gpu, set, attributes.styles.as_deref())?;
        let from_worker = attributes.styles.as_ref().and_then(|styles| styles.leaf_codes.as_ref());
        self.leaf_pass.take_if(|pass| !pass.fits(set));
        if let Some(styles) = attributes.styles.as_ref().filter(|_| from_worker.is_none()) {
            let pass = self.leaf_pass.take().map_or_else(|| LeafPass::new(gpu, set, view), Ok)?;
            self.leaf_pass.insert(pass).prepare(gpu, set, &attributes.filters, styles)?;
        }
        let codes = from_worker.or(self.leaf_pass.as_ref().map(|pass| &pass.codes));
        self.add_leaves.resize_for_leaves(gpu, set, codes)
    }

    /// Whether [`Self::summarize`] has work to do.
    pub fn has_stale_leaves(&self) -> bool {
        self.leaf_pass.as_ref().is_some_and(LeafPass::is_due)
    }

    pub fn summarize(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        CulledPoints { set, cull_pass, .. }: CulledPoints<'_>,
    ) {
        self.leaf_pass.iter_mut().for_each(|leaves| leaves.record(pass, set, cull_pass.bound_mask(set)));
    }

    /// Adds the points to the counters, if the cull's last stage has found them too crowded to list.
    pub fn accumulate(&mut self, pass: &mut wgpu::ComputePass<'_>, points: CulledPoints<'_>) {
        let CulledPoints { set, cull_pass, view, frame_counts } = points;
        let PointCullPass { cull_result, listed, flags, .. } = cull_pass;
        let (counters, table, mask) = (&self.counters, &set.table, cull_pass.bound_mask(set));
        self.clear.iter_mut().for_each(|clear| clear.record(pass, counters));
        self.cloud_pass.iter_mut().for_each(|cloud_pass| cloud_pass.splat(pass, points, counters));
        for PageDispatch { kernel, uniform, page, codes, .. } in &mut self.accumulate.dispatches {
            let positions = &set.slots.pages[*page];
            let mut buffers =
                vec![view, uniform, cull_result, listed, table, flags, positions, counters, mask];
            buffers.extend(&*codes);
            kernel.run_row(pass, &buffers, cull_pass.striding_groups());
        }
        let groups = cull_pass.striding_groups().min((set.chunks().len() as u32).div_ceil(LANES / TEAM));
        for PageDispatch { kernel, uniform, page, codes, .. } in &mut self.add_leaves.dispatches {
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
        let (counters, count, pixels) = (&self.counters, self.view.counters(), self.view.pixels());
        if let Some(CellMarkers { occupied, place, .. }) = &mut self.thinning {
            occupied.record(pass, counters);
            let (cells, arguments) = (occupied.indices(), occupied.arguments());
            let buffers = [view, counters, cells, arguments, markers, cull_result, frame_counts, palette];
            return place.run(pass, &buffers, count.div_ceil(LANES));
        }
        let Shading { histogram, below, clear, measure, scan, shade } = &mut self.shading;
        let shared = ShadeBuffers { counters, histogram, palette, colors: &self.colors };
        if let Some(cloud_pass) = &mut self.cloud_pass {
            return cloud_pass.shade(pass, view, shared);
        }
        if self.histogram_pass == HistogramPass::First {
            clear.record(pass, histogram);
        }
        if self.histogram_pass != HistogramPass::Reuse {
            measure.run(pass, &[view, counters, frame_counts, histogram], count.div_ceil(LANES * ITEMS));
        }
        if let Some(heat_pass) = &mut self.heat_pass {
            return heat_pass.record(pass, points, shared);
        }
        scan.record(pass, histogram, below);
        let buffers = [view, cull_result, counters, frame_counts, below, &self.colors, palette, histogram];
        shade.run(pass, &buffers, pixels.div_ceil(LANES));
    }
}

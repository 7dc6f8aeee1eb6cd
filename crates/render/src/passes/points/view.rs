//! From the camera and a layer's look to what the passes over its points need to know.

use glam::{DVec2, UVec2, Vec2};
use mapsieve_analysis::{CATEGORIES, Coloring, MAX_SIZE_FACTOR};
use mapsieve_compute::gpu::{Shader, gpu_struct};
use mapsieve_geo::{Rect, View, WORLD};
use mapsieve_mesh::PointChunk;
use mapsieve_style::{PointMode, Shade, Theme};

/// With fewer pixels than this for each point in view, discs hide each other.
const PIXELS_PER_MARKER: u32 = 40;

/// With more pixels than this for each, dots are drawn larger, so that they can be found.
const PIXELS_PER_LONE_DOT: u32 = 600;

/// A cell of the grid is from this many logical pixels wide to twice as many.
const GRID_CELL_PIXELS: f64 = 12.0;

/// A cell that keeps one marker is from this many radii wide to twice as many.
const THINNING_RADII: f64 = 1.4;

#[derive(Clone, Copy, Default)]
pub struct PointRenderParams {
    pub mode: PointMode,
    /// For density and grid.
    pub shade: Shade,
    /// Of the largest disc, in logical pixels; of a dot, in physical ones.
    pub radius: f32,
    /// The least margin round the picture, in logical pixels.
    pub reach: f32,
    pub theme: Theme,
    pub coloring: Coloring,
    pub is_sized: bool,
    pub is_masked: bool,
}

impl PointRenderParams {
    /// For the layer's dots. They are never wider than a counter can spread: to its next neighbours.
    pub fn dots(self) -> Self {
        Self { mode: PointMode::Dots, shade: Shade::Blend, radius: 1.0, reach: 0.0, ..self }
    }
}

/// Where a box lies in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    Outside,
    Straddling,
    Inside,
}

gpu_struct! {
    /// How a data layer's points map to the picture, and to the counters that lie over it.
    pub struct PointView {
        color: [f32; 4],
        /// Of the discs' stroke.
        edge_color: [f32; 4],
        /// The first counter that the histogram counts, and the one past its last.
        measured_from: [u32; 2],
        measured_to: [u32; 2],
        /// Negative for a rim of the disc's own colour.
        edge_width: f32,
        blur: f32,
        padding: [u32; 2],
        /// The box of positions that the counters cover. In x it may wrap, so it serves every copy of the world.
        origin: [u32; 2],
        span: [u32; 2],
        /// World units from the corner of the margin to `origin`.
        lead: [f32; 2],
        /// The picture's size.
        size: [f32; 2],
        /// The counters' size.
        grid: [u32; 2],
        /// Pixels from the corner of the margin to that of the first cell.
        cell_corner: [f32; 2],
        pixels_per_unit: f32,
        world_pixels: f32,
        /// Pixels by which the box passes each edge of the picture, for discs that reach in.
        margin: f32,
        radius: f32,
        layer_counts: u32,
        /// World units to a pixel, rounded down.
        pixel_units: u32,
        /// From a position to its cell; 0 where the counters are pixels.
        cell_shift: u32,
        mode: u32,
        shade: u32,
        /// The number of points in view at which they are drawn 3 pixels wide.
        marker_limit: u32,
        copies: u32,
        level: u32,
        coloring: u32,
        masked: u32,
        is_light: u32,
        /// Counters for each pixel or cell; `points/sink_tones.wgsl` says what they hold.
        planes: u32,
    }
}

impl PointView {
    pub(super) fn declare(shader: Shader) -> Shader {
        let constants = [
            ("MODE_MARKERS", PointMode::Markers as u32),
            ("MODE_DENSITY", PointMode::Density as u32),
            ("MODE_GRID", PointMode::Grid as u32),
            ("MODE_DOTS", PointMode::Dots as u32),
            ("SHADE_LINEAR", Shade::Linear as u32),
            ("SHADE_LOG", Shade::Log as u32),
            ("SHADE_BLEND", Shade::Blend as u32),
        ];
        constants
            .into_iter()
            .fold(shader.declare::<Self>(), |shader, (name, value)| shader.constant(name, value))
    }

    /// A counter for each pixel of the picture and of a margin round it. `None` if it lies off the map.
    pub fn covering(view: View, margin: u32) -> Option<Self> {
        let (min, max) = view.to_world(margin.into());
        let first = min.ceil().with_y(min.y.ceil().max(0.0));
        let last = (max.ceil() - 1.0).min(DVec2::new(first.x + WORLD - 1.0, WORLD - 1.0));
        first.cmple(last).all().then(|| Self {
            origin: [first.x.rem_euclid(WORLD) as u32, first.y as u32],
            span: (last - first).as_uvec2().into(),
            lead: (first - min).as_vec2().into(),
            size: view.size.as_vec2().into(),
            grid: (view.size + UVec2::splat(2 * margin)).into(),
            pixels_per_unit: view.resolution().recip() as f32,
            world_pixels: (WORLD / view.resolution()) as f32,
            margin: margin as f32,
            pixel_units: view.resolution() as u32,
            copies: ((max.x - min.x) / WORLD).ceil() as u32,
            level: view.level().into(),
            measured_to: [u32::MAX; 2],
            ..Default::default()
        })
    }

    /// Leaves the colour and the tally unset.
    pub fn new(
        view: View,
        PointRenderParams { mode, shade, radius, reach, theme, coloring, is_sized, is_masked }: PointRenderParams,
    ) -> Option<Self> {
        let pixels = view.size.x.saturating_mul(view.size.y);
        let (radius, shade, marker_limit, cell_pixels) = match mode {
            PointMode::Auto => (radius, Shade::Blend, pixels / PIXELS_PER_MARKER, None),
            PointMode::Dots => (radius, Shade::Blend, pixels / PIXELS_PER_LONE_DOT, None),
            PointMode::Markers => (radius, shade, 0, Some(THINNING_RADII * f64::from(radius))),
            PointMode::Density => (0.0, shade, 0, None),
            PointMode::Grid => (0.0, shade, 0, Some(GRID_CELL_PIXELS)),
        };
        let radius = if mode == PointMode::Dots { radius } else { radius * view.scale as f32 };
        let growth = if is_sized && mode != PointMode::Dots { MAX_SIZE_FACTOR } else { 1.0 };
        let own = Self {
            radius,
            marker_limit,
            mode: mode as u32,
            shade: shade as u32,
            coloring: coloring as u32,
            masked: is_masked.into(),
            is_light: (theme == Theme::Light).into(),
            planes: match coloring {
                Coloring::None => 1,
                Coloring::Plain => 2,
                Coloring::Ramp | Coloring::True => 10,
                Coloring::Category => 4 + CATEGORIES as u32,
            },
            ..Self::covering(view, (radius * growth).max(reach * view.scale as f32).ceil() as u32)?
        };
        Some(cell_pixels.map_or(own, |pixels| own.in_cells(pixels * view.camera.resolution())))
    }

    /// With a counter for each cell of the finest quadtree level that is at least `side` units wide.
    fn in_cells(self, side: f64) -> Self {
        let cell_shift = (side.log2().ceil() as u32).clamp(1, 31);
        let within = self.origin.map(|at| at & ((1 << cell_shift) - 1));
        Self {
            cell_shift,
            grid: [0, 1].map(|axis| (within[axis].saturating_add(self.span[axis]) >> cell_shift) + 1),
            cell_corner: [0, 1].map(|axis| (self.lead[axis] - within[axis] as f32) * self.pixels_per_unit),
            ..self
        }
    }

    /// The counters before a pixel corner of the picture. Infinity stands for beyond its margin.
    pub fn counters_before(&self, corner: Vec2) -> [u32; 2] {
        let side =
            if self.cell_shift == 0 { 1.0 } else { (1_u32 << self.cell_shift) as f32 * self.pixels_per_unit };
        ((corner + self.margin - Vec2::from(self.cell_corner)) / side).ceil().as_uvec2().into()
    }

    /// The same over the whole map, so that it culls nothing.
    pub fn unbounded(self) -> Self {
        Self { origin: [0; 2], span: [u32::MAX; 2], ..self }
    }

    pub fn is(&self, mode: PointMode) -> bool {
        self.mode == mode as u32
    }

    pub fn counters(&self) -> u32 {
        self.grid[0] * self.grid[1]
    }

    /// Up to so many points in view are listed and drawn one by one.
    pub fn list_limit(&self) -> u32 {
        if self.is(PointMode::Auto) { self.marker_limit } else { 0 }
    }

    pub fn reach(&self, bounds: Rect) -> Overlap {
        let on_axis = |axis: usize| {
            let (start, span) = (bounds.min[axis].wrapping_sub(self.origin[axis]), self.span[axis]);
            let length = bounds.max[axis] - bounds.min[axis];
            let inside = span == u32::MAX || (start <= span && length <= span - start);
            (start <= span || start.wrapping_neg() <= length, inside)
        };
        match (on_axis(0), on_axis(1)) {
            ((_, true), (_, true)) => Overlap::Inside,
            ((true, _), (true, _)) => Overlap::Straddling,
            _ => Overlap::Outside,
        }
    }

    pub fn reach_of(&self, chunk: &PointChunk) -> Overlap {
        if u32::from(chunk.level) <= self.level { self.reach(chunk.bounds) } else { Overlap::Outside }
    }

    /// Whether a chunk's leaves can stand for its points in the counters.
    pub fn sums(&self, chunk: &PointChunk) -> bool {
        chunk.leaf_size < self.pixel_units && self.reach_of(chunk) == Overlap::Inside
    }

    /// Whether [`Self::wanted`] has all that a list of survivors may need. Under a filter, few may
    /// survive of many chunks.
    pub fn can_list(&self, chunks: &[PointChunk]) -> bool {
        let inside = chunks.iter().filter(|chunk| self.reach_of(chunk) == Overlap::Inside);
        self.masked == 0
            || inside.map(|chunk| u64::from(chunk.count)).sum::<u64>() <= self.list_limit().into()
    }

    /// The chunks whose points a frame reads, the most needed first.
    pub fn wanted(&self, chunks: &[PointChunk]) -> Vec<u32> {
        let (mut straddling, mut coarse, mut fine, mut inside) = (Vec::new(), Vec::new(), Vec::new(), 0_u32);
        for (index, chunk) in (0..).zip(chunks) {
            match self.reach_of(chunk) {
                Overlap::Outside => {}
                Overlap::Straddling => straddling.push(index),
                Overlap::Inside => {
                    inside = inside.saturating_add(chunk.count);
                    if chunk.leaf_size >= self.pixel_units {
                        coarse.push(index);
                    } else if inside <= self.list_limit() {
                        fine.push(index);
                    }
                }
            }
        }
        coarse.sort_by_key(|&index| chunks[index as usize].leaf_size.leading_zeros());
        fine.retain(|_| inside <= self.list_limit());
        [straddling, coarse, fine].concat()
    }
}

//! Turns the camera and a layer's settings into what the passes over its points need to know.

use glam::{DVec2, UVec2, Vec2};
use mapsieve_analysis::{CATEGORIES, Coloring, MAX_SIZE_FACTOR};
use mapsieve_compute::gpu::gpu_struct;
use mapsieve_compute::spatial::CellGrid;
use mapsieve_geo::{Camera, Rect, View, WORLD};
use mapsieve_mesh::PointChunk;
use mapsieve_style::{PointMode, Shade, Theme};

use crate::passes::ViewTransform;
use crate::passes::frustum::Frustum;
use crate::passes::overlap::Overlap;
use crate::store::{GROUP_CHUNKS, PointSet};

/// With fewer pixels than this for each point in view, discs hide each other.
const PIXELS_PER_MARKER: u32 = 40;

/// With more pixels than this for each dot in view, dots are drawn larger, so that they can be found.
const PIXELS_PER_LONE_DOT: u32 = 600;

/// A cell of the grid is from this many logical pixels wide to twice as many.
const GRID_CELL_PIXELS: f64 = 12.0;

/// A cell that keeps one marker is from this many radii wide to twice as many.
const THINNING_RADII: f64 = 1.4;

/// The radius of a heatmap spans from this many of its cells to half as many.
const HEAT_CELLS: f64 = 24.0;

/// The most pixels across a point of a cloud.
pub const MAX_SPLAT: u32 = 14;

/// The world units along a cell of the grid.
pub fn grid_cell_side(camera: Camera) -> f64 {
    f64::from(cell_shift(GRID_CELL_PIXELS * camera.resolution())).exp2()
}

/// The bits of a position that lie within a cell of the finest quadtree level that is at least `side` units wide.
fn cell_shift(side: f64) -> u32 {
    (side.log2().ceil() as u32).clamp(1, 31)
}

#[derive(Clone, Copy, Default)]
pub struct PointRenderParams {
    pub mode: PointMode,
    /// How counts become colours, in the density and grid modes.
    pub shade: Shade,
    /// The radius of the largest disc or of a heatmap in logical pixels, or of a dot in physical ones.
    pub radius: f32,
    /// The least margin round the picture, in logical pixels.
    pub reach: f32,
    pub theme: Theme,
    pub coloring: Coloring,
    /// How many categories have a colour of their own, if that is not the usual number.
    pub categories: Option<usize>,
    pub is_sized: bool,
    pub is_masked: bool,
    /// Whether no leaf may stand for its points.
    pub reads_points: bool,
    /// In a cloud, the metres to a step of height and the world units between neighbouring points.
    pub cloud: [f64; 2],
}

impl PointRenderParams {
    /// The settings for the dots that stand for a layer's small shapes. They are never wider than a counter
    /// can spread: to its next neighbours.
    pub fn dots(self) -> Self {
        Self { mode: PointMode::Dots, shade: Shade::Blend, radius: 1.0, reach: 0.0, ..self }
    }
}

gpu_struct! {
    /// How a data layer's points map to the picture, and to the counters that lie over it.
    pub struct PointView {
        color: [f32; 4],
        /// The colour of the discs' stroke.
        edge_color: [f32; 4],
        transform: ViewTransform,
        frustum: Frustum,
        /// The cells that have a counter. With a `shift` of 0 the counters are pixels, and only its size counts.
        grid: CellGrid,
        /// The first counter that the histogram counts, and the one past its last.
        measured_from: [u32; 2],
        measured_to: [u32; 2],
        /// The width of the discs' stroke. It is negative for a rim of the disc's own colour.
        edge_width: f32,
        blur: f32,
        /// The box of positions that the counters cover. In x it may wrap, so it serves every copy of the world.
        origin: [u32; 2],
        span: [u32; 2],
        /// Pixels from the corner of the margin to that of the first cell.
        cell_corner: [f32; 2],
        radius: f32,
        counts_offset: u32,
        /// World units to a pixel at the near side, rounded down.
        pixel_units: u32,
        mode: u32,
        shade: u32,
        /// The number of points in view at which they are drawn 3 pixels wide.
        marker_limit: u32,
        copies: u32,
        level: u32,
        coloring: u32,
        masked: u32,
        is_light: u32,
        /// Counters for each pixel or cell; `points/sink_styles.wgsl` says what they hold.
        planes: u32,
        /// In a cloud, the pixels to a step of height, and those between neighbouring points.
        height_step: f32,
        spacing: f32,
        padding: [u32; 2],
    }
}

impl PointView {
    /// A view with a counter for each pixel of the picture and of a margin round it, for discs that reach in.
    /// `None` if it lies off the map.
    pub fn covering(view: View, margin: u32) -> Option<Self> {
        Self::of_ground(view, margin, false)
    }

    /// As [`Self::covering`]. If it `is_raised`, it has all the ground from which something may rise into the picture.
    pub fn of_ground(view: View, margin: u32, is_raised: bool) -> Option<Self> {
        let footprint = view.camera.is_turned().then(|| view.footprint(margin.into(), is_raised));
        let (mut min, mut max) =
            footprint.map_or_else(|| view.to_world(margin.into()), |ground| ground.bounds());
        let corner = footprint.map_or(min, |_| view.flat_corner(margin.into()));
        if footprint.is_some() {
            // A turned view shows each point once, in the copy of the world that is nearest.
            let middle = view.camera.center.x;
            (min.x, max.x) = (min.x.max(middle - WORLD / 2.0), max.x.min(middle + WORLD / 2.0));
        }
        let first = min.ceil().with_y(min.y.ceil().max(0.0));
        let last = (max.ceil() - 1.0).min(DVec2::new(first.x + WORLD - 1.0, WORLD - 1.0));
        let transform = ViewTransform {
            principal: view.projection().principal.as_vec2().into(),
            ..ViewTransform::new(view, UVec2::splat(margin), view.size).for_points(first, corner)
        };
        let span = (last - first).as_uvec2().into();
        first.cmple(last).all().then(|| Self {
            transform,
            frustum: footprint.map(|ground| Frustum::new(&ground, first, span)).unwrap_or_default(),
            origin: transform.origin,
            span,
            grid: CellGrid::new(transform.origin, (view.size + 2 * margin).into(), 1),
            pixel_units: (view.resolution() * footprint.map_or(1.0, |ground| ground.near_depth)) as u32,
            copies: footprint.map_or(((max.x - min.x) / WORLD).ceil() as u32, |_| 1),
            level: view.level().into(),
            measured_to: [u32::MAX; 2],
            ..Default::default()
        })
    }

    /// The view of a layer, with its colours and `counts_offset` still unset. `None` if it lies off the map.
    pub fn new(
        view: View,
        PointRenderParams {
            mode,
            shade,
            radius,
            reach,
            theme,
            coloring,
            categories,
            is_sized,
            is_masked,
            reads_points,
            cloud: [height_step, spacing],
        }: PointRenderParams,
    ) -> Option<Self> {
        let pixels = view.size.x.saturating_mul(view.size.y);
        let (radius, shade, marker_limit, cell_pixels) = match mode {
            PointMode::Auto => (radius, Shade::Blend, pixels / PIXELS_PER_MARKER, None),
            PointMode::Dots => (radius, Shade::Blend, pixels / PIXELS_PER_LONE_DOT, None),
            PointMode::Markers => {
                (radius, shade, 0, Some(THINNING_RADII * f64::from(radius) * view.camera.coarseness()))
            }
            PointMode::Density | PointMode::Hex => (0.0, shade, 0, None),
            PointMode::Links => (0.0, Shade::Log, 0, None),
            // Its light compares pixels that lie this far apart.
            PointMode::Cloud => (1.0, shade, 0, None),
            PointMode::Heatmap => {
                let side = (f64::from(radius) / HEAT_CELLS).max(view.scale.recip());
                (radius, shade, 0, Some(side * view.camera.far_depth()))
            }
            PointMode::Grid => (0.0, shade, 0, Some(GRID_CELL_PIXELS)),
        };
        let radius = if mode == PointMode::Dots { radius } else { radius * view.scale as f32 };
        let size_factor = if is_sized && ![PointMode::Dots, PointMode::Heatmap].contains(&mode) {
            MAX_SIZE_FACTOR
        } else {
            1.0
        };
        let margin = (radius * size_factor).max(reach * view.scale as f32).ceil() as u32;
        let in_pixels = Self {
            radius,
            marker_limit,
            mode: mode as u32,
            shade: shade as u32,
            coloring: coloring as u32,
            masked: is_masked.into(),
            is_light: (theme == Theme::Light).into(),
            height_step: (height_step * view.pixels_per_metre()) as f32,
            // Points that cover no area, such as a single one, have no gaps to go by.
            spacing: if spacing > 0.0 { (spacing / view.resolution()) as f32 } else { MAX_SPLAT as f32 },
            planes: match coloring {
                _ if mode == PointMode::Cloud => 1,
                Coloring::None => 1,
                Coloring::Plain => 2,
                Coloring::Ramp | Coloring::Weight => 5,
                Coloring::True => 9,
                Coloring::Category => 4 + categories.unwrap_or(CATEGORIES) as u32,
            },
            ..Self::of_ground(view, margin, mode == PointMode::Cloud)?
        };
        let whole =
            cell_pixels.map_or(in_pixels, |pixels| in_pixels.in_cells(pixels * view.camera.resolution()));
        let pixel_units = match mode {
            // The points are only counted.
            PointMode::Hex | PointMode::Links => u32::MAX,
            _ if reads_points || mode == PointMode::Cloud => 0,
            PointMode::Heatmap => whole.grid.side,
            _ => whole.pixel_units,
        };
        // Only pixels grow with their distance.
        let depth_step = if pixel_units == whole.pixel_units && cell_pixels.is_none() {
            whole.frustum.depth_step
        } else {
            0
        };
        Some(Self { pixel_units, frustum: Frustum { depth_step, ..whole.frustum }, ..whole })
    }

    /// Replaces the pixels' counters by one for each cell of the finest quadtree level that is at least
    /// `side` units wide.
    fn in_cells(self, side: f64) -> Self {
        let grid = CellGrid::covering(self.origin, self.span, cell_shift(side));
        let within = (UVec2::from(self.origin) - UVec2::from(grid.origin)).as_vec2();
        let cell_corner = (Vec2::from(self.transform.to_origin) - within) * self.transform.pixels_per_unit;
        Self { grid, cell_corner: cell_corner.into(), ..self }
    }

    /// The counters before a pixel corner of the picture. Infinity stands for beyond its margin.
    pub fn counters_before(&self, corner: Vec2) -> [u32; 2] {
        // Cells do not line up with the parts of a turned picture, so each part measures all that it has.
        let is_askew = self.grid.shift > 0 && self.transform.is_turned != 0;
        let middle = Vec2::from(self.transform.target_size) / 2.0;
        let corner = if is_askew { (corner - middle).signum() * f32::INFINITY } else { corner };
        let side =
            if self.grid.shift == 0 { 1.0 } else { self.grid.side as f32 * self.transform.pixels_per_unit };
        let margin = Vec2::from(self.transform.target_corner);
        ((corner + margin - Vec2::from(self.cell_corner)) / side).ceil().as_uvec2().into()
    }

    /// Widens the box to the whole map, so that it culls nothing.
    pub fn unbounded(self) -> Self {
        Self { frustum: Frustum::default(), origin: [0; 2], span: [u32::MAX; 2], ..self }
    }

    pub fn is(&self, mode: PointMode) -> bool {
        self.mode == mode as u32
    }

    pub fn counters(&self) -> u32 {
        self.grid.cell_count()
    }

    /// The number of pixels in the picture.
    pub fn pixels(&self) -> u32 {
        let [width, height] = self.transform.target_size;
        width as u32 * height as u32
    }

    /// The most points in view that are listed and drawn one by one.
    pub fn list_limit(&self) -> u32 {
        if self.is(PointMode::Auto) { self.marker_limit } else { 0 }
    }

    pub fn overlap(&self, bounds: Rect) -> Overlap {
        self.frustum.overlap(bounds, self.origin, self.span)
    }

    pub fn overlap_of_chunk(&self, chunk: &PointChunk) -> Overlap {
        if u32::from(chunk.level) <= self.level { self.overlap(chunk.bounds) } else { Overlap::Outside }
    }

    /// The world units to a pixel at a chunk that lies inside.
    pub fn pixel_units_at(&self, chunk: &PointChunk) -> u32 {
        self.frustum.pixel_units_at(self.pixel_units, chunk.bounds, self.origin)
    }

    /// Whether a chunk's leaves can stand for its points in the counters.
    pub fn sums(&self, chunk: &PointChunk) -> bool {
        self.overlap_of_chunk(chunk) == Overlap::Inside && chunk.leaf_size < self.pixel_units_at(chunk)
    }

    /// Whether [`Self::wanted`] has all that a list of survivors may need. Under a filter, few may
    /// survive of many chunks.
    pub fn can_list(&self, chunks: &[PointChunk]) -> bool {
        let inside = chunks.iter().filter(|chunk| self.overlap_of_chunk(chunk) == Overlap::Inside);
        let mut counts = inside.map(|chunk| chunk.count);
        self.masked == 0 || counts.try_fold(self.list_limit(), u32::checked_sub).is_some()
    }

    /// The chunks whose points a frame reads, the most needed first.
    pub fn wanted(&self, set: &PointSet) -> Vec<u32> {
        let (mut straddling, mut coarse, mut fine, mut inside) = (Vec::new(), Vec::new(), Vec::new(), 0_u32);
        let chunks = set.chunks();
        for (number, members) in chunks.chunks(GROUP_CHUNKS).enumerate() {
            match set.groups().get(number) {
                Some(group) if self.overlap_of_chunk(group) == Overlap::Outside => continue,
                Some(group) if self.sums(group) && inside.saturating_add(group.count) > self.list_limit() => {
                    inside = inside.saturating_add(group.count);
                    continue;
                }
                _ => {}
            }
            for (index, chunk) in ((number * GROUP_CHUNKS) as u32..).zip(members) {
                match self.overlap_of_chunk(chunk) {
                    Overlap::Outside => {}
                    Overlap::Straddling => straddling.push(index),
                    Overlap::Inside => {
                        inside = inside.saturating_add(chunk.count);
                        if chunk.leaf_size >= self.pixel_units_at(chunk) {
                            coarse.push(index);
                        } else if inside <= self.list_limit() {
                            fine.push(index);
                        }
                    }
                }
            }
        }
        coarse.sort_by_key(|&index| chunks[index as usize].leaf_size.leading_zeros());
        fine.retain(|_| inside <= self.list_limit());
        [straddling, coarse, fine].concat()
    }
}

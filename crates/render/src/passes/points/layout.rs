//! The structs and constants that the passes over points share with their shaders.

use mapsieve_analysis::CHUNK_LEAF_CODES;
use mapsieve_compute::gpu::{Shader, gpu_struct};
use mapsieve_compute::primitives::{CompactArguments, DrawArguments};
use mapsieve_compute::spatial::CellGrid;
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS};
use mapsieve_style::{PointMode, Shade};

use super::view::{MAX_SPLAT, PointView};
use crate::passes::ViewTransform;
use crate::passes::frustum::Frustum;
use crate::store::{ABSENT, ChunkEntry, SLOT_BITS};

/// The words that hold a bit for each point of a chunk.
pub const CHUNK_WORDS: u32 = CHUNK_POINTS / 32;

/// The words of a chunk in the filters' mask: its bits, and then their number.
pub const MASK_WORDS: u32 = CHUNK_WORDS + 1;

/// The classes of the histogram of counts; see `shared/histogram.wgsl`.
pub const CLASSES: u32 = 256;

pub const PALETTE_COLORS: u32 = 256;

/// The planes of counters that `points/sink_styles.wgsl` describes: that of the greatest high byte, and the first
/// of those for colours.
pub const TOP_PLANE: u32 = 1;
pub const SUM_PLANE: u32 = 2;

gpu_struct! {
    pub struct PointSettings {
        frustum: Frustum,
        /// The box that survivors lie in.
        origin: [u32; 2],
        span: [u32; 2],
        chunks: u32,
        /// If this is 0, every chunk is treated as straddling the view.
        skip_chunks: u32,
        /// Whether the layer has a mask of its filters.
        masked: u32,
        /// Chunks whose leaves are all smaller than this are not read.
        pixel_units: u32,
        level: u32,
        counts_offset: u32,
        /// The most survivors that are listed. More are accumulated.
        marker_limit: u32,
        copies: u32,
        /// Whether the host has counted the chunks that are needed but absent, and what it found.
        cpu_counts: u32,
        cpu_counts_survivors: u32,
        padding: [u32; 2],
    }
}

impl From<&PointView> for PointSettings {
    fn from(view: &PointView) -> Self {
        let PointView { frustum, origin, span, pixel_units, level, counts_offset, copies, .. } = *view;
        let marker_limit = view.list_limit();
        Self {
            frustum,
            origin,
            span,
            skip_chunks: 1,
            pixel_units,
            level,
            counts_offset,
            marker_limit,
            copies,
            ..Default::default()
        }
    }
}

gpu_struct! {
    /// What the cull leaves to the passes after it. Either the points are listed and drawn as discs, or their
    /// chunks are accumulated and one shaded triangle covers the picture.
    pub struct PointCullResult {
        discs: DrawArguments,
        shade: DrawArguments,
        /// The chunks that are accumulated point by point, and those that are accumulated from their leaves.
        read: u32,
        summed: u32,
        /// The points in the survivor list.
        listed: u32,
    }
}

gpu_struct! {
    /// The part of a layer that one dispatch works on.
    pub struct PointPage {
        /// The number of a page of positions, or the first chunk of a page of leaves.
        first: u32,
        /// The chunks in a page of leaves.
        count: u32,
        /// The first chunk of a page of attribute or style codes, and its number of chunks.
        first_coded: u32,
        coded: u32,
        /// Whether the codes lie as the page's positions do, and not by chunk.
        by_slot: u32,
        /// Whether there is only one code for every 32 points.
        is_sampled: u32,
        /// For a chart: whether a filter reads its column.
        is_filtered: u32,
    }
}

impl PointPage {
    pub fn of_positions(page: u32) -> Self {
        Self { first: page, ..Default::default() }
    }
}

gpu_struct! {
    pub struct Marker {
        /// The centre, in pixels.
        x: f32,
        y: f32,
        paint: u32,
    }
}

/// A shader that knows these structs and constants.
pub fn shader(name: &'static str) -> Shader {
    let shader = crate::passes::shader(name).constants([
        ("CHUNK_POINTS", CHUNK_POINTS),
        ("TILE", CHUNK_POINTS),
        ("CHUNK_LEAVES", CHUNK_LEAVES),
        ("CHUNK_LEAF_CODES", CHUNK_LEAF_CODES as u32),
        ("MASK_WORDS", MASK_WORDS),
        ("ABSENT", ABSENT),
        ("SLOT_BITS", SLOT_BITS),
        ("CLASSES", CLASSES),
        ("PALETTE_COLORS", PALETTE_COLORS),
        ("MAX_SPLAT", MAX_SPLAT),
        ("TOP_PLANE", TOP_PLANE),
        ("SUM_PLANE", SUM_PLANE),
        ("MODE_MARKERS", PointMode::Markers as u32),
        ("MODE_DENSITY", PointMode::Density as u32),
        ("MODE_GRID", PointMode::Grid as u32),
        ("MODE_DOTS", PointMode::Dots as u32),
        ("MODE_HEATMAP", PointMode::Heatmap as u32),
        ("MODE_LINKS", PointMode::Links as u32),
        ("SHADE_ROOT", Shade::Root as u32),
        ("SHADE_LINEAR", Shade::Linear as u32),
        ("SHADE_LOG", Shade::Log as u32),
        ("SHADE_BLEND", Shade::Blend as u32),
    ]);
    CellGrid::declare_in(ViewTransform::declare_in(shader, true), true)
        .declare::<ChunkEntry>()
        .declare::<CompactArguments>()
        .declare::<Marker>()
        .declare::<PointCullResult>()
        .declare::<PointPage>()
        .declare::<PointSettings>()
        .declare::<PointView>()
}

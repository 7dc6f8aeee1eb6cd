//! The structs and constants that the passes over links share with their shaders.

use glam::{UVec2, Vec2};
use mapsieve_analysis::{BEND, MAX_SIZE_FACTOR};
use mapsieve_compute::gpu::{Shader, gpu_struct};
use mapsieve_compute::primitives::LANES;
use mapsieve_mesh::CHUNK_POINTS;

use super::link_set::{HEADER_WORDS, LinkSet};
use crate::passes::ViewTransform;
use crate::passes::points::{self, PointView};

/// The most links that are drawn as lines.
const MAX_LISTED: u32 = 1 << 15;

/// Links are drawn as lines while they are together no longer than this for each logical pixel of the picture.
const LINE_PIXELS: f32 = 0.6;

/// Over links that are accumulated, lines may take only one part in so many of that.
pub const CROWDED_SHARE: u32 = 16;

/// What the tip of a line adds to its length.
pub const TIP_PIXELS: u32 = 4;

/// The most samples of accumulated links for each pixel of the picture: while the map moves, and at rest.
/// Even at rest there is a limit, since Windows resets a GPU whose pass takes two seconds.
const SAMPLES: [f32; 2] = [48.0, 512.0];

/// What the youngest part of a trail adds to a counter. The oldest adds 1.
pub const TRAIL_STEPS: u32 = 8;

/// The words of the tally that follow its three rows.
pub const LEAST_LISTED: u32 = 3 * LANES;
pub const STRIDE: u32 = LEAST_LISTED + 1;
pub const LISTED: u32 = LEAST_LISTED + 2;

/// How a layer's links are drawn.
#[derive(Clone, Copy)]
pub struct LinkLayer<'a> {
    pub set: &'a LinkSet,
    /// In logical pixels.
    pub width: f32,
    /// The times from the end of a trail to its head.
    pub window: Option<[f64; 2]>,
    /// Whether the frame is one of many in quick succession, so that it takes fewer samples.
    pub is_moving: bool,
}

gpu_struct! {
    pub struct LinkView {
        /// The view that decides which links survive, and which of those are lines.
        cull: ViewTransform,
        /// The middle of the ground in which links may show, from the cull's origin, and how far that reaches.
        middle: [f32; 2],
        reach: [f32; 2],
        /// The copies of the world that a link may cross the cull's view in, and the drawn one.
        copies: u32,
        drawn_copies: u32,
        capacity: u32,
        /// The time of the tracks' heads, and the length of their trails or 0, in ticks.
        now: u32,
        trail: f32,
        bend: f32,
        /// Half the width of a line, and how far any paint reaches from its link.
        radius: f32,
        margin: f32,
        /// Physical pixels to a logical one.
        scale: f32,
        line_budget: f32,
        sample_budget: f32,
        padding: f32,
    }
}

impl LinkView {
    pub fn new(layer: LinkLayer<'_>, cull: &PointView, draw: &PointView, scale: f32) -> Self {
        let (links, radius, pixels) = (&layer.set.links, layer.width / 2.0 * scale, cull.pixels() as f32);
        let ticks = layer
            .window
            .zip(links.times.as_ref())
            .map(|(window, times)| window.map(|end| times.tick_of(end)));
        let (transform, margin) = (cull.transform, 2.0 * radius * MAX_SIZE_FACTOR + 4.0 * scale);
        let [size, corner, to_origin] =
            [transform.target_size, transform.target_corner, transform.to_origin].map(Vec2::from);
        let (ground, unit) = (UVec2::from(cull.span).as_vec2() / 2.0, transform.pixels_per_unit.recip());
        let (middle, reach) = match transform.is_turned {
            0 => ((size / 2.0 + corner) * unit - to_origin, (size / 2.0 + margin + 1.0) * unit),
            // A pixel spans up to 12 times its width of tilted ground.
            _ if layer.set.has_times() => (ground, ground + 12.0 * (margin + 1.0) * unit),
            // A raised flow may rise into the picture from anywhere.
            _ => (ground, Vec2::splat(1e12)),
        };
        Self {
            cull: transform,
            middle: middle.into(),
            reach: reach.into(),
            // A link starts within half a world of the view's corner, and runs for up to half a world.
            copies: cull.copies + 2,
            drawn_copies: draw.copies + 2,
            capacity: MAX_LISTED.min(links.reaches.len().max(1) as u32 * CHUNK_POINTS),
            now: ticks.map_or(0, |[_, to]| to as u32),
            trail: ticks.map_or(0.0, |[from, to]| (to - from).clamp(1.0, 1e30) as f32),
            bend: if layer.set.has_times() { 0.0 } else { BEND },
            radius,
            margin,
            scale,
            line_budget: LINE_PIXELS * pixels / scale,
            sample_budget: SAMPLES[usize::from(!layer.is_moving)] * pixels,
            padding: 0.0,
        }
    }
}

gpu_struct! {
    /// A link that is drawn as a line, in the picture's pixels.
    pub struct ListedLink {
        start: [f32; 2],
        way: [f32; 2],
        fades: [f32; 2],
        paint: u32,
        is_head: u32,
    }
}

/// The links that one lane takes. Flows are long, so they are spread over more lanes.
pub fn run_length(has_times: bool) -> u32 {
    if has_times { 16 } else { 2 }
}

/// A shader that knows these structs and constants, for tracks or else for flows.
pub fn shader(name: &'static str, has_times: bool) -> Shader {
    let constants = [
        ("HAS_TIMES", has_times.into()),
        ("PIECES", if has_times { 2 } else { 25 }),
        ("RUN", run_length(has_times)),
        ("HEADER_WORDS", HEADER_WORDS as u32),
        ("CROWDED_SHARE", CROWDED_SHARE),
        ("TIP_PIXELS", TIP_PIXELS),
        ("TRAIL_STEPS", TRAIL_STEPS),
        ("LEAST_LISTED", LEAST_LISTED),
        ("STRIDE", STRIDE),
        ("LISTED", LISTED),
    ];
    points::shader(name).constants(constants).declare::<LinkView>().declare::<ListedLink>()
}

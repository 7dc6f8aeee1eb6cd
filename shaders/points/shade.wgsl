// Turns the counters into the premultiplied colour of each pixel of the picture. A lane for each pixel.
//import shared/chunk_list
//import shared/counter_paint
//import shared/dispatch
//import shared/histogram
//import shared/markers
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> cull_result: PointCullResult;
@group(0) @binding(2) var<storage> counters: array<u32>;
@group(0) @binding(3) var<storage> frame_counts: array<u32>;
// The scan of the histogram: how many counters lie below each class.
@group(0) @binding(4) var<storage> below: array<u32>;
@group(0) @binding(5) var<storage, read_write> colors: array<u32>;
@group(0) @binding(6) var<uniform> palette: Palette;
@group(0) @binding(7) var<storage> histogram: array<u32>;

// Maps a count to between 0, for a single point, and 1. Small peaks do not reach the top, or two points would glare.
fn heat_of(count: u32) -> f32 {
    let peak = f32(max(histogram[CLASSES], 16u));
    if view.shade == SHADE_LINEAR || view.shade == SHADE_ROOT {
        let share = (f32(count) - 1.0) / (peak - 1.0);
        return select(share, sqrt(share), view.shade == SHADE_ROOT);
    }
    let by_log = log2(f32(count)) / log2(peak);
    if view.shade == SHADE_LOG {
        return by_log;
    }
    let bits = class_bits(f32(count) + 1.0);
    let kind = bits >> CLASS_BITS;
    let through = f32(bits - (kind << CLASS_BITS)) / f32(1u << CLASS_BITS);
    let at_most = mix(f32(below[kind] - below[1]), f32(below[kind + 1u] - below[1]), through);
    let by_rank = min(at_most / f32(max(below[CLASSES] - below[1], 1u)), log2(f32(count)) / 4.0);
    return select(by_rank, mix(by_log, by_rank, 0.4), view.shade == SHADE_BLEND);
}

// The ramp runs from a faint hue through the layer's colour to white, or on a light map to nearly black. Dots start in
// the colour of the shapes that they stand for.
fn ramp(heat: f32) -> vec3f {
    let plain = view.color.rgb / max(view.color.a, 1e-6);
    let is_light = view.is_light != 0u;
    let faint = select(select(plain * plain * plain * 0.62, mix(plain, vec3f(1.0), 0.4), is_light), plain * 0.8, view.mode == MODE_DOTS);
    let peak = select(vec3f(1.0), plain * plain * plain * 0.25, is_light);
    return mix(mix(faint, plain, saturate(heat / 0.55)), peak, saturate((heat - 0.55) / 0.45));
}

// A counter's premultiplied colour. Where colour stands for a value, only opacity is left to show the count.
fn counter_color(bin: vec2i, heat: f32, plainness: f32) -> vec4f {
    let color = mix(ramp(heat), view.color.rgb / max(view.color.a, 1e-6), plainness);
    var opacity = select(1.0, mix(mix(0.7, 1.0, heat), 1.0, plainness), view.coloring > COLORING_PLAIN);
    // Lines cover far more of the map than points do, so the sparse ones let it show.
    opacity *= select(1.0, mix(0.4, 1.0, saturate(1.3 * heat)), MODE == MODE_LINKS);
    return painted_color(paint_of_counter(index_of_cell(view.grid, vec2u(bin))), vec4f(color, 1.0) * opacity, view.coloring);
}

fn count_at(bin: vec2i) -> u32 {
    return select(0u, counters[index_of_cell(view.grid, vec2u(bin))], all(vec2u(bin) < view.grid.size));
}

fn shade_cell(pixel: vec2f) -> vec4f {
    let ground = pixel_to_ground(view.transform, pixel);
    let side = f32(view.grid.side) * view.transform.pixels_per_unit;
    let cell = (ground.xy + view.transform.target_corner - view.cell_corner) / side;
    let bin = wrapped_cell(view.grid, vec2i(floor(cell)));
    let count = count_at(bin);
    // The gaps between cells are a pixel wide. In a turned view they need smooth edges.
    var cover = f32(all(fract(cell) * side >= vec2f(1.0)));
    if view.transform.is_turned != 0u {
        let pixel_sides = vec2f(ground_per_pixel(view.transform, vec2f(1.0, 0.0), ground.z), ground_per_pixel(view.transform, vec2f(0.0, 1.0), ground.z));
        let inside = saturate((0.5 - abs(fract(cell) - 0.5)) * side / pixel_sides + 0.2);
        cover = inside.x * inside.y;
    }
    if count == 0u || cover == 0.0 {
        return vec4f();
    }
    return counter_color(bin, heat_of(count), 0.0) * view.color.a * cover;
}

// As points thin out, each spreads to its neighbours and takes the plain colour, until it is the disc that follows.
fn shade_pixel(pixel: vec2i) -> vec4f {
    let center_count = count_at(pixel);
    let radius = marker_radius(frame_counts[view.counts_offset + SURVIVORS]);
    var clear = 1.0 - select(0.0, view.color.a, center_count > 0u);
    // The counter that gives the colour: its own, or else a neighbour's.
    var color_source = pixel;
    if MODE != MODE_DENSITY && MODE != MODE_LINKS && radius > 0.5 {
        clear = 1.0;
        for (var step = 0; step < 9; step++) {
            let offset = vec2i(step % 3, step / 3) - 1;
            let count = count_at(pixel + offset);
            if count > 0u {
                let cover = view.color.a * saturate(radius + 0.5 - length(vec2f(offset)));
                color_source = select(color_source, pixel + offset, center_count == 0u && cover > 0.0 && (step % 2 == 1 || all(color_source == pixel)));
                clear *= pow(max(1.0 - cover, 1e-6), mix(1.0, f32(min(count, 8u)), saturate(radius - 0.5)));
            }
        }
    }
    if clear == 1.0 {
        return vec4f();
    }
    return counter_color(color_source, heat_of(max(center_count, 1u)), smoothstep(0.8, HANDOVER_RADIUS, radius)) * (1.0 - clear);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    let size = vec2u(view.transform.target_size);
    if index >= size.x * size.y || cull_result.shade.vertices == 0u {
        return;
    }
    let place = vec2f(vec2u(index % size.x, index / size.x)) + 0.5 + view.transform.target_corner;
    if view.color.a == 0.0 {
        // To show overdraw: the triangle covers every pixel.
        colors[index] = pack4x8unorm(view.color);
    } else if MODE == MODE_GRID {
        colors[index] = pack4x8unorm(shade_cell(place - view.transform.target_corner));
    } else {
        // The counters hold one world; further copies repeat it.
        let across = select(place.x % view.transform.world_pixels, place.x, view.transform.is_turned != 0u);
        colors[index] = pack4x8unorm(shade_pixel(vec2i(vec2f(across, place.y))));
    }
}

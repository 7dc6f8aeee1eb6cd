// Turns the blurred counters into the premultiplied colour of each pixel of the picture. A lane for each pixel.
//import shared/dispatch
//import shared/palette
//import shared/view_transform
//import spatial/cell_grid

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> heat: array<f32>;
// It ends in the bits of the peak.
@group(0) @binding(2) var<storage> histogram: array<u32>;
@group(0) @binding(3) var<storage, read_write> colors: array<u32>;
@group(0) @binding(4) var<uniform> palette: Palette;

fn heat_at(cell: vec2i) -> f32 {
    let within = min(vec2u(wrapped_cell(view.grid, cell)), view.grid.size - 1u);
    return heat[cell_count(view.grid) + index_of_cell(view.grid, within)];
}

fn share_of(value: f32, peak: f32) -> f32 {
    if view.shade == SHADE_LOG {
        return log2(1.0 + value) / log2(1.0 + peak);
    }
    return select(sqrt(value / peak), value / peak, view.shade == SHADE_LINEAR);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    let size = vec2u(view.transform.target_size);
    if index >= size.x * size.y {
        return;
    }
    let ground = pixel_to_ground(view.transform, vec2f(vec2u(index % size.x, index / size.x)) + 0.5).xy + view.transform.target_corner;
    // It is interpolated between the middles of four cells.
    let place = (ground - view.cell_corner) / (f32(view.grid.side) * view.transform.pixels_per_unit) - 0.5;
    let cell = vec2i(floor(place));
    let left = vec2f(heat_at(cell), heat_at(cell + vec2i(0, 1)));
    let across = mix(left, vec2f(heat_at(cell + vec2i(1, 0)), heat_at(cell + 1)), fract(place.x));
    let is_on_map = place.y >= 0.0 && place.y <= f32(view.grid.size.y);
    let value = select(0.0, mix(across.x, across.y, fract(place.y)), is_on_map);
    let share = saturate(share_of(value, max(bitcast<f32>(histogram[CLASSES]), 1.0)));
    let color = unpack4x8unorm(palette_color(u32(share * 255.0 + 0.5))).rgb;
    colors[index] = pack4x8unorm(vec4f(color, 1.0) * view.color.a * 0.92 * smoothstep(0.02, 0.25, share));
}

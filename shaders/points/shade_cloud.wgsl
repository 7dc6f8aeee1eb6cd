// Colours a point cloud with eye-dome lighting: a pixel darkens as far as its neighbours are nearer. A lane for each pixel.
//import shared/cloud
//import shared/dispatch
//import shared/palette
//import spatial/cell_grid

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> counters: array<u32>;
@group(0) @binding(2) var<storage, read_write> colors: array<u32>;
@group(0) @binding(3) var<uniform> palette: Palette;

// How fast the light fades with the mean share by which the neighbours are nearer, and the least that is left.
const STRENGTH = 110.0;
const AMBIENT = 0.3;

fn counter_at(pixel: vec2i) -> u32 {
    return counters[index_of_cell(view.grid, vec2u(clamp(pixel, vec2i(), vec2i(view.grid.size) - 1)))];
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    let size = vec2u(view.transform.target_size);
    if index >= size.x * size.y {
        return;
    }
    let pixel = vec2i(vec2u(index % size.x, index / size.x)) + vec2i(view.transform.target_corner);
    let own = counter_at(pixel);
    var hidden = 0.0;
    for (var step = 0; step < 9; step++) {
        let other = counter_at(pixel + (vec2i(step % 3, step / 3) - 1) * i32(view.radius));
        hidden += clamp((f32(other >> 16u) - f32(own >> 16u)) / OCTAVE, 0.0, 0.06) / 8.0;
    }
    let color = painted_color(select(paint_of_style_code(own & 0xffffu), PLAIN_PAINT, view.coloring == COLORING_NONE), view.color, view.coloring);
    let light = mix(AMBIENT, 1.0, exp(-STRENGTH * hidden));
    colors[index] = select(0u, pack4x8unorm(vec4f(color.rgb * light, color.a)), own != 0u);
}

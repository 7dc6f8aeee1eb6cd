// Shades the per-pixel counters on a log scale, from the layer's colour to white. One triangle.

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> counters: array<u32>;
@group(0) @binding(2) var<storage> tallies: array<u32>;

struct Screen {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) per_doubling: f32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Screen {
    let corner = vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0;
    return Screen(vec4f(corner, 0.0, 1.0), 1.0 / log2(f32(max(tallies[view.tally + PEAK], 8u))));
}

@fragment
fn fragment(screen: Screen) -> @location(0) vec4f {
    // The counters hold one world; further copies repeat it.
    let place = screen.position.xy + view.margin;
    let pixel = min(vec2u(vec2f(place.x % view.world_pixels, place.y)), view.grid - 1u);
    let count = counters[pixel.y * view.grid.x + pixel.x];
    if count == 0u {
        discard;
    }
    let heat = log2(f32(count)) * screen.per_doubling;
    let lit = mix(view.color.rgb * mix(0.75, 1.0, saturate(heat * 3.0)), vec3f(view.color.a), smoothstep(0.35, 1.0, heat));
    return vec4f(lit, view.color.a) * mix(0.6, 1.0, saturate(heat * 2.5));
}

// Lays a layer's shaded counters over the picture. One triangle.

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> colors: array<u32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let color = colors[u32(pixel.y) * u32(view.transform.target_size.x) + u32(pixel.x)];
    if color == 0u {
        discard;
    }
    return unpack4x8unorm(color);
}

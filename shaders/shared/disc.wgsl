// Anti-aliased discs, a quad of six vertices each.

struct Disc {
    @builtin(position) position: vec4f,
    @location(0) from_center: vec2f,
    @location(1) @interpolate(flat, either) radius: f32,
    @location(2) @interpolate(flat, either) color: vec4f,
}

// The corners of two triangles that cover -1..1.
fn quad_corner(vertex: u32) -> vec2f {
    return vec2f((vec2u(0x32u, 0x2cu) >> vec2u(vertex % 6u)) & vec2u(1u)) * 2.0 - 1.0;
}

fn to_clip(pixel: vec2f, size: vec2f) -> vec4f {
    return vec4f((pixel / size * 2.0 - 1.0) * vec2f(1.0, -1.0), 0.0, 1.0);
}

fn disc_vertex(vertex: u32, center: vec2f, radius: f32, color: vec4f, size: vec2f) -> Disc {
    let from_center = quad_corner(vertex) * (radius + 1.0);
    return Disc(to_clip(center + from_center, size), from_center, radius, color);
}

// A darker rim tells overlapping discs apart; small ones have no room for it.
fn disc_color(disc: Disc) -> vec4f {
    let depth = disc.radius - length(disc.from_center);
    let rim = saturate(1.5 - depth) * saturate(disc.radius - 2.0);
    return vec4f(disc.color.rgb * (1.0 - 0.5 * rim), disc.color.a) * saturate(depth + 0.5);
}

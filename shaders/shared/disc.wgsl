// Anti-aliased discs, a quad of six vertices each.
//import shared/view_transform

struct Disc {
    @builtin(position) position: vec4f,
    @location(0) from_center: vec2f,
    @location(1) @interpolate(flat, either) radius: f32,
    @location(2) @interpolate(flat, either) color: vec4f,
    @location(3) @interpolate(flat, either) params_index: u32,
}

// The corners of two triangles that cover -1..1.
fn quad_corner(vertex: u32) -> vec2f {
    return vec2f((vec2u(0x32u, 0x2cu) >> vec2u(vertex % 6u)) & vec2u(1u)) * 2.0 - 1.0;
}

// The stroke lies outside the radius. A negative width asks for a darker rim in its place, which tells
// overlapping discs apart; small ones have no room for it.
fn disc_color(disc: Disc, edge_color: vec4f, edge_width: f32, blur: f32) -> vec4f {
    let depth = disc.radius - length(disc.from_center);
    if edge_width < 0.0 {
        let rim = saturate(1.5 - depth) * saturate(disc.radius - 2.0);
        return vec4f(disc.color.rgb * (1.0 - 0.5 * rim), disc.color.a) * saturate(depth + 0.5);
    }
    let softness = max(blur * (disc.radius + edge_width), 1.0);
    let inner = saturate((depth + 0.5) / softness) * min(2.0 * disc.radius, 1.0);
    return disc.color * inner + edge_color * max(saturate((depth + edge_width + 0.5) / softness) - inner, 0.0) * f32(edge_width > 0.0);
}

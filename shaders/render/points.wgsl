// The surviving points of a data layer, as discs. An instance for each copy of the world.
//import shared/disc

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> survivors: array<u32>;
@group(0) @binding(2) var<storage> positions: array<vec2u>;

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) copy: u32) -> Disc {
    let offset = positions[survivors[index / 6u]] - view.origin;
    let center = (vec2f(offset) + view.lead) * view.pixels_per_unit - view.margin + vec2f(f32(copy) * view.world_pixels, 0.0);
    return disc_vertex(index, center, view.radius, view.color, view.size);
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc);
}

// The marks of a data layer's points, as discs. An instance for each copy of the world.
//import shared/disc
//import shared/marks

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> marks: array<vec2f>;
@group(0) @binding(2) var<storage> tallies: array<u32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) copy: u32) -> Disc {
    let center = marks[index / 6u] + vec2f(f32(copy) * view.world_pixels, 0.0);
    return disc_vertex(index, center, mark_radius(tallies[view.tally + SURVIVORS]), view.color, view.size);
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc);
}

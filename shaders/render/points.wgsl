// The marks of a data layer's points, as discs. An instance for each copy of the world.
//import shared/disc
//import shared/marks
//import shared/paint

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> marks: array<Mark>;
@group(0) @binding(2) var<storage> tallies: array<u32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) copy: u32) -> Disc {
    let mark = marks[index / 6u];
    let center = vec2f(mark.x + f32(copy) * view.world_pixels, mark.y);
    let radius = max(mark_radius(tallies[view.layer_counts + SURVIVORS]) * growth_of(mark.paint), min(view.radius, 1.0));
    return disc_vertex(index, center, radius, view.edge_width, painted_color(mark.paint, view.color, view.coloring), view.size);
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc, view.edge_color, view.edge_width, view.blur);
}

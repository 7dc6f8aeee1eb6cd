// The markers of a data layer's points, as discs. An instance for each copy of the world.
//import shared/disc
//import shared/markers
//import shared/paint

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> markers: array<Marker>;
@group(0) @binding(2) var<storage> frame_counts: array<u32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) copy: u32) -> Disc {
    let marker = markers[index / 6u];
    let center = vec2f(marker.x + f32(copy) * view.transform.world_pixels, marker.y);
    let radius = max(marker_radius(frame_counts[view.counts_offset + SURVIVORS]) * size_factor_of(marker.paint), min(view.radius, 1.0));
    let from_center = quad_corner(index) * (radius + max(view.edge_width, 0.0) + 1.0);
    return Disc(pixel_to_clip(view.transform, center + from_center), from_center, radius, painted_color(marker.paint, view.color, view.coloring), 0u);
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc, view.edge_color, view.edge_width, view.blur);
}

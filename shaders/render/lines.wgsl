// A quad for each segment, shaded by distance, which gives round joins and caps.
// Where neighbouring segments overlap the nearer one paints, so a translucent join blends once.
//import shared/shape_draw

struct Segment {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) ends: vec4f,
    // The far ends of the segments before and after.
    @location(1) @interpolate(flat, either) neighbours: vec4f,
    @location(2) @interpolate(flat, either) color: vec4f,
    @location(3) @interpolate(flat, either) clip: vec4f,
    @location(4) @interpolate(flat, either) cells: vec2u,
    @location(5) @interpolate(flat, either) radius_and_cell_pixels: vec2f,
}

// Round a join both distances are equal but for rounding; this settles it for the earlier segment.
const TIE = 0.01;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Segment {
    let survivor = survivors[index / 6u];
    let window = window_of(index / 6u);
    let start = to_pixel(survivor.y, page[survivor.x]);
    let end = to_pixel(survivor.y, page[survivor.x + 1u]);
    let neighbours = vec4f(to_pixel(survivor.y, page[survivor.x - 1u]), to_pixel(survivor.y, page[survivor.x + 2u]));

    let span = distance(start, end);
    let along = select(vec2f(1.0, 0.0), (end - start) / span, span > 0.0);
    // Paint reaches half a pixel past the radius, and every sample of such a pixel must be covered.
    let corner = quad_corner(index) * (max(window.radius, 0.5) + 0.9);
    let pixel = select(start, end, corner.x > 0.0) + along * corner.x + vec2f(-along.y, along.x) * corner.y;
    let sizes = vec2f(window.radius, window.cell_pixels);
    return Segment(to_clip(pixel, window.size), vec4f(start, end), neighbours, window.color, window.clip, window.cells, sizes);
}

fn distance_to(pixel: vec2f, start: vec2f, end: vec2f) -> f32 {
    let along = end - start;
    let offset = pixel - start;
    return length(offset - along * saturate(dot(offset, along) / max(dot(along, along), 1e-12)));
}

@fragment
fn fragment(segment: Segment) -> @location(0) vec4f {
    let pixel = segment.position.xy;
    let start = segment.ends.xy;
    let end = segment.ends.zw;
    let radius = segment.radius_and_cell_pixels.x;
    let own = distance_to(pixel, start, end);
    // A line thinner than a pixel fades instead of breaking up.
    let coverage = saturate(max(radius, 0.5) + 0.5 - own) * min(2.0 * radius, 1.0);
    let earlier_paints = any(segment.neighbours.xy != start) && distance_to(pixel, segment.neighbours.xy, start) <= own + TIE;
    let later_paints = distance_to(pixel, end, segment.neighbours.zw) + TIE < own;
    if coverage == 0.0 || earlier_paints || later_paints || !owns(segment.clip, segment.cells, segment.radius_and_cell_pixels.y, pixel) {
        discard;
    }
    return segment.color * coverage;
}

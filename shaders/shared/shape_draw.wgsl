// What fills, lines and markers share: vertex pulling through the survivor list, and clipping.
//import shared/disc
//import shared/images
//import shared/paint

// Address of a primitive in the page, and its window.
@group(0) @binding(0) var<storage> survivors: array<vec2u>;
@group(0) @binding(1) var<storage> page: array<vec2u>;
@group(0) @binding(2) var<storage> windows: array<DrawWindow>;
@group(0) @binding(3) var<storage> primitive_styles: array<PrimitiveStyle>;
@group(0) @binding(4) var<storage> paint_params: array<PaintParams>;
@group(0) @binding(5) var<storage> tables: array<u32>;

// A survivor's index in `paint_params`, and the colour and radius there as its feature's paint has changed them.
struct ResolvedPaint { color: vec4f, radius: f32, params_index: u32 }

fn resolve_paint(survivor: u32, window: u32) -> ResolvedPaint {
    // All shapes are given the same buffers, and a pipeline's layout holds only those that it names.
    _ = tables[0];
    var params_index = windows[window].first_params;
    var paint = PLAIN_PAINT;
    if windows[window].has_primitive_styles != 0u {
        params_index += select(primitive_styles[survivor].class_index, 0u, windows[window].height_scale > 0.0);
        paint = primitive_styles[survivor].paint;
    }
    var resolved = ResolvedPaint(paint_params[params_index].color * windows[window].strength, paint_params[params_index].radius, params_index);
    if windows[window].coloring != COLORING_NONE {
        resolved.color = painted_color(paint, resolved.color, windows[window].coloring);
        resolved.radius *= size_factor_of(paint);
    }
    return resolved;
}

// Whether a tile may paint a place on the ground: in its clip box or, for a stand-in, in one of its cells.
fn contains(window: u32, ground: vec2f) -> bool {
    let clip = windows[window].clip;
    if windows[window].cell_pixels == 0.0 {
        return all(ground >= clip.xy) && all(ground < clip.zw);
    }
    let cells = windows[window].cells;
    let cell = vec2u(vec2i(floor((ground - clip.xy) / windows[window].cell_pixels) + clip.zw));
    return all(cell < vec2u(8u)) && ((select(cells.x, cells.y, cell.y >= 4u) >> (cell.y % 4u * 8u + cell.x)) & 1u) != 0u;
}

// The ground that a pixel shows, and its depth.
fn ground_in(window: u32, pixel: vec2f) -> vec3f {
    if windows[window].transform.is_turned == 0u {
        return vec3f(pixel, 1.0);
    }
    return pixel_to_ground(windows[window].transform, pixel);
}

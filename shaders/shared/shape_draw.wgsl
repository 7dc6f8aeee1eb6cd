// What fills, lines and markers share: vertex pulling through the survivor list, and clipping.
//import shared/disc
//import shared/paint

// Address of a primitive in the page, and its window.
@group(0) @binding(0) var<storage> survivors: array<vec2u>;
@group(0) @binding(1) var<storage> page: array<vec2u>;
@group(0) @binding(2) var<storage> windows: array<DrawWindow>;
@group(0) @binding(3) var<storage> trims: array<Trim>;
@group(0) @binding(4) var<storage> paint_range: array<Ink>;

// A survivor's place among the inks, and that ink's colour and radius as its feature's paint has changed them.
struct Coat { color: vec4f, radius: f32, ink: u32 }

fn coat_of(survivor: u32, window: u32) -> Coat {
    var ink = windows[window].first_ink;
    var paint = PLAIN_PAINT;
    if windows[window].has_trims != 0u {
        ink += trims[survivor].ink;
        paint = trims[survivor].paint;
    }
    var coat = Coat(paint_range[ink].color * windows[window].strength, paint_range[ink].radius, ink);
    if windows[window].coloring != COLORING_NONE {
        coat.color = painted_color(paint, coat.color, windows[window].coloring);
        coat.radius *= growth_of(paint);
    }
    return coat;
}

// The camera is subtracted in integers, in two parts, since the difference may span several worlds.
fn to_pixel(window: u32, position: vec2u) -> vec2f {
    // The greatest position stands for the map's edge, and must meet the next copy exactly.
    let edge = vec2u(position == vec2u(0xffffffffu));
    let coarse = vec2i((position >> vec2u(8u)) + edge) - windows[window].corner_coarse;
    let fine = vec2f((position + edge) & vec2u(255u)) - windows[window].corner_fine;
    return (vec2f(coarse) * 256.0 + fine) * windows[window].pixels_per_unit - windows[window].part_corner;
}

// Whether a tile may paint at `pixel`: in its clip box or, for a stand-in, in one of its cells.
fn owns(clip: vec4f, cells: vec2u, cell_pixels: f32, pixel: vec2f) -> bool {
    if cell_pixels == 0.0 {
        return all(pixel >= clip.xy) && all(pixel < clip.zw);
    }
    let cell = vec2u(vec2i(floor((pixel - clip.xy) / cell_pixels) + clip.zw));
    return all(cell < vec2u(8u)) && ((select(cells.x, cells.y, cell.y >= 4u) >> (cell.y % 4u * 8u + cell.x)) & 1u) != 0u;
}

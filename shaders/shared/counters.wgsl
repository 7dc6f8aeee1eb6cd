// The counters that lie over the picture: one for each pixel, or for each cell of a quadtree's level.
// A shader that imports this has a `view`.
//import shared/frustum
//import shared/view_transform
//import spatial/cell_grid

const NOWHERE = 0xffffffffu;

fn is_seen(position: vec2u) -> bool {
    return holds(view.transform.origin, view.span, view.frustum, position);
}

// Where a position lies, in 256ths of a pixel from the counters' corner.
fn subpixel_of(position: vec2u) -> vec2u {
    var pixel = pixels_from_corner(view.transform, position);
    if view.transform.is_turned != 0u {
        pixel = max(ground_to_pixel(view.transform, pixel - view.transform.target_corner) + view.transform.target_corner, vec2f());
    }
    return min(vec2u(pixel * 256.0), view.grid.size * 256u - 1u);
}

// The first and the last subpixel of a box that is smaller than a pixel. In a turned view, it counts as a square.
fn subpixels_of(low: vec2u, high: vec2u) -> vec4u {
    if view.transform.is_turned == 0u {
        return vec4u(subpixel_of(low), subpixel_of(high));
    }
    let middle = low + (high - low) / 2u;
    let depth = max(project(view.transform, world_to_ground(view.transform, middle), 0.0).z, MIN_DEPTH);
    let side = f32(max(high.x - low.x, high.y - low.y)) * view.transform.pixels_per_unit / depth;
    let half = vec2u(min(128.0 * side * vec2f(1.0, view.transform.tilt.x / depth), vec2f(127.0)));
    let center = subpixel_of(middle);
    return vec4u(center - min(center, half), min(center + half, view.grid.size * 256u - 1u));
}

fn counter_of(position: vec2u) -> u32 {
    var cell = cell_of(view.grid, position);
    if view.grid.shift == 0u {
        cell = subpixel_of(position) >> vec2u(8u);
    }
    return select(NOWHERE, index_of_cell(view.grid, cell), is_seen(position));
}

// What `count` points at `position` bring to their counter: their number, or in thinning their rank.
fn contribution(position: vec2u, count: u32) -> u32 {
    if view.mode != MODE_MARKERS || count == 0u {
        return count;
    }
    return thinning_rank(view.grid, position);
}

fn merge(a: u32, b: u32) -> u32 {
    return select(a + b, max(a, b), view.mode == MODE_MARKERS);
}

// The counters that lie over the picture: one for each pixel, or for each cell of a quadtree's level.
// A shader that imports this has a `view`.
//import shared/view_transform
//import spatial/cell_grid

const NOWHERE = 0xffffffffu;

fn is_seen(position: vec2u) -> bool {
    return all(position - view.transform.origin <= view.span);
}

// Where a position lies, in 256ths of a pixel from the counters' corner.
fn subpixel_of(position: vec2u) -> vec2u {
    return min(vec2u(pixels_from_corner(view.transform, position) * 256.0), view.grid.size * 256u - 1u);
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

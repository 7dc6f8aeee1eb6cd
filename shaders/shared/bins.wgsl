// The counters that lie over the picture: one for each pixel, or for each cell of the quadtree.
// A shader that imports this has a `view`.

const NOWHERE = 0xffffffffu;

fn is_seen(position: vec2u) -> bool {
    return all(position - view.origin <= view.span);
}

// In 256ths of a pixel from the counters' corner.
fn subpixel_of(position: vec2u) -> vec2u {
    let place = (vec2f(position - view.origin) + view.lead) * view.pixels_per_unit;
    return min(vec2u(place * 256.0), view.grid * 256u - 1u);
}

fn first_cell() -> vec2u {
    return (view.origin >> vec2u(view.cell_shift)) << vec2u(view.cell_shift);
}

fn counter_of(position: vec2u) -> u32 {
    var bin = (position - first_cell()) >> vec2u(view.cell_shift);
    if view.cell_shift == 0u {
        bin = subpixel_of(position) >> vec2u(8u);
    }
    return select(NOWHERE, bin.y * view.grid.x + bin.x, is_seen(position));
}

fn spread_bits(half: vec2u) -> vec2u {
    var bits = (half | (half << vec2u(8u))) & vec2u(0x00ff00ffu);
    bits = (bits | (bits << vec2u(4u))) & vec2u(0x0f0f0f0fu);
    bits = (bits | (bits << vec2u(2u))) & vec2u(0x33333333u);
    return (bits | (bits << vec2u(1u))) & vec2u(0x55555555u);
}

// What `count` points at `position` bring to their counter. In thinning that is the complement of their
// Morton key within the cell, so that the greatest is the cell's first point.
fn offer(position: vec2u, count: u32) -> u32 {
    if view.mode != MODE_MARKERS || count == 0u {
        return count;
    }
    let bits = spread_bits((position << vec2u(32u - view.cell_shift)) >> vec2u(16u));
    return max(~(bits.x | (bits.y << 1u)), 1u);
}

fn merge(a: u32, b: u32) -> u32 {
    return select(a + b, max(a, b), view.mode == MODE_MARKERS);
}

// Morton keys over a data set's extent. A key here is 64 bits, the low word first; a 32-bit key is
// its high word. A cell of level n is the keys that share their first 2n bits.

fn spread(half: u32) -> u32 {
    var bits = half & 0xffffu;
    bits = (bits | (bits << 8u)) & 0x00ff00ffu;
    bits = (bits | (bits << 4u)) & 0x0f0f0f0fu;
    bits = (bits | (bits << 2u)) & 0x33333333u;
    return (bits | (bits << 1u)) & 0x55555555u;
}

fn interleave(scaled: vec2u) -> vec2u {
    return vec2u(spread(scaled.x) | (spread(scaled.y) << 1u), spread(scaled.x >> 16u) | (spread(scaled.y >> 16u) << 1u));
}

// From a position to the square of 32 bits a side over which keys run.
fn scale(tree: Tree, position: vec2u) -> vec2u {
    return (clamp(position, tree.low, tree.high) - tree.low) << vec2u(tree.shift);
}

fn key_of(tree: Tree, position: vec2u) -> vec2u {
    return interleave(scale(tree, position));
}

// The bits of a scaled coordinate that vary within a cell of this level.
fn within_cell(level: u32) -> u32 {
    return select(0xffffffffu >> level, 0u, level >= 32u);
}

// The least key in the cell of this level that holds `key`.
fn prefix_of(key: vec2u, level: u32) -> vec2u {
    return key & ~interleave(vec2u(within_cell(level)));
}

fn is_less(a: vec2u, b: vec2u) -> bool {
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}

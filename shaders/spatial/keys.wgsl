// Morton keys over a data set's extent. A key here is 64 bits, the low word first; a 32-bit key is
// its high word. A cell of level n is the keys that share their first 2n bits.
//import shared/morton

fn interleave(scaled: vec2u) -> vec2u {
    return vec2u(morton_encode(scaled & vec2u(0xffffu)), morton_encode(scaled >> vec2u(16u)));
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

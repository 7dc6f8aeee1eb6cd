// From a cell to its range of points: through the node table, and below its level within one node.
//import spatial/keys

@group(0) @binding(0) var<uniform> tree: Tree;
@group(0) @binding(1) var<storage> positions: array<vec2u>;
@group(0) @binding(2) var<storage> nodes: array<Node>;
@group(0) @binding(3) var<storage> arguments: CompactArguments;

fn precedes(key: vec2u, bound: vec2u, or_equal: bool) -> bool {
    return is_less(key, bound) || (or_equal && all(key == bound));
}

// The number of points in the cells of `level` before `cell`, or up to and with it.
fn points_before(cell: vec2u, level: u32, inclusive: bool) -> u32 {
    let coarse = min(level, tree.level);
    let node_cell = prefix_of(cell, coarse);
    let count = arguments.count;
    var low = 0u;
    var high = count;
    while low < high {
        let middle = low + (high - low) / 2u;
        if precedes(prefix_of(nodes[middle].prefix, coarse), node_cell, inclusive && level == coarse) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    if low == count {
        return tree.len;
    }
    let node = nodes[low];
    low = node.start;
    high = select(low, node.end, level > coarse && all(node.prefix == node_cell));
    while low < high {
        let middle = low + (high - low) / 2u;
        if precedes(prefix_of(key_of(tree, positions[middle]), level), cell, inclusive) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

// `corner` is the cell's least scaled coordinate.
fn points_of(corner: vec2u, level: u32) -> vec2u {
    let cell = interleave(corner);
    return vec2u(points_before(cell, level, false), points_before(cell, level, true));
}

// For compaction: keeps the first point of each cell of the tree's level.
//import spatial/keys

@group(0) @binding(3) var<uniform> tree: Tree;
@group(0) @binding(4) var<storage> positions: array<vec2u>;

fn keep(index: u32) -> bool {
    let differing = scale(tree, positions[index]) ^ scale(tree, positions[max(index, 1u) - 1u]);
    return (index == 0u) | (((differing.x | differing.y) & ~within_cell(tree.level)) != 0u);
}

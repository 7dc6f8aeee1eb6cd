// The node table, from the first point of each cell. A lane for each node that there may be.
//import shared/dispatch
//import spatial/keys

@group(0) @binding(0) var<uniform> tree: Tree;
@group(0) @binding(1) var<storage> positions: array<vec2u>;
@group(0) @binding(2) var<storage> starts: array<u32>;
@group(0) @binding(3) var<storage> arguments: CompactArguments;
@group(0) @binding(4) var<storage, read_write> nodes: array<Node>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let node = group_index(group) * LANES + lane;
    let count = arguments.count;
    if node < count {
        let end = select(starts[min(node + 1u, count - 1u)], tree.len, node + 1u == count);
        nodes[node] = Node(prefix_of(key_of(tree, positions[starts[node]]), tree.level), starts[node], end);
    }
}

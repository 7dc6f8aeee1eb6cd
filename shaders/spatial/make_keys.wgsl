// The Morton key of each position. A lane for each.
//import shared/dispatch
//import spatial/keys

@group(0) @binding(0) var<uniform> tree: Tree;
@group(0) @binding(1) var<storage> positions: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> keys: array<Key>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < tree.len {
        let key = key_of(tree, positions[index]);
        keys[index] = to_key(select(key.yy, key, KEY_WORDS == 2u));
    }
}

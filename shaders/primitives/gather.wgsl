// output[i] = values[indices[i]]. A lane for each element.
//import shared/dispatch

@group(0) @binding(0) var<uniform> len: u32;
@group(0) @binding(1) var<storage> indices: array<u32>;
@group(0) @binding(2) var<storage> values: array<Element>;
@group(0) @binding(3) var<storage, read_write> output: array<Element>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < len {
        output[index] = values[indices[index]];
    }
}

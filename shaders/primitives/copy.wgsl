// Copies a whole buffer: the yardstick for every kernel that is bound by memory.
//import shared/dispatch

@group(0) @binding(0) var<storage> input: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> output: array<vec4u>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < arrayLength(&input) {
        output[index] = input[index];
    }
}

// Zeroes a whole buffer. A kernel, unlike a buffer command, can lie in a timed pass.
//import shared/dispatch

@group(0) @binding(0) var<storage, read_write> words: array<vec4u>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < arrayLength(&words) {
        words[index] = vec4u();
    }
}

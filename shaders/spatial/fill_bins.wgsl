// Puts each point in its bin's range, counting the bin back down to zero. A lane for each point.
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: BinSettings;
@group(0) @binding(1) var<storage> bins: array<u32>;
@group(0) @binding(2) var<storage> offsets: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> indices: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < settings.len {
        indices[offsets[bins[index]] + atomicSub(&counts[bins[index]], 1u) - 1u] = index;
    }
}

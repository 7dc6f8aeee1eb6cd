// Counts each chunk's bits into its last word, so that the cull need not read a chunk that is wholly in view.
// A lane for each chunk.
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: MaskSettings;
@group(0) @binding(1) var<storage, read_write> mask: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = group_index(group) * LANES + lane;
    if chunk < settings.chunks {
        var count = 0u;
        for (var word = 0u; word < MASK_WORDS - 1u; word++) {
            count += countOneBits(mask[chunk * MASK_WORDS + word]);
        }
        mask[chunk * MASK_WORDS + MASK_WORDS - 1u] = count;
    }
}

// Starts the mask with the points that exist and pass the typed filter. A lane for each word of 32 points.
// A chunk's words are followed by one more, for the number of its bits.
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: MaskSettings;
@group(0) @binding(1) var<storage> table: array<ChunkEntry>;
@group(0) @binding(2) var<storage> typed: array<u32>;
@group(0) @binding(3) var<storage, read_write> mask: array<u32>;
@group(0) @binding(4) var<storage, read_write> fails_one: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    let chunk = index / (MASK_WORDS - 1u);
    if chunk < settings.chunks {
        let left = table[chunk].count - min(table[chunk].count, index % (MASK_WORDS - 1u) * 32u);
        var word = select((1u << left) - 1u, 0xffffffffu, left >= 32u);
        if settings.has_typed_filter != 0u {
            word &= typed[index];
        }
        mask[index + chunk] = word;
        if index < arrayLength(&fails_one) {
            fails_one[index] = 0u;
        }
    }
}

// Compaction in one pass: each tile claims its range from a counter, so tiles land in any order.
// A workgroup for each tile. The counter is where the ordered compaction leaves its total.
//import shared/bit_tile
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: CompactSettings;
@group(0) @binding(1) var<storage> values: array<u32>;
@group(0) @binding(2) var<storage> flags: array<u32>;
@group(0) @binding(3) var<storage, read_write> offsets: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;

var<workgroup> start: u32;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let tile = group_index(group);
    let tiles = div_ceil(settings.len, TILE);
    if tile >= tiles {
        return;
    }
    let local_index = lane_index(lane);
    var rounds = 0u;
    var loaded: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        let index = min(tile * TILE + round * LANES + local_index, settings.len - 1u);
        rounds |= u32(flags[index] != 0u) << round;
        loaded[round] = values[index];
    }
    rank_flags(lane, pack_flags(local_index, rounds) & present_bits(local_index, settings.len - tile * TILE));
    if local_index == 0u {
        start = atomicAdd(&offsets[tiles], flags_before(TILE - 1u) + u32(is_flagged(TILE - 1u)));
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        if is_flagged(round * LANES + local_index) {
            output[start + flags_before(round * LANES + local_index)] = loaded[round];
        }
    }
}

// A bit for each element that `keep` accepts, and a count for each tile. A workgroup for each tile.
//import shared/bit_tile
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: CompactSettings;
@group(0) @binding(1) var<storage, read_write> flags: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let tile = group_index(group);
    if tile >= div_ceil(settings.len, TILE) {
        return;
    }
    let local_index = lane_index(lane);
    var rounds = 0u;
    for (var round = 0u; round < ROUNDS; round++) {
        rounds |= u32(keep(min(tile * TILE + round * LANES + local_index, settings.len - 1u))) << round;
    }
    let word = pack_flags(local_index, rounds) & present_bits(local_index, settings.len - tile * TILE);
    if local_index < TILE_WORDS {
        flags[tile * TILE_WORDS + local_index] = word;
    }
    let count = scan_lanes(lane, countOneBits(word)).total;
    if local_index == 0u {
        counts[tile] = count;
    }
}

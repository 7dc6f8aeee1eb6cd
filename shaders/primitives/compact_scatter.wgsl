// Writes `value_of` each flagged element to its tile's offset plus the flags before it.
// A workgroup for each tile.
//import shared/bit_tile
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: CompactSettings;
@group(0) @binding(1) var<storage> flags: array<u32>;
@group(0) @binding(2) var<storage> offsets: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let tile = group_index(group);
    if tile >= div_ceil(settings.len, TILE) || offsets[tile] == offsets[tile + 1u] {
        return;
    }
    let local_index = lane_index(lane);
    let start = offsets[tile];
    // All loads first, so that they are under way together.
    var loaded: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        loaded[round] = value_of(min(tile * TILE + round * LANES + local_index, settings.len - 1u));
    }
    rank_flags(lane, select(0u, flags[tile * TILE_WORDS + local_index % TILE_WORDS], local_index < TILE_WORDS));
    for (var round = 0u; round < ROUNDS; round++) {
        if is_flagged(round * LANES + local_index) {
            output[start + flags_before(round * LANES + local_index)] = loaded[round];
        }
    }
}

// Lists the flagged points in their own order. A workgroup takes a chunk at a time.
// A layer too crowded for markers lists nothing: it is accumulated from its flags.
//import shared/bit_tile
//import shared/work

@group(0) @binding(0) var<uniform> sieve: SieveSettings;
@group(0) @binding(1) var<storage> kept: Kept;
@group(0) @binding(2) var<storage> flags: array<u32>;
@group(0) @binding(3) var<storage> offsets: array<u32>;
@group(0) @binding(4) var<storage> tallies: array<u32>;
@group(0) @binding(5) var<storage, read_write> survivors: array<u32>;

fn compact_chunk(chunk: u32, lane: Lane) {
    let own = lane_index(lane);
    let start = offsets[chunk];
    rank_flags(lane, select(0u, flags[chunk * TILE_WORDS + own % TILE_WORDS], own < TILE_WORDS));
    for (var round = 0u; round < ROUNDS; round++) {
        let point = round * LANES + own;
        let slot = start + flags_before(point);
        if is_flagged(point) && slot < sieve.capacity {
            survivors[slot] = chunk * TILE + point;
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    if tallies[sieve.layer_tally + SURVIVORS] > sieve.marker_limit {
        return;
    }
    for (var slot = group.x; slot < kept.count; slot += groups.x) {
        compact_chunk(kept.items[slot] & ~INSIDE, lane);
    }
}

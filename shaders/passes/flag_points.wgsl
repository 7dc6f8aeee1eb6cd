// A bit for each point of a kept chunk, and their number. A workgroup takes a chunk at a time.
//import shared/bit_tile
//import shared/work

@group(0) @binding(0) var<uniform> sieve: SieveSettings;
@group(0) @binding(1) var<storage> kept: Kept;
@group(0) @binding(2) var<storage> items: array<WorkItem>;
@group(0) @binding(3) var<storage> windows: array<CullWindow>;
@group(0) @binding(4) var<storage> positions: array<vec2u>;
@group(0) @binding(5) var<storage> lasting_mask: array<u32>;
@group(0) @binding(6) var<storage, read_write> flags: array<u32>;
@group(0) @binding(7) var<storage, read_write> counts: array<u32>;
@group(0) @binding(8) var<storage, read_write> tallies: array<atomic<u32>>;

fn flag_chunk(entry: u32, lane: Lane) {
    let chunk = entry & ~INSIDE;
    let item = items[chunk];
    let window = windows[item.window];
    let own = lane_index(lane);

    var rounds = 0xffffffffu;
    if (entry & INSIDE) == 0u {
        rounds = 0u;
        for (var round = 0u; round < ROUNDS; round++) {
            let position = positions[item.first + round * LANES + own];
            rounds |= u32(all(position - window.origin <= window.span)) << round;
        }
    }
    var word = pack_flags(own, rounds) & present_bits(own, item.count);
    if own < TILE_WORDS {
        if sieve.masked != 0u {
            word &= lasting_mask[item.first / 32u + own];
        }
        flags[chunk * TILE_WORDS + own] = word;
    }
    let count = scan_lanes(lane, countOneBits(word)).total;
    if own == 0u {
        counts[chunk] = count;
        atomicAdd(&tallies[window.tally + SURVIVORS], count);
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    for (var slot = group.x; slot < kept.count; slot += groups.x) {
        flag_chunk(kept.items[slot], lane);
    }
}

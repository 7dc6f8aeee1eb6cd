// A bit for each point of a straddling chunk of one page, and how many of them the mask keeps. The bits are
// filed under the chunk's place in the list. A workgroup takes a chunk at a time.
//import shared/bit_tile
//import shared/listed
//import shared/work

@group(0) @binding(0) var<uniform> sieve: PointSettings;
@group(0) @binding(1) var<uniform> page: u32;
@group(0) @binding(2) var<storage> listed: Listed;
@group(0) @binding(3) var<storage> table: array<ChunkEntry>;
@group(0) @binding(4) var<storage> positions: array<vec2u>;
@group(0) @binding(5) var<storage> mask: array<u32>;
@group(0) @binding(6) var<storage, read_write> flags: array<u32>;
@group(0) @binding(7) var<storage, read_write> counts: array<u32>;
@group(0) @binding(8) var<storage, read_write> tallies: array<atomic<u32>>;

fn flag_chunk(place: u32, chunk: u32, first: u32, lane: Lane) {
    let own = lane_index(lane);
    var rounds = 0u;
    for (var round = 0u; round < ROUNDS; round++) {
        rounds |= u32(all(positions[first + round * LANES + own] - sieve.origin <= sieve.span)) << round;
    }
    var word = pack_flags(own, rounds) & present_bits(own, table[chunk].count);
    if own < TILE_WORDS {
        flags[place * TILE_WORDS + own] = word;
        if sieve.masked != 0u {
            word &= mask[chunk * MASK_WORDS + own];
        }
    }
    let count = scan_lanes(lane, countOneBits(word)).total;
    if own == 0u {
        counts[chunk] = count;
        atomicAdd(&tallies[sieve.tally + SURVIVORS], count);
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    for (var place = group.x; place < listed.read; place += groups.x) {
        let entry = listed.entries[place];
        if (entry.x & INSIDE) == 0u && page_of(entry.y) == page {
            flag_chunk(place, entry.x, first_position(entry.y), lane);
        }
    }
}

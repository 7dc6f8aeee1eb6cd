// Lists the surviving points in their own order. A workgroup takes a chunk at a time.
// A layer too crowded for markers lists nothing: it is accumulated from its flags.
//import shared/bit_tile
//import shared/listed
//import shared/work

@group(0) @binding(0) var<uniform> sieve: PointSettings;
@group(0) @binding(1) var<storage> listed: Listed;
@group(0) @binding(2) var<storage> flags: array<u32>;
@group(0) @binding(3) var<storage> offsets: array<u32>;
@group(0) @binding(4) var<storage, read_write> survivors: array<u32>;
@group(0) @binding(5) var<storage> mask: array<u32>;

fn compact_flagged(place: u32, entry: u32, lane: Lane) {
    let chunk = entry & ~INSIDE;
    let own = lane_index(lane);
    let start = offsets[chunk];
    var word = 0u;
    if own < TILE_WORDS {
        word = 0xffffffffu;
        if (entry & INSIDE) == 0u {
            word = flags[place * TILE_WORDS + own];
        }
        if sieve.masked != 0u {
            word &= mask[chunk * MASK_WORDS + own];
        }
    }
    rank_flags(lane, word);
    for (var round = 0u; round < ROUNDS; round++) {
        let point = round * LANES + own;
        if is_flagged(point) {
            survivors[start + flags_before(point)] = chunk * TILE + point;
        }
    }
}

fn compact_whole(chunk: u32, own: u32) {
    let start = offsets[chunk];
    let count = offsets[chunk + 1u] - start;
    for (var point = own; point < count; point += LANES) {
        survivors[start + point] = chunk * TILE + point;
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    if offsets[sieve.chunks] > sieve.marker_limit || sieve.spilled != 0u {
        return;
    }
    for (var place = group.x; place < listed.read + listed.summed; place += groups.x) {
        let entry = listed.entries[list_index(place, listed.read, arrayLength(&listed.entries))].x;
        let chunk = entry & ~INSIDE;
        if offsets[chunk + 1u] == offsets[chunk] {
            continue;
        } else if (entry & INSIDE) == 0u || sieve.masked != 0u {
            compact_flagged(place, entry, lane);
        } else {
            compact_whole(chunk, lane_index(lane));
        }
    }
}

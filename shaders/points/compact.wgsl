// Lists the surviving points in their own order. A workgroup takes a chunk at a time.
// A layer too crowded for markers lists nothing: it is accumulated from its flags.
//import shared/bit_tile
//import shared/chunk_list
//import shared/reserve
//import shared/work

@group(0) @binding(0) var<uniform> settings: PointSettings;
@group(0) @binding(1) var<storage> listed: ChunkList;
@group(0) @binding(2) var<storage> flags: array<u32>;
// For each chunk, its first place in the list; or if ATOMIC, the next one for any.
@group(0) @binding(3) var<storage, read_write> offsets: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> survivors: array<u32>;
@group(0) @binding(5) var<storage> mask: array<u32>;
@group(0) @binding(6) var<storage> counts: array<u32>;
@group(0) @binding(7) var<storage> frame_counts: array<u32>;

fn compact_bits(place: u32, entry: u32, start: u32, lane: Lane) {
    let chunk = entry & ~INSIDE;
    let local_index = lane_index(lane);
    var word = 0u;
    if local_index < TILE_WORDS {
        word = 0xffffffffu;
        if (entry & INSIDE) == 0u {
            word = flags[place * TILE_WORDS + local_index];
        }
        if settings.masked != 0u {
            word &= mask[chunk * MASK_WORDS + local_index];
        }
    }
    rank_flags(lane, word);
    for (var round = 0u; round < ROUNDS; round++) {
        let point = round * LANES + local_index;
        if is_flagged(point) {
            survivors[start + flags_before(point)] = chunk * TILE + point;
        }
    }
}

// Compacts as textbooks do, with a scan over every flag.
fn compact_words(place: u32, entry: u32, start: u32, lane: Lane) {
    let chunk = entry & ~INSIDE;
    var next = start;
    for (var round = 0u; round < ROUNDS; round++) {
        let point = round * LANES + lane_index(lane);
        var flag = 1u;
        if (entry & INSIDE) == 0u {
            flag = flags[place * TILE + point];
        }
        if settings.masked != 0u {
            flag &= mask[chunk * MASK_WORDS + point / 32u] >> (point % 32u);
        }
        let sums = scan_lanes(lane, flag);
        if flag != 0u {
            survivors[next + sums.before] = chunk * TILE + point;
        }
        next += sums.total;
    }
}

fn compact_whole(chunk: u32, start: u32, count: u32, local_index: u32) {
    for (var point = local_index; point < count; point += LANES) {
        survivors[start + point] = chunk * TILE + point;
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    if frame_counts[settings.counts_offset + SURVIVORS] > settings.marker_limit || settings.cpu_counts != 0u {
        return;
    }
    for (var place = group.x; place < listed.read + listed.summed; place += groups.x) {
        let entry = listed.entries[list_index(place, listed.read, arrayLength(&listed.entries))].x;
        let chunk = entry & ~INSIDE;
        let count = counts[chunk];
        if count == 0u {
            continue;
        }
        var start = atomicLoad(&offsets[chunk]);
        if ATOMIC != 0u {
            start = reserve(0u, count, lane);
        }
        if (entry & INSIDE) != 0u && settings.masked == 0u {
            compact_whole(chunk, start, count, lane_index(lane));
        } else if WORD_FLAGS == 0u {
            compact_bits(place, entry, start, lane);
        } else {
            compact_words(place, entry, start, lane);
        }
    }
}

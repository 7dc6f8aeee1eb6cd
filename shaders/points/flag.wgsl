// A bit for each point of a straddling chunk of one page, and how many of them the mask keeps. The bits are
// filed under the chunk's place in the list. A workgroup takes a chunk at a time.
//import shared/bit_tile
//import shared/chunk_list
//import shared/frustum
//import shared/work

@group(0) @binding(0) var<uniform> settings: PointSettings;
@group(0) @binding(1) var<uniform> page: PointPage;
@group(0) @binding(2) var<storage> listed: ChunkList;
@group(0) @binding(3) var<storage> table: array<ChunkEntry>;
@group(0) @binding(4) var<storage> positions: array<vec2u>;
@group(0) @binding(5) var<storage> mask: array<u32>;
@group(0) @binding(6) var<storage, read_write> flags: array<u32>;
@group(0) @binding(7) var<storage, read_write> counts: array<u32>;
@group(0) @binding(8) var<storage, read_write> frame_counts: array<atomic<u32>>;

fn is_in_view(position: u32) -> u32 {
    return u32(holds(settings.origin, settings.span, settings.frustum, positions[position]));
}

fn mask_word(chunk: u32, word: u32) -> u32 {
    if settings.masked == 0u {
        return 0xffffffffu;
    }
    return mask[chunk * MASK_WORDS + word];
}

// Both ways of flagging return this lane's share of the points that pass, and in the high half of those in view.
fn flag_in_bits(place: u32, chunk: u32, first: u32, local_index: u32) -> u32 {
    var rounds = 0u;
    for (var round = 0u; round < ROUNDS; round++) {
        rounds |= is_in_view(first + round * LANES + local_index) << round;
    }
    let word = pack_flags(local_index, rounds) & present_bits(local_index, table[chunk].count);
    if local_index >= TILE_WORDS {
        return 0u;
    }
    flags[place * TILE_WORDS + local_index] = word;
    return countOneBits(word & mask_word(chunk, local_index)) | (countOneBits(word) << 16u);
}

fn flag_in_words(place: u32, chunk: u32, first: u32, local_index: u32) -> u32 {
    var found = 0u;
    for (var point = local_index; point < TILE; point += LANES) {
        let flag = is_in_view(first + point) & u32(point < table[chunk].count);
        flags[place * TILE + point] = flag;
        found += (flag & (mask_word(chunk, point / 32u) >> (point % 32u))) | (flag << 16u);
    }
    return found;
}

fn flag_chunk(place: u32, chunk: u32, first: u32, lane: Lane) {
    var found: u32;
    if WORD_FLAGS == 0u {
        found = flag_in_bits(place, chunk, first, lane_index(lane));
    } else {
        found = flag_in_words(place, chunk, first, lane_index(lane));
    }
    let total = scan_lanes(lane, found).total;
    if lane_index(lane) == 0u {
        let count = total & 0xffffu;
        counts[chunk] = count;
        atomicAdd(&frame_counts[settings.counts_offset + SURVIVORS], count);
        atomicAdd(&frame_counts[settings.counts_offset + TESTED], table[chunk].count);
        if total >> 16u > count {
            atomicAdd(&frame_counts[settings.counts_offset + FILTERED], (total >> 16u) - count);
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    for (var place = group.x; place < listed.read; place += groups.x) {
        let entry = listed.entries[place];
        if (entry.x & INSIDE) == 0u && page_of(entry.y) == page.first {
            flag_chunk(place, entry.x, first_position(entry.y), lane);
        }
    }
}

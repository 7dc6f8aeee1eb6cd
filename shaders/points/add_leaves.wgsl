// Adds the leaves of one page of the summary to the counters, without reading their points.
// TEAM lanes take a chunk at a time.
//
// A leaf that straddles pixels shares its count among them by area, and keeps its total. Giving it all
// to one pixel would paint a moiré on even data.
//import shared/chunk_list
//import shared/counters
//import shared/leaves
//import shared/mask
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<uniform> page: PointPage;
@group(0) @binding(2) var<storage> cull_result: PointCullResult;
@group(0) @binding(3) var<storage> listed: ChunkList;
@group(0) @binding(4) var<storage> table: array<ChunkEntry>;
@group(0) @binding(5) var<storage> leaves: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(7) var<storage, read_write> frame_counts: array<atomic<u32>>;
@group(0) @binding(8) var<storage> mask: array<u32>;

const RUN = CHUNK_LEAVES / TEAM;

// How many of `count` points between two subpixels lie past the first one's pixel. `dither` does the rounding.
fn beyond(count: u32, start: u32, end: u32, dither: u32) -> u32 {
    let edge = (start | 255u) + 1u;
    if end <= edge {
        return 0u;
    }
    return (count * (end - edge) + ((dither * (end - start)) >> 8u)) / (end - start);
}

// How many of a chunk's points from `start` up to `end` the mask keeps.
fn kept_between(chunk: u32, start: u32, end: u32) -> u32 {
    var kept = 0u;
    for (var word = start / 32u; 32u * word < end; word++) {
        kept += countOneBits(kept_bits(chunk, word, start, end));
    }
    return kept;
}

// Adds the `member`th share of a chunk's leaves, and returns how many points that is.
fn add_share(chunk: ChunkEntry, index: u32, member: u32, pixel_units: u32) -> u32 {
    let extent = chunk.high - chunk.low;
    let shift = vec2u(max(32u - countLeadingZeros(max(extent.x, extent.y)), 11u) - 11u);
    let first_leaf = (index - page.first) * CHUNK_LEAVES;
    var added = 0u;
    // The places of a leaf's points in its chunk.
    var places = vec2u(select(0u, end_of(leaves[first_leaf + max(member * RUN, 1u) - 1u]), member > 0u));
    for (var leaf_index = member * RUN; leaf_index < (member + 1u) * RUN && places.y < chunk.count; leaf_index++) {
        let leaf = leaves[first_leaf + leaf_index];
        places = vec2u(places.y, end_of(leaf));
        var count = places.y - places.x;
        if MASKED != 0u {
            count = kept_between(index, places.x, places.y);
        }
        if count == 0u {
            continue;
        }
        let base = chunk.low >> shift;
        let low = max((base + (leaf & vec2u(0xfffu))) << shift, chunk.low);
        let high = min(((base + ((leaf >> vec2u(12u)) & vec2u(0xfffu)) + 1u) << shift) - 1u, chunk.high);
        var counter: u32;
        var shares = vec4u(count, 0u, 0u, 0u);
        var each = 1u;
        if view.grid.shift == 0u && all(high - low < vec2u(pixel_units)) && is_seen(low) {
            let corners = subpixels_of(low, high);
            let start = corners.xy;
            let end = corners.zw;
            let dither = (index * CHUNK_LEAVES + leaf_index) * 0x9e3779b9u;
            let right = beyond(count, start.x, end.x, dither >> 24u);
            let under = vec2u(beyond(count - right, start.y, end.y, (dither >> 16u) & 255u), beyond(right, start.y, end.y, (dither >> 8u) & 255u));
            counter = index_of_cell(view.grid, start >> vec2u(8u));
            shares = vec4u(vec2u(count - right, right) - under, under);
        } else {
            let middle = low + (high - low) / 2u;
            counter = counter_of(middle);
            each = contribution(middle, 1u);
        }
        take_leaf(counter, shares, each, index, leaf_index);
        added += select(count, 0u, counter == NOWHERE);
    }
    end_leaves();
    return added;
}

@compute @workgroup_size(LANES)
fn main(@builtin(global_invocation_id) lane: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var place = lane.x / TEAM; place < cull_result.summed; place += groups.x * LANES / TEAM) {
        let entry = listed.entries[arrayLength(&listed.entries) - 1u - place].x;
        let index = entry & ~INSIDE;
        if (entry & CPU_COUNTS) != 0u || index - page.first >= page.count || index - page.first_coded >= page.coded {
            continue;
        }
        let chunk = table[index];
        let counter = counter_of(chunk.low);
        let pixel_units = pixel_units_at(view.frustum, view.pixel_units, chunk.low - view.origin, chunk.high - view.origin);
        if (entry & INSIDE) == 0u {
            // A straddling chunk that has not come in yet. Its leaves stand in, and have not been counted.
            atomicAdd(&frame_counts[view.counts_offset + SURVIVORS], add_share(chunk, index, lane.x % TEAM, view.pixel_units));
        } else if any(chunk.high - chunk.low >= vec2u(pixel_units)) || counter != counter_of(chunk.high) {
            add_share(chunk, index, lane.x % TEAM, pixel_units);
        } else if lane.x % TEAM == 0u {
            var count = chunk.count;
            if MASKED != 0u {
                count = mask[index * MASK_WORDS + MASK_WORDS - 1u];
            }
            if count > 0u {
                take_leaf(counter, vec4u(count, 0u, 0u, 0u), contribution(chunk.low, 1u), index, CHUNK_LEAVES);
                end_leaves();
            }
        }
    }
}

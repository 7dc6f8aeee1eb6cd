// Adds the leaves of one page of the summary to the counters, without reading their points.
// TEAM lanes take a chunk at a time. `mapsieve_mesh::Leaf` gives a leaf's layout.
//
// A leaf that straddles pixels shares its count among them by area, and keeps its total. Giving it all
// to one pixel would paint a moiré on even data.
//import shared/chunk_list
//import shared/counters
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

fn count_of(leaf: vec2u) -> u32 {
    return (leaf.x >> 24u) | ((leaf.y >> 24u) << 8u);
}

// How many of a chunk's points from `start` up to `end` the mask keeps.
fn kept_between(chunk: u32, start: u32, end: u32) -> u32 {
    var kept = 0u;
    for (var word = start / 32u; 32u * word < end; word++) {
        kept += countOneBits(kept_bits(chunk, word, start, end));
    }
    return kept;
}

// Adds the `member`th share of a chunk, and returns how many points that is. Counts are shared out by leaves. Style
// codes that are read one by one are shared out by points, since one leaf may hold nearly all.
fn add_share(chunk: ChunkEntry, index: u32, member: u32) -> u32 {
    let extent = chunk.high - chunk.low;
    let shift = vec2u(max(32u - countLeadingZeros(max(extent.x, extent.y)), 11u) - 11u);
    let first_leaf = (index - page.first) * CHUNK_LEAVES;
    var added = 0u;
    // The places of a leaf's points in its chunk.
    var places = vec2u();
    var lane_leaves = vec2u(member, member + 1u) * RUN;
    var lane_places = vec2u(0u, CHUNK_POINTS);
    if SINK_READS_POINTS {
        lane_leaves = vec2u(0u, CHUNK_LEAVES);
        lane_places = vec2u(member, member + 1u) * (CHUNK_POINTS / TEAM);
        for (; lane_leaves.x < CHUNK_LEAVES; lane_leaves.x++) {
            let count = count_of(leaves[first_leaf + lane_leaves.x]);
            if count == 0u || places.y + count > lane_places.x {
                break;
            }
            places.y += count;
        }
    } else if MASKED != 0u {
        for (var leaf_index = 0u; leaf_index < lane_leaves.x; leaf_index++) {
            places.y += count_of(leaves[first_leaf + leaf_index]);
        }
    }
    for (var leaf_index = lane_leaves.x; leaf_index < lane_leaves.y && places.y < lane_places.y; leaf_index++) {
        let leaf = leaves[first_leaf + leaf_index];
        var count = count_of(leaf);
        if count == 0u {
            break;
        }
        places = vec2u(places.y, places.y + count);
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
        if view.grid.shift == 0u && all(high - low < vec2u(view.pixel_units)) && is_seen(low) {
            let start = subpixel_of(low);
            let end = subpixel_of(high);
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
        let taken = clamp(places, lane_places.xx, lane_places.yy);
        // A sink that reads points needs to know how many others have taken, and any other which leaf it is.
        var passed = select(leaf_index, taken.x - places.x, SINK_READS_POINTS);
        if SINK_READS_POINTS && MASKED != 0u {
            passed = kept_between(index, places.x, taken.x);
        }
        take_leaf(counter, shares, each, index, taken, passed);
        added += select(count, 0u, counter == NOWHERE || taken.x > places.x);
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
        if (entry & INSIDE) == 0u {
            // A straddling chunk that has not come in yet. Its leaves stand in, and have not been counted.
            atomicAdd(&frame_counts[view.counts_offset + SURVIVORS], add_share(chunk, index, lane.x % TEAM));
        } else if SINK_READS_POINTS || any(chunk.high - chunk.low >= vec2u(view.pixel_units)) || counter != counter_of(chunk.high) {
            add_share(chunk, index, lane.x % TEAM);
        } else if lane.x % TEAM == 0u {
            var count = chunk.count;
            if MASKED != 0u {
                count = mask[index * MASK_WORDS + MASK_WORDS - 1u];
            }
            if count > 0u {
                take_leaf(counter, vec4u(count, 0u, 0u, 0u), contribution(chunk.low, 1u), index, vec2u(), CHUNK_LEAVES);
                end_leaves();
            }
        }
    }
}

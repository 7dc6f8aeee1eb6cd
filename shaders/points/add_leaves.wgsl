// Adds the leaves of one page of the summary to the counters, without reading their points.
// TEAM lanes take a chunk at a time. `batch/points.rs` gives a leaf's layout.
//
// A leaf that straddles pixels shares its count among them by area, and keeps its total. Giving it all
// to one pixel would paint a moiré on even data.
//import shared/deposit
//import shared/listed
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
// The first chunk of this page, and how many it has room for.
@group(0) @binding(1) var<uniform> page: vec2u;
@group(0) @binding(2) var<storage> verdict: Verdict;
@group(0) @binding(3) var<storage> listed: Listed;
@group(0) @binding(4) var<storage> table: array<ChunkEntry>;
@group(0) @binding(5) var<storage> leaves: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(7) var<storage, read_write> tallies: array<atomic<u32>>;

const RUN = CHUNK_LEAVES / TEAM;

// How many of `count` points between two subpixels lie past the first one's pixel. `luck` does the rounding.
fn beyond(count: u32, start: u32, end: u32, luck: u32) -> u32 {
    let edge = (start | 255u) + 1u;
    if end <= edge {
        return 0u;
    }
    return (count * (end - edge) + ((luck * (end - start)) >> 8u)) / (end - start);
}

// A counter, the one to its right, and the two under them.
fn deposit_square(counter: u32, values: vec4u) {
    deposit(counter, values.x);
    deposit(counter + 1u, values.y);
    deposit(counter + view.grid.x, values.z);
    deposit(counter + view.grid.x + 1u, values.w);
}

// Returns how many points it added.
fn add_run(chunk: ChunkEntry, index: u32, first: u32) -> u32 {
    let extent = chunk.high - chunk.low;
    let shift = vec2u(max(32u - countLeadingZeros(max(extent.x, extent.y)), 11u) - 11u);
    var current = NOWHERE;
    var merged = vec4u();
    var added = 0u;
    for (var own = first; own < first + RUN; own++) {
        let leaf = leaves[(index - page.x) * CHUNK_LEAVES + own];
        let count = (leaf.x >> 24u) | ((leaf.y >> 24u) << 8u);
        if count == 0u {
            break;
        }
        let base = chunk.low >> shift;
        let low = max((base + (leaf & vec2u(0xfffu))) << shift, chunk.low);
        let high = min(((base + ((leaf >> vec2u(12u)) & vec2u(0xfffu)) + 1u) << shift) - 1u, chunk.high);
        var counter: u32;
        var values = vec4u();
        if view.cell_shift == 0u && all(high - low < vec2u(view.pixel_units)) && is_seen(low) {
            let start = subpixel_of(low);
            let end = subpixel_of(high);
            let luck = (index * CHUNK_LEAVES + own) * 0x9e3779b9u;
            let right = beyond(count, start.x, end.x, luck >> 24u);
            let under = vec2u(beyond(count - right, start.y, end.y, (luck >> 16u) & 255u), beyond(right, start.y, end.y, (luck >> 8u) & 255u));
            counter = (start.y >> 8u) * view.grid.x + (start.x >> 8u);
            values = vec4u(vec2u(count - right, right) - under, under);
        } else {
            let middle = low + (high - low) / 2u;
            counter = counter_of(middle);
            values.x = offer(middle, count);
        }
        if counter != current {
            deposit_square(current, merged);
            current = counter;
            merged = vec4u();
        }
        merged = vec4u(merge(merged.x, values.x), merged.yzw + values.yzw);
        added += select(count, 0u, counter == NOWHERE);
    }
    deposit_square(current, merged);
    return added;
}

@compute @workgroup_size(LANES)
fn main(@builtin(global_invocation_id) lane: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var place = lane.x / TEAM; place < verdict.summed; place += groups.x * LANES / TEAM) {
        let entry = listed.entries[arrayLength(&listed.entries) - 1u - place].x;
        let index = entry & ~INSIDE;
        if index - page.x >= page.y {
            continue;
        }
        let chunk = table[index];
        let counter = counter_of(chunk.low);
        if (entry & INSIDE) == 0u {
            // A straddling chunk that has not come in yet. Its leaves stand in, and have not been counted.
            atomicAdd(&tallies[view.tally + SURVIVORS], add_run(chunk, index, lane.x % TEAM * RUN));
        } else if any(chunk.high - chunk.low >= vec2u(view.pixel_units)) || counter != counter_of(chunk.high) {
            add_run(chunk, index, lane.x % TEAM * RUN);
        } else if lane.x % TEAM == 0u {
            deposit(counter, offer(chunk.low, chunk.count));
        }
    }
}

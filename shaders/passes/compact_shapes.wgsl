// Lists the primitives of the flagged parts, in their own order, each with its window.
// A workgroup takes a chunk at a time. Lanes share the output evenly, however unequal the parts.
//import shared/lanes
//import shared/parts
//import shared/work

@group(0) @binding(0) var<uniform> sieve: SieveSettings;
@group(0) @binding(1) var<storage> kept: Kept;
@group(0) @binding(2) var<storage> flags: array<u32>;
@group(0) @binding(3) var<storage> offsets: array<u32>;
@group(0) @binding(4) var<storage> items: array<WorkItem>;
@group(0) @binding(5) var<storage> page: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> survivors: array<vec2u>;
@group(0) @binding(7) var<storage> paints: array<u32>;
@group(0) @binding(8) var<storage, read_write> survivor_paints: array<u32>;

var<workgroup> part_offsets: array<u32, LANES>;
var<workgroup> part_addresses: array<u32, LANES>;

fn compact_chunk(chunk: u32, lane: Lane) {
    let item = items[chunk];
    let own = lane_index(lane);
    var range = vec2u();
    if ((flags[chunk * (LANES / 32u) + own / 32u] >> (own % 32u)) & 1u) != 0u {
        range = page[item.first + 2u * item.count + own];
    }
    let sums = scan_lanes(lane, range.y);
    part_offsets[own] = sums.before;
    part_addresses[own] = item.first + range.x;
    workgroupBarrier();

    let start = offsets[chunk];
    for (var primitive = own; primitive < sums.total && start + primitive < sieve.capacity; primitive += LANES) {
        // The last part that starts at or before this primitive.
        var part = 0u;
        for (var step = LANES / 2u; step > 0u; step /= 2u) {
            part += select(0u, step, part_offsets[part + step] <= primitive);
        }
        let address = part_addresses[part] + (primitive - part_offsets[part]) * item.stride;
        survivors[start + primitive] = vec2u(address, item.window);
        if sieve.painted != 0u {
            survivor_paints[start + primitive] = paint_of(item, part);
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    for (var slot = group.x; slot < kept.count; slot += groups.x) {
        compact_chunk(kept.items[slot] & ~INSIDE, lane);
    }
}

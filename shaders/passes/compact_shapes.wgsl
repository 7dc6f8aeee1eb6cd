// Lists the primitives of the flagged parts, in their own order, each with its window.
// A workgroup takes a chunk at a time. Lanes share the output evenly, however unequal the parts.
//import shared/lanes
//import shared/parts
//import shared/slots
//import shared/work

@group(0) @binding(0) var<uniform> cull_pass: CullSettings;
@group(0) @binding(1) var<storage> kept: Kept;
@group(0) @binding(2) var<storage> flags: array<u32>;
// For each chunk, its first place in the list; or if ATOMIC, for each draw, its next one.
@group(0) @binding(3) var<storage, read_write> offsets: array<atomic<u32>>;
@group(0) @binding(4) var<storage> items: array<WorkItem>;
@group(0) @binding(5) var<storage> page: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> survivors: array<vec2u>;
@group(0) @binding(7) var<storage> tables: array<u32>;
@group(0) @binding(8) var<storage, read_write> trims: array<Trim>;

var<workgroup> part_offsets: array<u32, LANES>;
var<workgroup> part_addresses: array<u32, LANES>;

fn is_flagged(chunk: u32, part: u32) -> bool {
    let flag = chunk * CHUNK_PARTS + part;
    if WORD_FLAGS != 0u {
        return flags[flag] != 0u;
    }
    return ((flags[flag / 32u] >> (flag % 32u)) & 1u) != 0u;
}

// For the primitive at `address` of the part that starts at `first`.
fn trim_of(item: WorkItem, part: u32, first: u32, address: u32) -> Trim {
    let row = row_of(item, part);
    var trim = Trim(paint_of(item, row), class_of(item, row) - 1u, 0.0);
    if (item.duties & MEASURES) != 0u {
        for (var vertex = first; vertex < address; vertex++) {
            trim.distance += length(vec2f(max(page[vertex], page[vertex + 1u]) - min(page[vertex], page[vertex + 1u])));
        }
        trim.distance += bitcast<f32>(page[item.first + 2u * item.count + part].y);
    }
    return trim;
}

// A lane for each part from `first_part` on. Returns the place after their primitives.
fn compact_parts(chunk: u32, first_part: u32, next: u32, lane: Lane) -> u32 {
    let item = items[chunk];
    let own = lane_index(lane);
    var range = vec2u();
    if own < CHUNK_PARTS && is_flagged(chunk, first_part + own) {
        range = range_of(item, first_part + own);
    }
    let sums = scan_lanes(lane, range.y);
    part_offsets[own] = sums.before;
    part_addresses[own] = item.first + range.x;
    workgroupBarrier();

    var start = next;
    if ATOMIC != 0u {
        start = reserve(item.draw, sums.total, lane);
    }
    for (var primitive = own; primitive < sums.total && start + primitive < cull_pass.capacity; primitive += LANES) {
        // The last part that starts at or before this primitive.
        var part = 0u;
        for (var step = LANES / 2u; step > 0u; step /= 2u) {
            part += select(0u, step, part_offsets[part + step] <= primitive);
        }
        let address = part_addresses[part] + (primitive - part_offsets[part]) * item.stride;
        survivors[start + primitive] = vec2u(address, item.window);
        if (item.duties & TRIMS) != 0u {
            trims[start + primitive] = trim_of(item, first_part + part, part_addresses[part], address);
        }
    }
    return start + sums.total;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    for (var slot = group.x; slot < kept.count; slot += groups.x) {
        let chunk = kept.items[slot] & ~INSIDE;
        var next = atomicLoad(&offsets[chunk]);
        for (var first_part = 0u; first_part < CHUNK_PARTS; first_part += LANES) {
            next = compact_parts(chunk, first_part, next, lane);
        }
    }
}

// Lists the primitives of the flagged parts, in their own order, each with its window.
// A workgroup takes a chunk at a time. Lanes share the output evenly, however unequal the parts.
//import shared/lanes
//import shared/parts
//import shared/reserve
//import shared/work

@group(0) @binding(0) var<uniform> settings: CullSettings;
@group(0) @binding(1) var<storage> kept: ItemList;
@group(0) @binding(2) var<storage> flags: array<u32>;
// For each chunk, its first place in the list; or if ATOMIC, for each draw, its next one.
@group(0) @binding(3) var<storage, read_write> offsets: array<atomic<u32>>;
@group(0) @binding(4) var<storage> items: array<WorkItem>;
@group(0) @binding(5) var<storage> page: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> survivors: array<vec2u>;
@group(0) @binding(7) var<storage> tables: array<u32>;
@group(0) @binding(8) var<storage, read_write> primitive_styles: array<PrimitiveStyle>;

var<workgroup> part_offsets: array<u32, LANES>;
var<workgroup> part_addresses: array<u32, LANES>;

fn is_flagged(chunk: u32, part: u32) -> bool {
    let flag = chunk * CHUNK_PARTS + part;
    if WORD_FLAGS != 0u {
        return flags[flag] != 0u;
    }
    return ((flags[flag / 32u] >> (flag % 32u)) & 1u) != 0u;
}

// The style of the primitive at `address`, in the part whose first primitive is at `first`.
fn style_of(item: WorkItem, part: u32, first: u32, address: u32) -> PrimitiveStyle {
    let row = row_of(item, part);
    var style = PrimitiveStyle(paint_of(item, row), class_of(item, row) - 1u, 0.0);
    if (item.actions & MEASURES) != 0u {
        for (var vertex = first; vertex < address; vertex++) {
            style.distance += length(vec2f(max(page[vertex], page[vertex + 1u]) - min(page[vertex], page[vertex + 1u])));
        }
        style.distance += bitcast<f32>(page[item.first + 2u * item.count + part].y);
    }
    return style;
}

// Lists the parts from `first_part` on, one for each lane. Returns the place in the list after their primitives.
fn compact_parts(chunk: u32, first_part: u32, next: u32, lane: Lane) -> u32 {
    let item = items[chunk];
    let local_index = lane_index(lane);
    var range = vec2u();
    if local_index < CHUNK_PARTS && is_flagged(chunk, first_part + local_index) {
        range = range_of(item, first_part + local_index);
    }
    let sums = scan_lanes(lane, range.y);
    part_offsets[local_index] = sums.before;
    part_addresses[local_index] = item.first + range.x;
    workgroupBarrier();

    var start = next;
    if ATOMIC != 0u {
        start = reserve(item.draw, sums.total, lane);
    }
    for (var primitive = local_index; primitive < sums.total && start + primitive < settings.capacity; primitive += LANES) {
        // The last part that starts at or before this primitive.
        var part = 0u;
        for (var step = LANES / 2u; step > 0u; step /= 2u) {
            part += select(0u, step, part_offsets[part + step] <= primitive);
        }
        let address = part_addresses[part] + (primitive - part_offsets[part]) * item.stride;
        survivors[start + primitive] = vec2u(address, item.window);
        if (item.actions & STYLES) != 0u {
            primitive_styles[start + primitive] = style_of(item, first_part + part, part_addresses[part], address);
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

// A bit for each part of a kept chunk, and the number of primitives in the flagged parts.
// A workgroup takes a chunk at a time, its lanes the parts. `mapsieve_mesh::Part` gives the layout.
//import shared/frustum
//import shared/lanes
//import shared/parts
//import shared/work

@group(0) @binding(0) var<storage> kept: ItemList;
@group(0) @binding(1) var<storage> items: array<WorkItem>;
@group(0) @binding(2) var<storage> windows: array<CullWindow>;
@group(0) @binding(3) var<storage> page: array<vec2u>;
@group(0) @binding(4) var<storage> tables: array<u32>;
@group(0) @binding(5) var<storage, read_write> flags: array<u32>;
@group(0) @binding(6) var<storage, read_write> counts: array<u32>;
// The layers' counts, and after them a bit for each feature that has been counted in this frame.
@group(0) @binding(7) var<storage, read_write> frame_counts: array<atomic<u32>>;

const WORDS = CHUNK_PARTS / 32u;

var<workgroup> words: array<atomic<u32>, WORDS>;
var<workgroup> filtered: atomic<u32>;

// Whether the box, grown by the window's margin, meets a cell that a stand-in has to fill.
fn touches_cells(window: CullWindow, low: vec2u, high: vec2u) -> bool {
    let shift = vec2u(window.cell_shift);
    let start = max((low - min(low, vec2u(window.margin))) >> shift, window.first_cell);
    let end = min((high + min(~high, vec2u(window.margin))) >> shift, window.first_cell + 7u);
    if any(start > end) {
        return false;
    }
    let columns = ((2u << (end.x - start.x)) - 1u) << (start.x - window.first_cell.x);
    var met = 0u;
    for (var row = start.y - window.first_cell.y; row <= end.y - window.first_cell.y; row++) {
        met |= (select(window.cells.x, window.cells.y, row >= 4u) >> (row % 4u * 8u)) & columns;
    }
    return met != 0u;
}

fn is_in_view(item: WorkItem, window: CullWindow, part: u32, inside: bool) -> bool {
    let address = item.first + part;
    if inside {
        return true;
    }
    let low = page[address];
    let high = page[address + item.count];
    return touches(window.origin, window.span, window.frustum, low, high) && (window.cell_shift == 0u || touches_cells(window, low, high));
}

fn flag_chunk(entry: u32, lane: Lane) {
    let chunk = entry & ~INSIDE;
    let item = items[chunk];
    let window = windows[item.window];
    let local_index = lane_index(lane);
    let inside = (entry & INSIDE) != 0u;
    if local_index < WORDS {
        atomicStore(&words[local_index], 0u);
    }
    if local_index == 0u {
        atomicStore(&filtered, 0u);
    }
    workgroupBarrier();

    // Primitives in the low half, and in the high half the features that are new to this frame.
    var found = 0u;
    for (var part = local_index; part < CHUNK_PARTS; part += LANES) {
        var survives = false;
        if part < item.count {
            let row = row_of(item, part);
            if class_of(item, row) != 0u && is_in_view(item, window, part, inside) {
                let feature = item.first_feature + row;
                let bit = 1u << (feature % 32u);
                let is_new = (item.actions & COUNTS) != 0u && (atomicOr(&frame_counts[feature / 32u], bit) & bit) == 0u;
                if passes(item, row) {
                    survives = (item.actions & DRAWS) != 0u;
                    found += select(0u, range_of(item, part).y, survives) | (u32(is_new) << 16u);
                } else if is_new {
                    atomicAdd(&filtered, 1u);
                }
            }
        }
        if WORD_FLAGS != 0u {
            flags[chunk * CHUNK_PARTS + part] = u32(survives);
        } else if survives {
            atomicOr(&words[part / 32u], 1u << (part % 32u));
        }
    }
    let total = scan_lanes(lane, found).total;
    if WORD_FLAGS == 0u && local_index < WORDS {
        flags[chunk * WORDS + local_index] = atomicLoad(&words[local_index]);
    }
    if local_index == 0u {
        counts[chunk] = total & 0xffffu;
        atomicAdd(&frame_counts[window.counts_offset + SURVIVORS], total >> 16u);
        atomicAdd(&frame_counts[window.counts_offset + FILTERED], atomicLoad(&filtered));
        atomicAdd(&frame_counts[window.counts_offset + CHUNKS], 1u);
        atomicAdd(&frame_counts[window.counts_offset + TESTED], select(item.count, 0u, inside));
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, lane: Lane) {
    for (var slot = group.x; slot < kept.count; slot += groups.x) {
        flag_chunk(kept.items[slot], lane);
    }
}

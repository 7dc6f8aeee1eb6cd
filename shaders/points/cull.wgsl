// Lists the chunks in view, and counts those that are wholly inside without reading them.
// A lane for each slot of `counts`. The lists' order is arbitrary: later passes file their results
// under the chunk.
//import shared/chunk_list
//import shared/dispatch
//import shared/frustum
//import shared/lanes
//import shared/work

@group(0) @binding(0) var<uniform> settings: PointSettings;
@group(0) @binding(1) var<storage> table: array<ChunkEntry>;
@group(0) @binding(2) var<storage> slots: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<u32>;
@group(0) @binding(4) var<storage, read_write> listed: AtomicChunkList;
@group(0) @binding(5) var<storage, read_write> frame_counts: array<atomic<u32>>;
@group(0) @binding(6) var<storage> mask: array<u32>;

var<workgroup> first_places: vec2u;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let index = group_index(group) * LANES + lane_index(lane);
    var entry = vec2u();
    var count = 0u;
    var filtered = 0u;
    // 1 for the list of chunks to read, and 1 << 16 for that of chunks to sum.
    var list = 0u;
    if index < settings.chunks {
        let chunk = table[index];
        if chunk.level <= settings.level && (settings.skip_chunks == 0u || touches(settings.origin, settings.span, settings.frustum, chunk.low, chunk.high)) {
            let inside = settings.skip_chunks != 0u && encloses(settings.origin, settings.span, settings.frustum, chunk.low, chunk.high);
            entry = vec2u(index | select(0u, INSIDE, inside), slots[index]);
            count = select(0u, chunk.count, inside);
            if inside && settings.masked != 0u {
                count = mask[index * MASK_WORDS + MASK_WORDS - 1u];
                filtered = chunk.count - count;
            }
            let sums = inside && chunk.leaf_size < pixel_units_at(settings.frustum, settings.pixel_units, chunk.low - settings.origin, chunk.high - settings.origin);
            list = select(1u, 1u << 16u, sums || entry.y == ABSENT);
            if settings.cpu_counts != 0u && entry.y == ABSENT && !sums {
                count = 0u;
                entry.x |= CPU_COUNTS;
            }
        }
    }
    if index < arrayLength(&counts) {
        counts[index] = count;
    }
    let survivors = scan_lanes(lane, count + select(0u, settings.cpu_counts_survivors, index == 0u)).total;
    let places = scan_lanes(lane, list);
    if settings.masked != 0u {
        filtered = scan_lanes(lane, filtered).total;
    }
    if lane_index(lane) == 0u && (places.total | survivors) > 0u {
        first_places = vec2u(atomicAdd(&listed.read, places.total & 0xffffu), atomicAdd(&listed.summed, places.total >> 16u));
        atomicAdd(&frame_counts[settings.counts_offset + SURVIVORS], survivors);
        atomicAdd(&frame_counts[settings.counts_offset + FILTERED], filtered);
    }
    workgroupBarrier();
    if list == 1u {
        listed.entries[first_places.x + (places.before & 0xffffu)] = entry;
    } else if list != 0u {
        listed.entries[arrayLength(&listed.entries) - 1u - first_places.y - (places.before >> 16u)] = entry;
    }
}

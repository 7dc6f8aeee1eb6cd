// The exclusive prefix sum of each tile, starting from that tile's offset. A workgroup for each tile.
// The tile passes through workgroup memory, so that storage is read and written in order while
// each lane sums ITEMS neighbours. ITEMS is odd, which keeps the lanes in different banks.
//import shared/dispatch
//import shared/lanes

@group(0) @binding(0) var<uniform> len: u32;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<storage> tile_offsets: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

const TILE = LANES * ITEMS;

var<workgroup> staged: array<u32, TILE>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let tiles = div_ceil(len, TILE);
    if group_index(group) >= tiles {
        return;
    }
    // Backwards: the tiles that were summed last are still in the cache.
    let tile = tiles - 1u - group_index(group);
    let local_index = lane_index(lane);
    for (var item = 0u; item < ITEMS; item++) {
        staged[item * LANES + local_index] = input[min(tile * TILE + item * LANES + local_index, len - 1u)];
    }
    var offset = 0u;
    if tiles > DIRECT_TILES {
        offset = tile_offsets[tile];
    } else {
        var earlier = 0u;
        for (var before = 0u; before < tile; before++) {
            for (var item = 0u; item < ITEMS; item++) {
                earlier += input[before * TILE + item * LANES + local_index];
            }
        }
        offset = scan_lanes(lane, earlier).total;
    }
    workgroupBarrier();
    var before: array<u32, ITEMS>;
    var sum = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        before[item] = sum;
        sum += staged[local_index * ITEMS + item];
    }
    let start = offset + scan_lanes(lane, sum).before;
    for (var item = 0u; item < ITEMS; item++) {
        staged[local_index * ITEMS + item] = start + before[item];
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let index = tile * TILE + item * LANES + local_index;
        if index < len {
            output[index] = staged[item * LANES + local_index];
        }
    }
}

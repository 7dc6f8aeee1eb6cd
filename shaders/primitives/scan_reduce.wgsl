// The first step of reduce-then-scan: the sum of each tile. A workgroup for each tile.
//import shared/dispatch
//import shared/lanes

@group(0) @binding(0) var<uniform> len: u32;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> tile_sums: array<u32>;

const TILE = LANES * ITEMS;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let tile = group_index(group);
    if tile >= div_ceil(len, TILE) {
        return;
    }
    var sum = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        let index = tile * TILE + item * LANES + lane_index(lane);
        sum += select(0u, input[min(index, len - 1u)], index < len);
    }
    let total = scan_lanes(lane, sum).total;
    if lane_index(lane) == 0u {
        tile_sums[tile] = total;
    }
}

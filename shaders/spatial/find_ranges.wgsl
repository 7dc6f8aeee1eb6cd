// Covers each box with at most REGION_SIDE cells each way, and gives their ranges of points. A lane for each cell.
//import shared/dispatch
//import spatial/lookup

@group(0) @binding(4) var<storage> regions: array<Region>;
@group(0) @binding(5) var<storage, read_write> ranges: array<vec2u>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index >= arrayLength(&ranges) {
        return;
    }
    let region = regions[index / (REGION_SIDE * REGION_SIDE)];
    let low = scale(tree, region.low);
    let high = scale(tree, region.high);
    var shift = 32u - tree.depth;
    while shift < 30u && any((high >> vec2u(shift)) - (low >> vec2u(shift)) > vec2u(REGION_SIDE - 1u)) {
        shift++;
    }
    let step = vec2u(index % REGION_SIDE, index / REGION_SIDE % REGION_SIDE);
    let first = low >> vec2u(shift);
    ranges[index] = vec2u();
    if all(region.low <= region.high) && all(step <= (high >> vec2u(shift)) - first) {
        ranges[index] = points_of((first + step) << vec2u(shift), 32u - shift);
    }
}

// Covers each box with at most 4 by 4 cells, and gives their ranges of points. A lane for each cell.
//import shared/grid
//import spatial/lookup

@group(0) @binding(4) var<storage> regions: array<Region>;
@group(0) @binding(5) var<storage, read_write> ranges: array<vec2u>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index >= arrayLength(&ranges) {
        return;
    }
    let region = regions[index / 16u];
    let low = scale(tree, region.low);
    let high = scale(tree, region.high);
    var shift = 32u - tree.depth;
    while shift < 30u && any((high >> vec2u(shift)) - (low >> vec2u(shift)) > vec2u(3u)) {
        shift++;
    }
    let step = vec2u(index % 4u, index / 4u % 4u);
    let first = low >> vec2u(shift);
    ranges[index] = vec2u();
    if all(region.low <= region.high) && all(step <= (high >> vec2u(shift)) - first) {
        ranges[index] = points_of((first + step) << vec2u(shift), 32u - shift);
    }
}

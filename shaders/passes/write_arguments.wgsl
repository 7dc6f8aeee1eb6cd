// Turns the scanned counts into the arguments of each draw, clamped to the survivor list, and
// empties the list of kept chunks for the next frame. One workgroup.
//import shared/work

@group(0) @binding(0) var<uniform> cull_pass: CullSettings;
@group(0) @binding(1) var<storage> ranges: array<DrawRange>;
@group(0) @binding(2) var<storage> offsets: array<u32>;
@group(0) @binding(3) var<storage, read_write> kept: Kept;
@group(0) @binding(4) var<storage, read_write> tallies: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> draws: array<Draw>;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    for (var index = lane; index < cull_pass.draws; index += LANES) {
        let range = ranges[index];
        var places = vec2u(offsets[range.first_item], offsets[range.end_item]);
        if ATOMIC != 0u {
            places = vec2u(range.first_place, offsets[index]);
        }
        if places.y > cull_pass.capacity {
            atomicMax(&tallies[OVERFLOW], places.y);
        }
        let start = min(places.x, cull_pass.capacity);
        let count = min(places.y, cull_pass.capacity) - start;
        draws[index] = Draw(count * range.vertices, 1u, start * range.vertices, 0u);
        atomicAdd(&tallies[range.layer_counts + DRAWN], count);
    }
    if lane == 0u {
        kept.count = 0u;
    }
}

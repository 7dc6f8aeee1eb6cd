// Turns the scanned counts into the arguments of each draw, clamped to the survivor list, and
// empties the list of kept chunks for the next frame. One workgroup.
//import shared/work

@group(0) @binding(0) var<uniform> settings: CullSettings;
@group(0) @binding(1) var<storage> ranges: array<DrawRange>;
@group(0) @binding(2) var<storage> offsets: array<u32>;
@group(0) @binding(3) var<storage, read_write> kept: ItemList;
@group(0) @binding(4) var<storage, read_write> frame_counts: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> draws: array<DrawArguments>;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    for (var index = lane; index < settings.draws; index += LANES) {
        let range = ranges[index];
        var places = vec2u(offsets[range.first_item], offsets[range.end_item]);
        if ATOMIC != 0u {
            places = vec2u(range.first_place, offsets[index]);
        }
        if places.y > settings.capacity {
            atomicMax(&frame_counts[OVERFLOW], places.y);
        }
        let start = min(places.x, settings.capacity);
        let count = min(places.y, settings.capacity) - start;
        draws[index] = DrawArguments(count * range.vertices, 1u, start * range.vertices, 0u);
        atomicAdd(&frame_counts[range.counts_offset + DRAWN], count);
    }
    if lane == 0u {
        kept.count = 0u;
    }
}

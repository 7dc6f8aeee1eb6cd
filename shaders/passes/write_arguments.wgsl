// Turns the scanned counts into the arguments of each draw, clamped to the survivor list, and
// empties the list of kept chunks for the next frame. One workgroup.
//import shared/work

@group(0) @binding(0) var<uniform> sieve: SieveSettings;
@group(0) @binding(1) var<storage> ranges: array<DrawRange>;
@group(0) @binding(2) var<storage> offsets: array<u32>;
@group(0) @binding(3) var<storage, read_write> kept: Kept;
@group(0) @binding(4) var<storage, read_write> tallies: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> draws: array<Draw>;
@group(0) @binding(6) var<storage, read_write> crowded: Crowded;

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32) {
    let is_crowded = atomicLoad(&tallies[sieve.layer_tally + SURVIVORS]) > sieve.marker_limit;
    let listed = select(sieve.capacity, 0u, is_crowded);
    for (var index = lane; index < sieve.draws; index += LANES) {
        let range = ranges[index];
        let start = min(offsets[range.first_item], listed);
        let count = min(offsets[range.end_item], listed) - start;
        draws[index] = Draw(count * range.vertices, range.instances, start * range.vertices, 0u);
        atomicAdd(&tallies[range.tally + DRAWN], count);
    }
    if lane == 0u {
        if !is_crowded && offsets[sieve.items] > sieve.capacity {
            atomicMax(&tallies[OVERFLOW], offsets[sieve.items]);
        }
        let on = u32(is_crowded);
        crowded = Crowded(Draw(3u * on, 1u, 0u, 0u), kept.count * on);
        kept.count = 0u;
    }
}

// Chooses between discs and counters, writes the arguments of both draws, and empties the lists for the
// next frame. One invocation.
//import shared/listed
//import shared/work

@group(0) @binding(0) var<uniform> cull_pass: PointSettings;
@group(0) @binding(1) var<storage, read_write> offsets: array<u32>;
@group(0) @binding(2) var<storage, read_write> listed: Listed;
@group(0) @binding(3) var<storage, read_write> tallies: array<u32>;
@group(0) @binding(4) var<storage, read_write> verdict: Verdict;

@compute @workgroup_size(1)
fn main() {
    let survivors = tallies[cull_pass.layer_counts + SURVIVORS];
    let crowded = u32(survivors > cull_pass.marker_limit || cull_pass.cpu_counts != 0u);
    let discs = survivors * (1u - crowded);
    verdict = Verdict(Draw(6u * discs, cull_pass.copies, 0u, 0u), Draw(3u * crowded, 1u, 0u, 0u), listed.read * crowded, listed.summed * crowded, discs);
    tallies[cull_pass.layer_counts + DRAWN] = discs;
    tallies[cull_pass.layer_counts + CHUNKS] = listed.read + listed.summed;
    tallies[cull_pass.layer_counts + SUMMED] = verdict.summed;
    // The counter of atomic compaction. A scan leaves 0 there anyway.
    offsets[0] = 0u;
    listed.read = 0u;
    listed.summed = 0u;
}

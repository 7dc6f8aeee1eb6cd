// Chooses between discs and counters, writes the arguments of both draws, and empties the lists for the
// next frame. One invocation.
//import shared/chunk_list
//import shared/work

@group(0) @binding(0) var<uniform> settings: PointSettings;
@group(0) @binding(1) var<storage, read_write> offsets: array<u32>;
@group(0) @binding(2) var<storage, read_write> listed: ChunkList;
@group(0) @binding(3) var<storage, read_write> frame_counts: array<u32>;
@group(0) @binding(4) var<storage, read_write> cull_result: PointCullResult;

@compute @workgroup_size(1)
fn main() {
    let survivors = frame_counts[settings.counts_offset + SURVIVORS];
    let crowded = u32(survivors > settings.marker_limit || settings.cpu_counts != 0u);
    let discs = survivors * (1u - crowded);
    cull_result = PointCullResult(DrawArguments(6u * discs, settings.copies, 0u, 0u), DrawArguments(3u * crowded, 1u, 0u, 0u), listed.read * crowded, listed.summed * crowded, discs);
    frame_counts[settings.counts_offset + DRAWN] = discs;
    frame_counts[settings.counts_offset + CHUNKS] = listed.read + listed.summed;
    frame_counts[settings.counts_offset + SUMMED] = cull_result.summed;
    // The counter of atomic compaction. A scan leaves 0 there anyway.
    offsets[0] = 0u;
    listed.read = 0u;
    listed.summed = 0u;
}

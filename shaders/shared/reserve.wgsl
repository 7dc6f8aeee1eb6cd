// Where a workgroup writes its survivors. A shader that imports this has atomic `offsets`.
//import shared/lanes

// Reserves `count` entries from the counter at `cursor`, in whatever order workgroups come. Every lane must call it.
fn reserve(cursor: u32, count: u32, lane: Lane) -> u32 {
    var first = 0u;
    if lane_index(lane) == 0u {
        first = atomicAdd(&offsets[cursor], count);
    }
    return scan_lanes(lane, first).total;
}

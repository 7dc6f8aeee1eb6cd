// A prefix sum across the LANES invocations of a workgroup, with subgroups of any size.
// `lanes_portable.wgsl` has the same interface.

// Lanes are numbered by subgroup: nothing ties subgroups to local_invocation_index.
struct Lane {
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) width: u32,
    @builtin(subgroup_invocation_id) rank: u32,
}

struct Sums { before: u32, total: u32 }

var<workgroup> subgroup_totals: array<u32, LANES / 4u>;

fn lane_index(lane: Lane) -> u32 {
    return lane.subgroup * lane.width + lane.rank;
}

// Every lane must call it. It acts as a barrier.
fn scan_lanes(lane: Lane, value: u32) -> Sums {
    let through = subgroupInclusiveAdd(value);
    if lane.rank == lane.width - 1u {
        subgroup_totals[lane.subgroup] = through;
    }
    workgroupBarrier();
    var sums = Sums(through - value, 0u);
    for (var subgroup = 0u; subgroup * lane.width < LANES; subgroup++) {
        let total = subgroup_totals[subgroup];
        sums.before += select(0u, total, subgroup < lane.subgroup);
        sums.total += total;
    }
    workgroupBarrier();
    return sums;
}

// A prefix sum across the LANES invocations of a workgroup, without subgroups.
// A few lanes rake runs of 16, which takes three barriers where doubling takes two a step.

struct Lane { @builtin(local_invocation_index) index: u32 }

struct Sums { before: u32, total: u32 }

const RAKES = LANES / 16u;

// A 17th word holds each run's total, and keeps the rakes out of each other's banks.
var<workgroup> raked: array<u32, RAKES * 17u>;

fn lane_index(lane: Lane) -> u32 {
    return lane.index;
}

// Every lane must call it. It acts as a barrier.
fn scan_lanes(lane: Lane, value: u32) -> Sums {
    let slot = lane.index + lane.index / 16u;
    raked[slot] = value;
    workgroupBarrier();
    if lane.index < RAKES {
        var sum = 0u;
        for (var step = 0u; step < 16u; step++) {
            let next = raked[lane.index * 17u + step];
            raked[lane.index * 17u + step] = sum;
            sum += next;
        }
        raked[lane.index * 17u + 16u] = sum;
    }
    workgroupBarrier();
    var sums = Sums(raked[slot], 0u);
    for (var rake = 0u; rake < RAKES; rake++) {
        let total = raked[rake * 17u + 16u];
        sums.before += select(0u, total, rake < lane.index / 16u);
        sums.total += total;
    }
    workgroupBarrier();
    return sums;
}

// The sum and the greatest of the per-pixel counters. A lane for every ITEMS counters.
//import shared/grid
//import shared/lanes

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> counters: array<u32>;
@group(0) @binding(2) var<storage, read_write> tallies: array<atomic<u32>>;

var<workgroup> group_peak: atomic<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let own = lane_index(lane);
    if own == 0u {
        atomicStore(&group_peak, 0u);
    }
    var sum = 0u;
    var peak = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        let index = (group_index(group) * ITEMS + item) * LANES + own;
        if index < view.grid.x * view.grid.y {
            sum += counters[index];
            peak = max(peak, counters[index]);
        }
    }
    let total = scan_lanes(lane, sum).total;
    atomicMax(&group_peak, peak);
    workgroupBarrier();
    if own == 0u && total > 0u {
        atomicAdd(&tallies[view.tally + PLOTTED], total);
        atomicMax(&tallies[view.tally + PEAK], atomicLoad(&group_peak));
    }
}

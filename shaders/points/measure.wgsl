// The sum, the greatest and the histogram of the counters that are not zero. A lane for every ITEMS counters.
//import shared/grid
//import shared/histogram
//import shared/lanes

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> counters: array<u32>;
@group(0) @binding(2) var<storage, read_write> tallies: array<atomic<u32>>;
// After its classes comes the greatest counter.
@group(0) @binding(3) var<storage, read_write> histogram: array<atomic<u32>>;

var<workgroup> group_peak: atomic<u32>;
var<workgroup> group_histogram: array<atomic<u32>, LANES>;

// The parts of a poster overlap.
fn is_measured(index: u32) -> bool {
    let counter = vec2u(index % view.grid.x, index / view.grid.x);
    return all(counter >= view.measured_from) && all(counter < view.measured_to);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let own = lane_index(lane);
    atomicStore(&group_histogram[own], 0u);
    if own == 0u {
        atomicStore(&group_peak, 0u);
    }
    workgroupBarrier();
    var sum = 0u;
    var peak = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        let index = (group_index(group) * ITEMS + item) * LANES + own;
        if index < view.grid.x * view.grid.y && counters[index] > 0u && is_measured(index) {
            sum += counters[index];
            peak = max(peak, counters[index]);
            atomicAdd(&group_histogram[class_bits(f32(counters[index])) >> CLASS_BITS], 1u);
        }
    }
    atomicMax(&group_peak, peak);
    let total = scan_lanes(lane, sum).total;
    let found = atomicLoad(&group_histogram[own]);
    if found > 0u {
        atomicAdd(&histogram[own], found);
    }
    if own == 0u && total > 0u {
        atomicAdd(&tallies[view.layer_counts + PLOTTED], total);
        atomicMax(&tallies[view.layer_counts + PEAK], atomicLoad(&group_peak));
        atomicMax(&histogram[LANES], atomicLoad(&group_peak));
    }
}

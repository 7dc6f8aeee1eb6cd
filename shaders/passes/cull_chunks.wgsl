// Sorts chunks into outside, inside and straddling, and lists those that are not outside.
// A lane for each slot of `counts`, which it zeroes. The list's order is arbitrary: every later
// pass files its results under the chunk's work item.
//import shared/dispatch
//import shared/frustum
//import shared/lanes
//import shared/work

@group(0) @binding(0) var<uniform> settings: CullSettings;
@group(0) @binding(1) var<storage> items: array<WorkItem>;
@group(0) @binding(2) var<storage> windows: array<CullWindow>;
@group(0) @binding(3) var<storage, read_write> counts: array<u32>;
@group(0) @binding(4) var<storage, read_write> kept: AtomicItemList;

var<workgroup> first_slot: u32;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let index = group_index(group) * LANES + lane_index(lane);
    if index < arrayLength(&counts) {
        counts[index] = 0u;
    }
    var keep = false;
    var inside = false;
    if index < settings.items {
        let item = items[index];
        let window = windows[item.window];
        keep = settings.skip_chunks == 0u || touches(window.origin, window.span, window.frustum, item.low, item.high);
        inside = settings.skip_chunks != 0u && window.cell_shift == 0u && encloses(window.origin, window.span, window.frustum, item.low, item.high);
    }
    let sums = scan_lanes(lane, u32(keep));
    if lane_index(lane) == 0u && sums.total > 0u {
        first_slot = atomicAdd(&kept.count, sums.total);
    }
    workgroupBarrier();
    if keep {
        kept.items[first_slot + sums.before] = index | select(0u, INSIDE, inside);
    }
}

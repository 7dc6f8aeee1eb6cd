// For compaction: keeps the counters that are not zero, and none of the planes after them.

@group(0) @binding(3) var<storage> counters: array<u32>;
@group(0) @binding(4) var<uniform> view: PointView;

fn keep(index: u32) -> bool {
    return index < view.grid.x * view.grid.y && counters[index] != 0u;
}

// The bin of each point, and the points in each bin. A lane for each point.
// Points off the grid share one bin after the last.
//import shared/dispatch
//import spatial/cell_grid

@group(0) @binding(0) var<uniform> settings: BinSettings;
@group(0) @binding(1) var<storage> positions: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> bins: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < settings.len {
        let grid = settings.grid;
        let cell = cell_of(grid, positions[index]);
        let on_grid = all(cell < grid.size) && positions[index].y >= grid.origin.y;
        let bin = select(cell_count(grid), index_of_cell(grid, cell), on_grid);
        bins[index] = bin;
        atomicAdd(&counts[bin], 1u);
    }
}

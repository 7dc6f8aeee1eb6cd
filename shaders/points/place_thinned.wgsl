// Makes a marker of the first point of each occupied cell, and the arguments that draw them. A lane for each cell.
//import shared/chunk_list
//import shared/counter_paint
//import shared/dispatch
//import shared/markers
//import shared/work
//import spatial/cell_grid

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> counters: array<u32>;
@group(0) @binding(2) var<storage> occupied: array<u32>;
@group(0) @binding(3) var<storage> arguments: CompactArguments;
@group(0) @binding(4) var<storage, read_write> markers: array<Marker>;
@group(0) @binding(5) var<storage, read_write> cull_result: PointCullResult;
@group(0) @binding(6) var<storage, read_write> frame_counts: array<u32>;
@group(0) @binding(7) var<uniform> palette: Palette;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    let count = arguments.count;
    if index == 0u {
        cull_result.discs.vertices = 6u * count;
        cull_result.shade.vertices = 0u;
        frame_counts[view.counts_offset + DRAWN] = count;
    }
    if index < count {
        let cell = occupied[index];
        markers[index] = marker_at(position_of_rank(view.grid, cell, counters[cell]), paint_of_counter(cell));
    }
}

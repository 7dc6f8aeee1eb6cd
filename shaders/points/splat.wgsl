// Draws each surviving point of one page of a cloud into the counters, as a disc that closes the gaps to its neighbours.
// A workgroup takes a chunk at a time.
//import shared/chunk_list
//import shared/cloud
//import shared/counters
//import shared/mask
//import shared/style_codes
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<uniform> page: PointPage;
@group(0) @binding(2) var<storage> cull_result: PointCullResult;
@group(0) @binding(3) var<storage> listed: ChunkList;
@group(0) @binding(4) var<storage> table: array<ChunkEntry>;
@group(0) @binding(5) var<storage> positions: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(7) var<storage> mask: array<u32>;
@group(0) @binding(8) var<storage> styles: array<u32>;
@group(0) @binding(9) var<storage> heights: array<u32>;

fn splat(position: vec2u, coded: u32, place: u32) {
    let steps = (heights[(coded * CHUNK_POINTS + place) / 2u] >> (place % 2u * 16u)) & 0xffffu;
    let projected = project(view.transform, world_to_ground(view.transform, position), f32(steps) * view.height_step);
    if projected.z <= MIN_DEPTH {
        return;
    }
    let value = (nearness_of(projected.z) << 16u) | style_code_of(coded, place);
    let side = clamp(ceil(view.spacing / projected.z), 1.0, f32(MAX_SPLAT));
    let corner = vec2i(floor(projected.xy / projected.z + view.transform.target_corner + 0.5 - side / 2.0));
    for (var step = 0; step < i32(side * side); step++) {
        let offset = vec2i(step % i32(side), step / i32(side));
        let pixel = vec2u(corner + offset);
        if all(pixel < view.grid.size) && length(vec2f(offset) + 0.5 - side / 2.0) <= side / 2.0 {
            // Most points lie behind another, and reading is cheaper than writing.
            if atomicLoad(&counters[index_of_cell(view.grid, pixel)]) < value {
                atomicMax(&counters[index_of_cell(view.grid, pixel)], value);
            }
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var place = group.x; place < cull_result.read; place += groups.x) {
        let entry = listed.entries[place];
        let chunk = entry.x & ~INSIDE;
        if page_of(entry.y) != page.first || chunk - page.first_coded >= page.coded {
            continue;
        }
        for (var point = lane; point < table[chunk].count; point += LANES) {
            let position = positions[first_position(entry.y) + point];
            if ((mask_word(chunk, point / 32u) >> (point % 32u)) & 1u) != 0u && is_seen(position) {
                splat(position, chunk - page.first_coded, point);
            }
        }
    }
}

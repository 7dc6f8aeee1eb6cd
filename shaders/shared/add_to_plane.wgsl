// Writing to the planes of counters that hold styles. A shader that imports this has `counters`.
//import shared/add_to_counter

fn add_to_plane(plane: u32, counter: u32, sum: u32) {
    let size = cell_count(view.grid);
    if sum > 0u && atomicAdd(&counters[plane * size + counter], sum) > ~sum {
        atomicAdd(&counters[(plane + CARRY_OFFSET) * size + counter], 1u);
    }
}

fn add_to_planes(first: u32, counter: u32, four: vec4u) {
    add_to_plane(first, counter, four.x);
    add_to_plane(first + 1u, counter, four.y);
    add_to_plane(first + 2u, counter, four.z);
    add_to_plane(first + 3u, counter, four.w);
}

fn raise_top(counter: u32, top: u32) {
    atomicMax(&counters[TOP_PLANE * cell_count(view.grid) + counter], top);
}

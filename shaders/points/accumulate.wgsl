// Adds each surviving point of one page to its counter. A workgroup takes a chunk at a time.
// A lane takes 16 neighbours and hands them to a sink, which merges runs in one counter, since in Morton
// order neighbouring points contend for it.
//import shared/chunk_list
//import shared/counters
//import shared/flags
//import shared/mask
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<uniform> page: PointPage;
@group(0) @binding(2) var<storage> cull_result: PointCullResult;
@group(0) @binding(3) var<storage> listed: ChunkList;
@group(0) @binding(4) var<storage> table: array<ChunkEntry>;
@group(0) @binding(5) var<storage> flags: array<u32>;
@group(0) @binding(6) var<storage> position_pairs: array<vec4u>;
@group(0) @binding(7) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(8) var<storage> mask: array<u32>;

const RUN = 16u;

fn accumulate_run(coded: u32, place: u32, first: u32, bits: u32) {
    var positions: array<vec2u, RUN>;
    for (var pair = 0u; pair < RUN / 2u; pair++) {
        let both = position_pairs[first / 2u + pair];
        positions[2u * pair] = both.xy;
        positions[2u * pair + 1u] = both.zw;
    }
    for (var point = 0u; point < RUN; point++) {
        take_point(counter_of(positions[point]), contribution(positions[point], (bits >> point) & 1u), coded, place + point);
    }
    end_points();
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var place = group.x; place < cull_result.read; place += groups.x) {
        let entry = listed.entries[place];
        let chunk = entry.x & ~INSIDE;
        if page_of(entry.y) != page.first || chunk - page.first_coded >= page.coded {
            continue;
        }
        let count = table[chunk].count;
        var bits = (1u << min(count - min(count, lane * RUN), RUN)) - 1u;
        if (entry.x & INSIDE) == 0u {
            bits &= sixteen_flags(place, lane);
        }
        bits &= mask_word(chunk, lane / 2u) >> (lane % 2u * RUN);
        if bits != 0u {
            accumulate_run(coded_place(page, chunk, entry.y), lane * RUN, first_position(entry.y) + lane * RUN, bits);
        }
    }
}

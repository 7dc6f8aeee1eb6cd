// Finds the pixel of each listed point that one page holds. A lane for each entry of the list.
//import shared/grid
//import shared/listed
//import shared/marks
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<uniform> page: u32;
@group(0) @binding(2) var<storage> verdict: Verdict;
@group(0) @binding(3) var<storage> survivors: array<u32>;
@group(0) @binding(4) var<storage> slots: array<u32>;
@group(0) @binding(5) var<storage> positions: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> marks: array<vec2f>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index >= verdict.listed {
        return;
    }
    let slot = slots[survivors[index] / CHUNK_POINTS];
    if slot == ABSENT {
        // Off the picture, until its chunk has come in.
        marks[index] = vec2f(-1e6);
    } else if page_of(slot) == page {
        marks[index] = mark_of(positions[first_position(slot) + survivors[index] % CHUNK_POINTS]);
    }
}

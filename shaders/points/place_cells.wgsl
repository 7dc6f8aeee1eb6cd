// Makes a mark of the first point of each occupied cell, and the arguments that draw them. A lane for each cell.
//import shared/bins
//import shared/blend
//import shared/grid
//import shared/listed
//import shared/marks
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> counters: array<u32>;
@group(0) @binding(2) var<storage> occupied: array<u32>;
@group(0) @binding(3) var<storage> arguments: array<u32>;
@group(0) @binding(4) var<storage, read_write> marks: array<Mark>;
@group(0) @binding(5) var<storage, read_write> verdict: Verdict;
@group(0) @binding(6) var<storage, read_write> tallies: array<u32>;
@group(0) @binding(7) var<uniform> palette: Palette;

fn gather_bits(spread: vec2u) -> vec2u {
    var bits = spread & vec2u(0x55555555u);
    bits = (bits | (bits >> vec2u(1u))) & vec2u(0x33333333u);
    bits = (bits | (bits >> vec2u(2u))) & vec2u(0x0f0f0f0fu);
    bits = (bits | (bits >> vec2u(4u))) & vec2u(0x00ff00ffu);
    return (bits | (bits >> vec2u(8u))) & vec2u(0xffffu);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    let count = arguments[0];
    if index == 0u {
        verdict.discs.vertices = 6u * count;
        verdict.shade.vertices = 0u;
        tallies[view.layer_counts + DRAWN] = count;
    }
    if index < count {
        let cell = vec2u(occupied[index] % view.grid.x, occupied[index] / view.grid.x);
        let key = ~counters[occupied[index]];
        let within = (gather_bits(vec2u(key, key >> 1u)) << vec2u(16u)) >> vec2u(32u - view.cell_shift);
        marks[index] = mark_of(first_cell() + (cell << vec2u(view.cell_shift)) + within, paint_of_counter(occupied[index]));
    }
}

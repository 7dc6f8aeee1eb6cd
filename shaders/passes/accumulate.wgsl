// Adds each flagged point to its pixel's counter. A workgroup takes a chunk at a time.
// A lane takes 16 neighbours and merges runs in one pixel, since in Morton order neighbouring
// points contend for the same counter.
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<storage> crowded: Crowded;
@group(0) @binding(2) var<storage> kept: Kept;
@group(0) @binding(3) var<storage> flags: array<u32>;
@group(0) @binding(4) var<storage> position_pairs: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> counters: array<atomic<u32>>;

const RUN = 16u;
const NOWHERE = 0xffffffffu;

fn counter_of(position: vec2u) -> u32 {
    let offset = position - view.origin;
    let pixel = min(vec2u((vec2f(offset) + view.lead) * view.pixels_per_unit), view.grid - 1u);
    return select(NOWHERE, pixel.y * view.grid.x + pixel.x, all(offset <= view.span));
}

fn accumulate_run(first: u32) {
    let bits = (flags[first / 32u] >> (first % 32u)) & 0xffffu;
    if bits == 0u {
        return;
    }
    var counters_hit: array<u32, RUN>;
    for (var pair = 0u; pair < RUN / 2u; pair++) {
        let positions = position_pairs[first / 2u + pair];
        counters_hit[2u * pair] = counter_of(positions.xy);
        counters_hit[2u * pair + 1u] = counter_of(positions.zw);
    }
    var run = 0u;
    for (var point = 0u; point < RUN; point++) {
        let counter = counters_hit[point];
        run += (bits >> point) & 1u;
        if point == RUN - 1u || counter != counters_hit[(point + 1u) % RUN] {
            if run > 0u && counter != NOWHERE {
                atomicAdd(&counters[counter], run);
            }
            run = 0u;
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var slot = group.x; slot < crowded.chunks; slot += groups.x) {
        accumulate_run(((kept.items[slot] & ~INSIDE) * LANES + lane) * RUN);
    }
}

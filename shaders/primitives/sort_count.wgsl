// How often each digit occurs in each tile, digit by digit, so that one scan gives every offset.
// A workgroup for each tile. With SURVEY it counts the lowest digit of the input, and also notes
// which bits vary and whether any key is less than the one before.
//import shared/dispatch
//import primitives/sort_plan

// The varying bits of the low and the high word, and 1 if the input is out of order.
@group(0) @binding(3) var<storage, read_write> survey: array<atomic<u32>, 3>;
@group(0) @binding(4) var<storage, read_write> counts: array<u32>;

var<workgroup> histogram: array<atomic<u32>, RADIX>;
var<workgroup> findings: array<atomic<u32>, 3>;
var<workgroup> surveyed: vec3u;

fn note_findings(keys: ptr<function, array<Key, ITEMS>>, start: u32) {
    let reference = ordered(input[0]);
    var differing = vec2u();
    var unsorted = false;
    for (var item = 0u; item < ITEMS; item++) {
        let key = ordered((*keys)[item]);
        differing |= key ^ reference;
        // In shuffled keys one comparison is enough.
        if !unsorted {
            let before = ordered(input[clamp(start + item * LANES, 1u, settings.len) - 1u]);
            unsorted = key.y < before.y || (key.y == before.y && key.x < before.x);
        }
    }
    atomicOr(&findings[0], differing.x);
    atomicOr(&findings[1], differing.y);
    atomicOr(&findings[2], u32(unsorted));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = group_index(group);
    if tile >= settings.tiles {
        return;
    }
    for (var digit = lane; digit < RADIX; digit += LANES) {
        atomicStore(&histogram[digit], 0u);
    }
    if lane < 3u {
        atomicStore(&findings[lane], 0u);
    }
    var plan = Plan(true, true, 0u);
    if SURVEY == 0u {
        if lane == 0u {
            surveyed = vec3u(atomicLoad(&survey[0]), atomicLoad(&survey[1]), atomicLoad(&survey[2]));
        }
        let known = workgroupUniformLoad(&surveyed);
        plan = plan_round(known.xy, known.z != 0u);
        // The survey has counted the lowest digit.
        if !plan.scatters || plan.place == 0u {
            return;
        }
    }
    let start = tile * TILE + lane;
    var keys = load_keys(plan.first, start, LANES);
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        if start + item * LANES < settings.len {
            atomicAdd(&histogram[digit_at(ordered(keys[item]), plan.place)], 1u);
        }
    }
    if SURVEY == 1u {
        note_findings(&keys, start);
    }
    workgroupBarrier();
    for (var digit = lane; digit < RADIX; digit += LANES) {
        counts[digit * settings.tiles + tile] = atomicLoad(&histogram[digit]);
    }
    if SURVEY == 1u && lane < 3u {
        atomicOr(&survey[lane], atomicLoad(&findings[lane]));
    }
}

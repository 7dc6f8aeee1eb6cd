// Moves each key and its index to their place for one digit. A workgroup for each tile.
// Teams of lanes rank consecutive runs of the tile, stably. The tile is then put in order in
// workgroup memory, so that each digit's keys are written side by side.
//import shared/dispatch
//import shared/lanes
//import primitives/sort_plan

@group(0) @binding(3) var<storage> survey: vec3u;
@group(0) @binding(4) var<storage> offsets: array<u32>;
@group(0) @binding(5) var<storage> earlier_indices: array<u32>;
@group(0) @binding(6) var<storage, read_write> sorted_keys: array<Key>;
@group(0) @binding(7) var<storage, read_write> sorted_indices: array<u32>;

const PAIRS = RADIX / 2u;

// First a 16-bit counter for each team and digit, then one word of every key of the tile.
var<workgroup> memory: array<atomic<u32>, max(TILE, RANKING_WORDS)>;
// For each digit, from a place in the ordered tile to one in the output.
var<workgroup> to_output: array<u32, RADIX>;

fn counter(team: u32, digit: u32) -> u32 {
    return (atomicLoad(&memory[team * PAIRS + digit / 2u]) >> (digit % 2u * 16u)) & 0xffffu;
}

// Returns what the counter was.
fn add_to_counter(team: u32, digit: u32, amount: u32) -> u32 {
    let shift = digit % 2u * 16u;
    return (atomicAdd(&memory[team * PAIRS + digit / 2u], amount << shift) >> shift) & 0xffffu;
}

// Turns each counter into the place in the ordered tile of its team's first key with that digit.
fn place_teams(lane: Lane, pair_offsets: vec2u) {
    let pair = lane_index(lane);
    var both = 0u;
    if pair < PAIRS {
        for (var team = 0u; team < TEAMS; team++) {
            both += atomicLoad(&memory[team * PAIRS + pair]);
        }
    }
    let even = scan_lanes(lane, (both & 0xffffu) + (both >> 16u)).before;
    let odd = even + (both & 0xffffu);
    if pair < PAIRS {
        to_output[2u * pair] = pair_offsets.x - even;
        to_output[2u * pair + 1u] = pair_offsets.y - odd;
        var places = even | (odd << 16u);
        for (var team = 0u; team < TEAMS; team++) {
            let counts = atomicLoad(&memory[team * PAIRS + pair]);
            atomicStore(&memory[team * PAIRS + pair], places);
            places += counts;
        }
    }
}

// Passes a word of each key through workgroup memory: in at its place, out in the lanes' order.
fn reorder(local_index: u32, places: ptr<function, array<u32, ITEMS>>, words: ptr<function, array<u32, ITEMS>>) {
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        atomicStore(&memory[(*places)[item] & 0xffffu], (*words)[item]);
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        (*words)[item] = atomicLoad(&memory[item * LANES + local_index]);
    }
}

fn copy_in_order(first: u32) {
    for (var index = first; index < min(first + TILE, settings.len); index += LANES) {
        sorted_keys[index] = input[index];
        sorted_indices[index] = index;
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, lane: Lane) {
    let tile = group_index(group);
    let local_index = lane_index(lane);
    let plan = plan_round(survey.xy, survey.z != 0u);
    if tile >= settings.tiles || !plan.scatters {
        if tile < settings.tiles && settings.round == ROUNDS - 1u {
            copy_in_order(tile * TILE + local_index);
        }
        return;
    }
    let width = team_width(lane);
    let team = local_index / width;
    let start = tile * TILE + team * width * ITEMS + local_index % width;
    var keys = load_keys(plan.first, start, width);
    let even_offset = 2u * (local_index % PAIRS) * settings.tiles + tile;
    let pair_offsets = vec2u(offsets[even_offset], offsets[even_offset + settings.tiles]);
    for (var word = local_index; word < RANKING_WORDS; word += LANES) {
        atomicStore(&memory[word], 0u);
    }
    workgroupBarrier();

    // The digit in the high half. Keys past the end take the last digit, and so the last places.
    var places: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let digit = select(RADIX - 1u, digit_at(ordered(keys[item]), plan.place), start + item * width < settings.len);
        places[item] = rank_in_team(lane, digit) | (digit << 16u);
    }
    workgroupBarrier();
    place_teams(lane, pair_offsets);
    workgroupBarrier();
    var low: array<u32, ITEMS>;
    var high: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        places[item] = (places[item] & 0xffffu) + counter(team, places[item] >> 16u);
        low[item] = vec2u(keys[item]).x;
        high[item] = vec2u(keys[item]).y;
    }
    reorder(local_index, &places, &low);
    if KEY_WORDS > 1u {
        reorder(local_index, &places, &high);
    }
    // From here on the high half is the digit of the key that this lane writes.
    for (var item = 0u; item < ITEMS; item++) {
        let key = to_key(vec2u(low[item], high[item]));
        let digit = digit_at(ordered(key), plan.place);
        places[item] |= digit << 16u;
        if tile * TILE + item * LANES + local_index < settings.len {
            sorted_keys[to_output[digit] + item * LANES + local_index] = key;
        }
    }
    // The indices take the keys' registers only now, which lets more workgroups run at once.
    for (var item = 0u; item < ITEMS; item++) {
        low[item] = start + item * width;
    }
    if !plan.first {
        for (var item = 0u; item < ITEMS; item++) {
            low[item] = earlier_indices[min(low[item], settings.len - 1u)];
        }
    }
    reorder(local_index, &places, &low);
    for (var item = 0u; item < ITEMS; item++) {
        if tile * TILE + item * LANES + local_index < settings.len {
            sorted_indices[to_output[places[item] >> 16u] + item * LANES + local_index] = low[item];
        }
    }
}

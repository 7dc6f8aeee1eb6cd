// What a round of the sort does, given the survey, and where its keys come from.

@group(0) @binding(0) var<uniform> settings: SortRound;
@group(0) @binding(1) var<storage> input: array<Key>;
@group(0) @binding(2) var<storage> earlier_keys: array<Key>;

const TILE = LANES * ITEMS;
const RADIX = 1u << DIGIT_BITS;
const DIGITS_PER_WORD = ROUNDS / KEY_WORDS;

struct Plan {
    scatters: bool,
    // Whether the round reads the input, and not an earlier round's output.
    first: bool,
    place: u32,
}

fn digit_at(words: vec2u, place: u32) -> u32 {
    let word = select(words.x, words.y, KEY_WORDS > 1u && place >= DIGITS_PER_WORD);
    return (word >> (place % DIGITS_PER_WORD * DIGIT_BITS)) & (RADIX - 1u);
}

// `differing` has the bits in which keys differ. The last round takes the highest digit that varies.
fn plan_round(differing: vec2u, unsorted: bool) -> Plan {
    var plan = Plan(false, true, 0u);
    var round = ROUNDS;
    for (var step = 1u; step <= ROUNDS; step++) {
        if unsorted && digit_at(differing, ROUNDS - step) != 0u {
            round--;
            if round == settings.round {
                plan = Plan(true, true, ROUNDS - step);
            }
        }
    }
    plan.first = round >= settings.round;
    return plan;
}

// The keys at start, start + stride... Past the end they repeat the last.
fn load_keys(from_input: bool, start: u32, stride: u32) -> array<Key, ITEMS> {
    var keys: array<Key, ITEMS>;
    if from_input {
        for (var item = 0u; item < ITEMS; item++) {
            keys[item] = input[min(start + item * stride, settings.len - 1u)];
        }
    } else {
        for (var item = 0u; item < ITEMS; item++) {
            keys[item] = earlier_keys[min(start + item * stride, settings.len - 1u)];
        }
    }
    return keys;
}

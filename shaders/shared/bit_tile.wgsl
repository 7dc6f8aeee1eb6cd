// One-bit flags for a tile of 4096 elements, in a workgroup of 256 lanes.
// In round r a lane handles element r * 256 + lane, so neighbouring lanes touch neighbouring
// memory. In storage, element e is bit e % 32 of word e / 32.
//import shared/lanes

const ROUNDS = TILE / LANES;
const TILE_WORDS = TILE / 32u;

// One word of padding in 33 spreads the reads over the banks.
var<workgroup> round_bits: array<u32, LANES + LANES / 32u>;
var<workgroup> tile_words: array<u32, TILE_WORDS>;
var<workgroup> word_offsets: array<u32, TILE_WORDS>;

// Turns each lane's flags, bit r for round r, into word `index` of the tile, or 0 past the last.
fn pack_flags(index: u32, rounds: u32) -> u32 {
    round_bits[index + index / 32u] = rounds;
    workgroupBarrier();
    var word = 0u;
    if index < TILE_WORDS {
        let round = index / (LANES / 32u);
        let first = index % (LANES / 32u) * 33u;
        for (var bit = 0u; bit < 32u; bit++) {
            word |= ((round_bits[first + bit] >> round) & 1u) << bit;
        }
    }
    return word;
}

// The bits of word `index` that stand for one of a tile's `count` elements.
fn present_bits(index: u32, count: u32) -> u32 {
    let left = min(count, TILE) - min(min(count, TILE), index * 32u);
    return select((1u << left) - 1u, 0xffffffffu, left >= 32u);
}

// Prepares `is_flagged` and `flags_before`. Lanes past the last word pass 0.
fn rank_flags(lane: Lane, word: u32) {
    let index = lane_index(lane);
    let before = scan_lanes(lane, countOneBits(word)).before;
    if index < TILE_WORDS {
        tile_words[index] = word;
        word_offsets[index] = before;
    }
    workgroupBarrier();
}

fn is_flagged(element: u32) -> bool {
    return ((tile_words[element / 32u] >> (element % 32u)) & 1u) != 0u;
}

fn flags_before(element: u32) -> u32 {
    return word_offsets[element / 32u] + countOneBits(tile_words[element / 32u] & ((1u << (element % 32u)) - 1u));
}

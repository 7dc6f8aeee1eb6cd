// Ranks keys within a team of 32 lanes, without subgroups: each lane sets its bit in a bitmap for
// its digit. A slot taken straight from atomicAdd would depend on timing, and would not sort.

const BITMAPS = TEAMS * RADIX / 2u;
const RANKING_WORDS = BITMAPS + TEAMS * RADIX;

fn team_width(lane: Lane) -> u32 {
    return 32u;
}

// How many of the team's keys so far have this digit. All lanes call it together, once an item.
fn rank_in_team(lane: Lane, digit: u32) -> u32 {
    let team = lane_index(lane) / 32u;
    let bit = 1u << (lane_index(lane) % 32u);
    let bitmap = BITMAPS + team * RADIX + digit;
    atomicOr(&memory[bitmap], bit);
    workgroupBarrier();
    let peers = atomicLoad(&memory[bitmap]);
    let earlier = counter(team, digit);
    workgroupBarrier();
    // Clearing only these bits cannot undo what a quicker lane sets for the next item.
    atomicAnd(&memory[bitmap], ~bit);
    if (peers & (bit - 1u)) == 0u {
        add_to_counter(team, digit, countOneBits(peers));
    }
    return earlier + countOneBits(peers & (bit - 1u));
}

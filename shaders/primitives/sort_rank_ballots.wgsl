// Ranks keys within a team, which here is a subgroup of any size: a ballot for each bit of the
// digit finds the lanes that share it. `sort_rank_bitmaps.wgsl` has the same interface.

const RANKING_WORDS = TEAMS * RADIX / 2u;

fn team_width(lane: Lane) -> u32 {
    return lane.width;
}

// How many of the team's keys so far have this digit. All lanes call it together, once an item.
fn rank_in_team(lane: Lane, digit: u32) -> u32 {
    // Only as many words as the widest subgroup needs.
    var peers: array<u32, BALLOT_WORDS>;
    let everyone = subgroupBallot(true);
    for (var word = 0u; word < BALLOT_WORDS; word++) {
        peers[word] = everyone[word];
    }
    for (var bit = 0u; bit < DIGIT_BITS; bit++) {
        let is_set = (digit & (1u << bit)) != 0u;
        let ballot = subgroupBallot(is_set);
        for (var word = 0u; word < BALLOT_WORDS; word++) {
            peers[word] &= select(~ballot[word], ballot[word], is_set);
        }
    }
    var before = 0u;
    var total = 0u;
    var leader = 0u;
    for (var word = 0u; word < BALLOT_WORDS; word++) {
        let lane_word = select(lane.rank / 32u, 0u, BALLOT_WORDS == 1u);
        let lower = select(select(0u, 0xffffffffu, word < lane_word), (1u << (lane.rank % 32u)) - 1u, word == lane_word);
        before += countOneBits(peers[word] & lower);
        total += countOneBits(peers[word]);
        leader = select(leader, word * 32u + firstLeadingBit(peers[word]), BALLOT_WORDS == 1u || peers[word] != 0u);
    }
    var earlier = 0u;
    if lane.rank == leader {
        earlier = add_to_counter(lane.subgroup, digit, total);
    }
    return subgroupShuffle(earlier, leader) + before;
}

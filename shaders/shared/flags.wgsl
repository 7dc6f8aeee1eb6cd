// Reading the flags of points. A shader that imports this has `flags`.

// The low 16 bits are those of the `run`th 16 points of the chunk at `place` in the list.
fn sixteen_flags(place: u32, run: u32) -> u32 {
    let first = place * (CHUNK_POINTS / 16u) + run;
    if WORD_FLAGS == 0u {
        return flags[first / 2u] >> (run % 2u * 16u);
    }
    var bits = 0u;
    for (var point = 0u; point < 16u; point++) {
        bits |= flags[first * 16u + point] << point;
    }
    return bits;
}

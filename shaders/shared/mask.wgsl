// What the filters keep of a chunk. A shader that imports this has a `mask`.

fn mask_word(chunk: u32, word: u32) -> u32 {
    if MASKED == 0u {
        return 0xffffffffu;
    }
    return mask[chunk * MASK_WORDS + word];
}

// A word of the mask, cut to the places from `start` up to `end`, which the word must meet.
fn kept_bits(chunk: u32, word: u32, start: u32, end: u32) -> u32 {
    let onward = 0xffffffffu << (max(start, 32u * word) % 32u);
    return mask_word(chunk, word) & onward & (0xffffffffu >> (32u * word + 32u - min(end, 32u * word + 32u)));
}

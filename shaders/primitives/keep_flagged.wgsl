// For compaction: keeps the elements whose word is not zero.

@group(0) @binding(3) var<storage> flag_words: array<u32>;

fn keep(index: u32) -> bool {
    return flag_words[index] != 0u;
}

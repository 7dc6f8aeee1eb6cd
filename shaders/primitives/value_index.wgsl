// For compaction: writes the indices of the kept elements.

fn value_of(index: u32) -> u32 {
    return index;
}

// For compaction: writes the kept elements of a buffer.

@group(0) @binding(4) var<storage> values: array<u32>;

fn value_of(index: u32) -> u32 {
    return values[index];
}

// Counts fall into CLASSES classes, 8 to a doubling, by the bits of their `f32`.

const CLASS_BITS = 20u;

// The class in the high bits, and in the low ones how far through it the count is.
fn class_bits(count: f32) -> u32 {
    return min(bitcast<u32>(count) - bitcast<u32>(1.0f), (CLASSES << CLASS_BITS) - 1u);
}

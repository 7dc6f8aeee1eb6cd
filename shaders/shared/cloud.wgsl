// A counter of a point cloud holds its nearest point: its nearness in the high half, and its style code in the low one.
// So one 32-bit atomic settles both depth and colour.

// The steps of nearness over which the depth halves.
const OCTAVE = 8000.0;

fn nearness_of(depth: f32) -> u32 {
    return u32(clamp((2.5 - log2(depth)) * OCTAVE, 1.0, 65535.0));
}

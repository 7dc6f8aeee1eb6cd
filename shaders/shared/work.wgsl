// The list of chunks that passed the cull, and the integer tests against a window.

// Passes over the list run a fixed row of workgroups that stride through it. An indirect dispatch
// would need validating first, which takes longer than the passes themselves on a small view.
struct Kept { count: u32, items: array<u32> }

// The same while it is written.
struct Keeping { count: atomic<u32>, items: array<u32> }

struct Draw { vertices: u32, instances: u32, first_vertex: u32, first_instance: u32 }

// What a crowded layer gets in place of markers: one triangle to shade, and chunks to accumulate.
struct Crowded { shade: Draw, chunks: u32 }

// Set in an entry of the list if its chunk lies wholly in the window.
const INSIDE = 0x80000000u;

// A window runs from `origin` for `span` more units. Differences wrap, so it may cross 180 degrees.
fn touches(window: CullWindow, low: vec2u, high: vec2u) -> bool {
    return all((low - window.origin <= window.span) | (window.origin - low <= high - low));
}

fn encloses(window: CullWindow, low: vec2u, high: vec2u) -> bool {
    let start = low - window.origin;
    return all(((start <= window.span) & (high - low <= window.span - start)) | (window.span == vec2u(0xffffffffu)));
}

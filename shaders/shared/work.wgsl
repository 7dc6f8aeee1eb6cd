// The list of chunks that passed the cull, and the integer tests against a window.
//import shared/grid

// Its first three words are the arguments of a dispatch with a workgroup for each chunk.
struct Kept { x: u32, y: u32, z: u32, count: u32, items: array<u32> }

// The same while it is written.
struct Keeping { x: atomic<u32>, y: atomic<u32>, z: u32, count: atomic<u32>, items: array<u32> }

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

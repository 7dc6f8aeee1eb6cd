// The list of chunks that passed the cull, and the integer tests against a window.

// Passes over the list run a fixed row of workgroups that stride through it. An indirect dispatch
// would need validating first, which takes longer than the passes themselves on a small view.
struct ItemList { count: u32, items: array<u32> }

// A `ItemList` while the cull writes it.
struct AtomicItemList { count: atomic<u32>, items: array<u32> }

// Set in an entry of the list if its chunk lies wholly in the window.
const INSIDE = 0x80000000u;

// A window runs from `origin` for `span` more units. Differences wrap, so it may cross 180 degrees.
fn touches(origin: vec2u, span: vec2u, low: vec2u, high: vec2u) -> bool {
    return all((low - origin <= span) | (origin - low <= high - low));
}

fn encloses(origin: vec2u, span: vec2u, low: vec2u, high: vec2u) -> bool {
    let start = low - origin;
    return all(((start <= span) & (high - low <= span - start)) | (span == vec2u(0xffffffffu)));
}

// The list of chunks that passed the cull.

// Passes over the list run a fixed row of workgroups that stride through it. An indirect dispatch
// would need validating first, which takes longer than the passes themselves on a small view.
struct ItemList { count: u32, items: array<u32> }

// A `ItemList` while the cull writes it.
struct AtomicItemList { count: atomic<u32>, items: array<u32> }

// Set in an entry of the list if its chunk lies wholly in the window.
const INSIDE = 0x80000000u;

// The chunks of a layer of points that passed the cull, and where their positions are.

// Entries are (chunk, slot). From the front come the `read` chunks whose points are read, and from the
// back the `summed` ones whose leaves stand for them.
struct Listed { read: u32, summed: u32, entries: array<vec2u> }

// The same while it is written.
struct RowPager { read: atomic<u32>, summed: atomic<u32>, entries: array<vec2u> }

// What the chain leaves to the passes after it. Either the points are listed and `discs` draws them,
// or the chunks are accumulated and `shade` covers the picture.
struct Verdict { discs: Draw, shade: Draw, read: u32, summed: u32, listed: u32 }

const ABSENT = 0xffffffffu;

// Set in an entry if the host has counted its points. Only the charts heed such a chunk.
const CPU_COUNTS = 0x40000000u;

// Where the nth entry lies, counting the read ones first.
fn list_index(place: u32, read: u32, room: u32) -> u32 {
    return select(room - 1u - (place - read), place, place < read);
}

fn page_of(slot: u32) -> u32 {
    return slot >> 16u;
}

fn first_position(slot: u32) -> u32 {
    return (slot & 0xffffu) * CHUNK_POINTS;
}

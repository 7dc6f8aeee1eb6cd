// The chunks of a layer of points that passed the cull, and where their positions are.

// Entries are (chunk, slot). From the front come the `read` chunks whose points are read, and from the
// back the `summed` ones whose leaves stand for them.
struct ChunkList { read: u32, summed: u32, entries: array<vec2u> }

// A `ChunkList` while the cull writes it.
struct AtomicChunkList { read: atomic<u32>, summed: atomic<u32>, entries: array<vec2u> }

// Set in an entry if the host has counted its points. Only the charts heed such a chunk.
const CPU_COUNTS = 0x40000000u;

// Where the nth entry lies, counting the read ones first.
fn list_index(place: u32, read: u32, capacity: u32) -> u32 {
    return select(capacity - 1u - (place - read), place, place < read);
}

fn page_of(slot: u32) -> u32 {
    return slot >> SLOT_BITS;
}

fn first_position(slot: u32) -> u32 {
    return (slot & ((1u << SLOT_BITS) - 1u)) * CHUNK_POINTS;
}

// A chunk's place in a page of style codes, which has them either by chunk or beside the positions.
fn coded_place(codes: PointPage, chunk: u32, slot: u32) -> u32 {
    return select(chunk - codes.first_coded, first_position(slot) / CHUNK_POINTS, codes.by_slot != 0u);
}

// Reads a point's style code. A shader that imports this has a page of `styles`.

// `coded` counts the chunks of that page.
fn style_code_of(coded: u32, place: u32) -> u32 {
    return (styles[(coded * CHUNK_POINTS + place) / 2u] >> (place % 2u * 16u)) & 0xffffu;
}

// Reads a point's style code. A shader that imports this has a `page`, and that page of `styles`.

fn style_code_of(chunk: u32, place: u32) -> u32 {
    return (styles[((chunk - page.first_coded) * CHUNK_POINTS + place) / 2u] >> (place % 2u * 16u)) & 0xffffu;
}

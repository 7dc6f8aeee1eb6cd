// The points of tiles, as discs. A point belongs to one tile, so its disc is never clipped.
//import shared/shape_draw

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Disc {
    let survivor = survivors[index / 6u];
    let window = window_of(index / 6u);
    return disc_vertex(index, to_pixel(survivor.y, page[survivor.x]), window.radius, window.color, window.size);
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc);
}

// The points of tiles, as discs. A point belongs to one tile, so its disc is never clipped.
//import shared/shape_draw

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Disc {
    let survivor = survivors[index / 6u];
    let coat = coat_of(index / 6u, survivor.y);
    let center = to_pixel(survivor.y, page[survivor.x]);
    var disc = disc_vertex(index, center, coat.radius, paint_range[coat.ink].edge_width, coat.color, windows[survivor.y].size);
    disc.ink = coat.ink;
    return disc;
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc, paint_range[disc.ink].edge_color, paint_range[disc.ink].edge_width, paint_range[disc.ink].blur);
}

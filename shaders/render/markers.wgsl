// The points of tiles, as discs. A point belongs to one tile, so its disc is never clipped.
//import shared/shape_draw

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Disc {
    let survivor = survivors[index / 6u];
    let resolved = resolve_paint(index / 6u, survivor.y);
    let transform = windows[survivor.y].transform;
    let center = world_to_pixel(transform, page[survivor.x]);
    var disc = disc_vertex(index, center, resolved.radius, paint_params[resolved.params_index].edge_width, resolved.color, transform);
    disc.params_index = resolved.params_index;
    return disc;
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    return disc_color(disc, paint_params[disc.params_index].edge_color, paint_params[disc.params_index].edge_width, paint_params[disc.params_index].blur);
}

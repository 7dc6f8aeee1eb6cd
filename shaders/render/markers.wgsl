// Discs on the points of shapes or, ON_LINES, on both ends of each segment. A point belongs to one tile, so its disc is
// never clipped. For HEAT, each adds a bell to the density of a style's heatmap.
//import shared/shape_draw

// The height of a bell of weight 1, and the density below which it is cut off.
const BELL = 0.3989423;
const FAINT = 0.000245;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Disc {
    let primitive = index / (6u << ON_LINES);
    let survivor = survivors[primitive];
    let resolved = resolve_paint(primitive, survivor.y);
    let params = paint_params[resolved.params_index];
    let transform = windows[survivor.y].transform;
    let address = survivor.x + index / 6u % (1u << ON_LINES);
    let center = world_to_ground(transform, page[address]);
    // The next segment starts where this one ends, unless this is the last of its line.
    if ON_LINES != 0u && ((address > survivor.x && any(page[address] != page[address + 1u])) || !contains(survivor.y, center)) {
        return Disc();
    }
    var disc = Disc(vec4f(), quad_corner(index) * (resolved.radius + max(params.edge_width, 0.0) + 1.0), resolved.radius, resolved.color, resolved.params_index);
    if HEAT != 0u {
        disc.from_center = quad_corner(index) * resolved.radius * sqrt(2.0 * log(max(BELL * params.weight / FAINT, 1.0))) / 3.0;
    }
    let projected = project(transform, center, 0.0);
    let offset = disc.from_center * select(projected.z, 1.0, params.shrinks != 0u);
    disc.position = select(projected_to_clip(transform, projected + vec3f(offset, 0.0)), ground_to_clip(transform, center + offset), params.lies_flat != 0u);
    return disc;
}

@fragment
fn fragment(disc: Disc) -> @location(0) vec4f {
    if HEAT != 0u {
        let away = disc.from_center / disc.radius;
        return vec4f(BELL * paint_params[disc.params_index].weight * exp(-4.5 * dot(away, away)), 0.0, 0.0, 0.0);
    }
    return disc_color(disc, paint_params[disc.params_index].edge_color, paint_params[disc.params_index].edge_width, paint_params[disc.params_index].blur);
}

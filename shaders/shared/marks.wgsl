// Where and how large a data layer's points are drawn. A shader that imports this has a `view`.

// In pixels from the picture's corner, in the first copy of the world.
fn mark_of(position: vec2u, paint: u32) -> Mark {
    let pixel = (vec2f(position - view.origin) + view.lead) * view.pixels_per_unit - view.margin;
    return Mark(pixel.x, pixel.y, paint);
}

// Points shrink as they crowd. At the marker limit, where discs give way to counters, both have this radius.
const HANDOVER_RADIUS = 1.5;

fn mark_radius(survivors: u32) -> f32 {
    if view.mode == MODE_MARKERS {
        return view.radius;
    }
    return max(min(HANDOVER_RADIUS * sqrt(f32(view.marker_limit) / f32(max(survivors, 1u))), view.radius), 0.5);
}

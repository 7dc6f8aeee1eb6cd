// Where and how large a data layer's points are drawn. A shader that imports this has a `view`.
//import shared/view_transform

// Places a marker in the first copy of the world.
fn marker_at(position: vec2u, paint: u32) -> Marker {
    let pixel = ground_to_pixel(view.transform, world_to_ground(view.transform, position));
    return Marker(pixel.x, pixel.y, paint);
}

// Points shrink as they crowd. At the marker limit, where discs give way to counters, both have this radius.
const HANDOVER_RADIUS = 1.5;

fn marker_radius(survivors: u32) -> f32 {
    if view.mode == MODE_MARKERS {
        return view.radius;
    }
    return max(min(HANDOVER_RADIUS * sqrt(f32(view.marker_limit) / f32(max(survivors, 1u))), view.radius), 0.5);
}

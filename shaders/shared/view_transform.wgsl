// From world positions to pixels, and from pixels to clip space. Every pass and draw goes through this file.

// The world units from the view's corner to a position. The corner is subtracted in integers, since an f32 cannot
// hold a position.
fn units_from_corner(transform: ViewTransform, position: vec2u) -> vec2f {
    if WRAPS_WORLD != 0u {
        // The difference wraps, so a point lands in the first copy of the world to the east of the corner.
        return vec2f(position - transform.origin) + transform.to_origin;
    }
    // A shape stays in its copy of the world. The difference may span several worlds, so it has two parts.
    // The greatest position stands for the map's edge, and must meet the next copy exactly.
    let edge = vec2u(position == vec2u(0xffffffffu));
    let coarse = vec2i((position >> vec2u(8u)) + edge) - transform.coarse_origin;
    let fine = vec2f((position + edge) & vec2u(255u)) + transform.to_origin;
    return vec2f(coarse) * 256.0 + fine;
}

fn pixels_from_corner(transform: ViewTransform, position: vec2u) -> vec2f {
    return units_from_corner(transform, position) * transform.pixels_per_unit;
}

// The pixel of the render target at which a position lies.
fn world_to_pixel(transform: ViewTransform, position: vec2u) -> vec2f {
    return pixels_from_corner(transform, position) - transform.target_corner;
}

fn pixel_to_clip(transform: ViewTransform, pixel: vec2f) -> vec4f {
    return vec4f((pixel / transform.target_size * 2.0 - 1.0) * vec2f(1.0, -1.0), 0.0, 1.0);
}

// From world positions to pixels, and from pixels to clip space. Every pass and draw goes through this file.

const MIN_DEPTH = 0.02;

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

// The *ground* is measured in the pixels of the render target, as they would lie if the map were neither turned nor
// tilted. `mapsieve_geo::Projection` says what a depth is.
fn world_to_ground(transform: ViewTransform, position: vec2u) -> vec2f {
    return pixels_from_corner(transform, position) - transform.target_corner;
}

// A direction on the ground, as a step to the right and one towards the viewer.
fn to_view_axes(transform: ViewTransform, way: vec2f) -> vec2f {
    return transform.east * way.x + vec2f(-transform.east.y, transform.east.x) * way.y;
}

fn from_view_axes(transform: ViewTransform, way: vec2f) -> vec2f {
    return vec2f(dot(way, transform.east), dot(way, vec2f(-transform.east.y, transform.east.x)));
}

// The pixel of a place so many pixels above the ground, times its depth, and then that depth.
fn project(transform: ViewTransform, ground: vec2f, height: f32) -> vec3f {
    if transform.is_turned == 0u && height == 0.0 {
        return vec3f(ground, 1.0);
    }
    let offset = to_view_axes(transform, ground - transform.principal);
    let depth = 1.0 - dot(vec2f(height, offset.y), transform.tilt) / transform.eye_distance;
    return vec3f(vec2f(offset.x, dot(vec2f(offset.y, -height), transform.tilt)) + transform.principal * depth, depth);
}

// What lies behind the eye lands far off the picture.
fn ground_to_pixel(transform: ViewTransform, ground: vec2f) -> vec2f {
    let projected = project(transform, ground, 0.0);
    return select(vec2f(-1e6), projected.xy / projected.z, projected.z > MIN_DEPTH);
}

// The ground that a pixel shows, and its depth.
fn pixel_to_ground(transform: ViewTransform, pixel: vec2f) -> vec3f {
    if transform.is_turned == 0u {
        return vec3f(pixel, 1.0);
    }
    let offset = (pixel - transform.principal) / vec2f(1.0, transform.tilt.x);
    let depth = 1.0 / (1.0 + offset.y * transform.tilt.y / transform.eye_distance);
    return vec3f(from_view_axes(transform, offset * depth) + transform.principal, depth);
}

// The ground that one pixel spans in a direction, at a depth.
fn ground_per_pixel(transform: ViewTransform, direction: vec2f, depth: f32) -> f32 {
    if transform.is_turned == 0u {
        return 1.0;
    }
    return length(to_view_axes(transform, direction) * vec2f(depth, depth * depth / transform.tilt.x));
}

// Nearer things get a greater z, which keeps the precision of floats at every depth.
fn projected_to_clip(transform: ViewTransform, projected: vec3f) -> vec4f {
    return vec4f((projected.xy / transform.target_size * 2.0 - projected.z) * vec2f(1.0, -1.0), MIN_DEPTH, projected.z);
}

fn ground_to_clip(transform: ViewTransform, ground: vec2f) -> vec4f {
    return projected_to_clip(transform, project(transform, ground, 0.0));
}

fn pixel_to_clip(transform: ViewTransform, pixel: vec2f) -> vec4f {
    return projected_to_clip(transform, vec3f(pixel, 1.0));
}

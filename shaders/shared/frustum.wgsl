// The integer tests against a window: a box, and within it the four sides of a turned view. `Frustum` and `Overlap` in
// Rust have the CPU's versions.

// A box runs from `origin` for `span` more units. Differences wrap, so it may cross 180 degrees.
fn touches_box(origin: vec2u, span: vec2u, low: vec2u, high: vec2u) -> bool {
    return all((low - origin <= span) | (origin - low <= high - low));
}

// The product, over 4096. It is taken in two parts, which both fit 32 bits.
fn scaled(factors: vec4i, steps: vec4u) -> vec4i {
    return factors * vec4i(steps >> vec4u(12u)) + ((factors * vec4i(steps & vec4u(4095u))) >> vec4u(12u));
}

// For each side, how far out the box between two offsets reaches at least. With the two swapped, that is at most.
fn least_reach(frustum: Frustum, low: vec2u, high: vec2u) -> vec4i {
    let across = select(vec4u(high.x), vec4u(low.x), frustum.across > vec4i()) >> vec4u(frustum.shift);
    let down = select(vec4u(high.y), vec4u(low.y), frustum.down > vec4i()) >> vec4u(frustum.shift);
    return scaled(frustum.across, across) + scaled(frustum.down, down);
}

fn holds(origin: vec2u, span: vec2u, frustum: Frustum, position: vec2u) -> bool {
    let offset = position - origin;
    if frustum.is_used == 0u {
        return all(offset <= span);
    }
    return all(offset <= span) && all(least_reach(frustum, offset, offset) <= frustum.limits);
}

fn touches(origin: vec2u, span: vec2u, frustum: Frustum, low: vec2u, high: vec2u) -> bool {
    if frustum.is_used == 0u {
        return touches_box(origin, span, low, high);
    }
    let wraps = high - origin < low - origin;
    let start = select(low - origin, vec2u(), wraps);
    let end = select(min(high - origin, span), span, wraps & (low - origin <= span));
    return touches_box(origin, span, low, high) && all(least_reach(frustum, start, end) <= frustum.limits);
}

fn encloses(origin: vec2u, span: vec2u, frustum: Frustum, low: vec2u, high: vec2u) -> bool {
    let start = low - origin;
    let fits = (start <= span) & (high - low <= span - start);
    if frustum.is_used == 0u {
        return all(fits | (span == vec2u(0xffffffffu)));
    }
    return all(fits) && all(least_reach(frustum, high - origin, start) <= frustum.limits);
}

// The world units to a pixel at the near corner of an enclosed box, given those at the near side.
fn pixel_units_at(frustum: Frustum, nearest: u32, low: vec2u, high: vec2u) -> u32 {
    if frustum.depth_step == 0u {
        return nearest;
    }
    return nearest + nearest / 4u * min(u32(frustum.limits.z - least_reach(frustum, high, low).z) / frustum.depth_step, 64u);
}

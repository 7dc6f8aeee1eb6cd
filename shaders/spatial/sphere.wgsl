// Great-circle distance between Web Mercator positions, good to 1 part in 10,000 at any distance.
//
// With p the isometric latitude, hav(d) cosh(p1) = (sinh^2(dp / 2) + sin^2(dlon / 2)) / cosh(p2).
// The left side orders points by distance from a centre; it is called remoteness here. Differences
// are taken in integers, and small angles by series: a GPU's own sine may be off by 2^-11.

const HALF_RADIANS_PER_UNIT = 3.14159265 / 4294967296.0;

// The sine's series, or with sign 1 the hyperbolic sine's.
fn odd_series(x: f32, sign: f32) -> f32 {
    let square = sign * x * x;
    var sum = 1.0;
    for (var term = 14.0; term > 0.0; term -= 2.0) {
        sum = 1.0 + sum * square / (term * (term + 1.0));
    }
    return x * sum;
}

fn distances(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(min(a.x - b.x, b.x - a.x), max(a.y, b.y) - min(a.y, b.y));
}

// For a point `apart` from the centre in x and y, and `from_equator` in y.
fn remoteness(apart: vec2u, from_equator: u32) -> f32 {
    let across = odd_series(f32(apart.x) * HALF_RADIANS_PER_UNIT, -1.0);
    let along = odd_series(f32(apart.y) * HALF_RADIANS_PER_UNIT, 1.0);
    let half_latitude = odd_series(f32(from_equator) * HALF_RADIANS_PER_UNIT, 1.0);
    return (across * across + along * along) / (1.0 + 2.0 * half_latitude * half_latitude);
}

fn from_equator(y: u32) -> u32 {
    return max(y, 0x80000000u) - min(y, 0x80000000u);
}

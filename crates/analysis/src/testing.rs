//! Plain computations that tests compare results with.

/// Whether a ring encloses a point, by the even-odd rule as textbooks have it.
pub fn encloses(ring: &[[f64; 2]], [x, y]: [f64; 2]) -> bool {
    let edges = ring.iter().zip(ring.iter().cycle().skip(1));
    let crosses_ray = |(a, b): &(&[f64; 2], &[f64; 2])| {
        (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
    };
    edges.filter(crosses_ray).count() % 2 == 1
}

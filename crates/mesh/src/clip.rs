//! Cutting triangles and paths to a box.

use glam::DVec2;

/// One side of a box: the points whose `axis` coordinate, times `sign`, is at least `at`'s.
#[derive(Clone, Copy)]
struct Side {
    axis: usize,
    at: f64,
    sign: f64,
}

impl Side {
    fn of(min: DVec2, max: DVec2) -> [Self; 4] {
        let side = |axis, at, sign| Self { axis, at, sign };
        [side(0, min.x, 1.0), side(0, max.x, -1.0), side(1, min.y, 1.0), side(1, max.y, -1.0)]
    }

    fn keeps(self, point: DVec2) -> bool {
        (point[self.axis] - self.at) * self.sign >= 0.0
    }

    /// Where an edge crosses this side. The edge's direction has no bearing on it, so that two triangles cut a
    /// shared edge alike.
    fn crossing(self, a: DVec2, b: DVec2) -> DVec2 {
        let (from, to) = if self.keeps(a) { (a, b) } else { (b, a) };
        let mut point = from + (to - from) * ((self.at - from[self.axis]) / (to - from)[self.axis]);
        point[self.axis] = self.at;
        point
    }

    fn clip_ring(self, uncut: &[DVec2]) -> Vec<DVec2> {
        let mut corners = Vec::new();
        for (&a, &b) in uncut.iter().zip(uncut.iter().cycle().skip(1)) {
            if self.keeps(a) {
                corners.push(a);
            }
            if self.keeps(a) != self.keeps(b) {
                corners.push(self.crossing(a, b));
            }
        }
        corners
    }
}

/// Whether all `points` lie in the box or on its border.
pub fn encloses(min: DVec2, max: DVec2, points: &[DVec2]) -> bool {
    points.iter().all(|point| point.cmpge(min).all() && point.cmple(max).all())
}

/// The part of a convex polygon that lies in the box (Sutherland and Hodgman).
pub fn convex(corners: &[DVec2], min: DVec2, max: DVec2) -> Vec<DVec2> {
    Side::of(min, max).into_iter().fold(corners.to_vec(), |corners, side| side.clip_ring(&corners))
}

/// The rings on either side of a line across `axis`. Under the even-odd rule they fill what `rings` do.
pub(crate) fn halves(rings: &[Vec<DVec2>], axis: usize, at: f64) -> [Vec<Vec<DVec2>>; 2] {
    [-1.0, 1.0].map(|sign| {
        rings
            .iter()
            .map(|ring| Side { axis, at, sign }.clip_ring(ring))
            .filter(|ring| ring.len() > 2)
            .collect()
    })
}

/// The pieces of a path that lie in the box.
pub fn path(points: &[DVec2], min: DVec2, max: DVec2) -> Vec<Vec<DVec2>> {
    let mut pieces = vec![points.to_vec()];
    for side in Side::of(min, max) {
        for uncut in std::mem::take(&mut pieces) {
            let mut piece = Vec::new();
            for (index, &point) in uncut.iter().enumerate() {
                if index > 0 && side.keeps(uncut[index - 1]) != side.keeps(point) {
                    piece.push(side.crossing(uncut[index - 1], point));
                }
                if side.keeps(point) {
                    piece.push(point);
                } else if !piece.is_empty() {
                    pieces.push(std::mem::take(&mut piece));
                }
            }
            pieces.extend((!piece.is_empty()).then_some(piece));
        }
    }
    pieces
}

//! Polygons to triangles.

use earcut::Earcut;
use glam::DVec2;
use i_overlay::core::fill_rule::FillRule;
use i_overlay::float::simplify::SimplifyShape;

/// The share by which the triangles' area may differ from the polygon's.
const MAX_DEVIATION: f64 = 1e-6;

/// Keeps its buffers from one polygon to the next.
#[derive(Default)]
pub struct Triangulator {
    earcut: Earcut<f64>,
    vertices: Vec<[f64; 2]>,
    holes: Vec<u32>,
    indices: Vec<u32>,
}

impl Triangulator {
    /// Calls `emit` for each triangle of the polygon whose outer ring is the first of `rings`.
    pub fn run(&mut self, rings: &[Vec<DVec2>], mut emit: impl FnMut([DVec2; 3])) {
        // Areas of small shapes far from the origin would drown in rounding.
        let Some(&origin) = rings.first().and_then(|ring| ring.first()) else { return };
        let local = rings.iter().map(|ring| ring.iter().map(|&point| (point - origin).to_array()));
        self.cut(local.clone());
        if earcut::deviation(self.vertices.iter().copied(), &self.holes, &self.indices) <= MAX_DEVIATION {
            self.emit(origin, &mut emit);
            return;
        }
        // Ear clipping assumes simple rings; these cross themselves or each other.
        let tangled: Vec<Vec<[f64; 2]>> = local.map(Iterator::collect).collect();
        for polygon in tangled.simplify_shape(FillRule::EvenOdd) {
            self.cut(polygon.into_iter().map(Vec::into_iter));
            self.emit(origin, &mut emit);
        }
    }

    fn cut(&mut self, rings: impl Iterator<Item = impl Iterator<Item = [f64; 2]>>) {
        self.vertices.clear();
        self.holes.clear();
        for ring in rings {
            let start = self.vertices.len();
            self.vertices.extend(ring);
            if start > 0 && self.vertices.len() > start {
                self.holes.push(start as u32);
            }
        }
        self.earcut.earcut_slice(&self.vertices, &self.holes, &mut self.indices);
    }

    fn emit(&self, origin: DVec2, emit: &mut impl FnMut([DVec2; 3])) {
        for triangle in self.indices.as_chunks::<3>().0 {
            emit(triangle.map(|index| DVec2::from(self.vertices[index as usize]) + origin));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled_area(rings: &[&[[f64; 2]]]) -> f64 {
        let rings: Vec<Vec<DVec2>> =
            rings.iter().map(|ring| ring.iter().map(|&at| DVec2::from(at) + 3e9).collect()).collect();
        let mut area = 0.0;
        Triangulator::default().run(&rings, |[a, b, c]| area += (b - a).perp_dot(c - a).abs() / 2.0);
        area
    }

    #[test]
    fn holes_stay_empty() {
        let outer = [[0.0, 0.0], [10.0, 0.0], [10.0, 10.0], [0.0, 10.0]];
        let hole = [[2.0, 2.0], [2.0, 4.0], [4.0, 4.0], [4.0, 2.0]];
        assert!((filled_area(&[&outer, &hole]) - 96.0).abs() < 1e-3);
    }

    #[test]
    fn rings_that_cross_or_touch_themselves_fill_the_right_area() {
        let bow_tie = [[0.0, 0.0], [10.0, 10.0], [10.0, 0.0], [0.0, 10.0]];
        assert!((filled_area(&[&bow_tie]) - 50.0).abs() < 1e-3);
        let hourglass = [[0.0, 0.0], [10.0, 0.0], [5.0, 5.0], [10.0, 10.0], [0.0, 10.0], [5.0, 5.0]];
        assert!((filled_area(&[&hourglass]) - 50.0).abs() < 1e-3);
    }
}

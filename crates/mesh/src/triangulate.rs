//! Polygons to triangles.

use earcut::Earcut;
use glam::DVec2;
use i_overlay::core::fill_rule::FillRule;
use i_overlay::float::simplify::SimplifyShape;

use crate::clip;

/// Larger polygons are cut up first: the time for ear clipping, and for untangling, grows with the square.
const MAX_VERTICES: usize = 1024;

/// Cutting may multiply a polygon's vertices by this much. One that needs more is rasterized instead.
const MAX_VERTEX_GROWTH: f64 = 8.0;

/// The cells along each side of the grid on which a polygon is rasterized.
const RASTER_CELLS: usize = 128;

/// The share by which the triangles' area may differ from the polygon's.
const MAX_DEVIATION: f64 = 1e-6;

/// Triangulates polygons, and keeps its buffers from one polygon to the next.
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
        if vertex_count(rings) > MAX_VERTICES {
            return self.divide(rings, MAX_VERTEX_GROWTH, &mut emit);
        }
        // Areas of small shapes far from the origin would drown in rounding.
        let Some(&origin) = rings.first().and_then(|ring| ring.first()) else { return };
        let local = rings.iter().map(|ring| ring.iter().map(|&point| (point - origin).to_array()));
        self.clip_ears(local);
        if earcut::deviation(self.vertices.iter().copied(), &self.holes, &self.indices) <= MAX_DEVIATION {
            self.emit_triangles(origin, &mut emit);
            return;
        }
        // Ear clipping assumes simple rings; these cross themselves or each other.
        self.untangle(rings, &mut emit);
    }

    /// Resolves crossings by the even-odd rule, and triangulates the simple polygons that result.
    fn untangle(&mut self, rings: &[Vec<DVec2>], emit: &mut impl FnMut([DVec2; 3])) {
        let Some(&origin) = rings.first().and_then(|ring| ring.first()) else { return };
        let local = |ring: &Vec<DVec2>| ring.iter().map(|&point| (point - origin).to_array()).collect();
        let tangled: Vec<Vec<[f64; 2]>> = rings.iter().map(local).collect();
        for polygon in tangled.simplify_shape(FillRule::EvenOdd) {
            self.clip_ears(polygon.into_iter().map(Vec::into_iter));
            self.emit_triangles(origin, emit);
        }
    }

    /// Halves a polygon until its pieces are small, which also keeps each part's triangles close together.
    fn divide(&mut self, rings: &[Vec<DVec2>], growth_left: f64, emit: &mut impl FnMut([DVec2; 3])) {
        let count = vertex_count(rings);
        if count <= MAX_VERTICES {
            return self.untangle(rings, emit);
        }
        let (min, max) = rings
            .iter()
            .flatten()
            .fold((DVec2::MAX, DVec2::MIN), |(min, max), &at| (min.min(at), max.max(at)));
        let halve = |axis: usize| {
            let mut sample: Vec<_> =
                rings.iter().flatten().step_by(count / 63).map(|point| point[axis]).collect();
            sample.sort_by(f64::total_cmp);
            // Between whole units, so that the cut misses the vertices of tiles, which lie on a grid.
            let halves = clip::halves(rings, axis, sample[sample.len() / 2].floor() + 0.25);
            let largest = vertex_count(&halves[0]).max(vertex_count(&halves[1]));
            (largest, halves)
        };
        let longer = usize::from(max.y - min.y > max.x - min.x);
        let (largest, halves) = match halve(longer) {
            (largest, halves) if largest < count * 3 / 4 => (largest, halves),
            first => std::cmp::min_by_key(first, halve(1 - longer), |(largest, _)| *largest),
        };
        let growth = (vertex_count(&halves[0]) + vertex_count(&halves[1])) as f64 / count as f64;
        if growth > growth_left || largest > count * 15 / 16 {
            return rasterize(rings, min, max, emit);
        }
        for half in halves {
            self.divide(&half, growth_left / growth, emit);
        }
    }

    fn clip_ears(&mut self, rings: impl Iterator<Item = impl Iterator<Item = [f64; 2]>>) {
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

    fn emit_triangles(&self, origin: DVec2, emit: &mut impl FnMut([DVec2; 3])) {
        let (triangles, _) = self.indices.as_chunks::<3>();
        for triangle in triangles {
            emit(triangle.map(|index| DVec2::from(self.vertices[index as usize]) + origin));
        }
    }
}

fn vertex_count(rings: &[Vec<DVec2>]) -> usize {
    rings.iter().map(Vec::len).sum()
}

/// Fills those cells of a grid whose middles lie inside, in a time that does not depend on the crossings.
fn rasterize(rings: &[Vec<DVec2>], min: DVec2, max: DVec2, emit: &mut impl FnMut([DVec2; 3])) {
    let cell = (max - min) / RASTER_CELLS as f64;
    for row in (0..RASTER_CELLS).map(|row| row as f64) {
        let y = min.y + (row + 0.5) * cell.y;
        let mut flips = [false; RASTER_CELLS + 1];
        for (a, b) in rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1))) {
            if (a.y > y) != (b.y > y) {
                let x = a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
                flips[(((x - min.x) / cell.x + 0.5) as usize).min(RASTER_CELLS)] ^= true;
            }
        }
        let mut borders = (0..=RASTER_CELLS).filter(|&column| flips[column]).map(|column| column as f64);
        while let (Some(left), Some(right)) = (borders.next(), borders.next()) {
            let corners = [(left, row), (right, row), (right, row + 1.0), (left, row + 1.0)]
                .map(|corner| min + DVec2::from(corner) * cell);
            emit([0, 1, 2].map(|corner| corners[corner]));
            emit([0, 2, 3].map(|corner| corners[corner]));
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
    fn a_large_polygon_keeps_its_area_and_its_hole() {
        let circle = |radius: f64| -> Vec<_> {
            let at = |step| DVec2::from_angle(f64::from(step) * std::f64::consts::TAU / 5000.0) * radius;
            (0..5000).map(|step| at(step).to_array()).collect()
        };
        let exact = std::f64::consts::PI * (4e12 - 1e12);
        assert!((filled_area(&[&circle(2e6), &circle(1e6)]) / exact - 1.0).abs() < 1e-5);
    }

    #[test]
    fn a_scribble_with_millions_of_crossings_ends_and_fills_half() {
        let mut random = fastrand::Rng::with_seed(1);
        let scribble: Vec<_> = (0..20_000).map(|_| [random.f64() * 1e6, random.f64() * 1e6]).collect();
        assert!((filled_area(&[&scribble]) / 1e12 - 0.5).abs() < 0.05);
    }

    #[test]
    fn rings_that_cross_or_touch_themselves_fill_the_right_area() {
        let bow_tie = [[0.0, 0.0], [10.0, 10.0], [10.0, 0.0], [0.0, 10.0]];
        assert!((filled_area(&[&bow_tie]) - 50.0).abs() < 1e-3);
        let hourglass = [[0.0, 0.0], [10.0, 0.0], [5.0, 5.0], [10.0, 10.0], [0.0, 10.0], [5.0, 5.0]];
        assert!((filled_area(&[&hourglass]) - 50.0).abs() < 1e-3);
    }
}

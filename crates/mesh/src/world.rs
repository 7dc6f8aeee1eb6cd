//! Geometry in degrees to the parts of a batch: across 180°, round the poles, and clamped to the map.

use glam::DVec2;
use mapsieve_geo::edges::{PlanarPolygon, SEAM_TOLERANCE, unwrap_path};
use mapsieve_geo::{LonLat, Position, WORLD};

use crate::shapes::ShapeBatch;
use crate::tessellate::{Clip, Tessellator};

/// A line that spans more worlds than this circles the Earth again and again, and is copied in pieces.
const MAX_PATH_WORLDS: f64 = 3.0;
const PIECE_SEGMENTS: usize = 64;

/// A point's position. Longitudes beyond ±180° wrap; +180° itself stays in the east.
#[inline]
pub fn place(at: LonLat) -> Position {
    if at.lon.abs() > 180.0 { at.wrapped() } else { at }.position()
}

/// Adds one layer's features to a batch, from degrees. A row's geometries must be added one after the other.
pub struct WorldTessellator<'a>(Tessellator<'a>);

impl<'a> WorldTessellator<'a> {
    pub fn new(batch: &'a mut ShapeBatch, layer: &str) -> Self {
        Self(Tessellator::new(batch, layer, Clip::WORLD))
    }

    pub fn point(&mut self, row: u32, at: LonLat) {
        self.0.point(row, glam::UVec2::from(place(at)).as_dvec2());
    }

    pub fn line(&mut self, row: u32, path: &[LonLat]) {
        self.path(row, &project(&unwrap_path(path)));
    }

    /// Adds a polygon's fill, and its outline without the edges of any cut. The first ring is the outer one.
    pub fn polygon<'r>(&mut self, row: u32, rings: impl Iterator<Item = &'r [LonLat]>) {
        let Some(polygon) = PlanarPolygon::new(rings) else { return };
        let rings: Vec<_> = polygon.rings.iter().map(|ring| project(ring)).collect();
        if polygon.is_polar {
            self.0.polygon(row, &polygon.fill().iter().map(|ring| project(ring)).collect::<Vec<_>>());
        } else {
            let (west, east) = x_range(&rings[0]);
            for worlds in world_shifts(west, east) {
                if worlds == 0.0 {
                    self.0.polygon(row, &rings);
                } else {
                    self.0.polygon(row, &rings.iter().map(|ring| shifted(ring, worlds)).collect::<Vec<_>>());
                }
            }
        }
        // A polygon wholly beyond the map's northern or southern end shows only as a line along that end.
        if rings[0].iter().all(|at| at.y < 1.0) || rings[0].iter().all(|at| at.y > WORLD - 1.0) {
            return self.path(row, &rings[0]);
        }
        for piece in rings.iter().flat_map(|ring| ring.chunk_by(|&a, &b| !is_cut(a, b))) {
            if piece.len() > 1 {
                self.path(row, piece);
            }
        }
    }

    pub fn finish(self) {
        self.0.finish();
    }

    fn path(&mut self, row: u32, path: &[DVec2]) {
        let (west, east) = x_range(path);
        if east - west > MAX_PATH_WORLDS * WORLD && path.len() > PIECE_SEGMENTS + 1 {
            for start in (0..path.len() - 1).step_by(PIECE_SEGMENTS) {
                self.path(row, &path[start..path.len().min(start + PIECE_SEGMENTS + 1)]);
            }
            return;
        }
        for worlds in world_shifts(west, east) {
            if worlds == 0.0 { self.0.line(row, path) } else { self.0.line(row, &shifted(path, worlds)) }
        }
    }
}

fn project(path: &[LonLat]) -> Vec<DVec2> {
    path.iter().map(|at| at.to_world()).map(|world| world.with_y(world.y.clamp(0.0, WORLD))).collect()
}

/// Whether an edge runs along 180°, or along the map's northern or southern end.
fn is_cut(a: DVec2, b: DVec2) -> bool {
    let seam = (a.x / WORLD).round() * WORLD;
    let is_on_seam = |point: DVec2| (point.x - seam).abs() <= SEAM_TOLERANCE / 360.0 * WORLD;
    is_on_seam(a) && is_on_seam(b) || a.y.max(b.y) < 1.0 || a.y.min(b.y) > WORLD - 1.0
}

/// The least and the greatest x of a path.
fn x_range(path: &[DVec2]) -> (f64, f64) {
    path.iter().fold((f64::MAX, f64::MIN), |(west, east), point| (west.min(point.x), east.max(point.x)))
}

/// By how many worlds a shape has to be moved for each of its parts to come onto the map.
fn world_shifts(west: f64, east: f64) -> impl Iterator<Item = f64> {
    let (first, last) = ((west / WORLD).floor() as i32, (east / WORLD).ceil() as i32 - 1);
    (first.min(last)..=last).map(|world| f64::from(-world))
}

fn shifted(path: &[DVec2], worlds: f64) -> Vec<DVec2> {
    path.iter().map(|point| point.with_x(point.x + worlds * WORLD)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, read_parts};

    /// The filled area, and the length of the lines, on a map whose side is 360.
    fn measure(add: impl FnOnce(&mut WorldTessellator<'_>)) -> (f64, f64) {
        let mut batch = ShapeBatch::default();
        let mut tessellator = WorldTessellator::new(&mut batch, "");
        add(&mut tessellator);
        tessellator.finish();
        let at = |address: u32| glam::UVec2::from(batch.words[address as usize]).as_dvec2() * 360.0 / WORLD;
        let [mut area, mut length] = [0.0; 2];
        for chunk in &batch.chunks {
            let parts = read_parts(&batch.words, chunk.words.start, chunk.parts, chunk.kind.stride());
            for first in parts.into_iter().flat_map(|(_, addresses, _)| addresses) {
                let edge = at(first + 1) - at(first);
                if chunk.kind == Kind::Fill {
                    area += edge.perp_dot(at(first + 2) - at(first)).abs() / 2.0;
                } else {
                    length += edge.length();
                }
            }
        }
        (area, length)
    }

    fn path(points: &[[f64; 2]]) -> Vec<LonLat> {
        points.iter().map(|&[lon, lat]| LonLat { lon, lat }).collect()
    }

    fn height(south: f64, north: f64) -> f64 {
        let y = |lat| LonLat { lon: 0.0, lat }.to_world().y;
        (y(south) - y(north)) * 360.0 / WORLD
    }

    #[track_caller]
    fn assert_polygon(rings: &[&[[f64; 2]]], area: f64, outline: f64) {
        let rings: Vec<_> = rings.iter().map(|ring| path(ring)).collect();
        let found @ (filled, length) = measure(|world| world.polygon(0, rings.iter().map(Vec::as_slice)));
        assert!(
            (filled - area).abs() < 0.01 && (length - outline).abs() < 0.01,
            "{found:?}, not {area} and {outline}"
        );
    }

    #[test]
    fn shapes_take_the_short_way_across_the_antimeridian() {
        for east in [-170.0, 190.0] {
            let side = height(0.0, 10.0);
            assert_polygon(
                &[&[[170.0, 0.0], [east, 0.0], [east, 10.0], [170.0, 10.0]]],
                20.0 * side,
                40.0 + 2.0 * side,
            );
            let (_, length) = measure(|world| world.line(0, &path(&[[east, 0.0], [170.0, 0.0]])));
            assert!((length - 20.0).abs() < 1e-6);
        }
    }

    #[test]
    fn an_edge_of_up_to_270_degrees_runs_as_it_is_written() {
        let side = height(0.0, 10.0);
        let eurasia = [[-25.0, 0.0], [170.0, 0.0], [170.0, 10.0], [-25.0, 10.0]];
        assert_polygon(&[&eurasia], 195.0 * side, 390.0 + 2.0 * side);
    }

    #[test]
    fn an_edge_from_side_to_side_stays_and_cuts_are_not_outlined() {
        let band = [[-180.0, 0.0], [180.0, 0.0], [180.0, 10.0], [-100.0, 10.0], [-180.0, 10.0]];
        assert_polygon(&[&band], 360.0 * height(0.0, 10.0), 720.0);
        let antarctica = [[-180.0, -70.0], [0.0, -70.0], [180.0, -70.0], [180.0, -90.0], [-180.0, -90.0]];
        assert_polygon(&[&antarctica], 360.0 * height(-90.0, -70.0), 360.0);
    }

    #[test]
    fn a_ring_round_a_pole_closes_through_it() {
        let round = |lat| [[30.0, lat], [150.0, lat], [-90.0, lat]];
        assert_polygon(&[&round(70.0)], 360.0 * height(70.0, 90.0), 360.0);
        assert_polygon(
            &[&round(-70.0), &[[0.0, -80.0], [-120.0, -80.0], [120.0, -80.0]]],
            360.0 * height(-80.0, -70.0),
            720.0,
        );
    }

    #[test]
    fn points_wrap_but_the_eastern_edge_does_not() {
        let x = |lon| place(LonLat { lon, lat: 90.0 });
        assert_eq!([x(180.0), x(-180.0), x(270.0)], [[u32::MAX, 0], [0, 0], [1 << 30, 0]]);
    }
}

//! Long edges: those that a projection bends, and those for which the user has chosen a way round the world.
//!
//! Everything after the scan follows the one rule of [`mapsieve_geo::edges`]. So where an edge should run otherwise,
//! that is written into the geometry as extra vertices.

use mapsieve_geo::edges::{crosses_antimeridian, spans_the_map};
use mapsieve_geo::{Crs, LonLat, shift_to_nearest_longitude};
use mapsieve_io::Edges;

use crate::geometries::{Geometries, GeometryBuilder, Shape, ShapeType, Vertex};

/// A shorter edge on a projection's plane is nearly straight in degrees too.
const LONG_METRES: f64 = 300_000.0;

/// How many degrees a long edge may stray from its course on the projection's plane.
const MAX_BEND: f64 = 0.05;

const MAX_HALVINGS: u32 = 7;

/// Adds vertices along the edges that a projected CRS bends. The geometries are still in its coordinates.
pub fn follow_projection(geometries: &mut Geometries, crs: &Crs) {
    let Some(long) = crs.metres_per_unit().map(|metres| LONG_METRES / metres) else { return };
    let is_long = |a: LonLat, b: LonLat| (a.lon - b.lon).abs().max((a.lat - b.lat).abs()) > long;
    let mut shapes = (0..geometries.len()).filter_map(|row| geometries.shape(row));
    if geometries.as_points().is_some()
        || !shapes.any(|shape| shape.vertices().windows(2).any(|edge| is_long(edge[0], edge[1])))
    {
        return;
    }
    let between = |builder: &mut GeometryBuilder, from: Vertex, to: Vertex| {
        if is_long(from.place(), to.place()) {
            halve(builder, [from, to], crs, MAX_HALVINGS);
        }
    };
    geometries.rebuild(|builder, shape| add(builder, shape, &between, false));
}

fn halve(builder: &mut GeometryBuilder, [from, to]: [Vertex; 2], crs: &Crs, halvings: u32) {
    let middle = from.lerp(to, 0.5);
    let [Some(a), Some(b), Some(real)] = [from, to, middle].map(|at| crs.to_degrees(at.x, at.y)) else {
        return;
    };
    let (crosses, halfway) = (crosses_antimeridian(a, b), a.lon.midpoint(b.lon));
    // On a cylinder, such an edge is a jump across 180° just as it is in degrees.
    let is_jump = crosses && (real.lon - halfway).abs() < MAX_BEND;
    let across = LonLat { lon: real.lon - halfway + if crosses { 180.0 } else { 0.0 }, ..real }.wrapped().lon;
    let bend = (across * real.lat.to_radians().cos()).hypot(real.lat - a.lat.midpoint(b.lat));
    if halvings > 0 && !is_jump && (bend > MAX_BEND || across.abs() > 10.0) {
        halve(builder, [from, middle], crs, halvings - 1);
        builder.vertex(middle);
        halve(builder, [middle, to], crs, halvings - 1);
    }
}

/// Returns the number of rows in which the rule had to guess that an edge crosses 180°.
pub fn settle(geometries: &mut Geometries, edges: Edges) -> u64 {
    if geometries.as_points().is_some() {
        return 0;
    } else if edges != Edges::Auto {
        let between = |builder: &mut GeometryBuilder, from, to| {
            steps(from, to, edges).for_each(|step| builder.vertex(step));
        };
        geometries.rebuild(|builder, shape| add(builder, shape, &between, false));
        return 0;
    }
    let shapes = (0..geometries.len()).filter_map(|row| geometries.shape(row));
    shapes.filter(|shape| shape.extent().has_crossing()).count() as u64
}

/// Copies a shape, and lets `between` add vertices along each of its edges.
fn add(
    builder: &mut GeometryBuilder,
    shape: Shape<'_>,
    between: &dyn Fn(&mut GeometryBuilder, Vertex, Vertex),
    is_ring: bool,
) {
    builder.shape(shape.kind(), |builder| {
        if !matches!(shape.kind(), ShapeType::Point | ShapeType::LineString) {
            return shape
                .parts()
                .for_each(|part| add(builder, part, between, shape.kind() == ShapeType::Polygon));
        }
        let path: Vec<_> = shape.full_vertices().collect();
        for (index, &from) in path.iter().enumerate() {
            builder.vertex(from);
            if let Some(&to) = path.get(index + 1).or(path.first().filter(|_| is_ring)) {
                between(builder, from, to);
            }
        }
    });
}

/// The vertices that an edge needs between its ends.
fn steps(from: Vertex, to: Vertex, edges: Edges) -> impl Iterator<Item = Vertex> {
    let (a, b) = (from.place(), to.place());
    let is_long = (a.lon - b.lon).abs() > 180.0 && !spans_the_map(a, b);
    let is_short = edges == Edges::Short && is_long;
    let end =
        Vertex { x: b.lon + if is_short { shift_to_nearest_longitude(b.lon, a.lon) } else { 0.0 }, ..to };
    let count = if !is_long || is_short && crosses_antimeridian(a, b) { 1 } else { 3 };
    (1..count).map(move |step| {
        let vertex = from.lerp(end, f64::from(step) / 3.0);
        Vertex { x: if is_short { LonLat::wrapped(vertex.place()).lon } else { vertex.x }, ..vertex }
    })
}

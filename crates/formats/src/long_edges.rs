//! Applies the user's choice of the way that long edges run.
//!
//! Everything after the scan follows the one rule of [`mapsieve_geo::edges`]. So another choice is written into the
//! geometry, as extra vertices along the edges that the rule would take the other way.

use mapsieve_geo::edges::{crosses_antimeridian, spans_the_map};
use mapsieve_geo::{LonLat, shift_to_nearest_longitude};
use mapsieve_io::Edges;

use crate::geometries::{Geometries, GeometryBuilder, Shape, ShapeType, Vertex};

/// Returns the number of rows in which the rule had to guess that an edge crosses 180°.
pub fn settle(geometries: &mut Geometries, edges: Edges) -> u64 {
    if geometries.as_points().is_some() {
        return 0;
    } else if edges != Edges::Auto {
        geometries.rebuild(|builder, shape| add(builder, shape, edges, false));
        return 0;
    }
    let shapes = (0..geometries.len()).filter_map(|row| geometries.shape(row));
    shapes.filter(|shape| shape.extent().has_crossing()).count() as u64
}

fn add(builder: &mut GeometryBuilder, shape: Shape<'_>, edges: Edges, is_ring: bool) {
    builder.shape(shape.kind(), |builder| {
        if !matches!(shape.kind(), ShapeType::Point | ShapeType::LineString) {
            return shape
                .parts()
                .for_each(|part| add(builder, part, edges, shape.kind() == ShapeType::Polygon));
        }
        let path: Vec<_> = shape.full_vertices().collect();
        for (index, &from) in path.iter().enumerate() {
            builder.vertex(from);
            if let Some(&to) = path.get(index + 1).or(path.first().filter(|_| is_ring)) {
                steps(from, to, edges).for_each(|step| builder.vertex(step));
            }
        }
    });
}

/// The vertices that an edge needs between its ends.
fn steps(from: Vertex, to: Vertex, edges: Edges) -> impl Iterator<Item = Vertex> {
    let (a, b) = (from.place(), to.place());
    let is_short = edges == Edges::Short && (a.lon - b.lon).abs() > 180.0 && !spans_the_map(a, b);
    let end =
        Vertex { x: b.lon + if is_short { shift_to_nearest_longitude(b.lon, a.lon) } else { 0.0 }, ..to };
    let count = if is_short == crosses_antimeridian(a, b) { 1 } else { 3 };
    (1..count).map(move |step| {
        let vertex = from.lerp(end, f64::from(step) / 3.0);
        Vertex { x: if is_short { LonLat::wrapped(vertex.place()).lon } else { vertex.x }, ..vertex }
    })
}

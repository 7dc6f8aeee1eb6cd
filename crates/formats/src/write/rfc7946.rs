//! Gives shapes the form that GeoJSON asks for: cut at 180°, with outer rings anticlockwise and holes clockwise.

use std::collections::HashMap;

use glam::DVec2;
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::core::solver::Solver;
use i_overlay::i_float::int::point::IntPoint;
use mapsieve_geo::edges::{PlanarPolygon, SEAM_TOLERANCE, unwrap_path};
use mapsieve_geo::{Bounds, LonLat, shift_to_nearest_longitude};

use crate::geometries::{Geometries, GeometryBuilder, Shape, ShapeType, Vertex};
use crate::rings::signed_area;

/// Polygons are cut on a grid with this many steps to a degree. Their own vertices then get their values back.
const STEPS: f64 = 1e11;

type Path = Vec<Vertex>;

pub fn conforming(geometries: &Geometries) -> Geometries {
    let mut conforming = geometries.clone();
    if geometries.as_points().is_none_or(|points| points.iter().any(|at| is_beyond(at.lon))) {
        conforming.rebuild(add);
    }
    conforming
}

fn is_beyond(lon: f64) -> bool {
    lon.abs() > 180.0 + SEAM_TOLERANCE
}

fn add(builder: &mut GeometryBuilder, shape: Shape<'_>) {
    let add_line = |builder: &mut GeometryBuilder, path: Path| builder.path(path.into_iter());
    match shape.kind() {
        ShapeType::Point => shape.full_vertices().for_each(|at| {
            builder
                .point(Vertex { x: if is_beyond(at.x) { at.x - 360f64.copysign(at.x) } else { at.x }, ..at });
        }),
        ShapeType::LineString => add_pieces(builder, cut_line(shape), ShapeType::MultiLineString, add_line),
        ShapeType::Polygon => add_pieces(builder, cut_polygon(shape), ShapeType::MultiPolygon, add_polygon),
        kind => builder.shape(kind, |builder| {
            for part in shape.parts() {
                match kind {
                    ShapeType::MultiLineString => {
                        for path in cut_line(part) {
                            add_line(builder, path);
                        }
                    }
                    ShapeType::MultiPolygon => {
                        for rings in cut_polygon(part) {
                            add_polygon(builder, rings);
                        }
                    }
                    _ => add(builder, part),
                }
            }
        }),
    }
}

fn add_pieces<T>(
    builder: &mut GeometryBuilder,
    pieces: Vec<T>,
    multiple: ShapeType,
    add: impl Fn(&mut GeometryBuilder, T),
) {
    let is_single = pieces.len() == 1;
    let add_all = |builder: &mut GeometryBuilder| pieces.into_iter().for_each(|piece| add(builder, piece));
    if is_single { add_all(builder) } else { builder.shape(multiple, add_all) }
}

fn add_polygon(builder: &mut GeometryBuilder, rings: Vec<Path>) {
    builder.shape(ShapeType::Polygon, |builder| {
        for (index, mut ring) in rings.into_iter().enumerate() {
            if ring.first().map(|first| first.place()) != ring.last().map(|last| last.place()) {
                ring.push(ring[0]);
            }
            let area = signed_area(ring.iter().map(|vertex| DVec2::new(vertex.x, vertex.y)));
            if area != 0.0 && (area < 0.0) == (index == 0) {
                ring.reverse();
            }
            builder.path(ring.into_iter());
        }
    });
}

/// The shifts that bring each part of something with these bounds onto the map.
fn shifts(bounds: Bounds) -> Vec<f64> {
    let world = |lon: f64| ((lon + 180.0) / 360.0).floor() as i32;
    let (first, last) = (world(bounds.west + SEAM_TOLERANCE), world(bounds.east - SEAM_TOLERANCE));
    (first.min(last)..=last).map(|world| -360.0 * f64::from(world)).collect()
}

/// The vertices at which an edge meets 180° in any copy of the world, from its start on.
fn seam_vertices(from: Vertex, to: Vertex) -> impl Iterator<Item = Vertex> {
    let step = 360f64.copysign(to.x - from.x);
    let first = 180.0 + shift_to_nearest_longitude(180.0, from.x) - step;
    let seams = (0..5).map(move |index| first + step * f64::from(index));
    let met = seams.filter(move |&seam| from.x.min(to.x) < seam && seam < from.x.max(to.x));
    met.map(move |seam| Vertex { x: seam, ..from.lerp(to, (seam - from.x) / (to.x - from.x)) })
}

/// Moves an unwrapped vertex by a shift. Where that undoes the unwrapping, it gets the file's own longitude back.
fn moved(vertex: Vertex, written: f64, shift: f64) -> Vertex {
    Vertex { x: if (vertex.x + shift - written).abs() < 1e-9 { written } else { vertex.x + shift }, ..vertex }
}

fn cut_line(line: Shape<'_>) -> Vec<Path> {
    let unwrapped = unwrap_path(line.vertices());
    if unwrapped.len() == 1 || *unwrapped == *line.vertices() && !unwrapped.iter().any(|at| is_beyond(at.lon))
    {
        return vec![line.full_vertices().collect()];
    }
    // Each vertex on the plane, with its longitude in the file.
    let mut path: Vec<(Vertex, f64)> = Vec::new();
    for (vertex, at) in line.full_vertices().zip(unwrapped.iter()) {
        let next = Vertex { x: at.lon, ..vertex };
        let seams = path.last().into_iter().flat_map(|&(last, _)| seam_vertices(last, next));
        path.extend(seams.map(|seam| (seam, seam.x)).chain([(next, vertex.x)]).collect::<Vec<_>>());
    }
    let (mut pieces, mut current) = (Vec::<Path>::new(), f64::NAN);
    for edge in path.windows(2) {
        let shift = shift_to_nearest_longitude(edge[0].0.x.midpoint(edge[1].0.x), 0.0);
        let [from, to] = [edge[0], edge[1]].map(|(vertex, written)| moved(vertex, written, shift));
        match pieces.last_mut() {
            Some(piece) if (shift - current).abs() < 1.0 => piece.push(to),
            _ => pieces.push(vec![from, to]),
        }
        current = shift;
    }
    pieces
}

fn cut_polygon(shape: Shape<'_>) -> Vec<Vec<Path>> {
    let as_written = || vec![shape.parts().map(|ring| ring.full_vertices().collect()).collect()];
    if !shape.extent().has_crossing() && !shape.vertices().iter().any(|at| is_beyond(at.lon)) {
        return as_written();
    }
    let Some(polygon) = PlanarPolygon::new(shape.parts().map(Shape::vertices)) else { return as_written() };
    // The key is coarser than the grid, so that it survives the rounding, and the same in every copy of the world.
    let key = |at: LonLat| {
        ((at.wrapped().lon * STEPS / 100.0).round() as i64, (at.lat * STEPS / 100.0).round() as i64)
    };
    let mut known = HashMap::new();
    for (ring, planar) in shape.parts().zip(&polygon.rings) {
        let written: Path = ring.full_vertices().collect();
        let planar: Path = written
            .iter()
            .cycle()
            .zip(planar.iter())
            .map(|(&vertex, at)| Vertex { x: at.lon, ..vertex })
            .collect();
        let seams = planar.windows(2).flat_map(|edge| seam_vertices(edge[0], edge[1]));
        known.extend(seams.chain(written).map(|vertex| (key(vertex.place()), vertex)));
    }
    let on_grid =
        |lon: f64, lat: f64| IntPoint::new((lon * STEPS).round() as i64, (lat * STEPS).round() as i64);
    let restored = |point: &IntPoint<i64>| {
        let at = LonLat { lon: point.x as f64 / STEPS, lat: point.y as f64 / STEPS };
        match known.get(&key(at)) {
            Some(&vertex) => moved(Vertex { x: at.lon, ..vertex }, vertex.x, 0.0),
            None => Vertex { x: at.lon, y: at.lat, z: None, m: None },
        }
    };
    let map = vec![
        [(-180.0, -91.0), (180.0, -91.0), (180.0, 91.0), (-180.0, 91.0)]
            .map(|(lon, lat)| on_grid(lon, lat))
            .to_vec(),
    ];
    let fill = polygon.fill();
    let copies =
        shifts(polygon.bounds).into_iter().flat_map(|shift| fill.iter().map(move |ring| (ring, shift)));
    let rings: Vec<Vec<_>> =
        copies.map(|(ring, shift)| ring.iter().map(|at| on_grid(at.lon + shift, at.lat)).collect()).collect();
    let options = IntOverlayOptions { ogc: true, ..IntOverlayOptions::keep_all_points() };
    let cut = Overlay::from_subj_and_clip_custom(&rings, &map, options, Solver::default())
        .overlay(OverlayRule::Intersect, FillRule::EvenOdd);
    let pieces: Vec<_> = cut
        .iter()
        .map(|rings| rings.iter().map(|ring| ring.iter().map(restored).collect()).collect())
        .collect();
    // A polygon without area has nothing to cut.
    if pieces.is_empty() { as_written() } else { pieces }
}

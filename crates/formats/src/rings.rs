//! Groups the rings of Esri's formats, which say only by their winding what is a hole, into polygons.

use glam::DVec2;
use mapsieve_geo::Bounds;

use crate::geometries::{GeometryBuilder, ShapeType, Vertex};

/// Adds the polygon or polygons that rings make, in whatever order they come.
pub fn add_rings(builder: &mut GeometryBuilder, rings: &[Vec<Vertex>]) {
    add_polygons(builder, &group(rings));
}

pub fn add_polygons(builder: &mut GeometryBuilder, polygons: &[Vec<&[Vertex]>]) {
    let add = |builder: &mut GeometryBuilder| {
        for rings in polygons {
            builder.shape(ShapeType::Polygon, |builder| {
                for ring in rings {
                    builder.path(ring.iter().copied());
                }
            });
        }
    };
    if polygons.len() == 1 { add(builder) } else { builder.shape(ShapeType::MultiPolygon, add) }
}

/// Adds one line, or several as one geometry.
pub fn add_paths(builder: &mut GeometryBuilder, paths: &[Vec<Vertex>]) {
    let add =
        |builder: &mut GeometryBuilder| paths.iter().for_each(|path| builder.path(path.iter().copied()));
    if paths.len() == 1 { add(builder) } else { builder.shape(ShapeType::MultiLineString, add) }
}

/// The area of a ring, which is positive if it runs anticlockwise.
pub fn signed_area(ring: impl Iterator<Item = DVec2> + Clone) -> f64 {
    let origin = ring.clone().next().unwrap_or_default();
    ring.clone().zip(ring.skip(1)).map(|(a, b)| (a - origin).perp_dot(b - origin)).sum::<f64>() / 2.0
}

fn xy(vertex: &Vertex) -> DVec2 {
    DVec2::new(vertex.x, vertex.y)
}

/// A hole belongs to the smallest outer ring around it; with none it is an island.
fn group(rings: &[Vec<Vertex>]) -> Vec<Vec<&[Vertex]>> {
    if let [only] = rings {
        return vec![vec![only]];
    }
    let areas: Vec<_> = rings.iter().map(|ring| signed_area(ring.iter().map(xy))).collect();
    // Outer rings should run clockwise, but some writers wind them as GeoJSON does. The largest ring is no hole.
    let largest = areas.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or_default();
    let (inner, outer): (Vec<_>, Vec<_>) =
        rings.iter().zip(areas).partition(|(_, area)| area * largest < 0.0);
    let bounds_of =
        |ring: &[Vertex]| Bounds::around(ring.iter().map(|vertex| vertex.place())).unwrap_or(Bounds::WORLD);
    let mut polygons: Vec<_> = outer.iter().map(|(ring, _)| vec![&ring[..]]).collect();
    let boxes: Vec<_> = outer.iter().map(|(ring, _)| bounds_of(ring)).collect();
    for (hole, _) in inner {
        let Bounds { west, south, east, north } = bounds_of(hole);
        let encloses = |outer: Bounds| {
            outer.west <= west && outer.south <= south && east <= outer.east && north <= outer.north
        };
        let mut owners: Vec<_> = (0..boxes.len()).filter(|&index| encloses(boxes[index])).collect();
        owners.sort_by(|&a, &b| boxes[a].width().total_cmp(&boxes[b].width()));
        // The middle of an edge, since a hole may touch its outer ring at a vertex.
        let inside = xy(&hole[0]).midpoint(xy(&hole[1]));
        let is_owner = |&index: &usize| Some(&index) == owners.last() || contains(polygons[index][0], inside);
        match owners.iter().copied().find(is_owner) {
            Some(owner) => polygons[owner].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}

fn contains(ring: &[Vertex], DVec2 { x, y }: DVec2) -> bool {
    let edges = ring.windows(2).map(|edge| (edge[0], edge[1]));
    let crossed =
        edges.filter(|(a, b)| (a.y > y) != (b.y > y) && x < a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x));
    crossed.count() % 2 == 1
}

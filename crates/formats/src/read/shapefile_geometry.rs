//! Converts a Shapefile's shapes to simple features.

use shapefile::{NO_DATA, Patch, Point, PointM, PointZ, PolygonRing, Shape};

use crate::geometries::{GeometryBuilder, ShapeType, Vertex};
use crate::rings;

trait ShpPoint: Copy {
    fn vertex(self) -> Vertex;
}

impl ShpPoint for Point {
    fn vertex(self) -> Vertex {
        Vertex { x: self.x, y: self.y, z: None, m: None }
    }
}

impl ShpPoint for PointM {
    fn vertex(self) -> Vertex {
        Vertex { x: self.x, y: self.y, z: None, m: (self.m > NO_DATA).then_some(self.m) }
    }
}

impl ShpPoint for PointZ {
    fn vertex(self) -> Vertex {
        Vertex { x: self.x, y: self.y, z: Some(self.z), m: (self.m > NO_DATA).then_some(self.m) }
    }
}

pub fn add_shape(builder: &mut GeometryBuilder, shape: &Shape) {
    match shape {
        Shape::NullShape => {}
        Shape::Point(point) => builder.point(point.vertex()),
        Shape::PointM(point) => builder.point(point.vertex()),
        Shape::PointZ(point) => builder.point(point.vertex()),
        Shape::Multipoint(multi) => add_points(builder, multi.points()),
        Shape::MultipointM(multi) => add_points(builder, multi.points()),
        Shape::MultipointZ(multi) => add_points(builder, multi.points()),
        Shape::Polyline(line) => add_paths(builder, line.parts()),
        Shape::PolylineM(line) => add_paths(builder, line.parts()),
        Shape::PolylineZ(line) => add_paths(builder, line.parts()),
        Shape::Polygon(polygon) => add_rings(builder, polygon.rings()),
        Shape::PolygonM(polygon) => add_rings(builder, polygon.rings()),
        Shape::PolygonZ(polygon) => add_rings(builder, polygon.rings()),
        Shape::Multipatch(multi) => {
            let mut polygons: Vec<Vec<Vec<Vertex>>> = Vec::new();
            for patch in multi.patches() {
                let triangle = |a, b, c| vec![path(&[a, b, c, a])];
                match (patch, polygons.last_mut()) {
                    (Patch::TriangleStrip(strip), _) => {
                        polygons.extend(strip.windows(3).map(|at| triangle(at[0], at[1], at[2])));
                    }
                    (Patch::TriangleFan(fan), _) => {
                        polygons.extend(fan.windows(3).map(|at| triangle(fan[0], at[1], at[2])));
                    }
                    (Patch::InnerRing(ring) | Patch::Ring(ring), Some(last)) => last.push(path(ring)),
                    (patch, _) => polygons.push(vec![path(patch.points())]),
                }
            }
            let borrowed = polygons.iter().map(|rings| rings.iter().map(Vec::as_slice).collect());
            rings::add_polygons(builder, &borrowed.collect::<Vec<_>>());
        }
    }
}

fn add_points(builder: &mut GeometryBuilder, points: &[impl ShpPoint]) {
    builder.shape(ShapeType::MultiPoint, |builder| points.iter().for_each(|at| builder.point(at.vertex())));
}

fn path(points: &[impl ShpPoint]) -> Vec<Vertex> {
    points.iter().map(|at| at.vertex()).collect()
}

fn add_paths(builder: &mut GeometryBuilder, paths: &[Vec<impl ShpPoint>]) {
    rings::add_paths(builder, &paths.iter().map(|points| path(points)).collect::<Vec<_>>());
}

fn add_rings(builder: &mut GeometryBuilder, rings: &[PolygonRing<impl ShpPoint>]) {
    rings::add_rings(builder, &rings.iter().map(|ring| path(ring.points())).collect::<Vec<_>>());
}

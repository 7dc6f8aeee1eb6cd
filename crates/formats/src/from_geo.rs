//! Converts the geometries of other crates, through `geo_traits`.

use geo_traits::{
    CoordTrait, Dimensions, GeometryCollectionTrait, GeometryTrait, GeometryType, LineStringTrait, LineTrait,
    MultiLineStringTrait, MultiPointTrait, MultiPolygonTrait, PointTrait, PolygonTrait, RectTrait,
    TriangleTrait,
};

use crate::geometries::{Geometries, GeometryBuilder, ShapeType, Vertex};

impl Geometries {
    pub fn from_geometries(geometries: impl IntoIterator<Item = Option<geo_types::Geometry<f64>>>) -> Self {
        let mut builder = GeometryBuilder::default();
        for geometry in geometries {
            builder.row(|builder| geometry.iter().for_each(|geometry| add_geometry(builder, geometry)));
        }
        builder.finish()
    }
}

pub fn add_geometry(builder: &mut GeometryBuilder, geometry: &impl GeometryTrait<T = f64>) {
    match geometry.as_type() {
        GeometryType::Point(point) => add_point(builder, point),
        GeometryType::LineString(line) => builder.path(line.coords().map(vertex)),
        GeometryType::Line(line) => builder.path(line.coords().into_iter().map(vertex)),
        GeometryType::Polygon(polygon) => add_polygon(builder, polygon),
        GeometryType::MultiPoint(multi) => builder.shape(ShapeType::MultiPoint, |builder| {
            multi.points().for_each(|point| add_point(builder, &point));
        }),
        GeometryType::MultiLineString(multi) => builder.shape(ShapeType::MultiLineString, |builder| {
            multi.line_strings().for_each(|line| builder.path(line.coords().map(vertex)));
        }),
        GeometryType::MultiPolygon(multi) => builder.shape(ShapeType::MultiPolygon, |builder| {
            multi.polygons().for_each(|polygon| add_polygon(builder, &polygon));
        }),
        GeometryType::GeometryCollection(multi) => builder.shape(ShapeType::GeometryCollection, |builder| {
            multi.geometries().for_each(|member| add_geometry(builder, &member));
        }),
        GeometryType::Rect(rect) => {
            add_polygon(builder, &geo_types::Rect::new(rect.min().x_y(), rect.max().x_y()).to_polygon());
        }
        GeometryType::Triangle(triangle) => {
            let corners = triangle.coords().map(|at| at.x_y());
            add_polygon(builder, &geo_types::Triangle::from(corners).to_polygon());
        }
    }
}

fn add_point(builder: &mut GeometryBuilder, point: &impl PointTrait<T = f64>) {
    if let Some(at) = point.coord() {
        builder.point(vertex(at));
    }
}

fn add_polygon(builder: &mut GeometryBuilder, polygon: &impl PolygonTrait<T = f64>) {
    builder.shape(ShapeType::Polygon, |builder| {
        for ring in polygon.exterior().into_iter().chain(polygon.interiors()) {
            builder.path(ring.coords().map(vertex));
        }
    });
}

#[expect(clippy::needless_pass_by_value, reason = "the signature that `map` takes")]
fn vertex(at: impl CoordTrait<T = f64>) -> Vertex {
    let (z, m) = match at.dim() {
        Dimensions::Xy => (None, None),
        Dimensions::Xym => (None, at.nth(2)),
        _ => (at.nth(2), at.nth(3)),
    };
    Vertex { x: at.x(), y: at.y(), z, m }
}

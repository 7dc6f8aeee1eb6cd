//! The outlines of the polygons in a geometry.

use mapsieve_document::Outline;
use mapsieve_formats::{Shape, ShapeType};

/// The polygons that a geometry has.
pub fn outline_of(shape: Shape<'_>) -> Outline {
    Outline(match shape.kind() {
        ShapeType::Polygon => vec![rings_of(shape)],
        ShapeType::Point | ShapeType::LineString => Vec::new(),
        _ => shape.parts().flat_map(|part| outline_of(part).0).collect(),
    })
}

fn rings_of(polygon: Shape<'_>) -> Vec<Vec<[f64; 2]>> {
    polygon.parts().map(|ring| ring.vertices().iter().map(|at| [at.lon, at.lat]).collect()).collect()
}

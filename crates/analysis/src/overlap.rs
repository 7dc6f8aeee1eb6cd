//! Whether a geometry has any point in a box. Edges are straight in degrees.

use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::{Bounds, LonLat};

/// The box, with its eastern edge past 180° if need be, in each world that data may lie in.
fn copies(bbox: Bounds) -> [Bounds; 3] {
    let east = bbox.unwrapped_east();
    let shifted = |by: f64| Bounds { west: bbox.west + by, east: east + by, ..bbox };
    // Undoing a shift would round the edge that the user typed.
    [
        shifted(0.0),
        Bounds { east: if bbox.west > bbox.east { bbox.east } else { east - 360.0 }, ..shifted(-360.0) },
        shifted(360.0),
    ]
}

pub fn holds(bbox: Bounds, at: LonLat) -> bool {
    copies(bbox).into_iter().any(|bbox| crosses(bbox, at, at))
}

pub fn overlaps(bbox: Bounds, shape: Shape<'_>) -> bool {
    copies(bbox).into_iter().any(|bbox| overlaps_copy(bbox, shape))
}

fn overlaps_copy(bbox: Bounds, shape: Shape<'_>) -> bool {
    let vertices = shape.vertices();
    match shape.kind() {
        ShapeType::Point => crosses(bbox, vertices[0], vertices[0]),
        ShapeType::LineString => {
            let next = vertices.iter().skip(1).chain(vertices.last());
            vertices.iter().zip(next).any(|(&a, &b)| crosses(bbox, a, b))
        }
        ShapeType::Polygon => {
            let rings = shape.parts().map(Shape::vertices);
            let edges = rings.flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
            let passes_east = |(a, b): &(&LonLat, &LonLat)| {
                (a.lat > bbox.south) != (b.lat > bbox.south)
                    && bbox.west < a.lon + (bbox.south - a.lat) / (b.lat - a.lat) * (b.lon - a.lon)
            };
            edges.clone().any(|(&a, &b)| crosses(bbox, a, b)) || edges.filter(passes_east).count() % 2 == 1
        }
        _ => shape.parts().any(|part| overlaps_copy(bbox, part)),
    }
}

/// Whether a segment touches a box. It misses if their bounds do, or if all four corners lie on one side of it.
pub(super) fn crosses(bbox: Bounds, a: LonLat, b: LonLat) -> bool {
    let Bounds { west, south, east, north } = bbox;
    if a.lon.max(b.lon) < west
        || a.lon.min(b.lon) > east
        || a.lat.max(b.lat) < south
        || a.lat.min(b.lat) > north
    {
        return false;
    }
    let sides = [(west, south), (west, north), (east, south), (east, north)]
        .map(|(lon, lat)| (b.lon - a.lon) * (lat - a.lat) - (b.lat - a.lat) * (lon - a.lon));
    !(sides.iter().all(|&side| side > 0.0) || sides.iter().all(|&side| side < 0.0))
}

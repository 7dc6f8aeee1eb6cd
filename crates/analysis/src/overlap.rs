//! Whether a geometry has any point in a box. Edges are straight in degrees.

use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::edges::{PlanarPolygon, unwrap_path};
use mapsieve_geo::{Bounds, LonLat};

pub fn overlaps(bbox: Bounds, shape: Shape<'_>) -> bool {
    match shape.kind() {
        ShapeType::Point => bbox.contains(shape.vertices()[0]),
        ShapeType::LineString => {
            let path = unwrap_path(shape.vertices());
            let edges = || path.iter().zip(path.iter().skip(1).chain(path.last()));
            let mut copies =
                Bounds::around(path.iter().copied()).into_iter().flat_map(|all| bbox.copies_meeting(all));
            copies.any(|bbox| edges().any(|(&a, &b)| crosses(bbox, a, b)))
        }
        ShapeType::Polygon => PlanarPolygon::new(shape.parts().map(Shape::vertices)).is_some_and(|polygon| {
            let rings = polygon.fill();
            let edges =
                || rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().skip(1).chain(ring.last())));
            // The rings of a polar polygon hold only near its bounds.
            let Bounds { west, east, .. } = polygon.bounds;
            bbox.copies_meeting(polygon.bounds).any(|bbox| {
                let bbox =
                    Bounds { west: bbox.west.max(west - 1.0), east: bbox.east.min(east + 1.0), ..bbox };
                let passes_east = |(a, b): &(&LonLat, &LonLat)| {
                    (a.lat > bbox.south) != (b.lat > bbox.south)
                        && bbox.west < a.lon + (bbox.south - a.lat) / (b.lat - a.lat) * (b.lon - a.lon)
                };
                edges().any(|(&a, &b)| crosses(bbox, a, b)) || edges().filter(passes_east).count() % 2 == 1
            })
        }),
        _ => shape.parts().any(|part| overlaps(bbox, part)),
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

//! Polygons that features are tested against, exactly. Edges are straight in degrees and take the short
//! way across 180°, as on the map. A polygon's boundary belongs to it.

use std::sync::OnceLock;

use mapsieve_document::Outline;
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::{Bounds, LonLat, shift_to_nearest_longitude};
use rstar::primitives::{GeomWithData, Line, Rectangle};
use rstar::{AABB, Envelope, RTree};

use super::overlap::crosses;

type Point = [f64; 2];

/// Data and polygons may each lie in the next copy of the world.
const SHIFTS: [f64; 3] = [0.0, -360.0, 360.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    Outside,
    Partly,
    Inside,
}

struct Polygon {
    /// The number of the area that it belongs to.
    area: u32,
    rings: Vec<Vec<Point>>,
    edges: OnceLock<RTree<Line<Point>>>,
}

pub struct Region {
    polygons: Vec<Polygon>,
    boxes: RTree<GeomWithData<Rectangle<Point>, usize>>,
}

impl Region {
    /// Each outline is an area, numbered from 0.
    pub fn new<'a>(outlines: impl IntoIterator<Item = &'a Outline>) -> Self {
        let mut polygons = Vec::new();
        for (area, outline) in (0..).zip(outlines) {
            let rings =
                outline.0.iter().map(|rings| unwrapped_rings(rings)).filter(|rings| !rings.is_empty());
            polygons.extend(rings.map(|rings| Polygon { area, rings, edges: OnceLock::new() }));
        }
        let boxes = polygons.iter().enumerate().map(|(index, polygon)| {
            GeomWithData::new(Rectangle::from_aabb(AABB::from_points(polygon.rings.iter().flatten())), index)
        });
        Self { boxes: RTree::bulk_load(boxes.collect()), polygons }
    }

    /// The polygons whose bounds meet a box, each with the shift that brings the box to it.
    fn near(&self, [west, south]: Point, [east, north]: Point) -> impl Iterator<Item = (&Polygon, f64)> {
        let shifted =
            move |shift: f64| (AABB::from_corners([west + shift, south], [east + shift, north]), shift);
        let envelope = self.boxes.root().envelope();
        let met = SHIFTS.into_iter().map(shifted).filter(move |(bounds, _)| envelope.intersects(bounds));
        met.flat_map(move |(bounds, shift)| {
            let found = self.boxes.locate_in_envelope_intersecting(bounds);
            found.map(move |found| (&self.polygons[found.data], shift))
        })
    }

    /// How much of a box lies in the region. It may say [`Cover::Partly`] of one that two polygons cover together.
    pub(super) fn cover(&self, bounds: Bounds) -> Cover {
        let cover = |(polygon, shift): (&Polygon, f64)| {
            let shifted = Bounds { west: bounds.west + shift, east: bounds.east + shift, ..bounds };
            let place = |[lon, lat]: Point| LonLat { lon, lat };
            let mut edges = polygon.edges_in([shifted.west, shifted.south], [shifted.east, shifted.north]);
            if edges.any(|edge| crosses(shifted, place(edge.from), place(edge.to))) {
                Cover::Partly
            } else if polygon.holds([shifted.west, shifted.south]) {
                Cover::Inside
            } else {
                Cover::Outside
            }
        };
        let near = self.near([bounds.west, bounds.south], [bounds.east, bounds.north]);
        near.map(cover).max().unwrap_or(Cover::Outside)
    }

    pub fn meets(&self, shape: Shape<'_>) -> bool {
        self.visit(shape, &mut |_| true)
    }

    /// Sets `areas` to those that have a point in common with the shape.
    pub(super) fn areas_meeting(&self, shape: Shape<'_>, areas: &mut Vec<u32>) {
        areas.clear();
        self.visit(shape, &mut |area| {
            areas.push(area);
            false
        });
        areas.sort_unstable();
        areas.dedup();
    }

    /// Passes the areas that the shape meets to `is_enough` until that returns true, and returns whether it did.
    fn visit(&self, shape: Shape<'_>, is_enough: &mut dyn FnMut(u32) -> bool) -> bool {
        let paths = match shape.kind() {
            ShapeType::Point => {
                let LonLat { lon, lat } = shape.vertices()[0];
                let mut near = self.near([lon, lat], [lon, lat]);
                return near
                    .any(|(polygon, shift)| polygon.holds([lon + shift, lat]) && is_enough(polygon.area));
            }
            ShapeType::LineString => vec![unwrapped(shape.vertices().iter().map(|at| [at.lon, at.lat]))],
            ShapeType::Polygon => unwrapped_rings(&crate::outline::rings_of(shape)),
            _ => return shape.parts().any(|part| self.visit(part, is_enough)),
        };
        let bounds = AABB::from_points(paths.iter().flatten());
        self.near(bounds.lower(), bounds.upper()).any(|(polygon, shift)| {
            let moved = |[lon, lat]: Point| [lon + shift, lat];
            let pairs = || paths.iter().flat_map(|path| path.windows(2));
            let edges = || pairs().map(|ends| Line::new(moved(ends[0]), moved(ends[1])));
            let meets = paths.iter().any(|path| polygon.holds(moved(path[0])))
                || edges().any(|edge| polygon.is_cut_by(&edge))
                || (shape.kind() == ShapeType::Polygon
                    && polygon.rings.iter().any(|ring| encloses(edges(), ring[0])));
            meets && is_enough(polygon.area)
        })
    }
}

impl Polygon {
    fn edges_in(&self, from: Point, to: Point) -> impl Iterator<Item = &Line<Point>> {
        let edges = self.edges.get_or_init(|| {
            let pairs = self.rings.iter().flat_map(|ring| ring.windows(2));
            RTree::bulk_load(pairs.map(|ends| Line::new(ends[0], ends[1])).collect())
        });
        edges.locate_in_envelope_intersecting(AABB::from_corners(from, to))
    }

    fn holds(&self, at: Point) -> bool {
        encloses(self.edges_in(at, [f64::MAX, at[1]]).copied(), at)
    }

    fn is_cut_by(&self, segment: &Line<Point>) -> bool {
        let straddles =
            |line: &Line<Point>, other: &Line<Point>| side(line, other.from) * side(line, other.to) <= 0;
        // Their bounds meet, which settles edges that lie on one line.
        self.edges_in(segment.from, segment.to)
            .any(|edge| straddles(edge, segment) && straddles(segment, edge))
    }
}

/// 1 to the left of a line, -1 to its right and 0 on it, without rounding.
fn side(line: &Line<Point>, at: Point) -> i32 {
    let [from, to, at] = [line.from, line.to, at].map(|[x, y]| robust::Coord { x, y });
    let turn = robust::orient2d(from, to, at);
    i32::from(turn > 0.0) - i32::from(turn < 0.0)
}

/// Whether edges enclose a point, by the even-odd rule and a ray to the east. Only the edges that the ray may meet
/// are needed.
fn encloses(edges: impl Iterator<Item = Line<Point>>, at: Point) -> bool {
    let mut is_inside = false;
    for edge in edges {
        let (side, rises) = (side(&edge, at), edge.to[1] > at[1]);
        if side == 0 && AABB::from_corners(edge.from, edge.to).contains_point(&at) {
            return true;
        }
        is_inside ^= (edge.from[1] > at[1]) != rises && (side > 0) == rises;
    }
    is_inside
}

/// Removes a path's jumps of over 180°, but for an edge that runs from exactly -180° to 180°.
fn unwrapped(path: impl Iterator<Item = Point>) -> Vec<Point> {
    let (mut last, mut shift) = (None, 0.0);
    let unwrap = |[lon, lat]: Point| {
        let previous = last.replace(lon).unwrap_or(lon);
        let jump = lon - previous;
        if jump.abs() > 180.0 && (lon.abs(), jump.abs()) != (180.0, 360.0) {
            shift += shift_to_nearest_longitude(lon, previous);
        }
        [lon + shift, lat]
    };
    path.map(unwrap).collect()
}

/// Unwraps and closes rings, through the pole if they run round it. Holes go to the outer ring's copy of the world.
fn unwrapped_rings(rings: &[Vec<Point>]) -> Vec<Vec<Point>> {
    let mut closed: Vec<Vec<Point>> = Vec::new();
    let mut middle = None;
    let is_sane = |ring: &&Vec<Point>| ring.as_flattened().iter().all(|degrees| degrees.abs() < 1e6);
    for ring in rings.iter().filter(|ring| !ring.is_empty()).filter(is_sane) {
        let mut ring = unwrapped(ring.iter().chain(ring.first()).copied());
        let (first, last) = (ring[0], ring[ring.len() - 1]);
        if (last[0] - first[0]).abs() > 180.0 {
            let pole = 90_f64.copysign(ring.iter().map(|at| at[1]).sum());
            ring.extend([[last[0], pole], [first[0], pole], first]);
        }
        let center = AABB::from_points(&ring).center()[0];
        let shift = shift_to_nearest_longitude(center, *middle.get_or_insert(center));
        closed.push(ring.into_iter().map(|[lon, lat]| [lon + shift, lat]).collect());
    }
    closed
}

//! Polygons that features are tested against, exactly. Edges are straight in degrees, and cross 180° as on the map.
//! A polygon's boundary belongs to it.

use std::sync::OnceLock;

use mapsieve_document::Outline;
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::edges::{PlanarPolygon, unwrap_path};
use mapsieve_geo::{Bounds, LonLat, longitude_shifts};
use rstar::primitives::{GeomWithData, Line, Rectangle};
use rstar::{AABB, Envelope, RTree};

use super::overlap::crosses;

type Point = [f64; 2];

/// A feature with up to this many vertices is not worth an index of its edges.
const FEW_VERTICES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    Outside,
    Partly,
    Inside,
}

/// A line or a polygon on the plane.
struct Figure {
    /// The line, or the closed rings.
    paths: Vec<Vec<Point>>,
    /// A vertex of the line, or one of each ring.
    starts: Vec<Point>,
    bounds: Bounds,
    edges: OnceLock<RTree<Line<Point>>>,
}

pub struct Region {
    /// Each polygon, after the number of the area that it belongs to.
    polygons: Vec<(u32, Figure)>,
    boxes: RTree<GeomWithData<Rectangle<Point>, usize>>,
}

impl Region {
    /// The box around all its polygons, unless it has none.
    pub fn bounds(&self) -> Option<Bounds> {
        let corners = |Bounds { west, south, east, north }| {
            [LonLat { lon: west, lat: south }, LonLat { lon: east, lat: north }]
        };
        Bounds::around(self.polygons.iter().flat_map(|(_, polygon)| corners(polygon.bounds)))
            .map(Bounds::wrapped)
    }

    /// Each outline is an area, numbered from 0.
    pub fn new<'a>(outlines: impl IntoIterator<Item = &'a Outline>) -> Self {
        let is_sane = |ring: &&Vec<Point>| ring.as_flattened().iter().all(|degrees| degrees.abs() <= 1e4);
        let mut polygons = Vec::new();
        for (area, outline) in (0..).zip(outlines) {
            for rings in &outline.0 {
                let rings: Vec<Vec<_>> = rings
                    .iter()
                    .filter(is_sane)
                    .map(|ring| ring.iter().copied().map(place).collect())
                    .collect();
                polygons
                    .extend(Figure::polygon(rings.iter().map(Vec::as_slice)).map(|figure| (area, figure)));
            }
        }
        let boxes = polygons.iter().enumerate().map(|(index, (_, polygon))| {
            GeomWithData::new(Rectangle::from_aabb(envelope(polygon.bounds)), index)
        });
        Self { boxes: RTree::bulk_load(boxes.collect()), polygons }
    }

    /// The polygons whose bounds meet a box, each with its area and the shift that brings the box to it.
    fn near(&self, bounds: Bounds) -> impl Iterator<Item = (u32, &Figure, f64)> {
        let all = self.boxes.root().envelope();
        let shifts = longitude_shifts(bounds.west..=bounds.east, all.lower()[0]..=all.upper()[0]);
        shifts.flat_map(move |shift| {
            let found = self.boxes.locate_in_envelope_intersecting(envelope(bounds.shifted(shift)));
            found.map(|found| &self.polygons[found.data]).map(move |(area, polygon)| (*area, polygon, shift))
        })
    }

    /// How much of a box lies in the region. It may say [`Cover::Partly`] of one that two polygons cover together.
    pub fn cover(&self, bounds: Bounds) -> Cover {
        let cover = |(_, polygon, shift): (u32, &Figure, f64)| {
            let shifted = bounds.shifted(shift);
            if polygon
                .edges_in(envelope(shifted))
                .any(|edge| crosses(shifted, place(edge.from), place(edge.to)))
            {
                Cover::Partly
            } else if polygon.holds([shifted.west, shifted.south]) {
                Cover::Inside
            } else {
                Cover::Outside
            }
        };
        self.near(bounds).map(cover).max().unwrap_or(Cover::Outside)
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
        let figure = match shape.kind() {
            ShapeType::Point => {
                let LonLat { lon, lat } = shape.vertices()[0];
                let mut near = self.near(Bounds { west: lon, south: lat, east: lon, north: lat });
                return near
                    .any(|(area, polygon, shift)| polygon.holds([lon + shift, lat]) && is_enough(area));
            }
            ShapeType::LineString => Figure::line(shape.vertices()),
            ShapeType::Polygon => Figure::polygon(shape.parts().map(Shape::vertices)),
            _ => return shape.parts().any(|part| self.visit(part, is_enough)),
        };
        let Some(figure) = figure else { return false };
        let is_small = shape.vertices().len() <= FEW_VERTICES;
        self.near(figure.bounds).any(|(area, polygon, shift)| {
            let moved = |[lon, lat]: Point, shift: f64| [lon + shift, lat];
            let cuts = |edge: Line<Point>| {
                polygon.is_cut_by(&Line::new(moved(edge.from, shift), moved(edge.to, shift)))
            };
            // The margin covers what the shift rounds.
            let Bounds { west, south, east, north } = polygon.bounds.shifted(-shift);
            let reach = envelope(Bounds { west: west - 1e-9, south, east: east + 1e-9, north });
            let holds =
                |at: Point| if is_small { encloses(figure.all_edges(), at) } else { figure.holds(at) };
            let mut starts = figure.starts.iter().filter(|start| reach.contains_point(start));
            let meets = starts.any(|&start| polygon.holds(moved(start, shift)))
                || if is_small {
                    figure.all_edges().any(cuts)
                } else {
                    figure.edges_in(reach).copied().any(cuts)
                }
                || shape.kind() == ShapeType::Polygon
                    && polygon
                        .starts
                        .iter()
                        .map(|&start| moved(start, -shift))
                        .filter(|start| envelope(figure.bounds).contains_point(start))
                        .any(holds);
            meets && is_enough(area)
        })
    }
}

fn place([lon, lat]: Point) -> LonLat {
    LonLat { lon, lat }
}

fn envelope(Bounds { west, south, east, north }: Bounds) -> AABB<Point> {
    AABB::from_corners([west, south], [east, north])
}

fn points(path: &[LonLat]) -> Vec<Point> {
    path.iter().map(|at| [at.lon, at.lat]).collect()
}

impl Figure {
    fn line(path: &[LonLat]) -> Option<Self> {
        let path = unwrap_path(path);
        let bounds = Bounds::around(path.iter().copied())?;
        Some(Self { paths: vec![points(&path)], starts: points(&path[..1]), bounds, edges: OnceLock::new() })
    }

    fn polygon<'a>(rings: impl Iterator<Item = &'a [LonLat]>) -> Option<Self> {
        let polygon = PlanarPolygon::new(rings)?;
        let starts =
            polygon.rings.iter().map(|ring| if polygon.is_polar { ring[0].wrapped() } else { ring[0] });
        let paths = polygon.fill().iter().map(|ring| points(ring)).collect();
        Some(Self {
            paths,
            starts: starts.map(|at| [at.lon, at.lat]).collect(),
            bounds: polygon.bounds,
            edges: OnceLock::new(),
        })
    }

    fn all_edges(&self) -> impl Iterator<Item = Line<Point>> {
        self.paths.iter().flat_map(|path| path.windows(2)).map(|ends| Line::new(ends[0], ends[1]))
    }

    fn edges_in(&self, envelope: AABB<Point>) -> impl Iterator<Item = &Line<Point>> {
        self.edges
            .get_or_init(|| RTree::bulk_load(self.all_edges().collect()))
            .locate_in_envelope_intersecting(envelope)
    }

    fn holds(&self, at: Point) -> bool {
        encloses(self.edges_in(AABB::from_corners(at, [f64::MAX, at[1]])).copied(), at)
    }

    fn is_cut_by(&self, segment: &Line<Point>) -> bool {
        let straddles =
            |line: &Line<Point>, other: &Line<Point>| side(line, other.from) * side(line, other.to) <= 0;
        // Their bounds meet, which settles edges that lie on one line.
        self.edges_in(AABB::from_corners(segment.from, segment.to))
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

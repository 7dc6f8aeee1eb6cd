//! The geometry of a run of rows, as columns.

use std::ops::Range;

use geo_types::Geometry;
use mapsieve_geo::{Bounds, LonLat};

const NOWHERE: LonLat = LonLat { lon: f64::NAN, lat: f64::NAN };

/// The simple feature types, numbered as in WKB and FlatGeobuf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeType {
    Point = 1,
    /// Also a ring of a polygon.
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
}

impl ShapeType {
    pub const ALL: [Self; 7] = [
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
        Self::GeometryCollection,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Point => "Point",
            Self::LineString => "LineString",
            Self::Polygon => "Polygon",
            Self::MultiPoint => "MultiPoint",
            Self::MultiLineString => "MultiLineString",
            Self::MultiPolygon => "MultiPolygon",
            Self::GeometryCollection => "GeometryCollection",
        }
    }

    /// The type of all its parts, where it prescribes one.
    pub fn part(self) -> Option<Self> {
        match self {
            Self::MultiPoint => Some(Self::Point),
            Self::Polygon | Self::MultiLineString => Some(Self::LineString),
            Self::MultiPolygon => Some(Self::Polygon),
            Self::Point | Self::LineString | Self::GeometryCollection => None,
        }
    }
}

/// A geometry or a part of one. Its own parts follow it.
#[derive(Clone, Copy, Debug)]
struct Node {
    kind: ShapeType,
    descendants: u32,
    vertices: u32,
}

/// Where a row's geometry starts.
#[derive(Clone, Copy, Debug)]
struct Root {
    node: usize,
    vertex: usize,
}

/// One geometry, or none, for each row. Nothing in it is empty: empty parts are left out.
#[derive(Clone, Debug, Default)]
pub struct Geometries {
    vertices: Vec<LonLat>,
    /// Z and M of the first so many vertices; NaN where a vertex has none.
    extras: [Vec<f64>; 2],
    /// Empty while every row is one vertex, which is NaN for a row without geometry.
    roots: Vec<Option<Root>>,
    nodes: Vec<Node>,
    /// The first row whose geometry was there but unusable, and why.
    first_fault: Option<(usize, String)>,
}

impl Geometries {
    /// A point with a NaN longitude stands for a row without geometry.
    pub fn from_points(vertices: Vec<LonLat>) -> Self {
        Self { vertices, ..Default::default() }
    }

    pub fn from_geometries(geometries: impl IntoIterator<Item = Option<Geometry<f64>>>) -> Self {
        let mut builder = GeometryBuilder::default();
        for geometry in geometries {
            if let Some(geometry) = geometry {
                super::well_known::add(&mut builder, &geometry);
            }
            builder.end_row(Ok(()));
        }
        builder.finish()
    }

    pub fn len(&self) -> usize {
        self.as_points().map_or(self.roots.len(), <[_]>::len)
    }

    /// One point a row, if there is nothing else. A row without geometry has a NaN longitude.
    pub fn as_points(&self) -> Option<&[LonLat]> {
        self.roots.is_empty().then_some(&self.vertices)
    }

    /// A row's geometry, without copying it.
    pub fn shape(&self, row: usize) -> Option<Shape<'_>> {
        if let Some(points) = self.as_points() {
            let node = Node { kind: ShapeType::Point, descendants: 0, vertices: 1 };
            let root = Root { node: 0, vertex: row };
            return (!points[row].lon.is_nan()).then_some(Shape { all: self, node, root });
        }
        self.roots[row].map(|root| Shape { all: self, node: self.nodes[root.node], root })
    }

    /// A row's geometry, if that is a single point.
    pub fn point(&self, row: usize) -> Option<LonLat> {
        self.shape(row).filter(|shape| shape.kind() == ShapeType::Point).map(|shape| shape.vertices()[0])
    }

    /// The plain least and greatest coordinates of a row: never wrapped at 180°.
    pub fn bounds(&self, row: usize) -> Option<Bounds> {
        self.shape(row).map(Shape::bounds)
    }

    /// The bounds of all rows together.
    pub fn extent(&self) -> Option<Bounds> {
        match self.as_points() {
            Some(points) => around(points.iter().filter(|at| !at.lon.is_nan())),
            None => around((0..self.len()).filter_map(|row| self.shape(row)).flat_map(Shape::vertices)),
        }
    }

    /// The rows whose bounds touch a box.
    pub fn touching(&self, bbox: Bounds) -> Vec<u32> {
        let touches = |&row: &u32| self.bounds(row as usize).is_some_and(|bounds| overlap(bounds, bbox));
        (0..self.len() as u32).filter(touches).collect()
    }

    pub(super) fn gather<'a>(shapes: impl Iterator<Item = Option<Shape<'a>>>) -> Self {
        let mut builder = GeometryBuilder::default();
        for shape in shapes {
            if let Some(shape) = shape {
                builder.copy(shape);
            }
            builder.end_row(Ok(()));
        }
        builder.finish()
    }

    /// Why a row has no geometry. Faults are remembered only for the first row that has one.
    pub(super) fn fault(&self, row: usize) -> &str {
        match &self.first_fault {
            Some((first, reason)) if *first == row => reason,
            _ => "its geometry is missing or empty",
        }
    }

    pub(super) fn blame(&mut self, row: usize, reason: impl FnOnce() -> String) {
        if self.first_fault.as_ref().is_none_or(|(first, _)| row < *first) {
            self.first_fault = Some((row, reason()));
        }
    }

    /// Moves every vertex. A row with a vertex that cannot be moved loses its geometry.
    pub(super) fn relocate(&mut self, to: impl Fn(LonLat) -> Option<LonLat>, why: impl Fn(LonLat) -> String) {
        if self.roots.is_empty() {
            let mut first = None;
            for (row, vertex) in self.vertices.iter_mut().enumerate().filter(|(_, at)| !at.lon.is_nan()) {
                *vertex = to(*vertex).unwrap_or_else(|| {
                    first.get_or_insert((row, *vertex));
                    NOWHERE
                });
            }
            if let Some((row, vertex)) = first {
                self.blame(row, || why(vertex));
            }
        }
        for row in 0..self.roots.len() {
            let range = self.shape(row).map_or(0..0, Shape::range);
            let moved =
                self.vertices[range].iter_mut().try_for_each(|at| to(*at).map(|to| *at = to).ok_or(*at));
            if let Err(vertex) = moved {
                self.roots[row] = None;
                self.blame(row, || why(vertex));
            }
        }
    }
}

fn around<'a>(mut vertices: impl Iterator<Item = &'a LonLat>) -> Option<Bounds> {
    let first = *vertices.next()?;
    Some(grown(first, vertices))
}

fn grown<'a>(LonLat { lon, lat }: LonLat, others: impl Iterator<Item = &'a LonLat>) -> Bounds {
    others.fold(Bounds { west: lon, south: lat, east: lon, north: lat }, |bounds, at| Bounds {
        west: bounds.west.min(at.lon),
        south: bounds.south.min(at.lat),
        east: bounds.east.max(at.lon),
        north: bounds.north.max(at.lat),
    })
}

/// Whether two boxes meet, in any copy of the world.
pub(super) fn overlap(a: Bounds, b: Bounds) -> bool {
    let east = |bounds: Bounds| bounds.east + if bounds.west > bounds.east { 360.0 } else { 0.0 };
    let meets = |shift: &f64| a.west + shift <= east(b) && b.west <= east(a) + shift;
    a.south <= b.north && b.south <= a.north && [0.0, 360.0, -360.0].iter().any(meets)
}

/// A geometry, or a part or ring of one. It has at least one vertex.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    all: &'a Geometries,
    node: Node,
    root: Root,
}

impl<'a> Shape<'a> {
    pub fn kind(self) -> ShapeType {
        self.node.kind
    }

    /// Those of all its parts, one after the other.
    pub fn vertices(self) -> &'a [LonLat] {
        &self.all.vertices[self.range()]
    }

    /// Z and M, each if every vertex has it.
    pub fn extras(self) -> [Option<&'a [f64]>; 2] {
        let whole = |values: &&[f64]| !values.iter().any(|value| value.is_nan());
        self.all.extras.each_ref().map(|values| values.get(self.range()).filter(whole))
    }

    /// The members of a collection, or the rings of a polygon with the outer one first.
    pub fn parts(self) -> impl Iterator<Item = Shape<'a>> + Clone {
        let last = self.root.node + self.node.descendants as usize;
        let mut next = Root { node: self.root.node + 1, ..self.root };
        std::iter::from_fn(move || {
            let part =
                (next.node <= last).then(|| Self { node: self.all.nodes[next.node], root: next, ..self })?;
            next = Root { node: next.node + 1 + part.node.descendants as usize, vertex: part.range().end };
            Some(part)
        })
    }

    pub fn bounds(self) -> Bounds {
        grown(self.vertices()[0], self.vertices()[1..].iter())
    }

    fn range(self) -> Range<usize> {
        self.root.vertex..self.root.vertex + self.node.vertices as usize
    }
}

/// Of one feature. The longest coast in GSHHS has a tenth of that.
const MAX_VERTICES: usize = 12_000_000;

/// Takes each row as at most one outermost [`Self::shape`], and then [`Self::end_row`].
#[derive(Default)]
pub struct GeometryBuilder {
    built: Geometries,
    /// How many nodes and vertices the finished rows have.
    finished: (usize, usize),
}

impl GeometryBuilder {
    /// Adds a geometry, part or ring, whose parts or vertices `fill` adds.
    pub fn shape<T>(&mut self, kind: ShapeType, fill: impl FnOnce(&mut Self) -> T) -> T {
        let (node, vertex) = (self.built.nodes.len(), self.built.vertices.len());
        self.built.nodes.push(Node { kind, descendants: 0, vertices: 0 });
        let outcome = fill(self);
        let (descendants, vertices) = (self.built.nodes.len() - node - 1, self.built.vertices.len() - vertex);
        self.built.nodes[node] = Node { kind, descendants: descendants as u32, vertices: vertices as u32 };
        if vertices == 0 {
            self.built.nodes.truncate(node);
        }
        outcome
    }

    pub fn vertex(&mut self, x: f64, y: f64, extras: [Option<f64>; 2]) {
        if self.is_too_long() {
            return;
        }
        for (values, value) in self.built.extras.iter_mut().zip(extras) {
            if let Some(value) = value {
                values.resize(self.built.vertices.len(), f64::NAN);
                values.push(value);
            }
        }
        self.built.vertices.push(LonLat { lon: x, lat: y });
    }

    /// NaN is how most formats spell an empty point.
    pub fn point(&mut self, x: f64, y: f64, extras: [Option<f64>; 2]) {
        if !x.is_nan() {
            self.shape(ShapeType::Point, |builder| builder.vertex(x, y, extras));
        }
    }

    /// Forgets what was added since the last row ended.
    pub fn discard_row(&mut self) {
        let (nodes, vertices) = self.finished;
        self.built.nodes.truncate(nodes);
        self.built.vertices.truncate(vertices);
        self.built.extras.iter_mut().for_each(|values| values.truncate(vertices));
    }

    /// A fault leaves the row without geometry.
    pub fn end_row(&mut self, outcome: Result<(), String>) {
        let (node, vertex) = self.finished;
        let too_long =
            || format!("it has more than {} vertices", mapsieve_core::text::grouped(MAX_VERTICES as u64));
        if let Some(reason) = outcome.err().or_else(|| self.is_too_long().then(too_long)) {
            self.discard_row();
            self.built.blame(self.built.len(), || reason);
        }
        let built = &mut self.built;
        let kind = built.nodes.get(node).map(|node| node.kind);
        if built.roots.is_empty() && kind.is_none_or(|kind| kind == ShapeType::Point) {
            built.nodes.clear();
            built.vertices.resize(vertex + 1, NOWHERE);
        } else {
            if built.roots.is_empty() {
                // The first row that is no point: the points before it now need roots, and share a node.
                let root = |vertex: usize| Root { node: built.nodes.len(), vertex };
                let points = built.vertices[..vertex].iter().enumerate();
                built.roots = points.map(|(row, at)| (!at.lon.is_nan()).then(|| root(row))).collect();
                built.nodes.push(Node { kind: ShapeType::Point, descendants: 0, vertices: 1 });
            }
            built.roots.push(kind.map(|_| Root { node, vertex }));
        }
        self.finished = (built.nodes.len(), built.vertices.len());
    }

    fn is_too_long(&self) -> bool {
        self.built.vertices.len() - self.finished.1 > MAX_VERTICES
    }

    pub fn finish(self) -> Geometries {
        self.built
    }

    fn copy(&mut self, shape: Shape<'_>) {
        self.shape(shape.kind(), |builder| {
            if shape.node.descendants > 0 {
                return shape.parts().for_each(|part| builder.copy(part));
            }
            let extras = shape.extras();
            for (index, at) in shape.vertices().iter().enumerate() {
                builder.vertex(at.lon, at.lat, extras.map(|values| values.map(|values| values[index])));
            }
        });
    }
}

//! Converts a Shapefile's shapes to simple features.

use glam::DVec2;
use shapefile::{NO_DATA, Patch, Point, PointM, PointZ, PolygonRing, Shape};

use crate::geometries::{GeometryBuilder, ShapeType, Vertex};

trait ShpPoint: Copy {
    fn vertex(self) -> Vertex;

    fn xy(self) -> DVec2 {
        DVec2::new(self.vertex().x, self.vertex().y)
    }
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
        Shape::Polygon(polygon) => add_polygons(builder, &group_rings(polygon.rings())),
        Shape::PolygonM(polygon) => add_polygons(builder, &group_rings(polygon.rings())),
        Shape::PolygonZ(polygon) => add_polygons(builder, &group_rings(polygon.rings())),
        Shape::Multipatch(multi) => {
            let mut polygons: Vec<Vec<Vec<PointZ>>> = Vec::new();
            for patch in multi.patches() {
                let triangle = |a, b, c| vec![vec![a, b, c, a]];
                match (patch, polygons.last_mut()) {
                    (Patch::TriangleStrip(strip), _) => {
                        polygons.extend(strip.windows(3).map(|at| triangle(at[0], at[1], at[2])));
                    }
                    (Patch::TriangleFan(fan), _) => {
                        polygons.extend(fan.windows(3).map(|at| triangle(fan[0], at[1], at[2])));
                    }
                    (Patch::InnerRing(ring) | Patch::Ring(ring), Some(last)) => last.push(ring.clone()),
                    (patch, _) => polygons.push(vec![patch.points().to_vec()]),
                }
            }
            let borrowed = polygons.iter().map(|rings| rings.iter().map(Vec::as_slice).collect());
            add_polygons(builder, &borrowed.collect::<Vec<_>>());
        }
    }
}

fn add_points(builder: &mut GeometryBuilder, points: &[impl ShpPoint]) {
    builder.shape(ShapeType::MultiPoint, |builder| points.iter().for_each(|at| builder.point(at.vertex())));
}

fn add_path(builder: &mut GeometryBuilder, path: &[impl ShpPoint]) {
    builder.path(path.iter().map(|at| at.vertex()));
}

fn add_paths(builder: &mut GeometryBuilder, paths: &[Vec<impl ShpPoint>]) {
    let add = |builder: &mut GeometryBuilder| paths.iter().for_each(|path| add_path(builder, path));
    if paths.len() == 1 { add(builder) } else { builder.shape(ShapeType::MultiLineString, add) }
}

fn add_polygons(builder: &mut GeometryBuilder, polygons: &[Vec<&[impl ShpPoint]>]) {
    let add = |builder: &mut GeometryBuilder| {
        for rings in polygons {
            builder
                .shape(ShapeType::Polygon, |builder| rings.iter().for_each(|ring| add_path(builder, ring)));
        }
    };
    if polygons.len() == 1 { add(builder) } else { builder.shape(ShapeType::MultiPolygon, add) }
}

/// Groups rings, which come in any order, into polygons. A hole belongs to the smallest outer ring around it;
/// with none it is an island.
fn group_rings<V: ShpPoint>(rings: &[PolygonRing<V>]) -> Vec<Vec<&[V]>> {
    if let [only] = rings {
        return vec![vec![only.points()]];
    }
    let bounds_of = |ring: &[V]| {
        let grow = |[w, s, e, n]: [f64; 4], DVec2 { x, y }| [w.min(x), s.min(y), e.max(x), n.max(y)];
        ring.iter().map(|at| at.xy()).fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], grow)
    };
    let (outer, inner): (Vec<_>, Vec<_>) =
        rings.iter().partition(|ring| matches!(ring, PolygonRing::Outer(_)));
    let mut polygons: Vec<_> = outer.iter().map(|ring| vec![ring.points()]).collect();
    let boxes: Vec<_> = outer.iter().map(|ring| bounds_of(ring.points())).collect();
    for hole in inner.into_iter().map(PolygonRing::points).filter(|hole| hole.len() > 1) {
        let [west, south, east, north] = bounds_of(hole);
        let encloses = |[w, s, e, n]: [f64; 4]| w <= west && s <= south && east <= e && north <= n;
        let mut owners: Vec<_> = (0..boxes.len()).filter(|&index| encloses(boxes[index])).collect();
        owners.sort_by(|&a, &b| (boxes[a][2] - boxes[a][0]).total_cmp(&(boxes[b][2] - boxes[b][0])));
        // The middle of an edge, since a hole may touch its outer ring at a vertex.
        let inside = hole[0].xy().midpoint(hole[1].xy());
        let is_owner = |&index: &usize| Some(&index) == owners.last() || contains(polygons[index][0], inside);
        match owners.iter().copied().find(is_owner) {
            Some(owner) => polygons[owner].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}

fn contains(ring: &[impl ShpPoint], DVec2 { x, y }: DVec2) -> bool {
    let edges = ring.windows(2).map(|edge| (edge[0].xy(), edge[1].xy()));
    let crossed =
        edges.filter(|(a, b)| (a.y > y) != (b.y > y) && x < a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x));
    crossed.count() % 2 == 1
}

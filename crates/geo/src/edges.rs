//! Where the edges of a shape run. The picture, queries, bounds and exports all follow this.
//!
//! An edge runs as it is written, unless it spans more than 270° of longitude. Such an edge crosses 180°, except
//! that one from -180° to 180°, or along a pole, spans the map on purpose.

use std::borrow::Cow;

use crate::{Bounds, LonLat, shift_to_nearest_longitude};

/// The most degrees of longitude that an edge can span without crossing 180°.
pub const MAX_EDGE_DEGREES: f64 = 270.0;

/// Beyond this latitude, a ring that turns always the same way goes round the pole, however few its vertices.
pub const POLAR_LATITUDE: f64 = 60.0;

/// How near to 180° a file's cut may lie, in degrees. Some stop just short of it.
pub const SEAM_TOLERANCE: f64 = 2e-5;

/// A ring that unwraps to more degrees than this is taken as it is written.
const MAX_RING_DEGREES: f64 = 1080.0;

/// Whether an edge runs from one side of the map to the other on purpose.
pub fn spans_the_map(a: LonLat, b: LonLat) -> bool {
    ((a.lon - b.lon).abs() - 360.0).abs() <= 2.0 * SEAM_TOLERANCE
        || a.lat.abs() >= 90.0 && b.lat.abs() >= 90.0
}

#[inline]
pub fn crosses_antimeridian(a: LonLat, b: LonLat) -> bool {
    (a.lon - b.lon).abs() > MAX_EDGE_DEGREES && !spans_the_map(a, b)
}

/// Lets a path's longitudes run on past 180° where it crosses, so that its edges are straight on the plane.
pub fn unwrap_path(path: &[LonLat]) -> Cow<'_, [LonLat]> {
    unwrap_where(path, crosses_antimeridian)
}

fn unwrap_where(path: &[LonLat], crosses: impl Fn(LonLat, LonLat) -> bool) -> Cow<'_, [LonLat]> {
    let (mut unwrapped, mut shift) = (Cow::Borrowed(path), 0.0);
    for (index, edge) in path.windows(2).enumerate() {
        if crosses(edge[0], edge[1]) {
            shift += shift_to_nearest_longitude(edge[1].lon, edge[0].lon);
        }
        if shift != 0.0 {
            unwrapped.to_mut()[index + 1].lon += shift;
        }
    }
    unwrapped
}

pub type Ring<'a> = Cow<'a, [LonLat]>;

/// A polygon whose edges are straight on the plane of longitude and latitude.
pub struct PlanarPolygon<'a> {
    /// The closed rings, the outer one first. A ring that goes round a pole ends 360° from its start.
    pub rings: Vec<Ring<'a>>,
    /// These may run past 180°.
    pub bounds: Bounds,
    /// Whether the outer ring goes round a pole.
    pub is_polar: bool,
}

impl<'a> PlanarPolygon<'a> {
    /// Returns `None` if there is no ring with a vertex.
    pub fn new(rings: impl Iterator<Item = &'a [LonLat]>) -> Option<Self> {
        let mut rings: Vec<_> = rings.filter(|ring| !ring.is_empty()).map(unwrap_ring).collect();
        let (outer, holes) = rings.split_first_mut()?;
        let mut bounds = Bounds::around(outer.iter().copied())?;
        let is_polar = winding(outer) != 0.0;
        if is_polar {
            let pole = pole_of(outer);
            bounds = Bounds { south: bounds.south.min(pole), north: bounds.north.max(pole), ..Bounds::WORLD };
        }
        let middle = bounds.west.midpoint(bounds.east);
        for hole in holes.iter_mut().filter(|_| !is_polar) {
            let shift = shift_to_nearest_longitude(hole[0].lon, middle);
            if shift != 0.0 && !(bounds.west..=bounds.east).contains(&hole[0].lon) {
                *hole = shifted(hole, shift);
            }
            // What a file calls a hole may well be an island.
            bounds = hole.iter().fold(bounds, |bounds, &at| bounds.including(at));
        }
        Some(Self { rings, bounds, is_polar })
    }

    /// The closed rings that enclose it by the even-odd rule. Those of a polar polygon repeat it far enough to each
    /// side that they hold for every copy of the world that meets [`Self::bounds`].
    pub fn fill(&self) -> Cow<'_, [Ring<'a>]> {
        if !self.is_polar {
            return Cow::Borrowed(&self.rings);
        }
        self.rings.iter().flat_map(|ring| repeat_round_pole(ring)).collect()
    }
}

fn unwrap_ring(ring: &[LonLat]) -> Ring<'_> {
    let mut closed = Cow::Borrowed(ring);
    if ring.first() != ring.last() {
        closed.to_mut().push(ring[0]);
    }
    let step =
        |edge: &[LonLat]| edge[1].lon - edge[0].lon + shift_to_nearest_longitude(edge[1].lon, edge[0].lon);
    let circles = |sign: f64| closed.windows(2).all(|edge| sign * step(edge) > 0.0);
    let is_cap = closed.iter().all(|at| at.lat.abs() >= POLAR_LATITUDE && at.lat * closed[0].lat > 0.0)
        && (circles(1.0) || circles(-1.0));
    let crosses =
        |a: LonLat, b: LonLat| crosses_antimeridian(a, b) || is_cap && (a.lon - b.lon).abs() > 180.0;
    let Cow::Owned(unwrapped) = unwrap_where(&closed, crosses) else { return closed };
    // A ring with an edge across the whole map was drawn on the plane, and its other long edges were too.
    let is_planar = || closed.windows(2).any(|edge| spans_the_map(edge[0], edge[1]));
    let turns = winding(&unwrapped).abs();
    let is_plausible = Bounds::around(unwrapped.iter().copied())
        .is_some_and(|all| all.width() <= MAX_RING_DEGREES)
        && (turns == 0.0 || turns < 2.0 && !is_planar());
    if is_plausible { unwrapped.into() } else { closed }
}

/// How often an unwrapped ring goes round the pole, eastwards.
fn winding(ring: &[LonLat]) -> f64 {
    ((ring[ring.len() - 1].lon - ring[0].lon) / 360.0).round()
}

/// The latitude of the pole that a ring which goes round is nearer to.
fn pole_of(ring: &[LonLat]) -> f64 {
    let area: f64 =
        ring.windows(2).map(|edge| (edge[1].lon - edge[0].lon) * edge[0].lat.midpoint(edge[1].lat)).sum();
    90f64.copysign(area * winding(ring))
}

/// Repeats a ring in five worlds. One that goes round the pole becomes one long ring, closed through that pole.
fn repeat_round_pole<'a>(ring: &[LonLat]) -> Vec<Ring<'a>> {
    let (first, turns) = (shift_to_nearest_longitude(ring[0].lon, 0.0), winding(ring));
    let step = if turns < 0.0 { -360.0 } else { 360.0 };
    let copies = (-2..=2).map(|copy| shifted(ring, first + f64::from(copy) * step));
    if turns == 0.0 {
        return copies.collect();
    }
    let mut long: Vec<_> = copies.flat_map(|copy| copy[1..].to_vec()).collect();
    let (start, end, lat) = (long[0], long[long.len() - 1], pole_of(ring));
    long.extend([LonLat { lat, ..end }, LonLat { lat, ..start }, start]);
    vec![long.into()]
}

fn shifted<'a>(ring: &[LonLat], shift: f64) -> Ring<'a> {
    ring.iter().map(|&at| LonLat { lon: at.lon + shift, ..at }).collect()
}

//! Turns the geometry types of SQL/MM, which may have circular arcs, into simple features.

use std::f64::consts::TAU;

use glam::DVec2;
use mapsieve_core::{Error, Result};

use crate::geometries::{GeometryBuilder, ShapeType, Vertex};

// The numbers of the types in WKB and FlatGeobuf.
pub const POINT: u32 = 1;
pub const LINE: u32 = 2;
pub const POLYGON: u32 = 3;
pub const COLLECTION: u32 = 7;
pub const ARCS: u32 = 8;
const COMPOUND_CURVE: u32 = 9;
const CURVE_POLYGON: u32 = 10;
const MULTI_CURVE: u32 = 11;
const MULTI_SURFACE: u32 = 12;
const POLYHEDRAL_SURFACE: u32 = 15;
const TIN: u32 = 16;
pub const TRIANGLE: u32 = 17;

/// The names in WKT of the types from [`ARCS`] on.
pub const NAMES: [(&str, u32); 8] = [
    ("CIRCULARSTRING", ARCS),
    ("COMPOUNDCURVE", COMPOUND_CURVE),
    ("CURVEPOLYGON", CURVE_POLYGON),
    ("MULTICURVE", MULTI_CURVE),
    ("MULTISURFACE", MULTI_SURFACE),
    ("POLYHEDRALSURFACE", POLYHEDRAL_SURFACE),
    ("TIN", TIN),
    ("TRIANGLE", TRIANGLE),
];

/// An arc becomes segments that each turn by at most this angle, which is two degrees.
const MAX_STEP: f64 = TAU / 180.0;

/// Whether a type is a list of other geometries.
pub fn has_parts(code: u32) -> bool {
    matches!(code, COMPOUND_CURVE..=MULTI_SURFACE | POLYHEDRAL_SURFACE | TIN)
}

pub fn unsupported(code: u32) -> Error {
    Error::malformed(format!("its geometry has the type {code}, which is not supported there"))
}

/// The type of the parts that WKT writes without a name.
pub fn usual_part(code: u32) -> u32 {
    match code {
        4 => POINT,
        6 | MULTI_SURFACE | POLYHEDRAL_SURFACE | TIN => POLYGON,
        _ => LINE,
    }
}

/// A geometry of any type, which has either vertices or parts.
#[derive(Default)]
pub struct Curved {
    pub code: u32,
    pub vertices: Vec<Vertex>,
    pub parts: Vec<Curved>,
}

impl Curved {
    pub fn line(vertices: Vec<Vertex>) -> Self {
        Self { code: LINE, vertices, parts: Vec::new() }
    }

    fn kind(&self) -> Result<ShapeType> {
        Ok(match self.code {
            ARCS | COMPOUND_CURVE => ShapeType::LineString,
            CURVE_POLYGON | TRIANGLE => ShapeType::Polygon,
            MULTI_CURVE => ShapeType::MultiLineString,
            MULTI_SURFACE | POLYHEDRAL_SURFACE | TIN => ShapeType::MultiPolygon,
            code => ShapeType::ALL
                .into_iter()
                .find(|&kind| kind as u32 == code)
                .ok_or_else(|| unsupported(code))?,
        })
    }

    pub fn add(&self, builder: &mut GeometryBuilder) -> Result<()> {
        let kind = self.kind()?;
        builder.shape(kind, |builder| match kind {
            ShapeType::Point => {
                self.vertices.iter().take(1).for_each(|&vertex| builder.vertex(vertex));
                Ok(())
            }
            ShapeType::LineString => {
                let mut last = None;
                // Each section of a curve starts where the one before it ends.
                self.trace(&mut |vertex| {
                    if last.replace(vertex.place()) != Some(vertex.place()) {
                        builder.vertex(vertex);
                    }
                })
            }
            _ => self.parts.iter().try_for_each(|part| match kind.part() {
                Some(expected) if part.kind()? != expected => Err(unsupported(part.code)),
                _ => part.add(builder),
            }),
        })
    }

    fn trace(&self, visit: &mut dyn FnMut(Vertex)) -> Result<()> {
        match self.code {
            LINE => self.vertices.iter().copied().for_each(visit),
            ARCS if self.vertices.len().is_multiple_of(2) && !self.vertices.is_empty() => {
                return Err(Error::malformed("an arc of its geometry lacks a vertex"));
            }
            ARCS => {
                self.vertices
                    .windows(3)
                    .step_by(2)
                    .for_each(|arc| trace_arc([arc[0], arc[1], arc[2]], visit));
            }
            COMPOUND_CURVE => self.parts.iter().try_for_each(|part| part.trace(visit))?,
            code => return Err(unsupported(code)),
        }
        Ok(())
    }
}

/// Visits vertices along the circular arc through three others, including those.
pub fn trace_arc(arc: [Vertex; 3], visit: &mut dyn FnMut(Vertex)) {
    let origin = DVec2::new(arc[0].x, arc[0].y);
    let [start, middle, end] = arc.map(|vertex| DVec2::new(vertex.x, vertex.y) - origin);
    let turn = middle.perp_dot(end);
    // An arc that ends at its start is a whole circle, with its middle vertex opposite.
    let center = if end == start {
        middle / 2.0
    } else if turn.abs() > 1e-9 * end.length_squared() {
        (middle * end.length_squared() - end * middle.length_squared()).perp() / (2.0 * turn)
    } else {
        return arc.into_iter().for_each(visit);
    };
    let direction = if turn < 0.0 { -1.0 } else { 1.0 };
    for (half, from, to) in [(0, start, middle), (1, middle, end)] {
        let angle = (direction * (from - center).angle_to(to - center)).rem_euclid(TAU);
        let steps = (angle / MAX_STEP).ceil() as u32;
        visit(arc[half]);
        for share in (1..steps).map(|step| f64::from(step) / f64::from(steps)) {
            let DVec2 { x, y } =
                origin + center + DVec2::from_angle(direction * angle * share).rotate(from - center);
            visit(Vertex { x, y, ..arc[half].lerp(arc[half + 1], share) });
        }
    }
    visit(arc[2]);
}

/// Parses WKT of any type. The caller limits how deep it nests.
pub fn parse_text(text: &str) -> Option<Curved> {
    let mut rest = &*text.to_ascii_uppercase();
    parse_geometry(&mut rest, COLLECTION, false).filter(|_| rest.trim().is_empty())
}

/// Takes a geometry off the front of `text`. Without a name it has the type `usual`.
fn parse_geometry(text: &mut &str, usual: u32, mut is_measured: bool) -> Option<Curved> {
    let (head, rest) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
    let simple = ShapeType::ALL.map(|kind| (kind.name(), kind as u32));
    let is_named = |(name, _): &(&str, u32)| {
        head.trim_start().get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    let named = NAMES.into_iter().chain(simple).find(is_named);
    let mut curved = Curved { code: named.map_or(usual, |(_, code)| code), ..Default::default() };
    is_measured |= named.is_some_and(|(name, _)| head.trim()[name.len()..].trim() == "M");
    *text = rest;
    if head.trim_end().ends_with("EMPTY") {
        return Some(curved);
    }
    *text = text.strip_prefix('(')?;
    loop {
        if let POINT | LINE | ARCS = curved.code {
            let (numbers, rest) = text.split_at(text.find([',', ')'])?);
            let numbers: Vec<f64> =
                numbers.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?;
            let (third, fourth) = (numbers.get(2).copied(), numbers.get(3).copied());
            let (z, m) = if is_measured && fourth.is_none() { (None, third) } else { (third, fourth) };
            curved.vertices.push(Vertex { x: *numbers.first()?, y: *numbers.get(1)?, z, m });
            *text = rest;
        } else {
            curved.parts.push(parse_geometry(text, usual_part(curved.code), is_measured)?);
        }
        let (mark, rest) = text.trim_start().split_at_checked(1)?;
        *text = rest;
        if mark != "," {
            return (mark == ")").then_some(curved);
        }
    }
}

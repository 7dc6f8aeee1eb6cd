//! Reads well-known binary (WKB), in its ISO form and in PostGIS's.

use mapsieve_core::{Error, Result};

use crate::curves::{self, Curved};
use crate::geometries::{GeometryBuilder, ShapeType, Vertex, Zm};

/// How deep geometry may nest, since the parser recurses.
const MAX_DEPTH: u32 = 128;

const HAS_Z: u32 = 1 << 31;
const HAS_M: u32 = 1 << 30;
const HAS_SRID: u32 = 1 << 29;

pub fn read(builder: &mut GeometryBuilder, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() { Ok(()) } else { Reader::new(bytes).add(builder, None, 0) }
}

/// The CRS that the start of PostGIS's WKB names.
pub fn srid(bytes: &[u8]) -> Option<u32> {
    Reader::new(bytes).header().ok()?.srid
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::malformed(format!("its geometry is not valid WKB: {why}"))
}

struct Header {
    code: u32,
    has: Zm<bool>,
    srid: Option<u32>,
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    rest: &'a [u8],
    is_little_endian: bool,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, is_little_endian: true }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| invalid("it is cut short"))
    }

    fn integer(&mut self) -> Result<u32> {
        let bytes = self.take(4)?.as_chunks().0[0];
        Ok(if self.is_little_endian { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) })
    }

    fn header(&mut self) -> Result<Header> {
        self.is_little_endian = match self.take(1)? {
            [0] => false,
            [1] => true,
            _ => return Err(invalid("it has no byte order")),
        };
        let word = self.integer()?;
        let number = word & !(HAS_Z | HAS_M | HAS_SRID);
        let (code, thousands) = if number < 4000 { (number % 1000, number / 1000) } else { (number, 0) };
        let has =
            Zm { z: word & HAS_Z != 0 || thousands & 1 != 0, m: word & HAS_M != 0 || thousands & 2 != 0 };
        let srid = if word & HAS_SRID == 0 { None } else { Some(self.integer()?) };
        Ok(Header { code, has, srid: srid.filter(|&srid| srid != 0) })
    }

    fn vertices(&mut self, count: u32, has: Zm<bool>) -> Result<impl Iterator<Item = Vertex> + use<'a>> {
        let (width, is_little_endian) = (2 + usize::from(has.z) + usize::from(has.m), self.is_little_endian);
        let (numbers, _) = self.take((count as usize).saturating_mul(8 * width))?.as_chunks::<8>();
        let number =
            move |bytes| if is_little_endian { f64::from_le_bytes(bytes) } else { f64::from_be_bytes(bytes) };
        Ok(numbers.chunks_exact(width).map(move |numbers| Vertex {
            x: number(numbers[0]),
            y: number(numbers[1]),
            z: has.z.then(|| number(numbers[2])),
            m: has.m.then(|| number(numbers[width - 1])),
        }))
    }

    fn path(&mut self, has: Zm<bool>) -> Result<impl Iterator<Item = Vertex> + use<'a>> {
        let count = self.integer()?;
        self.vertices(count, has)
    }

    /// Adds a geometry, which must be of the type `expected` if one is given.
    fn add(&mut self, builder: &mut GeometryBuilder, expected: Option<ShapeType>, depth: u32) -> Result<()> {
        let start = *self;
        let Header { code, has, .. } = self.header()?;
        if depth > MAX_DEPTH {
            return Err(invalid(format!("it nests more than {MAX_DEPTH} deep")));
        } else if let Some(expected) = expected.filter(|&kind| kind as u32 != code) {
            return Err(invalid(format!("a part is no {}", expected.name())));
        }
        match ShapeType::ALL.into_iter().find(|&kind| kind as u32 == code) {
            Some(ShapeType::Point) => self.vertices(1, has)?.for_each(|vertex| builder.point(vertex)),
            Some(ShapeType::LineString) => builder.path(self.path(has)?),
            Some(kind) => builder.shape(kind, |builder| {
                (0..self.integer()?).try_for_each(|_| match kind {
                    ShapeType::Polygon => self.path(has).map(|ring| builder.path(ring)),
                    _ => self.add(builder, kind.part(), depth + 1),
                })
            })?,
            None => {
                *self = start;
                self.curved(depth)?.add(builder)?;
            }
        }
        Ok(())
    }

    fn curved(&mut self, depth: u32) -> Result<Curved> {
        let Header { code, has, .. } = self.header()?;
        let mut curved = Curved { code, ..Default::default() };
        match code {
            _ if depth > MAX_DEPTH => return Err(invalid(format!("it nests more than {MAX_DEPTH} deep"))),
            curves::LINE | curves::ARCS => curved.vertices.extend(self.path(has)?),
            curves::POLYGON | curves::TRIANGLE => {
                for _ in 0..self.integer()? {
                    curved.parts.push(Curved::line(self.path(has)?.collect()));
                }
            }
            _ if curves::has_parts(code) => {
                for _ in 0..self.integer()? {
                    curved.parts.push(self.curved(depth + 1)?);
                }
            }
            _ => return Err(curves::unsupported(code)),
        }
        Ok(curved)
    }
}

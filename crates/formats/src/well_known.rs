//! Reads well-known text (WKT), and writes it and well-known binary (WKB).

use std::fmt::Write;
use std::str::FromStr;

use mapsieve_core::{Error, Result};

use crate::from_geo::add_geometry;
use crate::geometries::{GeometryBuilder, Shape, ShapeType, Zm};
use crate::{curves, well_known_binary};

/// How deep geometry may nest in text, since the parser recurses.
const MAX_DEPTH: i32 = 64;

/// Reads WKT, and what databases print: WKT after `SRID=n;`, and WKB in hexadecimal.
pub(crate) fn read_text(builder: &mut GeometryBuilder, text: &str) -> Result<()> {
    let text = without_srid(text);
    if text.is_empty() {
        return Ok(());
    }
    if let Some(bytes) = from_hexadecimal(text) {
        return well_known_binary::read(builder, &bytes);
    }
    let mut depth = 0;
    for at in memchr::memchr2_iter(b'(', b')', text.as_bytes()) {
        depth += if text.as_bytes()[at] == b'(' { 1 } else { -1 };
        if depth > MAX_DEPTH {
            return Err(Error::malformed(format!("its geometry nests more than {MAX_DEPTH} deep")));
        }
    }
    let invalid = |cause| Error::malformed("its geometry is not valid WKT").caused_by(cause);
    match wkt::Wkt::<f64>::from_str(text) {
        Ok(simple) => add_geometry(builder, &simple),
        // The crate knows only the simple features.
        Err(cause) => {
            curves::parse_text(text).filter(|_| is_text(text)).ok_or_else(|| invalid(cause))?.add(builder)?;
        }
    }
    Ok(())
}

/// Whether text starts as [`read_text`] expects.
pub(crate) fn is_text(text: &str) -> bool {
    let text = without_srid(text);
    let follows = |name: &str| {
        let (start, rest) = text.split_at_checked(name.len()).unwrap_or_default();
        let rest = rest.trim_start_matches([' ', 'Z', 'M', 'z', 'm']);
        start.eq_ignore_ascii_case(name) && (rest.starts_with('(') || rest.eq_ignore_ascii_case("empty"))
    };
    let is_binary = |bytes: Vec<u8>| {
        bytes.len() > 20 && well_known_binary::read(&mut GeometryBuilder::default(), &bytes).is_ok()
    };
    ShapeType::ALL.map(ShapeType::name).into_iter().chain(curves::NAMES.map(|(name, _)| name)).any(follows)
        || from_hexadecimal(text).is_some_and(is_binary)
}

/// The CRS that PostGIS names in front of WKT, or within hexadecimal WKB.
pub(crate) fn text_srid(text: &str) -> Option<u32> {
    let text = text.trim();
    match text.strip_prefix("SRID=") {
        Some(rest) => rest.split_once(';')?.0.parse().ok().filter(|&srid| srid != 0),
        None => well_known_binary::srid(&from_hexadecimal(text.trim_start_matches("\\x").get(..18)?)?),
    }
}

fn without_srid(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix("SRID=").and_then(|rest| rest.split_once(';')).map_or(text, |(_, rest)| rest)
}

fn from_hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digit = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let (pairs, []) = text.trim_start_matches("\\x").as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some(digit(high)? << 4 | digit(low)?)).collect()
}

/// The numbers of each vertex of a point or a path: x, y, and Z and M where `kept` says so.
pub(crate) fn ordinates(shape: Shape<'_>, kept: Zm<bool>) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let Zm { z, m } = shape.zm();
    let optional = [z.filter(|_| kept.z), m.filter(|_| kept.m)];
    shape.vertices().iter().enumerate().map(move |(index, at)| {
        [at.lon, at.lat].into_iter().chain(optional.into_iter().flatten().map(move |values| values[index]))
    })
}

/// Appends a shape as little-endian ISO WKB.
pub(crate) fn write_binary(out: &mut Vec<u8>, shape: Shape<'_>) {
    fn write(out: &mut Vec<u8>, shape: Shape<'_>, kept: Zm<bool>, is_ring: bool) {
        let kind = shape.kind();
        if !is_ring {
            out.push(1);
            out.extend((kind as u32 + 1000 * u32::from(kept.z) + 2000 * u32::from(kept.m)).to_le_bytes());
        }
        if let ShapeType::Point | ShapeType::LineString = kind {
            if kind == ShapeType::LineString {
                out.extend((shape.vertices().len() as u32).to_le_bytes());
            }
            ordinates(shape, kept).flatten().for_each(|value| out.extend(value.to_le_bytes()));
        } else {
            out.extend((shape.parts().count() as u32).to_le_bytes());
            shape.parts().for_each(|part| write(out, part, kept, kind == ShapeType::Polygon));
        }
    }
    write(out, shape, shape.has_zm(), false);
}

pub fn write_text(out: &mut String, shape: Shape<'_>) {
    fn write(out: &mut String, shape: Shape<'_>, kept: Zm<bool>, is_named: bool) {
        if is_named {
            out.extend(shape.kind().name().chars().map(|letter| letter.to_ascii_uppercase()));
            out.push_str([" ", " Z ", " M ", " ZM "][usize::from(kept.z) + 2 * usize::from(kept.m)]);
        }
        out.push('(');
        if let ShapeType::Point | ShapeType::LineString = shape.kind() {
            for vertex in ordinates(shape, kept) {
                vertex.for_each(|value| _ = write!(out, "{value} "));
                out.pop();
                out.push(',');
            }
        }
        for part in shape.parts() {
            write(out, part, kept, shape.kind() == ShapeType::GeometryCollection);
            out.push(',');
        }
        out.pop();
        out.push(')');
    }
    write(out, shape, shape.has_zm(), true);
}

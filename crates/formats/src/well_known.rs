//! Well-known binary and text.

use std::fmt::Write;
use std::str::FromStr;

use geo_traits::{
    CoordTrait, Dimensions, GeometryCollectionTrait, GeometryTrait, GeometryType, LineStringTrait, LineTrait,
    MultiLineStringTrait, MultiPointTrait, MultiPolygonTrait, PointTrait, PolygonTrait, RectTrait,
    TriangleTrait,
};

use super::geometries::{GeometryBuilder, Shape, ShapeType};

/// How deep geometry may nest in text. Parsers recurse.
const MAX_DEPTH: i32 = 64;

pub fn read_binary(builder: &mut GeometryBuilder, bytes: &[u8]) -> Result<(), String> {
    if !bytes.is_empty() {
        let geometry = wkb::reader::read_wkb(bytes);
        add(builder, &geometry.map_err(|cause| format!("its geometry is not valid WKB ({cause})"))?);
    }
    Ok(())
}

/// Also reads what databases print: WKT after `SRID=n;`, and WKB in hexadecimal.
pub fn read_text(builder: &mut GeometryBuilder, text: &str) -> Result<(), String> {
    let text = split_srid(text).1;
    if text.is_empty() {
        return Ok(());
    }
    if let Some(bytes) = from_hexadecimal(text) {
        return read_binary(builder, &bytes);
    }
    let mut depth = 0;
    for at in memchr::memchr2_iter(b'(', b')', text.as_bytes()) {
        depth += if text.as_bytes()[at] == b'(' { 1 } else { -1 };
        if depth > MAX_DEPTH {
            return Err(format!("its geometry nests more than {MAX_DEPTH} deep"));
        }
    }
    let geometry = wkt::Wkt::<f64>::from_str(text);
    add(builder, &geometry.map_err(|cause| format!("its geometry is not valid WKT ({cause})"))?);
    Ok(())
}

/// Whether text starts as [`read_text`] expects.
pub fn is_text(text: &str) -> bool {
    let text = split_srid(text).1;
    let follows = |name: &str| {
        let (start, rest) = text.split_at_checked(name.len()).unwrap_or_default();
        let rest = rest.trim_start_matches([' ', 'Z', 'M', 'z', 'm']);
        start.eq_ignore_ascii_case(name) && (rest.starts_with('(') || rest.eq_ignore_ascii_case("empty"))
    };
    ShapeType::ALL.iter().any(|kind| follows(kind.name()))
        || from_hexadecimal(text)
            .is_some_and(|bytes| bytes.len() > 20 && wkb::reader::read_wkb(&bytes).is_ok())
}

pub fn split_srid(text: &str) -> (Option<&str>, &str) {
    let text = text.trim();
    match text.strip_prefix("SRID=").and_then(|rest| rest.split_once(';')) {
        Some((code, rest)) => (Some(code), rest),
        None => (None, text),
    }
}

fn from_hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digit = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let (pairs, []) = text.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some(digit(high)? << 4 | digit(low)?)).collect()
}

pub fn add(builder: &mut GeometryBuilder, geometry: &impl GeometryTrait<T = f64>) {
    match geometry.as_type() {
        GeometryType::Point(point) => add_point(builder, point),
        GeometryType::LineString(line) => add_path(builder, line.coords()),
        GeometryType::Line(line) => add_path(builder, line.coords().into_iter()),
        GeometryType::Polygon(polygon) => add_polygon(builder, polygon),
        GeometryType::MultiPoint(all) => builder.shape(ShapeType::MultiPoint, |builder| {
            all.points().for_each(|point| add_point(builder, &point));
        }),
        GeometryType::MultiLineString(all) => builder.shape(ShapeType::MultiLineString, |builder| {
            all.line_strings().for_each(|line| add_path(builder, line.coords()));
        }),
        GeometryType::MultiPolygon(all) => builder.shape(ShapeType::MultiPolygon, |builder| {
            all.polygons().for_each(|polygon| add_polygon(builder, &polygon));
        }),
        GeometryType::GeometryCollection(all) => builder.shape(ShapeType::GeometryCollection, |builder| {
            all.geometries().for_each(|member| add(builder, &member));
        }),
        GeometryType::Rect(rect) => {
            add_polygon(builder, &geo_types::Rect::new(rect.min().x_y(), rect.max().x_y()).to_polygon());
        }
        GeometryType::Triangle(triangle) => {
            add_polygon(
                builder,
                &geo_types::Triangle::from(triangle.coords().map(|at| at.x_y())).to_polygon(),
            );
        }
    }
}

fn add_point(builder: &mut GeometryBuilder, point: &impl PointTrait<T = f64>) {
    if let Some(at) = point.coord() {
        builder.point(at.x(), at.y(), extras(&at));
    }
}

fn add_path(builder: &mut GeometryBuilder, path: impl Iterator<Item = impl CoordTrait<T = f64>>) {
    builder.shape(ShapeType::LineString, |builder| {
        path.for_each(|at| builder.vertex(at.x(), at.y(), extras(&at)));
    });
}

fn add_polygon(builder: &mut GeometryBuilder, polygon: &impl PolygonTrait<T = f64>) {
    builder.shape(ShapeType::Polygon, |builder| {
        for ring in polygon.exterior().into_iter().chain(polygon.interiors()) {
            add_path(builder, ring.coords());
        }
    });
}

fn extras(at: &impl CoordTrait<T = f64>) -> [Option<f64>; 2] {
    match at.dim() {
        Dimensions::Xy => [None, None],
        Dimensions::Xym => [None, at.nth(2)],
        _ => [at.nth(2), at.nth(3)],
    }
}

/// The numbers of each vertex of a point or a path: x, y, and Z and M where `kept` says so.
pub fn ordinates(shape: Shape<'_>, kept: [bool; 2]) -> impl Iterator<Item = impl Iterator<Item = f64>> {
    let [z, m] = shape.extras();
    let extras = [z.filter(|_| kept[0]), m.filter(|_| kept[1])];
    shape.vertices().iter().enumerate().map(move |(index, at)| {
        [at.lon, at.lat].into_iter().chain(extras.into_iter().flatten().map(move |values| values[index]))
    })
}

/// Little-endian ISO WKB.
pub fn write_binary(out: &mut Vec<u8>, shape: Shape<'_>) {
    fn write(out: &mut Vec<u8>, shape: Shape<'_>, kept: [bool; 2], is_ring: bool) {
        let kind = shape.kind();
        if !is_ring {
            out.push(1);
            out.extend((kind as u32 + 1000 * u32::from(kept[0]) + 2000 * u32::from(kept[1])).to_le_bytes());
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
    write(out, shape, shape.extras().map(|values| values.is_some()), false);
}

pub fn write_text(out: &mut String, shape: Shape<'_>) {
    fn write(out: &mut String, shape: Shape<'_>, kept: [bool; 2], is_named: bool) {
        if is_named {
            out.extend(shape.kind().name().chars().map(|letter| letter.to_ascii_uppercase()));
            out.push_str([" ", " Z ", " M ", " ZM "][usize::from(kept[0]) + 2 * usize::from(kept[1])]);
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
    write(out, shape, shape.extras().map(|values| values.is_some()), true);
}

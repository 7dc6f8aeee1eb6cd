//! A GeoJSON feature collection, one feature to a line.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::{Field, SchemaRef};
use mapsieve_core::Result;
use serde_json::json;

use super::encoder::Encoder;
use super::rfc7946;
use crate::attributes::{as_json, as_text, holds_json, with_uuids_as_text};
use crate::geometries::Zm;
use crate::{Rows, Shape, ShapeType, well_known};

pub struct GeoJsonEncoder {
    out: BufWriter<File>,
    schema: SchemaRef,
    separator: &'static str,
}

impl GeoJsonEncoder {
    pub fn new(file: File, schema: SchemaRef) -> Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 18, file);
        out.write_all(br#"{"type":"FeatureCollection","features":["#)?;
        Ok(Self { out, schema, separator: "\n" })
    }
}

impl Encoder for GeoJsonEncoder {
    fn write(&mut self, rows: &Rows) -> Result<()> {
        let columns = self.schema.fields().iter().zip(rows.attributes.columns());
        let columns =
            columns.map(|(field, column)| json_values(field, column)).collect::<Result<Vec<_>>>()?;
        let keys: Vec<_> = self.schema.fields().iter().map(|field| json!(field.name()).to_string()).collect();
        let (out, geometries) = (&mut self.out, rfc7946::conforming(&rows.geometries));
        for row in 0..rows.len() {
            let separator = std::mem::replace(&mut self.separator, ",\n");
            write!(out, r#"{separator}{{"type":"Feature","properties":"#)?;
            write_list(out, *b"{}", keys.iter().zip(&columns), |out, (key, column)| {
                write!(out, "{key}:{}", if column.is_null(row) { "null" } else { column.value(row) })
            })?;
            out.write_all(br#","geometry":"#)?;
            match geometries.shape(row) {
                Some(shape) => write_geometry(out, shape)?,
                None => out.write_all(b"null")?,
            }
            out.write_all(b"}")?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.out.write_all(b"\n]}\n")?;
        Ok(self.out.flush()?)
    }
}

fn json_values(field: &Field, column: &ArrayRef) -> Result<StringArray> {
    if !holds_json(field) {
        return as_json(&with_uuids_as_text(field, column));
    }
    // A file may call anything JSON, and what is not must not break out of its value.
    let checked = |text: &str| match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Ok(_) => text.to_string(),
        Err(_) => json!(text).to_string(),
    };
    Ok(as_text(column)?.iter().map(|text| text.map(checked)).collect())
}

fn write_geometry<W: Write>(out: &mut W, shape: Shape<'_>) -> io::Result<()> {
    write!(out, r#"{{"type":"{}","#, shape.kind().name())?;
    if shape.kind() == ShapeType::GeometryCollection {
        out.write_all(br#""geometries":"#)?;
        write_list(out, *b"[]", shape.parts(), write_geometry)?;
    } else {
        out.write_all(br#""coordinates":"#)?;
        write_coordinates(out, shape)?;
    }
    out.write_all(b"}")
}

fn write_coordinates<W: Write>(out: &mut W, shape: Shape<'_>) -> io::Result<()> {
    let position = |out: &mut W, numbers| {
        write_list(out, *b"[]", numbers, |out, number: f64| Ok(serde_json::to_writer(out, &number)?))
    };
    // GeoJSON has no place for M.
    let positions = || well_known::ordinates(shape, Zm { z: true, m: false });
    match shape.kind() {
        ShapeType::Point => positions().try_for_each(|numbers| position(out, numbers)),
        ShapeType::LineString => write_list(out, *b"[]", positions(), position),
        _ => write_list(out, *b"[]", shape.parts(), write_coordinates),
    }
}

fn write_list<W: Write, T>(
    out: &mut W,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    write: impl Fn(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&[open])?;
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(&[close])
}

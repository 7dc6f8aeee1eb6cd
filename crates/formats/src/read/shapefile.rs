//! Shapefiles.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::Path;

use arrow_schema::{Field, Fields};
use mapsieve_core::{Error, Result};
use shapefile::{ReadableShape, Shape};

use super::dbf::Dbf;
use super::shapefile_geometry::add_shape;
use crate::cells::ColumnsBuilder;
use crate::geometries::GeometryBuilder;
use crate::infer::{InferredType, infer_field_types};
use crate::input::{Input, cut_short};
use crate::table::{
    Emit, OpenedTable, PIECE_BYTES, Piece, Pieces, ReadRequest, StatedCrs, Table, TableMetadata,
};

const HEADER_BYTES: u64 = 100;

struct Shapefile {
    shapes: Input,
    index: Option<Input>,
    attributes: Option<Dbf>,
    extent: [f64; 4],
}

/// Where a record lies in the `.shp` file, in the format's 16-bit words.
#[derive(Clone, Copy)]
struct Record {
    start: u32,
    content_words: u32,
}

pub fn open(shapes: Input) -> Result<OpenedTable> {
    let path = shapes.path().map(Path::to_owned);
    let path = path
        .ok_or_else(|| Error::malformed("a Shapefile is read only from its files, or from a zip of them"))?;
    assemble(shapes, &mut |extension| {
        let paths =
            [extension.into(), extension.to_ascii_uppercase()].map(|ending| path.with_extension(ending));
        paths.iter().find(|path| path.is_file()).map(|path| Input::file(path)).transpose()
    })
}

/// Opens a Shapefile whose other files `sibling` gives by their extensions.
pub fn assemble(
    shapes: Input,
    sibling: &mut dyn FnMut(&str) -> Result<Option<Input>>,
) -> Result<OpenedTable> {
    let header = shapefile::header::Header::read_from(&mut &shapes.read(0, HEADER_BYTES)?[..]);
    let header =
        header.map_err(|cause| Error::malformed("its Shapefile header is damaged").caused_by(cause))?;
    if 2 * u64::from(header.file_length as u32) > shapes.length() {
        return Err(cut_short());
    }
    let mut text = |extension| -> Result<String> {
        let mut bytes = Vec::new();
        if let Some(input) = sibling(extension)? {
            bytes = input.head(1 << 16)?;
        }
        Ok(String::from_utf8_lossy(&bytes).trim().into())
    };
    let (crs, code_page) = (text("prj")?, text("cpg")?);
    let attributes = sibling("dbf")?
        .map(|input| Dbf::open(&input.with_encoding(shapes.encoding()), &code_page))
        .transpose()?;
    let index = sibling("shx")?;
    let note = match &attributes {
        None => Some("it has no .dbf file beside it, and so no attributes".into()),
        Some(dbf) if dbf.left_out.is_empty() => None,
        Some(dbf) => Some(format!("its memo and FoxPro columns are not read: {}", dbf.left_out.join(", "))),
    };
    let columns = attributes.iter().flat_map(|dbf| &dbf.columns);
    let metadata = TableMetadata {
        rows: attributes.as_ref().map(|dbf| dbf.rows),
        crs: if crs.is_empty() { StatedCrs::Unknown } else { StatedCrs::Stated(crs) },
        column_names: columns.map(|column| column.name.clone()).collect(),
        notes: note.into_iter().collect(),
        remarks: attributes.as_ref().map(|dbf| dbf.remarks.clone()).unwrap_or_default(),
        ..Default::default()
    };
    let extent = [header.bbox.min.x, header.bbox.min.y, header.bbox.max.x, header.bbox.max.y];
    Ok(OpenedTable { table: Box::new(Shapefile { shapes, index, attributes, extent }), metadata })
}

impl Table for Shapefile {
    fn fields(&self) -> Result<Vec<Field>> {
        let fields =
            self.attributes.iter().flat_map(|dbf| &dbf.columns).map(super::dbf::Column::field).collect();
        infer_field_types(self, fields, |text| InferredType::of(text).into())
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let records = self.records()?;
        let total = records.len();
        if let Some(dbf) = self.attributes.as_ref().filter(|dbf| dbf.rows != total as u64) {
            let message = format!("it has {total} shapes, but its .dbf file has {} rows", dbf.rows);
            return Err(Error::malformed(message));
        } else if !request.wants(self.extent, false) {
            return Ok(Piece::unread(total as u64, 1.0).alone());
        }
        let (record_bytes, mut first) = (self.attributes.as_ref().map_or(0, |dbf| dbf.record_bytes), 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let mut bytes = 0;
            let fits = |record: &&Record| {
                let is_within_limit = bytes < 2 * PIECE_BYTES;
                bytes += 8 + 2 * record.content_words as usize + record_bytes;
                is_within_limit
            };
            let taken: Vec<_> = records[first..].iter().take_while(fits).copied().collect();
            let (rows, fields) = (first as u64..(first + taken.len()) as u64, request.fields.clone());
            first += taken.len();
            (!taken.is_empty()).then(|| {
                // Rows that are marked as deleted are left out, so the number of rows is not known yet.
                Ok(Piece::new(None, first as f64 / total as f64, move |emit| {
                    self.decode(&taken, rows, &fields, emit)
                }))
            })
        })))
    }
}

impl Shapefile {
    /// Lists the records from the `.shx` index, or else by walking through the `.shp` file.
    fn records(&self) -> Result<Vec<Record>> {
        let parse = |entry: u64| Record { start: (entry >> 32) as u32, content_words: entry as u32 };
        if let Some(index) = &self.index {
            let entries = index.read(HEADER_BYTES, index.length().saturating_sub(HEADER_BYTES))?;
            let (entries, _) = entries.as_chunks();
            return Ok(entries.iter().copied().map(u64::from_be_bytes).map(parse).collect());
        }
        let (mut reader, mut records, mut at) = (self.shapes.reader()?, Vec::new(), HEADER_BYTES);
        reader.seek_relative(at as i64)?;
        while at + 8 <= self.shapes.length() {
            let mut header = [0; 8];
            reader.read_exact(&mut header)?;
            let words = u64::from_be_bytes(header) as u32;
            records.push(Record { start: (at / 2) as u32, content_words: words });
            reader.seek_relative(2 * i64::from(words))?;
            at += 8 + 2 * u64::from(words);
        }
        Ok(records)
    }

    fn decode(&self, records: &[Record], rows: Range<u64>, fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(fields));
        let mut is_deleted = vec![false; records.len()];
        if let Some(dbf) = &self.attributes {
            let find = |field: &std::sync::Arc<Field>| {
                dbf.columns.iter().find(|column| column.name == *field.name())
            };
            let (wanted, bytes): (Vec<_>, _) = (fields.iter().filter_map(find).collect(), dbf.records(rows)?);
            is_deleted = bytes.chunks(dbf.record_bytes).map(|record| record[0] == b'*').collect();
            for (row, record) in bytes.chunks(dbf.record_bytes).filter(|record| record[0] != b'*').enumerate()
            {
                dbf.check_text(record);
                for (index, column) in wanted.iter().enumerate() {
                    columns.set(row, index, column.cell(record, dbf));
                }
            }
        }
        let (mut reader, mut at, mut content) = (self.shapes.reader()?, 0, Vec::new());
        for (record, _) in records.iter().zip(is_deleted).filter(|&(_, is_deleted)| !is_deleted) {
            let (start, length) = (2 * i64::from(record.start) + 8, 2 * i64::from(record.content_words));
            if (start + length) as u64 > self.shapes.length() {
                return Err(cut_short());
            }
            reader.seek_relative(start - at)?;
            content.resize(length as usize, 0);
            reader.read_exact(&mut content)?;
            at = start + length;
            let shape = Shape::read_from(&mut Cursor::new(&content), length as i32)
                .map_err(|cause| Error::malformed("its shape is damaged").caused_by(cause));
            geometries.try_row(|builder| shape.map(|shape| add_shape(builder, &shape)));
        }
        let geometries = geometries.finish();
        let columns = columns.finish(geometries.len())?;
        emit(geometries, columns)
    }
}

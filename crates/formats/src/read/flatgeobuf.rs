//! FlatGeobuf, on disk or over HTTP.
//!
//! The crate's own reader takes one feature at a time, so this uses its tables to decode many at once.

use std::ops::Range;

use arrow_schema::{DataType, Field, Fields};
use flatgeobuf::packed_r_tree::NodeItem;
use flatgeobuf::{
    ColumnType, Geometry, GeometryType, size_prefixed_root_as_feature, size_prefixed_root_as_header,
};
use mapsieve_core::{Error, Result};

use crate::ShapeType;
use crate::attributes::{json_field, unique_names};
use crate::cells::{Cell, ColumnsBuilder};
use crate::curves::{self, Curved};
use crate::geometries::{GeometryBuilder, Vertex, Zm};
use crate::infer::{Guess, infer_field_types};
use crate::input::{Input, cut_short};
use crate::table::{
    Emit, MAX_ROW_BYTES, OpenedTable, PIECE_BYTES, Piece, Pieces, ReadRequest, StatedCrs, Table,
    TableMetadata, pieces_from,
};

const NODE_BYTES: u64 = 40;

/// Runs of nodes or features that lie no further apart are read as one.
const MAX_GAP: u64 = 128;

struct FlatGeobuf {
    input: Input,
    column_names: Vec<String>,
    column_types: Vec<ColumnType>,
    kind: GeometryType,
    has: Zm<bool>,
    /// The number of features, or 0 if the header does not state it.
    rows: u64,
    extent: Option<[f64; 4]>,
    index: Index,
}

/// A packed Hilbert R-tree, which has no levels if the file has no index.
struct Index {
    start: u64,
    fan_out: u64,
    /// The number of nodes in each level, from the root down.
    levels: Vec<u64>,
}

/// Consecutive features.
#[derive(Default)]
struct Span {
    rows: Range<u64>,
    bytes: Range<u64>,
}

pub fn open(input: Input) -> Result<OpenedTable> {
    let length = 4 + length_at(&input.read(8, 4)?, 0).ok_or_else(cut_short)?;
    let bytes = input.read(8, length as u64)?;
    let header = size_prefixed_root_as_header(&bytes)
        .map_err(|cause| Error::malformed("its FlatGeobuf header is damaged").caused_by(cause.to_string()))?;
    let (rows, fan_out) = (header.features_count(), u64::from(header.index_node_size()));
    if rows > input.length() / 4 {
        return Err(cut_short());
    }
    let mut levels = Vec::new();
    if rows > 0 && fan_out > 1 {
        levels.push(rows);
        while levels.len() == 1 || levels[0] > 1 {
            levels.insert(0, levels[0].div_ceil(fan_out));
        }
    }
    let columns = header.columns().unwrap_or_default();
    let column_names = unique_names(columns.iter().map(|column| column.name()));
    let crs = header.crs().and_then(|crs| {
        let is_epsg = crs.org().is_none_or(|authority| authority.eq_ignore_ascii_case("EPSG"));
        let code = (crs.code() > 0).then(|| crs.code().to_string());
        let known = code.clone().filter(|code| is_epsg && code.parse::<mapsieve_geo::Crs>().is_ok());
        known.or(crs.wkt().or(crs.code_string()).map(String::from)).or(code)
    });
    let metadata = TableMetadata {
        name: header.name().filter(|name| !name.is_empty()).map(String::from),
        rows: (rows > 0).then_some(rows),
        crs: crs.map_or(StatedCrs::Unknown, StatedCrs::Stated),
        column_names: column_names.clone(),
        ..Default::default()
    };
    let table = FlatGeobuf {
        input,
        column_names,
        column_types: columns.iter().map(|column| column.type_()).collect(),
        kind: header.geometry_type(),
        has: Zm { z: header.has_z(), m: header.has_m() },
        rows,
        extent: header.envelope().and_then(|edges| edges.iter().collect::<Vec<_>>().try_into().ok()),
        index: Index { start: 8 + length as u64, fan_out, levels },
    };
    Ok(OpenedTable { table: Box::new(table), metadata })
}

fn length_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

impl Index {
    fn end(&self) -> u64 {
        self.start + NODE_BYTES * self.levels.iter().sum::<u64>()
    }

    fn nodes(&self, input: &Input, level: usize, run: Range<u64>) -> Result<Vec<NodeItem>> {
        let first = self.levels[..level].iter().sum::<u64>() + run.start;
        let bytes = input.read(self.start + NODE_BYTES * first, NODE_BYTES * (run.end - run.start))?;
        bytes
            .chunks(NODE_BYTES as usize)
            .map(|node| NodeItem::from_reader(node).map_err(Error::malformed))
            .collect()
    }

    /// Finds spans of features that include all that the request wants.
    fn search(&self, input: &Input, request: &ReadRequest) -> Result<Vec<Span>> {
        let is_wanted =
            |node: &NodeItem| request.wants([node.min_x, node.min_y, node.max_x, node.max_y], false);
        let leaves = self.levels.len() - 1;
        let mut runs = Vec::from_iter(Some(0..1));
        for level in 0..leaves {
            for run in std::mem::take(&mut runs) {
                let nodes = (run.start..).zip(self.nodes(input, level, run)?);
                for (at, _) in nodes.filter(|(_, node)| is_wanted(node)) {
                    let children = at * self.fan_out..((at + 1) * self.fan_out).min(self.levels[level + 1]);
                    match runs.last_mut() {
                        Some(last) if children.start <= last.end + MAX_GAP => last.end = children.end,
                        _ => runs.push(children),
                    }
                }
            }
        }
        let offset = |row: u64| match row {
            _ if row == self.levels[leaves] => Ok(input.length()),
            _ => {
                self.nodes(input, leaves, row..row + 1).map(|leaf| self.end().saturating_add(leaf[0].offset))
            }
        };
        runs.into_iter()
            .map(|rows| Ok(Span { bytes: offset(rows.start)?..offset(rows.end)?, rows }))
            .collect()
    }
}

impl Table for FlatGeobuf {
    fn fields(&self) -> Result<Vec<Field>> {
        let field = |(name, stored): (&String, &ColumnType)| {
            let kind = match *stored {
                ColumnType::Bool => DataType::Boolean,
                ColumnType::Byte => DataType::Int8,
                ColumnType::UByte => DataType::UInt8,
                ColumnType::Short => DataType::Int16,
                ColumnType::UShort => DataType::UInt16,
                ColumnType::Int => DataType::Int32,
                ColumnType::UInt => DataType::UInt32,
                ColumnType::Long => DataType::Int64,
                ColumnType::ULong => DataType::UInt64,
                ColumnType::Float => DataType::Float32,
                ColumnType::Double => DataType::Float64,
                ColumnType::Binary => DataType::Binary,
                ColumnType::Json => return json_field(name),
                // Dates, local times and zoned ones all go by this type. A remote file is not fetched to tell.
                ColumnType::DateTime if !self.input.is_remote() => DataType::Null,
                _ => DataType::Utf8,
            };
            Field::new(name, kind, true)
        };
        let fields = self.column_names.iter().zip(&self.column_types).map(field).collect();
        infer_field_types(self, fields, Guess::of_string)
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let length = self.input.length();
        let mut runs = if self.rows > 0 && self.extent.is_some_and(|extent| !request.wants(extent, false)) {
            Vec::new()
        } else if request.window.is_some() && !self.index.levels.is_empty() {
            self.index.search(&self.input, &request)?
        } else {
            vec![Span { rows: 0..self.rows, bytes: self.index.end()..length }]
        };
        runs.push(Span { rows: self.rows..self.rows, bytes: length..length });
        runs.reverse();
        // The part of the current run that has not been cut into pieces yet.
        let mut rest = Span::default();
        Ok(pieces_from(move || {
            if rest.bytes.is_empty() {
                if !rest.rows.is_empty() || rest.bytes.start > length {
                    return Err(cut_short());
                }
                let Some(next) = runs.pop() else { return Ok(None) };
                let unread = next.rows.start.saturating_sub(rest.rows.start);
                rest = next;
                return Ok(Some(Piece::unread(unread, rest.bytes.start as f64 / length as f64)));
            }
            let (block, rows) = self.whole_features(&rest.bytes)?;
            rest.rows.start += rows;
            rest.bytes.start += block.len() as u64;
            let (fields, progress) = (request.fields.clone(), rest.bytes.start as f64 / length as f64);
            Ok(Some(Piece::new(Some(rows), progress, move |emit| self.decode(&block, &fields, emit))))
        }))
    }
}

impl FlatGeobuf {
    /// Reads the first few whole features in `bytes`. Returns their bytes and their number.
    fn whole_features(&self, bytes: &Range<u64>) -> Result<(Vec<u8>, u64)> {
        let mut block = self.input.read(bytes.start, (bytes.end - bytes.start).min(PIECE_BYTES as u64))?;
        let first = 4 + length_at(&block, 0).ok_or_else(cut_short)?;
        if first > MAX_ROW_BYTES {
            return Err(Error::malformed("a feature is damaged, or longer than 256 MiB"));
        } else if first > block.len() {
            block = self.input.read(bytes.start, first as u64)?;
        }
        let (mut end, mut rows) = (0, 0);
        while let Some(length) = length_at(&block, end).filter(|length| end + 4 + length <= block.len()) {
            (end, rows) = (end + 4 + length, rows + 1);
        }
        block.truncate(end);
        Ok((block, rows))
    }

    fn decode(&self, mut block: &[u8], fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let wanted: Vec<_> =
            self.column_names.iter().map(|name| fields.find(name).map(|(column, _)| column)).collect();
        let (mut geometries, mut columns, mut rows) =
            (GeometryBuilder::default(), ColumnsBuilder::new(fields), 0);
        while let Some((bytes, rest)) = length_at(block, 0).map(|length| block.split_at(4 + length)) {
            geometries.try_row(|builder| {
                let feature = size_prefixed_root_as_feature(bytes)
                    .map_err(|_| Error::malformed("its bytes are damaged"))?;
                let mut properties =
                    feature.properties().filter(|_| !fields.is_empty()).map_or(&[][..], |list| list.bytes());
                while properties.len() > 1 {
                    let damaged = || Error::malformed("its properties are damaged");
                    let (index, cell) = self.property(&mut properties).ok_or_else(damaged)?;
                    if let Some(column) = wanted[index] {
                        columns.set(rows, column, cell);
                    }
                }
                feature.geometry().map_or(Ok(()), |geometry| self.add(builder, geometry, self.kind))
            });
            (block, rows) = (rest, rows + 1);
        }
        emit(geometries.finish(), columns.finish(rows)?)
    }

    /// Takes a property off the front of `bytes`. Returns its column's index and its value.
    fn property<'a>(&self, bytes: &mut &'a [u8]) -> Option<(usize, Cell<'a>)> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }
        let index = usize::from(u16::from_le_bytes(take(bytes)?));
        let cell = match *self.column_types.get(index)? {
            ColumnType::Bool => Cell::Boolean(take(bytes)? != [0]),
            ColumnType::Byte => Cell::Integer(i8::from_le_bytes(take(bytes)?).into()),
            ColumnType::UByte => Cell::Integer(u8::from_le_bytes(take(bytes)?).into()),
            ColumnType::Short => Cell::Integer(i16::from_le_bytes(take(bytes)?).into()),
            ColumnType::UShort => Cell::Integer(u16::from_le_bytes(take(bytes)?).into()),
            ColumnType::Int => Cell::Integer(i32::from_le_bytes(take(bytes)?).into()),
            ColumnType::UInt => Cell::Integer(u32::from_le_bytes(take(bytes)?).into()),
            ColumnType::Long => Cell::Integer(i64::from_le_bytes(take(bytes)?)),
            ColumnType::ULong => Cell::Unsigned(u64::from_le_bytes(take(bytes)?)),
            ColumnType::Float => Cell::Float(f32::from_le_bytes(take(bytes)?).into()),
            ColumnType::Double => Cell::Float(f64::from_le_bytes(take(bytes)?)),
            _ => {
                let length = u32::from_le_bytes(take(bytes)?) as usize;
                Cell::Bytes(bytes.split_off(..length)?)
            }
        };
        Some((index, cell))
    }

    /// Returns a function that gives the vertex at an index.
    fn vertex_at<'a>(&self, geometry: Geometry<'a>) -> impl Fn(usize) -> Vertex + Copy + use<'a> {
        let xy = geometry.xy().unwrap_or_default();
        let zm = Zm { z: geometry.z().filter(|_| self.has.z), m: geometry.m().filter(|_| self.has.m) };
        let zm = zm.map(|values| values.filter(|values| values.len() == xy.len() / 2));
        move |at| {
            let Zm { z, m } = zm.map(|values| Some(values?.get(at)));
            Vertex { x: xy.get(2 * at), y: xy.get(2 * at + 1), z, m }
        }
    }

    fn curved(&self, geometry: Geometry<'_>, code: u32) -> Curved {
        let (count, vertex) = (geometry.xy().unwrap_or_default().len() / 2, self.vertex_at(geometry));
        let mut curved = Curved { code, ..Default::default() };
        if let curves::LINE | curves::ARCS = code {
            curved.vertices.extend((0..count).map(vertex));
            return curved;
        }
        let mut start = 0;
        for end in
            geometry.ends().unwrap_or_default().iter().map(|end| count.min(end as usize)).chain([count])
        {
            let ring = Curved::line((start..end).map(vertex).collect());
            // A TIN lists the rings of its triangles.
            let is_ring = curves::usual_part(code) == curves::LINE;
            let part = if is_ring {
                ring
            } else {
                Curved { code: curves::POLYGON, parts: vec![ring], ..Default::default() }
            };
            curved.parts.extend((start < end).then_some(part));
            start = start.max(end);
        }
        for part in geometry.parts().unwrap_or_default() {
            let stated = Some(u32::from(part.type_().0)).filter(|&code| code != 0);
            curved.parts.push(self.curved(part, stated.unwrap_or(curves::usual_part(code))));
        }
        curved
    }

    /// Adds a geometry. `known` is the type that the header or the enclosing geometry prescribes.
    fn add(&self, builder: &mut GeometryBuilder, geometry: Geometry<'_>, known: GeometryType) -> Result<()> {
        let stored = if known == GeometryType::Unknown { geometry.type_() } else { known };
        let (xy, ends) = (geometry.xy().unwrap_or_default(), geometry.ends().unwrap_or_default());
        let kind = match ShapeType::ALL.into_iter().find(|&kind| kind as u8 == stored.0) {
            Some(kind) => kind,
            None if stored == GeometryType::Unknown && xy.is_empty() => return Ok(()),
            None => return self.curved(geometry, stored.0.into()).add(builder),
        };
        let (count, vertex) = (xy.len() / 2, self.vertex_at(geometry));
        let points =
            |builder: &mut GeometryBuilder, run: Range<usize>| run.for_each(|at| builder.point(vertex(at)));
        match kind {
            ShapeType::Point => points(builder, 0..count.min(1)),
            ShapeType::LineString => builder.path((0..count).map(vertex)),
            ShapeType::MultiPoint => builder.shape(kind, |builder| points(builder, 0..count)),
            ShapeType::Polygon | ShapeType::MultiLineString => builder.shape(kind, |builder| {
                let mut start = 0;
                for end in ends.iter().map(|end| count.min(end as usize)).chain([count]) {
                    builder.path((start..end).map(vertex));
                    start = start.max(end);
                }
            }),
            ShapeType::MultiPolygon | ShapeType::GeometryCollection => {
                let known = GeometryType(kind.part().map_or(0, |part| part as u8));
                let parts = geometry.parts().unwrap_or_default();
                builder.shape(kind, |builder| {
                    parts.iter().try_for_each(|part| self.add(builder, part, known))
                })?;
            }
        }
        Ok(())
    }
}

//! FlatGeobuf without a spatial index, which would reorder the rows.
//!
//! The crate's own writer has no way to write a row without geometry, so this uses its tables.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, SchemaRef};
use flatbuffers::{FlatBufferBuilder, WIPOffset};
use flatgeobuf::{
    Column, ColumnArgs, ColumnType, Crs, CrsArgs, Feature, FeatureArgs, Geometry, GeometryArgs, GeometryType,
    Header, HeaderArgs,
};
use mapsieve_core::{Error, Result};

use super::encoder::Encoder;
use crate::attributes::{as_text, holds_json, holds_uuids, value_type, with_uuids_as_text};
use crate::geometries::Zm;
use crate::{Rows, Shape, ShapeType};

pub struct FlatGeobufEncoder {
    out: BufWriter<File>,
    name: String,
    schema: SchemaRef,
    features: u64,
    /// The type that all geometries so far share. It is `Unknown` if they differ, and `None` before the first.
    common_type: Option<GeometryType>,
    /// Whether all geometries so far have Z and M.
    common_zm: Zm<bool>,
}

impl FlatGeobufEncoder {
    pub fn new(file: File, name: &str, schema: SchemaRef) -> Result<Self> {
        if schema.fields().len() > usize::from(u16::MAX) {
            return Err(Error::io("FlatGeobuf holds at most 65,535 columns"));
        }
        let out = BufWriter::with_capacity(1 << 18, file);
        let mut encoder =
            Self { out, name: name.into(), schema, features: 0, common_type: None, common_zm: Zm::default() };
        encoder.write_header()?;
        Ok(encoder)
    }

    fn write_header(&mut self) -> Result<()> {
        let mut buffer = FlatBufferBuilder::new();
        // Keeps the length the same, so that the final header can overwrite the first.
        buffer.force_defaults(true);
        let mut columns = Vec::new();
        for field in self.schema.fields() {
            let name = Some(buffer.create_string(field.name()));
            let column = ColumnArgs { name, type_: column_type(field), ..Default::default() };
            columns.push(Column::create(&mut buffer, &column));
        }
        let crs = CrsArgs { org: Some(buffer.create_string("EPSG")), code: 4326, ..Default::default() };

        let header = HeaderArgs {
            name: Some(buffer.create_string(&self.name)),
            columns: Some(buffer.create_vector(&columns)),
            crs: Some(Crs::create(&mut buffer, &crs)),
            features_count: self.features,
            index_node_size: 0,
            geometry_type: self.common_type.unwrap_or_default(),
            has_z: self.common_zm.z,
            has_m: self.common_zm.m,
            ..Default::default()
        };
        let header = Header::create(&mut buffer, &header);
        buffer.finish_size_prefixed(header, None);
        self.out.write_all(b"fgb\x03fgb\0")?;
        Ok(self.out.write_all(buffer.finished_data())?)
    }
}

impl Encoder for FlatGeobufEncoder {
    fn write(&mut self, rows: &Rows) -> Result<()> {
        let columns = self.schema.fields().iter().zip(rows.attributes.columns());
        let columns = columns.map(|(field, column)| stored(field, column)).collect::<Result<Vec<_>>>()?;
        let data: Vec<_> = columns.iter().map(Array::to_data).collect();
        let (mut buffer, mut properties) = (FlatBufferBuilder::new(), Vec::new());
        for row in 0..rows.len() {
            properties.clear();
            for (index, column) in columns.iter().enumerate().filter(|(_, column)| column.is_valid(row)) {
                properties.extend((index as u16).to_le_bytes());
                if let Some(width) = column.data_type().primitive_width() {
                    properties
                        .extend(&data[index].buffers()[0][(data[index].offset() + row) * width..][..width]);
                } else {
                    let bytes = column.as_binary::<i32>().value(row);
                    properties.extend((bytes.len() as u32).to_le_bytes());
                    properties.extend(bytes);
                }
            }
            let shape = rows.geometries.shape(row);
            if let Some(shape) = shape {
                let (kind, has) = (GeometryType(shape.kind() as u8), shape.has_zm());
                let common = if self.common_type.is_some() { self.common_zm } else { has };
                self.common_zm = Zm { z: common.z && has.z, m: common.m && has.m };
                let is_uniform = self.common_type.is_none_or(|common| common == kind);
                self.common_type = Some(if is_uniform { kind } else { GeometryType::Unknown });
            }
            buffer.reset();
            let feature = FeatureArgs {
                geometry: shape.map(|shape| geometry(&mut buffer, shape)),
                properties: Some(buffer.create_vector(&properties)),
                columns: None,
            };
            let feature = Feature::create(&mut buffer, &feature);
            buffer.finish_size_prefixed(feature, None);
            self.out.write_all(buffer.finished_data())?;
            self.features += 1;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.out.rewind()?;
        self.write_header()?;
        Ok(self.out.flush()?)
    }
}

fn column_type(field: &Field) -> ColumnType {
    let kind = value_type(field.data_type());
    match kind {
        DataType::Boolean => ColumnType::Bool,
        DataType::Int8 => ColumnType::Byte,
        DataType::UInt8 => ColumnType::UByte,
        DataType::Int16 => ColumnType::Short,
        DataType::UInt16 => ColumnType::UShort,
        DataType::Int32 => ColumnType::Int,
        DataType::UInt32 => ColumnType::UInt,
        DataType::Int64 => ColumnType::Long,
        DataType::UInt64 => ColumnType::ULong,
        DataType::Float16 | DataType::Float32 => ColumnType::Float,
        DataType::Float64 => ColumnType::Double,
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => ColumnType::DateTime,
        _ if kind.is_binary() && !holds_uuids(field) => ColumnType::Binary,
        _ if kind.is_nested() || holds_json(field) => ColumnType::Json,
        _ => ColumnType::String,
    }
}

/// Casts a column to the Arrow type whose bytes the file stores.
fn stored(field: &Field, column: &ArrayRef) -> Result<ArrayRef> {
    match column_type(field) {
        ColumnType::Bool => cast(column, &DataType::UInt8),
        ColumnType::Float => cast(column, &DataType::Float32),
        ColumnType::Binary => cast(column, &DataType::Binary),
        ColumnType::DateTime | ColumnType::Json | ColumnType::String => {
            cast(&as_text(&with_uuids_as_text(field, column))?, &DataType::Binary)
        }
        _ => cast(column, value_type(field.data_type())),
    }
    .map_err(Error::malformed)
}

fn geometry<'a>(buffer: &mut FlatBufferBuilder<'a>, shape: Shape<'_>) -> WIPOffset<Geometry<'a>> {
    let mut table = GeometryArgs { type_: GeometryType(shape.kind() as u8), ..Default::default() };
    if let ShapeType::MultiPolygon | ShapeType::GeometryCollection = shape.kind() {
        let parts: Vec<_> = shape.parts().map(|part| geometry(buffer, part)).collect();
        table.parts = Some(buffer.create_vector(&parts));
        return Geometry::create(buffer, &table);
    }
    let xy: Vec<_> = shape.vertices().iter().flat_map(|at| [at.lon, at.lat]).collect();
    table.xy = Some(buffer.create_vector(&xy));
    Zm { z: table.z, m: table.m } =
        shape.zm().map(|values| values.map(|values| buffer.create_vector(values)));
    if let ShapeType::Polygon | ShapeType::MultiLineString = shape.kind() {
        let ends = shape.parts().scan(0, |end, part| {
            *end += part.vertices().len() as u32;
            Some(*end)
        });
        table.ends = Some(buffer.create_vector(&ends.collect::<Vec<_>>()));
    }
    Geometry::create(buffer, &table)
}

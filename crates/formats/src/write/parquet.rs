//! GeoParquet 1.1: WKB, with a bbox covering.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{ArrayRef, Float64Array, StructArray};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use mapsieve_core::{Error, Result};
use mapsieve_geo::{Bounds, Extent, Rect};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use serde_json::{Value, json};

use super::encoder::Encoder;
use super::parquet_groups::GroupWriter;
use crate::attributes::added_name;
use crate::geometries::Zm;
use crate::infer::Guess;
use crate::{Rows, well_known};

/// The metadata key under which a sorted file describes its order.
pub const ORDER_KEY: &str = "mapsieve:order";

const EDGES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// The value of [`ORDER_KEY`]. Keys interleave all 32 bits of both coordinates, so their extent is the whole map.
pub fn morton_order() -> Value {
    let extent = Rect::WORLD;
    json!({"curve": "morton", "key_bits": 64, "space": "web-mercator-u32", "extent": [extent.min, extent.max]})
}

/// What a Parquet file is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Export,
    /// Its metadata says that its rows are in Morton order.
    Sorted,
    /// It stands in for its source, so it keeps how numbers were spelled there.
    Copy,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GeometryType {
    name: &'static str,
    has: Zm<bool>,
}

pub struct ParquetEncoder {
    writer: GroupWriter,
    is_sorted: bool,
    geometry_name: String,
    covering_name: String,
    extent: Option<Extent>,
    types: BTreeSet<GeometryType>,
}

impl ParquetEncoder {
    pub fn new(file: File, attributes: &Schema, purpose: Purpose) -> Result<Self> {
        let [geometry_name, covering_name] = ["geometry", "bbox"].map(|name| added_name(name, attributes));
        let kept = |field: &FieldRef| match purpose {
            Purpose::Copy if Guess::has_decimals(field) => field.clone(),
            _ => Guess::removed_from(field).into(),
        };
        let (mut fields, is_sorted) =
            (attributes.fields().iter().map(kept).collect::<Vec<_>>(), purpose == Purpose::Sorted);
        fields.push(Field::new(&geometry_name, DataType::Binary, true).into());
        fields.push(Field::new_struct(&covering_name, edge_fields(), true).into());
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_column_dictionary_enabled(geometry_name.as_str().into(), false);
        for edge in EDGES {
            let path = ColumnPath::new(vec![covering_name.clone(), edge.into()]);
            properties = properties.set_column_dictionary_enabled(path, false);
        }
        let writer = GroupWriter::new(file, &fields, properties.build())?;
        Ok(Self { writer, is_sorted, geometry_name, covering_name, extent: None, types: BTreeSet::new() })
    }
}

/// The box to store. A reader may take an edge across 180° either way round, so then it spans all longitudes.
fn stored_box(extent: Extent) -> [f64; 4] {
    if extent.has_crossing() {
        Bounds { west: -180.0, east: 180.0, ..extent.narrowest() }
    } else {
        extent.as_written()
    }
    .to_array()
}

fn edge_fields() -> Fields {
    EDGES.into_iter().map(|edge| Field::new(edge, DataType::Float64, false)).collect()
}

impl Encoder for ParquetEncoder {
    fn write(&mut self, rows: &Rows) -> Result<()> {
        let (mut geometry, mut bytes, mut boxes) = (BinaryBuilder::new(), Vec::new(), Vec::new());
        for shape in (0..rows.len()).map(|row| rows.geometries.shape(row)) {
            let extent = shape.map(|shape| {
                bytes.clear();
                well_known::write_binary(&mut bytes, shape);
                self.types.insert(GeometryType { name: shape.kind().name(), has: shape.has_zm() });
                shape.extent()
            });
            geometry.append_option(shape.map(|_| &bytes));
            self.extent = self.extent.into_iter().chain(extent).reduce(Extent::union);
            boxes.push(extent.map(stored_box));
        }
        let edge = |edge: usize| -> ArrayRef {
            Arc::new(Float64Array::from_iter_values(
                boxes.iter().map(|edges| edges.unwrap_or_default()[edge]),
            ))
        };
        let present = boxes.iter().map(Option::is_some).collect();
        let covering = StructArray::try_new(edge_fields(), (0..4).map(edge).collect(), Some(present));
        let mut columns = rows.attributes.columns().to_vec();
        columns.extend([Arc::new(geometry.finish()) as ArrayRef, Arc::new(covering.map_err(Error::io)?)]);
        self.writer.write(&columns, rows.len())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let (geometry, covering) = (&self.geometry_name, &self.covering_name);
        // GeoParquet 1.1 has no names for measured types; an empty list says that any type may occur.
        let is_measured = self.types.iter().any(|kind| kind.has.m);
        let types = self.types.iter().filter(|_| !is_measured);
        let types: Vec<_> =
            types.map(|kind| format!("{}{}", kind.name, if kind.has.z { " Z" } else { "" })).collect();
        let paths: Value = EDGES.into_iter().map(|edge| (edge, json!([covering, edge]))).collect();
        let mut column = json!({"encoding": "WKB", "geometry_types": types, "covering": {"bbox": paths}});
        if let Some(extent) = self.extent {
            column["bbox"] = json!(stored_box(extent));
        }
        let geo = json!({"version": "1.1.0", "primary_column": geometry, "columns": {geometry: column}});
        let order = self.is_sorted.then(|| (ORDER_KEY.into(), morton_order().to_string()));
        self.writer.finish(order.into_iter().chain([("geo".into(), geo.to_string())]).collect())
    }
}

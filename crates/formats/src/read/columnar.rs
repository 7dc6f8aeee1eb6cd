//! What Parquet and Arrow share: finding the geometry among typed columns.

use std::collections::HashMap;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Fields, Schema};
use mapsieve_core::{Error, Result};
use mapsieve_geo::LonLat;
use mapsieve_io::SourceOptions;
use serde_json::Value;

use super::geoarrow::{self, Encoding};
use super::geometry_text::PairOrder;
use crate::attributes::{holds_json, holds_uuids, json_field, unique_names, value_bytes, value_type};
use crate::infer::Guess;
use crate::locate::{self, ColumnContent, Location};
use crate::table::{Emit, RUN_BYTES, RUN_ROWS, ReadRequest, StatedCrs, TableMetadata};
use crate::{Geometries, h3};

/// What a file says about one of its geometry columns.
pub struct GeometryMetadata {
    pub encoding: String,
    pub crs: StatedCrs,
    pub is_spherical: bool,
}

impl GeometryMetadata {
    /// Reads a column's entry in GeoParquet's metadata, or else its GeoArrow extension type.
    pub fn of(field: &Field, geo: &Value) -> Option<Self> {
        let read = |encoding: &str, column_json: &Value, absent: StatedCrs| Self {
            encoding: encoding.into(),
            crs: match column_json.get("crs") {
                None => absent,
                Some(Value::Null) => StatedCrs::Unknown,
                Some(Value::String(text)) => StatedCrs::Stated(text.clone()),
                Some(projjson) => StatedCrs::Stated(projjson.to_string()),
            },
            is_spherical: column_json["edges"].as_str().is_some_and(|edges| edges != "planar"),
        };
        if let Some(column_json) = geo["columns"].get(field.name()) {
            return Some(read(column_json["encoding"].as_str().unwrap_or("WKB"), column_json, default_crs()));
        }
        let name = field.extension_type_name()?;
        let column_json =
            serde_json::from_str(field.extension_type_metadata().unwrap_or_default()).unwrap_or_default();
        let encoding = name.strip_prefix("geoarrow.").or(name.strip_prefix("ogc."))?;
        Some(read(encoding, &column_json, StatedCrs::Unknown))
    }
}

/// The CRS of a GeoParquet or Parquet geometry column that states none.
pub fn default_crs() -> StatedCrs {
    StatedCrs::Stated("OGC:CRS84".into())
}

pub fn parse_geo(json: Option<&str>) -> Result<Value> {
    let damaged = |cause| Error::malformed(cause).about("its GeoParquet metadata is not valid JSON");
    serde_json::from_str(json.unwrap_or("null")).map_err(damaged)
}

#[derive(Clone, Copy)]
pub enum GeometryColumns {
    Pair([usize; 2]),
    Column {
        index: usize,
        encoding: Encoding,
    },
    /// A table that is only joined to a layer. Its rows lie at 0,0.
    Absent,
}

/// Which of a file's columns hold the geometry, and which the attributes.
pub struct Layout {
    pub geometry_columns: GeometryColumns,
    /// The paths of the columns that bound each row's geometry: west, south, east, north.
    pub covering: Option<[Vec<String>; 4]>,
    /// The box around all rows, in the file's own coordinates.
    pub extent: Option<[f64; 4]>,
    /// Whether its geometry is known to be points, which have no edges.
    pub has_only_points: bool,
    order: PairOrder,
    attributes: Vec<Field>,
    /// The index of each attribute among the file's columns, by its name.
    columns: HashMap<String, usize>,
}

impl Layout {
    /// Chooses the geometry among a file's columns. `declared` has an entry for each column.
    pub fn new(
        schema: &Schema,
        geo: &Value,
        declared: &[Option<GeometryMetadata>],
        options: &SourceOptions,
    ) -> Result<(Self, TableMetadata)> {
        let primary = geo["primary_column"].as_str().and_then(|name| schema.index_of(name).ok());
        let primary = primary.or(declared.iter().position(Option::is_some));
        let content = |(index, field): (usize, &Field)| match value_type(field.data_type()) {
            _ if Some(index) == primary => ColumnContent::PrimaryGeometry,
            _ if declared[index].is_some() => ColumnContent::Geometry,
            DataType::Int64 | DataType::UInt64 if h3::is_name(field.name()) => ColumnContent::Cells,
            kind if kind.is_string() && h3::is_name(field.name()) => ColumnContent::Cells,
            kind if kind.is_numeric() => ColumnContent::Numbers,
            // A text column called "shape" is as likely to say "round".
            kind if kind.is_string() && field.name().eq_ignore_ascii_case("shape") => ColumnContent::Other,
            kind if (kind.is_binary() || kind.is_string()) && locate::is_geometry_name(field.name()) => {
                ColumnContent::Geometry
            }
            _ => ColumnContent::Other,
        };
        let fields = schema.fields().iter().map(AsRef::as_ref).enumerate();
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let contents: Vec<_> = fields.clone().map(content).collect();
        let mut metadata =
            TableMetadata { choice: locate::choose(&names, &contents, options)?, ..Default::default() };
        let index = |name: &str| schema.index_of(name).map_err(Error::malformed);
        let (geometry_columns, column_json) = match &metadata.choice.chosen {
            Some(Location::Pair { x, y }) => (GeometryColumns::Pair([index(x)?, index(y)?]), &Value::Null),
            Some(Location::Geometry(name)) => {
                let mut encoding = Encoding::WellKnown;
                if contents[index(name)?] == ColumnContent::Cells {
                    metadata.crs = StatedCrs::PresumedWgs84;
                } else if let Some(declared) = &declared[index(name)?] {
                    encoding = Encoding::named(&declared.encoding)?;
                    metadata.crs = declared.crs.clone();
                    if declared.is_spherical {
                        metadata.notes.push("its curved edges are drawn straight".into());
                    }
                }

                (GeometryColumns::Column { index: index(name)?, encoding }, &geo["columns"][name])
            }
            None => (GeometryColumns::Absent, &Value::Null),
        };
        let paths = ["xmin", "ymin", "xmax", "ymax"].iter();
        let paths =
            paths.map(|edge| serde_json::from_value(column_json["covering"]["bbox"][edge].clone()).ok());
        let covering: Option<[Vec<String>; 4]> =
            paths.collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
        let extent = super::parquet_box::sides(&column_json["bbox"]);
        let is_attribute = |&(index, field): &(usize, &Field)| {
            !covering.as_ref().is_some_and(|[path, ..]| path.len() > 1 && path[0] == *field.name())
                && !matches!(geometry_columns, GeometryColumns::Column { index: geometry, .. } if geometry == index && contents[index] != ColumnContent::Cells)
        };
        let (indices, fields): (Vec<_>, Vec<_>) = fields.filter(is_attribute).unzip();
        let unique = unique_names(fields.iter().map(|field| field.name()));
        let attributes = unique.iter().zip(fields).map(|(name, field)| plain_field(name, field)).collect();
        let order = PairOrder::of(options.geometry.as_deref().unwrap_or_default(), "", options);
        metadata.column_names = names.into_iter().map(String::from).collect();
        let columns = unique.into_iter().zip(indices).collect();
        let has_only_points = matches!(geometry_columns, GeometryColumns::Pair(_))
            || column_json["geometry_types"] == serde_json::json!(["Point"]);
        Ok((
            Self { geometry_columns, covering, extent, has_only_points, order, attributes, columns },
            metadata,
        ))
    }

    pub fn fields(&self) -> Vec<Field> {
        self.attributes.clone()
    }

    /// The file's columns that a request takes, ascending.
    pub fn projection(&self, request: &ReadRequest) -> Vec<usize> {
        let mut columns: Vec<_> = self.columns_of(&request.fields).collect();
        match self.geometry_columns {
            _ if request.skips_geometry => {}
            GeometryColumns::Absent => {}
            GeometryColumns::Pair(pair) => columns.extend(pair),
            GeometryColumns::Column { index, .. } => columns.push(index),
        }
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Whether a request takes the leaf at `path` within one of the columns of its [`Self::projection`].
    pub fn wants_leaf(&self, request: &ReadRequest, column: usize, path: &[String]) -> bool {
        let is_column = |field: &&std::sync::Arc<Field>| self.columns.get(field.name()) == Some(&column);
        path.is_empty()
            || request
                .fields
                .iter()
                .find(is_column)
                .is_none_or(|field| crate::members::has_leaf(field.data_type(), path))
    }

    /// Decodes and emits a batch that has the columns of [`Self::projection`].
    pub fn emit(&self, batch: &RecordBatch, request: &ReadRequest, emit: Emit<'_>) -> Result<()> {
        let (projection, wanted) = (self.projection(request), &request.fields);
        let (mut start, mut length) = (0, RUN_ROWS);
        while start < batch.num_rows() {
            length = length.min(batch.num_rows() - start);
            let bytes = |length| {
                batch.columns().iter().map(|column| value_bytes(&column.slice(start, length))).sum::<usize>()
            };
            // Values that a file stores once, and refers to, can be far larger than the batch.
            let is_shared = |column: &ArrayRef| {
                matches!(
                    column.data_type(),
                    DataType::Utf8View
                        | DataType::BinaryView
                        | DataType::Dictionary(..)
                        | DataType::LargeUtf8
                )
            };
            while length > 1 && batch.columns().iter().any(is_shared) && bytes(length) > 4 * RUN_BYTES {
                length /= 2;
            }
            let column = |index: usize| -> ArrayRef {
                batch.column(projection.partition_point(|&other| other < index)).slice(start, length)
            };
            let geometries = match self.geometry_columns {
                GeometryColumns::Pair([x, y]) if !request.skips_geometry => {
                    geoarrow::from_pair(&column(x), &column(y))?
                }
                GeometryColumns::Column { index, encoding } if !request.skips_geometry => {
                    encoding.decode(&column(index), self.order)?
                }
                _ => Geometries::from_points(vec![LonLat { lon: 0.0, lat: 0.0 }; length]),
            };
            emit(geometries, self.columns_of(wanted).map(column).collect())?;
            start += length;
        }
        Ok(())
    }

    fn columns_of(&self, wanted: &Fields) -> impl Iterator<Item = usize> {
        wanted.iter().filter_map(|field| self.columns.get(field.name()).copied())
    }
}

/// Copies a field without any metadata but its type's, since that would outlive its meaning in an export, and without a dictionary,
/// which could overflow.
fn plain_field(name: &str, field: &Field) -> Field {
    match value_type(field.data_type()) {
        _ if holds_json(field) => json_field(name),
        _ if holds_uuids(field) || Guess::has_decimals(field) => {
            field.clone().with_name(name).with_nullable(true)
        }
        kind if kind.is_string() => Field::new(name, DataType::Utf8, true),
        DataType::BinaryView => Field::new(name, DataType::Binary, true),
        kind => Field::new(name, kind.clone(), true),
    }
}

//! What Parquet and Arrow share: finding the geometry among typed columns.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Fields, Schema};
use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;
use serde_json::Value;

use super::geoarrow::{self, Encoding};
use crate::attributes::{free_name, holds_json, json_field, value_type};
use crate::locate::{self, Holds, Location};
use crate::table::{Emit, RUN_ROWS, StatedCrs, TableMetadata};

/// What a file says about one of its geometry columns.
#[derive(Clone)]
pub struct Declared {
    pub encoding: String,
    pub crs: StatedCrs,
    pub is_spherical: bool,
}

impl Declared {
    /// From GeoParquet's metadata, or else GeoArrow's.
    pub fn of(field: &Field, geo: &Value) -> Option<Self> {
        let read = |encoding: &str, about: &Value, absent: StatedCrs| Self {
            encoding: encoding.into(),
            crs: match about.get("crs") {
                None => absent,
                Some(Value::Null) => StatedCrs::Unknown,
                Some(Value::String(text)) => StatedCrs::Stated(text.clone()),
                Some(projjson) => StatedCrs::Stated(projjson.to_string()),
            },
            is_spherical: about["edges"].as_str().is_some_and(|edges| edges != "planar"),
        };
        if let Some(about) = geo["columns"].get(field.name()) {
            return Some(read(about["encoding"].as_str().unwrap_or("WKB"), about, default_crs()));
        }
        let name = field.extension_type_name()?;
        let about =
            serde_json::from_str(field.extension_type_metadata().unwrap_or_default()).unwrap_or_default();
        Some(read(name.strip_prefix("geoarrow.").or(name.strip_prefix("ogc."))?, &about, StatedCrs::Unknown))
    }
}

/// What GeoParquet and Parquet mean by saying nothing.
pub fn default_crs() -> StatedCrs {
    StatedCrs::Stated("OGC:CRS84".into())
}

pub fn parse_geo(json: Option<&str>) -> Result<Value> {
    let damaged = |cause| Error::malformed(cause).about("its GeoParquet metadata is not valid JSON");
    serde_json::from_str(json.unwrap_or("null")).map_err(damaged)
}

#[derive(Clone, Copy)]
pub enum Place {
    Pair([usize; 2]),
    Column(usize, Encoding),
}

pub struct Layout {
    pub place: Place,
    /// The paths of the columns that bound each row's geometry: west, south, east, north.
    pub covering: Option<[Vec<String>; 4]>,
    /// The box around all rows, in the file's own coordinates.
    pub extent: Option<[f64; 4]>,
    /// Each with its place among the file's columns.
    attributes: Vec<(usize, Field)>,
}

impl Layout {
    /// `declared` has an entry for each column.
    pub fn new(
        schema: &Schema,
        geo: &Value,
        declared: &[Option<Declared>],
        options: &SourceOptions,
    ) -> Result<(Self, TableMetadata)> {
        let primary = geo["primary_column"].as_str().and_then(|name| schema.index_of(name).ok());
        let primary = primary.or(declared.iter().position(Option::is_some));
        let holds = |(index, field): (usize, &Field)| match value_type(field.data_type()) {
            _ if Some(index) == primary => Holds::PrimaryGeometry,
            _ if declared[index].is_some() => Holds::Geometry,
            kind if kind.is_numeric() => Holds::Numbers,
            kind if (kind.is_binary() || kind.is_string()) && locate::is_geometry_name(field.name()) => {
                // A text column called "shape" is as likely to say "round".
                if kind.is_string() && field.name().eq_ignore_ascii_case("shape") {
                    Holds::Other
                } else {
                    Holds::Geometry
                }
            }
            _ => Holds::Other,
        };
        let fields = schema.fields().iter().map(AsRef::as_ref).enumerate();
        let columns: Vec<_> =
            fields.clone().map(|column| (column.1.name().as_str(), holds(column))).collect();
        let mut facts = TableMetadata { choice: locate::choose(&columns, options)?, ..Default::default() };
        let index = |name: &str| schema.index_of(name).map_err(Error::malformed);
        let (place, about) = match &facts.choice.chosen {
            Some(Location::Pair { x, y }) => (Place::Pair([index(x)?, index(y)?]), &Value::Null),
            Some(Location::Geometry(name)) => {
                let declared = declared[index(name)?].clone();
                if let Some(declared) = &declared {
                    facts.crs = declared.crs.clone();
                    facts
                        .notes
                        .extend(declared.is_spherical.then(|| "its curved edges are drawn straight".into()));
                }
                let encoding =
                    declared.map_or(Ok(Encoding::WellKnown), |it| Encoding::named(&it.encoding))?;
                (Place::Column(index(name)?, encoding), &geo["columns"][name])
            }
            None => return Err(Error::malformed("it has no geometry")),
        };
        let paths = ["xmin", "ymin", "xmax", "ymax"].iter();
        let paths = paths.map(|edge| serde_json::from_value(about["covering"]["bbox"][edge].clone()).ok());
        let covering: Option<[Vec<String>; 4]> =
            paths.collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
        let extent = match serde_json::from_value::<Vec<f64>>(about["bbox"].clone()).as_deref() {
            Ok(&([west, south, east, north] | [west, south, _, east, north, _])) => {
                Some([west, south, east, north])
            }
            _ => None,
        };
        let mut attributes: Vec<(usize, Field)> = Vec::new();
        for (index, field) in fields {
            let is_covering =
                covering.as_ref().is_some_and(|[path, ..]| path.len() > 1 && path[0] == *field.name());
            if !is_covering && !matches!(place, Place::Column(geometry, _) if geometry == index) {
                let name =
                    free_name(field.name(), |name| attributes.iter().any(|(_, other)| other.name() == name));
                attributes.push((index, plain(&name, field)));
            }
        }
        facts.column_names = columns.iter().map(|(name, _)| name.to_string()).collect();
        Ok((Self { place, covering, extent, attributes }, facts))
    }

    pub fn fields(&self) -> Vec<Field> {
        self.attributes.iter().map(|(_, field)| field.clone()).collect()
    }

    /// The file's columns that the geometry and `wanted` take, ascending.
    pub fn projection(&self, wanted: &Fields) -> Vec<usize> {
        let mut columns: Vec<_> = self.columns_of(wanted).collect();
        match self.place {
            Place::Pair(pair) => columns.extend(pair),
            Place::Column(column, _) => columns.push(column),
        }
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// `batch` has the columns of the projection for `wanted`.
    pub fn emit(&self, batch: &RecordBatch, wanted: &Fields, emit: Emit<'_>) -> Result<()> {
        let projection = self.projection(wanted);
        for start in (0..batch.num_rows()).step_by(RUN_ROWS) {
            let length = RUN_ROWS.min(batch.num_rows() - start);
            let column = |index: usize| -> ArrayRef {
                batch.column(projection.partition_point(|&other| other < index)).slice(start, length)
            };
            let geometries = match self.place {
                Place::Pair([x, y]) => geoarrow::from_pair(&column(x), &column(y))?,
                Place::Column(index, encoding) => encoding.decode(&column(index))?,
            };
            emit(geometries, self.columns_of(wanted).map(column).collect())?;
        }
        Ok(())
    }

    fn columns_of(&self, wanted: &Fields) -> impl Iterator<Item = usize> {
        let find = |wanted: &str| self.attributes.iter().find(|(_, field)| field.name() == wanted);
        wanted.iter().filter_map(move |field| Some(find(field.name())?.0))
    }
}

/// Without metadata, which would outlive its meaning in an export, and without a dictionary that could overflow.
fn plain(name: &str, field: &Field) -> Field {
    match value_type(field.data_type()) {
        _ if holds_json(field) => json_field(name),
        kind if kind.is_string() => Field::new(name, DataType::Utf8, true),
        kind => Field::new(name, kind.clone(), true),
    }
}

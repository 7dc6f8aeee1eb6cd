//! The points of a tile set's last zoom as rows, each once.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::rows::only;
use crate::batch::Kind;
use crate::error::{Error, Result};
use crate::geo::{LonLat, TileId};
use crate::source::files::{Geometries, Progress, Rows, ScanReport, SkippedFile};
use crate::source::summary::{FieldType, Scope, summarize, tiles_in_scope};
use crate::source::tiles::{TileFeature, TileLayer, TileSource, Value, decode};
use crate::source::{Source, SourceOptions};

pub struct TileRows {
    source: Arc<dyn TileSource>,
    tiles: Vec<TileId>,
    layer: String,
    pub schema: SchemaRef,
}

impl TileRows {
    /// Reads the tiles once for their fields.
    pub fn new(source: Arc<dyn TileSource>, options: &SourceOptions) -> Result<Self> {
        let summary = summarize(
            &Source::Tiles(source.clone()),
            options,
            Scope { zoom: None, bbox: options.bbox },
            &Progress::default(),
        )?;
        let (layer, found) = if summary.layers.is_empty() && options.bbox.is_some() {
            Default::default()
        } else {
            only(summary.layers)?
        };
        let field = |(name, kind): (String, FieldType)| {
            let kind = match kind {
                FieldType::Boolean => DataType::Boolean,
                FieldType::Integer => DataType::Int64,
                FieldType::Float => DataType::Float64,
                _ => DataType::Utf8,
            };
            Field::new(name, kind, true)
        };
        let schema = Arc::new(Schema::new(found.fields.into_iter().map(field).collect::<Vec<_>>()));
        Ok(Self {
            tiles: tiles_in_scope(&*source, source.describe().max_zoom, options.bbox)?,
            source,
            layer,
            schema,
        })
    }

    pub fn scan(&self, sink: &mut dyn FnMut(Rows) -> Result<()>) -> Result<ScanReport> {
        let mut report = ScanReport::default();
        for &id in &self.tiles {
            match self.source.read(id).and_then(|bytes| decode(&bytes.unwrap_or_default())) {
                Ok(layers) => {
                    for layer in layers.iter().filter(|layer| layer.name == self.layer) {
                        sink(self.rows_of(id, layer)?)?;
                        report.skipped += u64::from(layer.skipped());
                        report.first_skipped = report.first_skipped.or((layer.skipped() > 0)
                            .then(|| (report.rows, format!("it is broken in tile {id}"))));
                        report.rows += u64::from(layer.stored);
                    }
                }
                Err(error @ Error::Malformed(_)) => {
                    report.skipped_files.push(SkippedFile { name: format!("tile {id}"), error });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(report)
    }

    fn rows_of(&self, id: TileId, layer: &TileLayer) -> Result<Rows> {
        if layer.features.iter().any(|feature| feature.kind != Kind::Marker) {
            return Err(Error::Usage(format!(
                "only points can be queried in tiles, and layer '{}' has lines or polygons",
                layer.name
            )));
        }
        let in_tile =
            |vertex: &&glam::I64Vec2| vertex.min_element() >= 0 && vertex.max_element() < layer.extent.into();
        let points = layer.features.iter().flat_map(|feature| {
            feature.paths.iter().flatten().filter(in_tile).map(move |&vertex| (feature, vertex))
        });
        let (features, places): (Vec<_>, Vec<_>) =
            points.map(|(feature, vertex)| (feature, LonLat::from_world(layer.to_world(id, vertex)))).unzip();
        let columns = self
            .schema
            .fields()
            .iter()
            .map(|field| column(layer, &features, field))
            .collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(places.len()));
        let attributes = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)
            .map_err(Error::malformed)?;
        Ok(Rows { first_row: 0, geometries: Geometries::from_points(places), attributes })
    }
}

/// By way of text, which every value of a tile survives whatever its field was widened to.
fn column(layer: &TileLayer, features: &[&TileFeature], field: &Field) -> Result<ArrayRef> {
    let text = |feature: &&TileFeature| {
        let [_, value] = *feature.tags.iter().find(|tag| layer.keys[tag[0] as usize] == *field.name())?;
        match &layer.values[value as usize] {
            Value::String(text) => Some(text.clone()),
            Value::Float(number) => Some(number.to_string()),
            Value::Double(number) => Some(number.to_string()),
            Value::Int(number) | Value::SInt(number) => Some(number.to_string()),
            Value::UInt(number) => Some(number.to_string()),
            Value::Bool(truth) => Some(truth.to_string()),
            Value::Null => None,
        }
    };
    let options = arrow_cast::CastOptions { safe: false, ..Default::default() };
    arrow_cast::cast_with_options(
        &features.iter().map(text).collect::<StringArray>(),
        field.data_type(),
        &options,
    )
    .map_err(Error::malformed)
}

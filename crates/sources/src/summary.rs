//! What a source holds: layers, counts, bounds and fields.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::DVec2;
use mapsieve_core::{Error, ErrorKind, Progress, Result};
use mapsieve_formats::demo::DemoTable;
use mapsieve_formats::{Columns, Dataset, FieldType};
use mapsieve_geo::{Bounds, Extent, TileId};
use mapsieve_io::SourceOptions;
use mapsieve_tiles as tiles;
use mapsieve_tiles::TileSource;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::open::Source;

/// The most tiles that are requested from a server that cannot list its tiles.
const MAX_PROBED_TILES: usize = 4096;

/// The most tiles that are read from an archive.
const MAX_LISTED_TILES: usize = 1 << 24;

#[derive(Debug, Default)]
pub struct LayerSummary {
    pub features: u64,
    /// How many of `features` have no usable geometry.
    pub skipped: u64,
    extent: Option<Extent>,
    pub fields: BTreeMap<String, FieldType>,
    /// The CRS that a file was read in.
    pub crs: Option<String>,
    /// What was guessed or approximated.
    pub notes: Vec<String>,
    /// What was left out.
    pub warnings: Vec<String>,
}

impl LayerSummary {
    pub fn bounds(&self) -> Option<Bounds> {
        self.extent.map(Extent::as_written)
    }

    fn extend_bounds(&mut self, extent: Option<Extent>) {
        self.extent = self.extent.into_iter().chain(extent).reduce(Extent::union);
    }
}

#[derive(Debug, Default)]
pub struct Summary {
    pub format: &'static str,
    pub layers: BTreeMap<String, LayerSummary>,
    pub tiles: Option<TileCounts>,
}

#[derive(Debug, Default)]
pub struct TileCounts {
    pub min_zoom: u8,
    pub max_zoom: u8,
    /// The zoom that was counted.
    pub zoom: u8,
    pub tiles: u64,
    pub broken: u64,
    /// The first broken tile, and what is wrong with it.
    pub first_broken: Option<(TileId, Error)>,
}

/// The part of a tile set that is counted.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub zoom: Option<u8>,
    pub bbox: Option<Bounds>,
}

impl Scope {
    /// The zoom to read: the one that was asked for, or else the set's highest.
    pub fn zoom_of(self, &tiles::TileSet { min_zoom, max_zoom, .. }: &tiles::TileSet) -> Result<u8> {
        let zoom = self.zoom.unwrap_or(max_zoom);
        let absent = || {
            Error::usage(format!("it has no zoom {zoom}"))
                .with_advice(format!("its zooms are {min_zoom} to {max_zoom}"))
        };
        (min_zoom..=max_zoom).contains(&zoom).then_some(zoom).ok_or_else(absent)
    }
}

/// Reads a source through, and counts what lies in `scope`.
pub fn summarize(
    source: &Source,
    options: &SourceOptions,
    scope: Scope,
    progress: &Progress,
) -> Result<Summary> {
    match source {
        Source::Files(datasets) => {
            let layer = |dataset: &Arc<Dataset>| {
                Ok((dataset.name().into(), summarize_dataset(dataset, scope.bbox, progress)?))
            };
            let layers = datasets.iter().map(layer).collect::<Result<_>>()?;
            Ok(Summary { format: datasets[0].format(), layers, tiles: None })
        }
        Source::Tiles(source) => summarize_tiles(&**source, options, scope),
        Source::Demo(demo) => {
            let layer = LayerSummary {
                features: demo.count.into(),
                extent: demo.extent().to_bounds().map(Extent::of),
                fields: DemoTable::schema()
                    .fields()
                    .iter()
                    .map(|field| (field.name().clone(), FieldType::of(field)))
                    .collect(),
                ..Default::default()
            };
            Ok(Summary { format: "synthetic", layers: [(demo.layer().into(), layer)].into(), tiles: None })
        }
    }
}

/// Summarizes the rows whose bounds touch `bbox`, or all rows if there is no box.
fn summarize_dataset(dataset: &Dataset, bbox: Option<Bounds>, progress: &Progress) -> Result<LayerSummary> {
    let schema = dataset.schema()?;
    let mut summary = LayerSummary {
        fields: schema.fields().iter().map(|field| (field.name().clone(), FieldType::of(field))).collect(),
        notes: dataset.notes().to_vec(),
        ..Default::default()
    };
    let report = match dataset.crs() {
        Ok(crs) => {
            summary.crs = Some(crs.name().into());
            let shared = Mutex::new(&mut summary);
            dataset.scan(Columns::None, progress, &|rows| {
                let (count, bounds) = match bbox.map(|bbox| rows.geometries.touching(bbox)) {
                    Some(inside) => (inside.len(), rows.take(&inside)?.geometries.extent()),
                    None => (rows.len(), rows.geometries.extent()),
                };
                let mut summary = shared.lock();
                summary.features += count as u64;
                summary.extend_bounds(bounds);
                Ok(())
            })?
        }
        Err(error) if bbox.is_some() => return Err(error),
        Err(error) => {
            summary.warnings.push(error.to_string());
            dataset.count(progress).inspect(|report| summary.features = report.rows)?
        }
    };
    summary.skipped = if bbox.is_some() { 0 } else { report.skipped };
    summary.warnings.extend(report.warnings());
    Ok(summary)
}

fn summarize_tiles(source: &dyn TileSource, options: &SourceOptions, scope: Scope) -> Result<Summary> {
    let set = source.describe();
    let (min_zoom, max_zoom) = (set.min_zoom, set.max_zoom);
    let zoom = scope.zoom_of(set)?;
    let mut counts = TileCounts { min_zoom, max_zoom, zoom, ..Default::default() };
    let mut layers = BTreeMap::<String, LayerSummary>::new();
    for group in tiles_in_scope(source, zoom, scope.bbox)?.chunks(set.reads_at_once()) {
        let decode = |bytes: Vec<u8>| match tiles::image_format(&bytes) {
            Some(_) => Ok(vec![tiles::TileLayer { name: tiles::RASTER_LAYER.into(), ..Default::default() }]),
            None => tiles::decode(&bytes),
        };
        let read = |&id: &TileId| source.read(id)?.map(decode).transpose();
        for (&id, tile) in group.iter().zip(group.par_iter().map(read).collect::<Vec<_>>()) {
            counts.tiles += u64::from(!matches!(tile, Ok(None)));
            match tile {
                Ok(tile) => {
                    for layer in tile.iter().flatten().filter(|layer| options.keeps(&layer.name)) {
                        add_tile_layer(layers.entry(layer.name.clone()).or_default(), id, layer);
                    }
                }
                Err(error) if *error.kind() == ErrorKind::Malformed => {
                    counts.broken += 1;
                    counts.first_broken.get_or_insert((id, error));
                }
                Err(error) => return Err(error.about(format_args!("tile {id}"))),
            }
        }
    }
    match counts.first_broken {
        Some((id, error)) if counts.broken == counts.tiles => Err(error.about(format_args!("tile {id}"))),
        _ => Ok(Summary { format: set.format, layers, tiles: Some(counts) }),
    }
}

/// The tiles of one zoom that cover `bbox` or, without a box, all that the set holds.
pub fn tiles_in_scope(source: &dyn TileSource, zoom: u8, bbox: Option<Bounds>) -> Result<Vec<TileId>> {
    let limit = if source.describe().listable { MAX_LISTED_TILES } else { MAX_PROBED_TILES };
    let too_many = || {
        Error::usage(format!("that is more than {limit} tiles at zoom {zoom}"))
            .with_advice("pass a smaller --bbox W,S,E,N or a lower --zoom")
    };
    match bbox.map(Bounds::to_world) {
        Some((min, max)) => {
            let covering = TileId::covering(zoom, min, max, limit).ok_or_else(too_many)?;
            Ok(covering.into_iter().map(|(id, _)| id).collect::<BTreeSet<_>>().into_iter().collect())
        }
        None if source.describe().listable => source.list(zoom, limit)?.ok_or_else(too_many),
        None => Err(Error::usage("a tile server cannot list its tiles")
            .with_advice("say which to read with --bbox W,S,E,N and --zoom Z")),
    }
}

fn add_tile_layer(summary: &mut LayerSummary, id: TileId, layer: &tiles::TileLayer) {
    summary.features += u64::from(layer.stored);
    summary.skipped += u64::from(layer.skipped());
    let vertices = layer.features.iter().flat_map(|feature| feature.paths.iter().flatten());
    let corners = vertices.map(|&vertex| layer.to_world(id, vertex)).fold(None, |corners, point| {
        let (min, max): (DVec2, DVec2) = corners.unwrap_or((point, point));
        Some((min.min(point), max.max(point)))
    });
    summary.extend_bounds(corners.map(|(min, max)| Extent::of(Bounds::from_world(min, max))));
    let tags = layer.features.iter().flat_map(|feature| &feature.tags);
    for &[key, value] in tags.collect::<BTreeSet<_>>() {
        let value = &layer.values[value as usize];
        if !matches!(value, tiles::Value::Null) {
            tile_value_type(value).widen(&mut summary.fields, &layer.keys[key as usize]);
        }
    }
}

/// The type of field that a value in a vector tile makes.
pub fn tile_value_type(value: &tiles::Value) -> FieldType {
    match *value {
        tiles::Value::Bool(_) => FieldType::Boolean,
        tiles::Value::UInt(number) if i64::try_from(number).is_err() => FieldType::Text,
        tiles::Value::Int(_) | tiles::Value::UInt(_) | tiles::Value::SInt(_) => FieldType::Integer,
        tiles::Value::Float(_) | tiles::Value::Double(_) => FieldType::Float,
        tiles::Value::String(_) | tiles::Value::Null => FieldType::Text,
    }
}

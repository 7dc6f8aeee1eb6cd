//! `mapsieve query`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::Float64Array;
use arrow_schema::DataType;
use mapsieve_analysis::{AreaAggregator, CellTotals, Grid, Latitudes, Region, RowFilter, Statistic};
use mapsieve_core::{Error, Result};
use mapsieve_document::{CellSize, LayerQuery, Outline, SourceEntry, Timeline, Tracks};
use mapsieve_formats::Rows;
use mapsieve_formats::attributes::with_field;
use mapsieve_geo::{Bounds, LonLat};
use mapsieve_io::{AddedFields, SourceName, SourceOptions};
use mapsieve_query::{Polygons, QueryKind, QuerySource, TrackBuilder, answer};
use rayon::prelude::*;

use super::arguments::GpuArguments;
use super::links::LinkArguments;
use super::output::{note, print, warn, with_progress};
use super::row_output::{self, StreamFormat};
use super::sources::{SourceArguments, open_to_read};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("result").required(true))]
#[command(group = clap::ArgGroup::new("areas"))]
#[command(after_help = "\
Examples:
  mapsieve query quakes.csv --where 'mag >= 4' --count
  mapsieve query shops.csv --nearest 11.25,43.77 -k 10 -o near.geojson
  mapsieve query trips.parquet --by zones.gpkg -o counts.csv
  mapsieve query trips.parquet --cells h3:8 --mean fare -o cells.geojson")]
pub struct Arguments {
    /// A file, a folder, a pattern, a URL, a project, a synthetic scene or - for standard input; or similar files
    #[arg(value_name = "SOURCE", required = true)]
    names: Vec<OsString>,
    /// The features that have any point in this box; W > E crosses the antimeridian
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<Bounds>,
    /// The features that have any point in a polygon of this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["bbox", "nearest"])]
    within: Option<OsString>,
    /// The features nearest to this place by great-circle distance
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, conflicts_with = "bbox")]
    nearest: Option<LonLat>,
    /// How many of them [default: 1]
    #[arg(short, value_name = "N", requires = "nearest", value_parser = mapsieve_core::text::parse_count)]
    k: Option<u32>,
    /// An SQL predicate, such as "mag >= 4 AND net IN ('us', 'ak')"
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Write the polygons of this file instead, each with the count of the features in it
    #[arg(long, value_name = "FILE", group = "areas")]
    by: Option<OsString>,
    /// Write cells instead, each with the count of the points in it: h3:RESOLUTION, or hexagons of a radius, as hex:500m
    #[arg(long, value_name = "KIND:SIZE", group = "areas", value_parser = parse_cells)]
    cells: Option<CellSize>,
    /// The layer of the file of --within or --by, if it has several
    #[arg(long, value_name = "NAME")]
    area_layer: Option<String>,
    /// Also give each polygon or cell the mean of this field
    #[arg(long, value_name = "FIELD", requires = "areas", conflicts_with = "count")]
    mean: Option<String>,
    /// Also give each polygon or cell the sum of this field
    #[arg(long, value_name = "FIELD", requires = "areas", conflicts_with_all = ["count", "mean"])]
    sum: Option<String>,
    #[command(flatten)]
    links: LinkArguments,
    /// The field that orders the fixes of --track-by
    #[arg(long, value_name = "FIELD", requires = "track_by", conflicts_with_all = ["areas", "nearest"])]
    time: Option<String>,
    /// Print the number of features
    #[arg(long, group = "result")]
    count: bool,
    /// Write them with all their columns: .csv, .geojson, .fgb or .parquet, or - for standard output
    #[arg(short, long, value_name = "FILE", group = "result")]
    output: Option<PathBuf>,
    /// The format of standard output [default: csv]
    #[arg(long, ignore_case = true, conflicts_with = "count")]
    format: Option<StreamFormat>,
    #[command(flatten)]
    source: SourceArguments,
    // A query uses no GPU, but scripts may still pass these.
    #[command(flatten)]
    _gpu: GpuArguments,
}

fn parse_cells(text: &str) -> Result<CellSize> {
    let size: CellSize = text.parse()?;
    (!size.follows_zoom())
        .then_some(size)
        .ok_or_else(|| Error::usage("expected a size too, as in h3:7 or hex:500m"))
}

impl Arguments {
    /// The box that a row's own geometry must meet. A flow may meet it with either end.
    fn bbox(&self) -> Option<Bounds> {
        self.bbox.filter(|_| self.links.flows().is_none())
    }

    /// Has only the field of the statistic read, if it has one.
    fn statistic(&self, source: &mut QuerySource) -> Result<Statistic> {
        let mut statistic = Statistic::new(self.mean.as_ref(), self.sum.as_ref());
        let column = if statistic == Statistic::Count { None } else { statistic.bind(&*source.schema()?)? };
        source.columns = Some(Vec::from_iter(column));
        Ok(statistic)
    }
}

type Emit<'a> = dyn FnMut(&Rows, Option<Vec<f64>>) -> Result<()> + Send + 'a;

pub fn run(arguments: &Arguments) -> Result<()> {
    let others: Vec<_> = [&arguments.within, &arguments.by].into_iter().flatten().cloned().collect();
    let mut entry = arguments.source.one_source(&arguments.names, &others)?;
    let (flows, tracks) = (arguments.links.flows(), arguments.links.tracks());
    let linked = LayerQuery { flows: flows.clone(), tracks: tracks.clone(), ..Default::default() };
    let named = arguments.mean.iter().chain(&arguments.sum).chain(&arguments.time).chain(linked.fields());
    entry.options.added.members.extend(named.filter(|name| AddedFields::may_be_member(name)).cloned());
    entry.options = entry.reading_options();
    let within = arguments.within.as_ref().map(|name| polygons(arguments, name, false)).transpose()?;
    let within = within.map(|(polygons, _)| polygons.region());
    // What lies far from the region need not be fetched. On disk it is read, so that its faults are reported.
    let is_remote = matches!(entry.name, SourceName::Url(_) | SourceName::Inline { .. });
    let around = within
        .as_ref()
        .filter(|_| is_remote && flows.is_none() && entry.options.bbox.is_none())
        .and_then(Region::bounds);
    let mut source = open(&entry, arguments.filter.as_deref(), arguments.bbox().or(around), "--layer")?;
    if let Some(flows) = &flows {
        source.set_flows(flows).map_err(|error| error.about(&entry.name))?;
        let outline = arguments.bbox.map(Bounds::to_world).map(|(min, max)| Outline::rectangle(min, max));
        source.filter.regions.extend(outline.map(|outline| Region::new([&outline])));
    }
    source.filter.regions.extend(within);
    let count = match (&arguments.by, arguments.cells) {
        _ if let Some(tracks) = &tracks => {
            list_tracks(arguments, &entry, source, tracks).map_err(|error| error.about(&entry.name))
        }
        (Some(areas), _) => count_by(arguments, &entry, source, areas),
        (None, Some(size)) => {
            count_cells(arguments, &entry, source, size).map_err(|error| error.about(&entry.name))
        }
        (None, None) => list(arguments, &entry, source).map_err(|error| error.about(&entry.name)),
    };
    match count {
        Ok(count) if arguments.count => print(count),
        Err(error) if !row_output::is_pipe_closed() => Err(error),
        _ => Ok(()),
    }
}

/// Opens a source with a project's filters, and with `filter` besides.
fn open(
    SourceEntry { name, options, layers, .. }: &SourceEntry,
    filter: Option<&str>,
    bbox: Option<Bounds>,
    layer_flag: &str,
) -> Result<QuerySource> {
    let attempt = || {
        let options = SourceOptions { bbox: bbox.or(options.bbox), ..options.clone() };
        let opened = open_to_read(name, &options)?;
        let tiles =
            if let mapsieve_sources::Source::Tiles(tiles) = &opened { Some(tiles.clone()) } else { None };
        let mut source = QuerySource::open(opened, &options, layer_flag)?;
        tiles.and_then(|tiles| tiles.absence()).inspect(|text| warn(&format!("{name}: {text}")));
        source.notes().iter().for_each(|text| note(&format!("{name}: {text}")));
        for stray in layers.keys().filter(|name| options.layers.is_empty() && *name != source.layer()) {
            warn(&format!(
                "{name}: the project has settings for a layer '{stray}', but the layer is '{}'",
                source.layer()
            ));
        }
        let settings = layers.get(source.layer()).cloned().unwrap_or_default();
        // Finding the fields may take a pass through the file.
        if filter.is_some() || settings.query != LayerQuery::default() {
            source.filter = RowFilter::new(&settings.query, filter.unwrap_or_default(), &*source.schema()?)?;
        }
        if let Some(flows) = settings.query.flows.as_ref().filter(|_| settings.query.selection.is_some()) {
            source.set_flows(flows)?;
        }
        (source.filter.hidden_origin, source.filter.loaded) =
            (settings.hide_origin.then(|| source.origin()), options.bbox.filter(|_| bbox.is_none()));
        Ok(source)
    };
    attempt().map_err(|error: Error| error.about(name))
}

fn polygons(arguments: &Arguments, name: &OsString, with_fields: bool) -> Result<(Polygons, QuerySource)> {
    let entry = arguments.source.other_source(name, arguments.area_layer.as_slice())?;
    let mut source = open(&entry, None, None, "--area-layer")?;
    source.columns = (!with_fields).then(Vec::new);
    let read = with_progress(&entry.name.title(), |progress| Polygons::read(&source, progress));
    let (polygons, report) = read.map_err(|error| error.about(&entry.name))?;
    report.warnings().iter().for_each(|text| warn(&format!("{}: {text}", entry.name)));
    Ok((polygons, source))
}

fn ask(arguments: &Arguments, entry: &SourceEntry, source: &QuerySource, emit: &mut Emit<'_>) -> Result<()> {
    let nearest =
        arguments.nearest.map(|center| QueryKind::Nearest { center, count: arguments.k.unwrap_or(1) });
    let kind = nearest.or(arguments.bbox().map(QueryKind::Within)).unwrap_or(QueryKind::Everything);
    let report = with_progress(&entry.name.title(), |progress| answer(source, kind, progress, emit))?;
    report.warnings().iter().for_each(|text| warn(&format!("{}: {text}", entry.name)));
    Ok(())
}

fn list(arguments: &Arguments, entry: &SourceEntry, mut source: QuerySource) -> Result<u64> {
    if arguments.count && arguments.nearest.is_none() {
        source.columns = Some(Vec::new());
        let (count, report) = with_progress(&entry.name.title(), |progress| {
            mapsieve_query::count(&source, arguments.bbox(), progress)
        })?;
        report.warnings().iter().for_each(|text| warn(&format!("{}: {text}", entry.name)));
        return Ok(count);
    }
    let mut output = None;
    if let Some(path) = &arguments.output {
        let fields = source.schema()?;
        let schema = if arguments.nearest.is_some() {
            with_field(&fields, "distance_m", DataType::Float64)
        } else {
            fields
        };
        output = Some((row_output::create(path, arguments.format, schema.clone())?, schema));
    } else {
        source.columns = Some(Vec::new());
    }
    let mut count = 0;
    ask(arguments, entry, &source, &mut |rows, metres| {
        count += rows.len() as u64;
        let lines =
            if output.is_some() && arguments.links.flows().is_some() { source.as_flows(rows)? } else { None };
        let rows = lines.as_ref().unwrap_or(rows);
        match (&mut output, metres) {
            (None, _) => Ok(()),
            (Some((writer, _)), None) => writer.write(rows),
            (Some((writer, schema)), Some(metres)) => {
                let columns = [rows.attributes.columns(), &[Arc::new(Float64Array::from(metres))]].concat();
                writer.write(&Rows::new(0, rows.geometries.clone(), schema.clone(), columns)?)
            }
        }
    })?;
    output.map_or(Ok(()), |(writer, _)| writer.finish()).map(|()| count)
}

/// Returns the number of tracks, each of which is a line.
fn list_tracks(
    arguments: &Arguments,
    entry: &SourceEntry,
    mut source: QuerySource,
    tracks: &Tracks,
) -> Result<u64> {
    let time = arguments.time.clone().map(|start| Timeline { start, ..Default::default() });
    let mut builder = TrackBuilder::new(tracks, time.as_ref(), &*source.schema()?, source.origin())?;
    source.columns = Some(builder.columns.into());
    let output =
        arguments.output.as_ref().map(|path| row_output::create(path, arguments.format, builder.schema()));
    let mut output = output.transpose()?;
    ask(arguments, entry, &source, &mut |rows, _| builder.add(rows))?;
    if builder.unused() > 0 {
        let rows = mapsieve_core::text::counted(builder.unused(), "row");
        warn(&format!("{}: the tracks leave out {rows} without an id, a time or a position", entry.name));
    }
    let count = builder.finish(|rows| output.iter_mut().try_for_each(|writer| writer.write(rows)))?;
    output.map_or(Ok(()), mapsieve_formats::write::Writer::finish).map(|()| count)
}

/// Returns how many cells have a point.
fn count_cells(
    arguments: &Arguments,
    entry: &SourceEntry,
    mut source: QuerySource,
    size: CellSize,
) -> Result<u64> {
    let statistic = arguments.statistic(&mut source)?;
    let latitude = match size {
        CellSize::H3(_) => 0.0,
        CellSize::Hexagon(_) => {
            // The filter is left out, so that the cells of different filters coincide.
            let (filter, mut latitudes) = (std::mem::take(&mut source.filter), Latitudes::default());
            let add = &mut |rows: Rows| {
                latitudes.add(&rows);
                Ok(())
            };
            with_progress(&entry.name.title(), |progress| source.scan(progress, add))?;
            source.filter = filter;
            note(&format!("the hexagons have their true size at latitude {}", latitudes.median()));
            latitudes.median()
        }
    };
    let mut totals = CellTotals::new(Grid::new(size, latitude, 0.0), statistic);
    let output =
        arguments.output.as_ref().map(|path| row_output::create(path, arguments.format, totals.schema()));
    let output = output.transpose()?;
    ask(arguments, entry, &source, &mut |rows, _| totals.add(rows))?;
    let occupied = totals.occupied();
    if let Some(mut writer) = output {
        totals.finish(|_| true, |rows| writer.write(&rows))?;
        writer.finish()?;
    }
    Ok(occupied)
}

/// Returns how many features lie in any of the areas.
fn count_by(
    arguments: &Arguments,
    entry: &SourceEntry,
    mut source: QuerySource,
    areas: &OsString,
) -> Result<u64> {
    const PIECE_ROWS: usize = 4096;
    let statistic = arguments.statistic(&mut source).map_err(|error| error.about(&entry.name))?;
    let (polygons, area_source) = polygons(arguments, areas, arguments.output.is_some())?;
    let mut output = None;
    if let Some(path) = &arguments.output {
        let schema = Polygons::schema(&area_source.schema()?, &statistic);
        output = Some((row_output::create(path, arguments.format, schema.clone())?, schema));
    }
    let region = polygons.region();
    let aggregator = AreaAggregator::new(&region, polygons.len());
    let asked = ask(arguments, entry, &source, &mut |rows, _| {
        let values = statistic.field().and_then(|field| rows.attributes.column_by_name(field));
        let pieces = (0..rows.len()).into_par_iter().step_by(PIECE_ROWS);
        pieces.try_for_each(|first| {
            aggregator.add(&rows.geometries, values, first..rows.len().min(first + PIECE_ROWS))
        })
    });
    asked.map_err(|error| error.about(&entry.name))?;
    let (count, sums) = aggregator.finish();
    if let Some((mut writer, schema)) = output {
        polygons.with_sums(&schema, &statistic, &sums)?.iter().try_for_each(|rows| writer.write(rows))?;
        writer.finish()?;
    }
    Ok(count)
}

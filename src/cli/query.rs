//! `mapsieve query`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{Float64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::arguments::{GpuArguments, SourceArguments};
use super::output::{note, print, warn, with_progress};
use crate::error::{Error, Result};
use crate::geo::{Bounds, LonLat};
use crate::query::{Question, RowSource, answer};
use crate::source::files::Rows;
use crate::source::files::attributes::free_name;
use crate::source::files::write::Writer;
use crate::source::{self, SourceName, SourceOptions};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("result").required(true))]
pub struct Arguments {
    /// A file, a folder, a pattern, a URL, a synthetic scene or - for standard input; or similar files
    #[arg(value_name = "SOURCE", required = true)]
    names: Vec<OsString>,
    /// The features that have any point in this box; W > E crosses the antimeridian
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<Bounds>,
    /// The points nearest to this place by great-circle distance
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, conflicts_with = "bbox")]
    nearest: Option<LonLat>,
    /// How many of them [default: 1]
    #[arg(short, value_name = "N", requires = "nearest", value_parser = crate::text::parse_count)]
    k: Option<u32>,
    /// Print the number of features
    #[arg(long, group = "result")]
    count: bool,
    /// Write them with all their columns: .csv, .geojson, .fgb or .parquet
    #[arg(short, long, value_name = "FILE", group = "result")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArguments,
    #[command(flatten)]
    gpu: GpuArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (name, options) = arguments.source.one_source(&arguments.names)?;
    let count = ask(arguments, &name, &SourceOptions { bbox: arguments.bbox, ..options })
        .map_err(|error| error.about(&name))?;
    if arguments.count { print(count) } else { Ok(()) }
}

fn ask(arguments: &Arguments, name: &SourceName, options: &SourceOptions) -> Result<usize> {
    let source = RowSource::new(source::open(name, options)?, options, arguments.output.is_some())?;
    source.notes().iter().for_each(|text| note(&format!("{name}: {text}")));
    let nearest = arguments.nearest.map(|center| Question::Nearest(center, arguments.k.unwrap_or(1)));
    let question = nearest.or(arguments.bbox.map(Question::Within)).unwrap_or(Question::Everything);
    let mut output = None;
    if let Some(path) = &arguments.output {
        let schema = if nearest.is_some() { with_distance(&*source.schema()?) } else { source.schema()? };
        output = Some((Writer::create(path, schema.clone())?, schema));
    }
    let mut count = 0;
    let mut emit = |rows: &Rows, metres: Option<Vec<f64>>| {
        count += rows.len();
        match (&mut output, metres) {
            (None, _) => Ok(()),
            (Some((writer, _)), None) => writer.write(rows),
            (Some((writer, schema)), Some(metres)) => {
                let columns = [rows.attributes.columns(), &[Arc::new(Float64Array::from(metres))]].concat();
                let attributes = RecordBatch::try_new(schema.clone(), columns).map_err(Error::malformed)?;
                writer.write(&Rows { attributes, ..rows.clone() })
            }
        }
    };
    let report = with_progress(&name.title(), |progress| {
        answer(&source, question, &arguments.gpu.options(), progress, &mut emit)
    })?;
    report.warnings().iter().for_each(|text| warn(&format!("{name}: {text}")));
    output.map_or(Ok(()), |(writer, _)| writer.finish()).map(|()| count)
}

fn with_distance(schema: &Schema) -> SchemaRef {
    let name = free_name("distance_m", |name| {
        schema.fields().iter().any(|field| field.name().eq_ignore_ascii_case(name))
    });
    let fields =
        schema.fields().iter().cloned().chain([Arc::new(Field::new(name, DataType::Float64, false))]);
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

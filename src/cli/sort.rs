//! `mapsieve sort`.

use std::ffi::OsString;
use std::path::PathBuf;

use mapsieve_core::{Error, Result};
use mapsieve_document::SourceEntry;
use mapsieve_formats::write::Writer;
use mapsieve_geo::Bounds;
use mapsieve_sources::Source;

use super::output::{note, warn, with_progress};
use super::sources::{SourceArguments, open_to_read};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve sort trips/ -o trips.parquet")]
pub struct Arguments {
    /// A file, a folder, a pattern, a URL or - for standard input; or similar files
    #[arg(value_name = "SOURCE", required = true)]
    names: Vec<OsString>,
    /// The file to write
    #[arg(short, long, value_name = "FILE.parquet")]
    output: PathBuf,
    /// Keep only the rows that this box touches
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<Bounds>,
    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    Writer::extension(&arguments.output, &["parquet"])?;
    let SourceEntry { name, mut options, .. } = arguments.source.one_source(&arguments.names, &[])?;
    options.bbox = arguments.bbox.or(options.bbox);
    let attempt = || {
        let Source::Files(datasets) = open_to_read(&name, &options)? else {
            return Err(Error::usage("only files of features can be sorted, not tiles or synthetic scenes"));
        };
        let (_, dataset) = mapsieve_query::only_layer(
            datasets.iter().map(|dataset| (dataset.name().into(), dataset)),
            "--layer",
        )?;
        for text in dataset.notes() {
            note(&format!("{name}: {text}"));
        }
        with_progress(&name.title(), |progress| mapsieve_formats::sort(dataset, &arguments.output, progress))
    };
    let mut report = attempt().map_err(|error| error.about(&name))?;
    if let Some((row, reason)) = report.first_skipped.take() {
        let (count, row) = (mapsieve_core::text::counted(report.skipped, "row"), row + 1);
        warn(&format!("{name}: {count} without usable geometry, first row {row}: {reason}"));
    }
    for text in report.warnings() {
        warn(&format!("{name}: {text}"));
    }
    Ok(())
}

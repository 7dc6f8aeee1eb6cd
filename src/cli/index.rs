//! `mapsieve index`.

use std::ffi::OsString;
use std::path::PathBuf;

use mapsieve_core::{Error, Result, memory};
use mapsieve_document::SourceEntry;
use mapsieve_formats::{Dataset, SORTING_SHARE, ScanReport};
use mapsieve_index::Catalog;
use mapsieve_io::disk_cache;
use mapsieve_sources::{Source, WrittenIndex, write_index};

use super::output::{note, warn, with_progress};
use super::sources::{SourceArguments, open_to_read};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve index trips/
  mapsieve index buildings.gpkg -o buildings.index")]
pub struct Arguments {
    /// A file, a folder, a pattern, a URL or - for standard input; or similar files
    #[arg(value_name = "SOURCE", required = true)]
    names: Vec<OsString>,
    /// The folder to write, which then opens as a source, also by its URL [default: the index goes into the cache]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Copy even large Parquet files into the folder, in place of links to them
    #[arg(long, requires = "output")]
    copy: bool,
    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let SourceEntry { name, mut options, .. } = arguments.source.one_source(&arguments.names, &[])?;
    options.bbox = None;
    let attempt = || {
        let Source::Files(datasets) = open_to_read(&name, &options)? else {
            return Err(Error::usage("only files of features can be indexed, not tiles or synthetic scenes"));
        };
        let named = datasets.iter().map(|dataset| (dataset.name().into(), dataset));
        let (_, dataset) = mapsieve_query::only_layer(named, "--layer")?;
        dataset.notes().iter().for_each(|text| note(&format!("{name}: {text}")));
        let Some(folder) = &arguments.output else { return into_cache(dataset, &name.title()) };
        let WrittenIndex { report, has_links } = with_progress(&name.title(), |progress| {
            write_index(dataset, (&name, &options), folder, arguments.copy, progress)
        })?;
        if has_links {
            note(&format!("{} links to the source's files, so keep those, or pass --copy", folder.display()));
        }
        Ok(report)
    };
    let report = attempt().map_err(|error| error.about(&name))?;
    report.warnings().iter().for_each(|text| warn(&format!("{name}: {text}")));
    Ok(())
}

fn into_cache(dataset: &Dataset, title: &str) -> Result<ScanReport> {
    let catalog = Catalog::new(dataset, disk_cache::root());
    if let Some(stored) = catalog.whole() {
        return Ok(dataset.with_unopened(stored.report));
    } else if !catalog.can_keep() {
        dataset.crs()?;
        return Err(Error::usage("the cache cannot keep its index").with_advice("name a folder with -o"));
    }
    mapsieve_index::check_rows(dataset.rows().unwrap_or(0))?;
    let memory = memory::allowed() / SORTING_SHARE;
    let mut report =
        with_progress(title, |progress| catalog.build(None, memory, progress, &|_| Ok(()))).report?;
    match (catalog.whole(), report.skipped_files.pop()) {
        (Some(_), _) => Ok(dataset.with_unopened(report)),
        (None, Some(file)) => Err(file.error.about(file.name)),
        (None, None) => {
            Err(Error::io("the cache cannot keep its index").with_advice("name a folder with -o"))
        }
    }
}

//! The command line.
// `eprintln!` and `println!` panic if nobody reads their stream.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod arguments;
mod attributes;
mod bench;
mod cache;
mod crs;
mod doctor;
mod index;
mod info;
mod interrupt;
mod links;
mod logging;
mod output;
mod pack;
mod picture;
mod pipe;
mod query;
mod render;
mod row_output;
mod soak;
mod sort;
mod sources;
mod tile_info;
mod tour;
mod usage_error;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::mpsc::Receiver;

use clap::{CommandFactory, Parser};
use mapsieve_core::text::printable;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_document::Document;

use self::arguments::ViewArguments;
use self::output::{to_stderr, warn};
use crate::app::{Hooks, Parent, Request, WakeSlot};

const EXAMPLES: &str = "\
Examples:
  mapsieve                                    the built-in world map
  mapsieve city.pmtiles                       a tile archive
  mapsieve trips.parquet zones.gpkg           your own files, one over the other
  mapsieve quakes.csv --color-by mag --time time --where 'depth < 70'
  mapsieve city.pmtiles --style streets.json  in a MapLibre style
  mapsieve builtin:tour --present             a tour of what it does
  mapsieve demo:points:10M                    ten million synthetic points
  mapsieve 'http://localhost:8080/{z}/{x}/{y}.mvt' --center 11.25,43.77 --zoom 13
  mapsieve render city.pmtiles -o city.png --size 1920x1080 --report city.json
  mapsieve query shops.csv --nearest 11.25,43.77 -k 10 -o near.geojson";

const COMPLETION_EXAMPLES: &str = "\
Examples:
  source <(mapsieve completions bash)
  mapsieve completions fish > ~/.config/fish/completions/mapsieve.fish";

/// A map viewer that culls and compacts its features on the GPU.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: ViewArguments,
    /// Start full screen at the tour's first stop, without panels
    #[arg(long)]
    present: bool,
    /// Where downloads and indexes are kept, or 'none' [default: the system's cache folder]
    #[arg(long, global = true, value_name = "FOLDER|none", help_heading = "Reading")]
    cache: Option<OsString>,
    /// The memory to work within, such as 4GB; a layer that needs over half of it is indexed on disk [default: what is free]
    #[arg(long, global = true, value_name = "BYTES", value_parser = values::parse_budget, help_heading = "Reading")]
    memory: Option<u64>,
    /// Take tables and requests from a parent process on standard input, and end with it
    #[arg(long, global = true, hide = true)]
    piped: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a source's layers, counts, bounds and fields. Needs no GPU.
    Info(info::Arguments),
    /// Draw a view into a PNG file. Needs no display.
    Render(render::Arguments),
    /// Film a project's tour as PNG frames or MP4. Needs no display.
    Tour(tour::Arguments),
    /// Copy a project with its data, style and tiles into a folder that plays offline. Needs no GPU.
    Pack(pack::Arguments),
    /// Count or export features by filter, box, polygon or distance, or count them by area.
    Query(query::Arguments),
    /// Write a source as GeoParquet in Morton order, which opens fastest. Needs no GPU.
    Sort(sort::Arguments),
    /// Index a large source ahead of time, or write an index that opens by itself. Needs no GPU.
    Index(index::Arguments),
    /// Time the GPU passes, and check their output against the CPU.
    Bench(bench::Arguments),
    /// Pan, zoom, filter, add and remove at random, and check that memory stays flat.
    Soak(soak::Arguments),
    /// Search for a coordinate system by its name or region.
    Crs(crs::Arguments),
    /// Show what is kept on disk, or remove it.
    Cache(cache::Arguments),
    /// Print the adapter, its limits and a check of the kernels, for a bug report.
    Doctor(doctor::Arguments),
    /// Print the script that completes commands and options in a shell.
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

/// Runs the `mapsieve` program with the arguments of this process.
#[must_use]
pub fn run() -> ExitCode {
    let line = match CommandLine::try_parse() {
        Ok(line) => line,
        Err(error) => return usage_error::report(&error),
    };
    logging::start();
    let cache_folder = cache::folder(line.cache);
    if let Some(folder) = &cache_folder {
        mapsieve_io::disk_cache::set_root(folder);
    }
    line.memory.into_iter().for_each(mapsieve_core::memory::set_limit);
    // In the window, saving a project over the file that it came from is what the user asked for.
    if line.command.is_some() {
        mapsieve_io::inputs::keep_backups(warn);
    }
    if !matches!(line.command, Some(Command::Info(_) | Command::Soak(_) | Command::Completions { .. })) {
        interrupt::clean_up_on_interrupt();
    }
    let wake = WakeSlot::default();
    let requests = match line.piped.then(|| pipe::listen(wake.clone(), document_of)).transpose() {
        Ok(requests) => requests,
        Err(error) => return report(&error),
    };
    let outcome = match line.command {
        None => open_window(&line.view, line.present, requests, wake),
        Some(Command::Doctor(arguments)) => doctor::run(&arguments),
        Some(Command::Tour(arguments)) => tour::run(&arguments),
        Some(Command::Pack(arguments)) => pack::run(&arguments),
        Some(Command::Info(arguments)) => info::run(&arguments),
        Some(Command::Render(arguments)) => render::run(&arguments),
        Some(Command::Query(arguments)) => query::run(&arguments),
        Some(Command::Sort(arguments)) => sort::run(&arguments),
        Some(Command::Index(arguments)) => index::run(&arguments),
        Some(Command::Bench(arguments)) => bench::run(&arguments),
        Some(Command::Soak(arguments)) => soak::run(&arguments),
        Some(Command::Crs(arguments)) => crs::run(&arguments),
        Some(Command::Cache(arguments)) => cache::run(&arguments, cache_folder.as_deref()),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "mapsieve", &mut script);
            output::print(String::from_utf8_lossy(&script))
        }
    };
    outcome.map_or_else(|error| report(&error), |()| ExitCode::SUCCESS)
}

/// The map that a window with these arguments would show.
fn document_of(arguments: &[String]) -> Result<Document> {
    let line =
        CommandLine::try_parse_from(["mapsieve"].into_iter().chain(arguments.iter().map(String::as_str)));
    let first_line =
        |error: clap::Error| error.to_string().lines().next().unwrap_or_default().replacen("error: ", "", 1);
    line.map_err(|error| Error::usage(first_line(error)))?.view.document()
}

fn report(error: &Error) -> ExitCode {
    to_stderr(&format!("error: {error}"));
    if let ErrorKind::Filter { excerpt, at } = error.kind() {
        let column = printable(&excerpt.chars().take(*at).collect::<String>()).chars().count().max(*at);
        to_stderr(&format!("  {excerpt}"));
        to_stderr(&format!("  {}^", " ".repeat(column)));
    }
    ExitCode::from(if error.is_usage() { 2 } else { 1 })
}

fn open_window(
    view: &ViewArguments,
    presents: bool,
    requests: Option<Receiver<(u64, Request)>>,
    wake: WakeSlot,
) -> Result<()> {
    let launch = crate::app::Launch {
        gpu: view.gpu.options(),
        sources: view.source.options(),
        size: view.size,
        scale: view.scale,
        presents,
        greets: view.is_blank(),
        has_parent: requests.is_some(),
    };
    let document = view.document()?;
    let parent = requests.map(|requests| Parent::new(requests, document.clone()));
    mapsieve_core::wording::address_window();
    let finish = &|| {
        mapsieve_io::inputs::keep_backups(warn);
        view.debug.write_traces()
    };
    crate::app::run(launch, Hooks { set_up: &view.set_up(document), finish, parent, wake })
}

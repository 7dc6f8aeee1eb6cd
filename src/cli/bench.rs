//! `mapsieve bench`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use mapsieve_bench::{Baseline, Benchmark, CameraPath, Check, Comparison, Measurement, Workload};
use mapsieve_core::text::{grouped, parse_count};
use mapsieve_core::{Error, Result};
use mapsieve_document::{CellSettings, CellSize, Heights, LayerQuery, SourceEntry, Timeline};
use mapsieve_io::SourceName;
use mapsieve_style::PointMode;
use serde_json::json;

use super::arguments::{AngleArguments, DebugArguments, GpuArguments, open_style};
use super::links::LinkArguments;
use super::output::{note, print, warn};
use super::sources::SourceArguments;

const EXAMPLES: &str = "\
Examples:
  mapsieve bench points-flight --n 100M
  mapsieve bench tiles-flight city.pmtiles --style streets.json --json";

#[derive(clap::Args)]
#[command(after_help = format!("Benchmarks: {}\n\n{EXAMPLES}", names()))]
pub struct Arguments {
    /// The benchmarks [default: all], and the source to fly over [default: a scene, or the built-in world map]
    #[arg(value_name = "NAME|SOURCE")]
    words: Vec<OsString>,
    /// The number of elements [default: 100M, 10M buildings, 4M for rebuild; fewer on a software adapter]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    n: Option<u32>,
    /// The field that colours the flights over data, and that the filters use [default: none, and the first with numbers]
    #[arg(long, value_name = "FIELD")]
    color_by: Option<String>,
    /// How the flights over data show points [default: auto]
    #[arg(long, ignore_case = true)]
    mode: Option<PointMode>,
    /// The cells of --mode hex [default: hexagons, whose size the zoom picks]
    #[arg(long, value_name = "KIND[:SIZE]")]
    cells: Option<CellSize>,
    #[command(flatten)]
    links: LinkArguments,
    /// The field whose time plays during those flights
    #[arg(long, value_name = "FIELD")]
    time: Option<String>,
    /// The field that gives heights in those flights
    #[arg(long, value_name = "FIELD")]
    height_by: Option<String>,
    #[command(flatten)]
    angles: AngleArguments,
    /// Print a line of JSON for each measurement
    #[arg(long)]
    json: bool,
    /// A MapLibre style to fly in, or 'none' for each layer in its own colour [default: as in the window]
    #[arg(long, value_name = "FILE.json|URL|none")]
    style: Option<OsString>,
    #[command(flatten)]
    source: SourceArguments,
    #[command(flatten)]
    gpu: GpuArguments,
    #[command(flatten)]
    debug: DebugArguments,
    /// The camera path for 'replay', as the window's profiler records it
    #[arg(long, value_name = "FILE.json", help_heading = "Profiling")]
    path: Option<PathBuf>,
    /// The output of an earlier run with --json; fail if anything has slowed beyond the noise
    #[arg(long, value_name = "FILE", help_heading = "Profiling")]
    baseline: Option<PathBuf>,
}

fn name_of(benchmark: Benchmark) -> String {
    benchmark.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn names() -> String {
    Benchmark::value_variants().iter().copied().map(name_of).collect::<Vec<_>>().join(", ")
}

/// The benchmarks that the arguments name, with `copy` first, and their source.
fn choose(arguments: &Arguments) -> Result<(Vec<Benchmark>, Option<SourceEntry>)> {
    let (mut chosen, mut source) = (Vec::new(), None);
    for word in &arguments.words {
        let is_source = !matches!(SourceName::from(word), SourceName::Path(_)) || Path::new(word).exists();
        match Benchmark::from_str(&word.to_string_lossy(), true) {
            Ok(benchmark) => chosen.push(benchmark),
            Err(_) if is_source && source.is_none() => {
                source = Some(arguments.source.one_source(std::slice::from_ref(word), &[])?);
            }
            Err(_) if is_source => return Err(Error::usage("bench takes one source")),
            Err(_) => {
                return Err(Error::usage(format!(
                    "'{}' is neither a file nor a benchmark ({})",
                    word.display(),
                    names()
                )));
            }
        }
    }
    if arguments.path.is_some() && !chosen.contains(&Benchmark::Replay) {
        chosen.push(Benchmark::Replay);
    } else if chosen.is_empty() {
        chosen = Benchmark::value_variants().into();
        // A source is either tiles or data, so one kind would fail.
        chosen.retain(|&benchmark| {
            benchmark != Benchmark::Replay && (source.is_none() || !benchmark.needs_data())
        });
    }
    chosen.retain(|&benchmark| benchmark != Benchmark::Copy);
    chosen.insert(0, Benchmark::Copy);
    Ok((chosen, source))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (chosen, source) = choose(arguments)?;
    let path = arguments.path.as_deref().map(CameraPath::open).transpose()?;
    let gpu = arguments.gpu.open(Some(u64::MAX))?;
    arguments.debug.shaders.as_deref().map_or(Ok(()), |folder| gpu.read_shaders(folder))?;
    let in_software = gpu.is_software();
    if in_software {
        warn("this adapter runs on the CPU; its times say nothing of a GPU");
    }
    let n = arguments.n.unwrap_or(if in_software { 2_000_000 } else { 100_000_000 });
    let workload = Workload {
        n,
        path,
        field: arguments.color_by.clone(),
        mode: arguments.mode.unwrap_or_default(),
        query: LayerQuery {
            cells: CellSettings { size: arguments.cells.unwrap_or_default(), ..Default::default() },
            height_by: arguments.height_by.clone().map(|field| Heights { field, scale: None }),
            flows: arguments.links.flows(),
            tracks: arguments.links.tracks(),
            time: arguments.time.clone().map(|start| Timeline { start, ..Default::default() }),
            ..Default::default()
        },
        angles: [arguments.angles.bearing, arguments.angles.pitch].map(Option::unwrap_or_default),
        frames: Workload::FRAMES,
        size: Workload::SIZE,
        style: open_style(arguments.style.as_ref(), &arguments.source)?,
        cull: arguments.gpu.cull,
        moving: arguments.n.unwrap_or(n.min(4_000_000)),
        buildings: arguments.n.unwrap_or(n / 10),
        options: source.as_ref().map_or_else(|| arguments.source.options(), |source| source.options.clone()),
        source: source.map(|source| source.name),
    };
    let adapter = gpu.adapter_name();
    let baseline = arguments.baseline.as_deref().map(|path| Baseline::open(path, &adapter)).transpose()?;
    if !arguments.json {
        print(format_args!(
            "{adapter}\n{:<16}{:>14}{:>12}{:>12}  verified",
            "name", "n", "median ms", "p99 ms"
        ))?;
    }
    let (mut wrong, mut slower, mut compared) = (Vec::new(), Vec::new(), 0);
    for benchmark in chosen {
        let name = name_of(benchmark);
        let measured = benchmark.run(&gpu, &workload).map_err(|error| error.about(&name))?;
        gpu.shader_problems().into_iter().next().map_or(Ok(()), |problem| Err(Error::gpu(problem)))?;
        print(if arguments.json { to_json(&name, &measured, &adapter) } else { to_text(&name, &measured) })?;
        if let Some(baseline) = &baseline {
            let comparisons = baseline.compare(&name, &measured);
            if comparisons.is_empty() {
                warn(&format!("{name}: the baseline has no time for this work"));
            }
            compared += comparisons.len();
            for Comparison { field, earlier_ms, limit_ms, has_regressed } in comparisons {
                let figure = if field == "median_ms" { name.clone() } else { format!("{name} ({field})") };
                note(&format!(
                    "{figure}: the baseline has {earlier_ms:.4} ms, and the noise allows {limit_ms:.4}"
                ));
                slower.extend(has_regressed.then_some(figure));
            }
        }
        match measured.check {
            Check::Failed => wrong.push(name),
            Check::Skipped | Check::Empty => {
                warn(&format!("{name}: its output could not be checked against the CPU's"));
            }
            Check::Passed => {}
        }
    }
    arguments.debug.write_traces()?;
    if !wrong.is_empty() {
        Err(Error::verification(format!("the output of {} differs from the CPU's", wrong.join(", "))))
    } else if !slower.is_empty() {
        Err(Error::io(format!("slower than the baseline: {}", slower.join(", "))))
    } else if baseline.is_some() && compared == 0 {
        Err(Error::usage("the baseline has none of these benchmarks at this size"))
    } else {
        Ok(())
    }
}

fn to_json(name: &str, measured: &Measurement, adapter: &str) -> String {
    let mut json = json!({
        "name": name,
        "n": measured.n,
        "median_ms": measured.time.map(|time| time.median),
        "p99_ms": measured.time.map(|time| time.p99),
        "noise_ms": measured.time.map_or(0.0, |time| time.median_noise),
        "p99_noise_ms": measured.time.map_or(0.0, |time| time.p99_noise),
        "verified": measured.check == Check::Passed,
        "check": match measured.check {
            Check::Passed => "passed",
            Check::Failed => "failed",
            Check::Skipped | Check::Empty => "skipped",
        },
        "adapter": adapter,
        "passes": measured.passes.iter().map(|(name, gpu_ms)| json!({"name": name, "gpu_ms": gpu_ms})).collect::<Vec<_>>(),
    });
    let wall_noise = measured
        .wall
        .into_iter()
        .flat_map(|wall| [("wall_noise_ms", wall.median_noise), ("wall_p99_noise_ms", wall.p99_noise)]);
    measured.further_figures().chain(wall_noise).for_each(|(name, value)| json[name] = value.into());
    json.to_string()
}

fn to_text(name: &str, measured: &Measurement) -> String {
    let milliseconds = |time: Option<f64>| time.map_or("n/a".into(), |time| format!("{time:.4}"));
    let [median, p99] =
        [measured.time.map(|time| time.median), measured.time.map(|time| time.p99)].map(milliseconds);
    let mut lines = vec![format!(
        "{name:<16}{:>14}{median:>12}{p99:>12}  {}",
        grouped(measured.n),
        match measured.check {
            Check::Passed => "yes",
            Check::Failed => "NO",
            Check::Skipped | Check::Empty => "skipped",
        }
    )];
    let passes = measured.passes.iter().filter(|_| measured.passes.len() > 1);
    lines.extend(passes.map(|&(name, time)| format!("  {name:<28}{:>12}", milliseconds(time))));
    lines.extend(
        measured
            .further_figures()
            .map(|(name, value)| format!("  {name:<28}{:>12}", (value * 1e4).round() / 1e4)),
    );
    lines.join("\n")
}

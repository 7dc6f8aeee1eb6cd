//! `mapsieve bench`.

use std::ffi::OsString;
use std::path::Path;

use clap::ValueEnum;
use serde_json::json;

use super::arguments::GpuArguments;
use super::output::{print, warn};
use super::sources::SourceArguments;
use crate::bench::{Benchmark, Measurement, Workload};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::source::SourceName;
use crate::text::{grouped, parse_count};

#[derive(clap::Args)]
#[command(after_help = format!("Benchmarks: {}", names()))]
pub struct Arguments {
    /// The benchmarks [default: all], and the source to fly over [default: a scene, or the built-in world map]
    #[arg(value_name = "NAME|SOURCE")]
    words: Vec<OsString>,
    /// The number of elements [default: 100M, 10M buildings, 4M for rebuild; fewer on a software adapter]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    n: Option<u32>,
    /// Print a line of JSON for each measurement
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceArguments,
    #[command(flatten)]
    gpu: GpuArguments,
}

fn name_of(benchmark: Benchmark) -> String {
    benchmark.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn names() -> String {
    Benchmark::value_variants().iter().copied().map(name_of).collect::<Vec<_>>().join(", ")
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut chosen, mut source) = (Vec::new(), None);
    for word in &arguments.words {
        let is_source = !matches!(SourceName::from(word), SourceName::Path(_)) || Path::new(word).exists();
        match Benchmark::from_str(&word.to_string_lossy(), true) {
            Ok(benchmark) => chosen.push(benchmark),
            Err(_) if is_source && source.is_none() => {
                source = Some(arguments.source.one_source(std::slice::from_ref(word), &[])?);
            }
            Err(_) if is_source => return Err(Error::Usage("bench takes one source".into())),
            Err(_) => {
                return Err(Error::Usage(format!(
                    "'{}' is neither a file nor a benchmark ({})",
                    word.display(),
                    names()
                )));
            }
        }
    }
    if chosen.is_empty() {
        chosen = Benchmark::value_variants().into();
        // A source is either tiles or data, so one kind would fail.
        chosen.retain(|benchmark| source.is_none() || !benchmark.needs_data());
    }
    chosen.retain(|&benchmark| benchmark != Benchmark::Copy);
    chosen.insert(0, Benchmark::Copy);

    let mut options = arguments.gpu.options();
    options.budget = options.budget.or(Some(u64::MAX));
    let gpu = Gpu::new(&options)?;
    let in_software = gpu.is_software();
    if in_software {
        warn("this adapter runs on the CPU; its times say nothing of a GPU");
    }
    let n = arguments.n.unwrap_or(if in_software { 2_000_000 } else { 100_000_000 });
    let workload = Workload {
        n,
        moving: arguments.n.unwrap_or(n.min(4_000_000)),
        buildings: arguments.n.unwrap_or(n / 10),
        options: source.as_ref().map_or_else(|| arguments.source.options(), |source| source.options.clone()),
        source: source.map(|source| source.name),
    };
    let adapter = gpu.adapter_name();
    if !arguments.json {
        print(format_args!(
            "{adapter}\n{:<16}{:>14}{:>12}{:>12}  verified",
            "name", "n", "median ms", "p99 ms"
        ))?;
    }
    let mut wrong = Vec::new();
    for benchmark in chosen {
        let name = name_of(benchmark);
        let measured = benchmark.run(&gpu, &workload).map_err(|error| error.about(&name))?;
        print(if arguments.json { to_json(&name, &measured, &adapter) } else { to_text(&name, &measured) })?;
        wrong.extend((!measured.verified).then_some(name));
    }
    if wrong.is_empty() {
        Ok(())
    } else {
        Err(Error::Verification(format!("the output of {} differs from the CPU's", wrong.join(", "))))
    }
}

fn to_json(name: &str, measured: &Measurement, adapter: &str) -> String {
    let mut json = json!({
        "name": name,
        "n": measured.n,
        "median_ms": measured.time.map(|time| time.median),
        "p99_ms": measured.time.map(|time| time.p99),
        "verified": measured.verified,
        "adapter": adapter,
        "passes": measured.passes.iter().map(|(name, gpu_ms)| json!({"name": name, "gpu_ms": gpu_ms})).collect::<Vec<_>>(),
    });
    measured.extras.iter().for_each(|(&name, &value)| json[name] = value.into());
    json.to_string()
}

fn to_text(name: &str, measured: &Measurement) -> String {
    let milliseconds = |time: Option<f64>| time.map_or("n/a".into(), |time| format!("{time:.4}"));
    let [median, p99] =
        [measured.time.map(|time| time.median), measured.time.map(|time| time.p99)].map(milliseconds);
    let mut lines = vec![format!(
        "{name:<16}{:>14}{median:>12}{p99:>12}  {}",
        grouped(measured.n),
        if measured.verified { "yes" } else { "NO" }
    )];
    let passes = measured.passes.iter().filter(|_| measured.passes.len() > 1);
    lines.extend(passes.map(|&(name, time)| format!("  {name:<28}{:>12}", milliseconds(time))));
    lines.extend(
        measured
            .extras
            .iter()
            .map(|(name, value)| format!("  {name:<28}{:>12}", (value * 1e4).round() / 1e4)),
    );
    lines.join("\n")
}

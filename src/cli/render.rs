//! `mapsieve render`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_engine::{Coverage, Layer, Source, Viewer};
use mapsieve_export::picture::Poster;
use mapsieve_io::atomic_file::write_atomically;
use mapsieve_render::draw::FrameStats;
use serde_json::json;

use super::arguments::ViewArguments;
use super::output::warn;
use super::picture::{PictureArguments, load, print_notices};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve render quakes.csv --color-by mag --legend --title 'A week of earthquakes' -o quakes.png
  mapsieve render city.pmtiles --size 4096x4096 --scale 4 --attribution -o poster.png")]
pub struct Arguments {
    /// The picture to write, or - for standard output
    #[arg(short, long, value_name = "FILE.png|FILE.jpg")]
    output: PathBuf,
    /// Also write the frame's counts and pass times
    #[arg(long, value_name = "FILE.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    picture: PictureArguments,
    #[command(flatten)]
    view: ViewArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_piped = arguments.output == Path::new("-") && !std::io::stdout().is_terminal();
    if !is_piped && !mapsieve_io::has_extension(&arguments.output, &Poster::EXTENSIONS) {
        return Err(Error::usage(format!(
            "{}: render writes PNG or JPEG; give a name that ends in .png or .jpg",
            arguments.output.display()
        )));
    }
    let view = &arguments.view;
    let (mut viewer, poster) = arguments.picture.open(view, true)?;
    load(&mut viewer, poster)?;
    let verify = |viewer: &Viewer| {
        if viewer.gpu.verifies && !viewer.verify()? {
            warn("the picture is not verified, since a part of it could not be compared with the CPU's");
        }
        Ok(())
    };
    let stats = if is_piped {
        poster.write(&mut viewer, std::io::stdout().lock(), verify).flatten()
    } else {
        poster.save(&mut viewer, &arguments.output, verify)
    };
    let thinned = stats.iter().flat_map(|stats| viewer.engine.thinning_notices(stats));
    print_notices(viewer.engine.notices().into_iter().chain(thinned));
    let stats = stats?;
    for wanted in view
        .source
        .options()
        .layers
        .iter()
        .filter(|&wanted| viewer.engine.data_layers().all(|layer| layer.name != *wanted))
    {
        warn(&format!("there is no layer '{wanted}' in this view; 'mapsieve info' lists a source's layers"));
    }
    let report = report(&viewer, &stats);
    view.debug.write_traces()?;
    arguments
        .report
        .as_ref()
        .map_or(Ok(()), |path| write_atomically(path, |file| Ok(writeln!(file, "{report:#}")?)))
}

fn report(viewer: &Viewer, stats: &FrameStats) -> serde_json::Value {
    let counts_of = |layer: &Layer| {
        let [survivors, plotted] = stats.totals(layer.id);
        [survivors, plotted, stats.of(layer.id).drawn.into()]
    };
    let [survivors, plotted, drawn] =
        [0, 1, 2].map(|kind| viewer.engine.data_layers().map(|layer| counts_of(layer)[kind]).sum::<u64>());
    let layers = viewer.engine.data_layers().map(|layer| {
        let [survivors, _, drawn] = counts_of(layer);
        json!({"name": layer.name, "resident": layer.resident, "survivors": survivors, "drawn": drawn})
    });
    let overview_rows = viewer.engine.data().filter_map(|source| match source.coverage()? {
        Coverage::Overview { rows, .. } => Some(rows),
        Coverage::Whole | Coverage::Partial => None,
    });
    let traffic =
        viewer.engine.data().map(Source::traffic).map(|traffic| (traffic.requests(), traffic.bytes()));
    let (requests, fetched_bytes) = traffic.fold((0, 0), |sum, more| (sum.0 + more.0, sum.1 + more.1));
    json!({
        "overview_rows": overview_rows.reduce(|a, b| a + b),
        "requests": requests,
        "fetched_bytes": fetched_bytes,
        "adapter": viewer.gpu.adapter_name(),
        "resident": viewer.engine.resident(),
        "survivors": survivors,
        "drawn": drawn,
        "plotted": plotted,
        "draws": stats.draws,
        "labels": viewer.engine.labels().placed(),
        "load_passes": mapsieve_core::trace::load_times().iter().map(|pass| json!({"name": pass.name, "gpu_ms": pass.ms})).collect::<Vec<_>>(),
        "gpu_bytes": viewer.gpu.used_bytes(),
        "layers": layers.collect::<Vec<_>>(),
        "passes": stats.timings.passes.iter().map(|(name, gpu_ms)| json!({"name": name, "gpu_ms": gpu_ms})).collect::<Vec<_>>(),
    })
}

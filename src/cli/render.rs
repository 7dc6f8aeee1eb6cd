//! `mapsieve render`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use glam::UVec2;
use serde_json::json;

use super::arguments::ViewArguments;
use super::output::{note, warn, with_progress};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::map::{Severity, Viewer};
use crate::passes::Tally;
use crate::render::{FrameStats, Image};
use crate::source::draft::write_atomically;

#[derive(clap::Args)]
pub struct Arguments {
    /// The picture to write
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    /// Also write the frame's counts and pass times
    #[arg(long, value_name = "FILE.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    view: ViewArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if !arguments.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err(Error::Usage(format!(
            "{}: render writes PNG; give a name that ends in .png",
            arguments.output.display()
        )));
    }
    let view = &arguments.view;
    let scale = view.scale.unwrap_or(1.0);
    let set_up = view.set_up()?;
    let mut viewer = Viewer::new(&Gpu::new(&view.gpu.options())?, || ())?;
    set_up(&mut viewer.map);
    let size = (view.size.as_dvec2() * scale).round().as_uvec2().max(UVec2::ONE);
    with_progress("loading", |progress| {
        progress.total.store(1000, Relaxed);
        viewer.load_watched(size, scale, |map| progress.done.store((map.progress() * 1000.0) as u64, Relaxed))
    })?;
    let stats = viewer.draw_complete(size, scale)?;

    if let Some(problem) = viewer.map.problems().into_iter().next() {
        return Err(problem);
    }
    let mut gaps = Vec::new();
    for notice in viewer.map.notices().into_iter().chain(viewer.map.thinning_notices(&stats)) {
        match notice.severity {
            Severity::Note => note(&notice.text),
            Severity::Warning => warn(&notice.text),
            Severity::Incomplete => gaps.push(notice),
        }
    }
    if !gaps.is_empty() {
        let causes: Vec<_> = gaps.into_iter().map(|notice| notice.text).collect();
        return Err(Error::Io(format!("{}. No picture was written.", causes.join("; "))));
    }
    for wanted in view
        .source
        .options()
        .layers
        .iter()
        .filter(|&wanted| viewer.map.data_layers().all(|(name, _)| name != wanted))
    {
        warn(&format!("there is no layer '{wanted}' in this view; 'mapsieve info' lists a source's layers"));
    }
    if viewer.gpu.verifies {
        viewer.verify()?;
    }
    let report = report(&viewer, &stats);
    let image = viewer.renderer.read_picture()?;
    write_atomically(&arguments.output, |file| write_png(file, &image).map_err(Error::io))?;
    view.lab.write_traces()?;
    arguments
        .report
        .as_ref()
        .map_or(Ok(()), |path| write_atomically(path, |file| Ok(writeln!(file, "{report:#}")?)))
}

fn write_png(file: impl Write, image: &Image) -> Result<(), png::EncodingError> {
    let mut encoder = png::Encoder::new(file, image.size.x, image.size.y);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.pixels.as_flattened())?;
    writer.finish()
}

fn report(viewer: &Viewer, stats: &FrameStats) -> serde_json::Value {
    let total = |count: fn(Tally) -> u32| {
        viewer.map.data_layers().map(|(_, layer)| u64::from(count(stats.of(layer.id)))).sum::<u64>()
    };
    let layers = viewer.map.data_layers().map(|(name, layer)| {
        let tally = stats.of(layer.id);
        json!({"name": name, "resident": layer.resident, "survivors": tally.survivors, "drawn": tally.drawn})
    });
    json!({
        "adapter": viewer.gpu.adapter_name(),
        "resident": viewer.map.resident(),
        "survivors": total(|tally| tally.survivors),
        "drawn": total(|tally| tally.drawn),
        "plotted": total(|tally| tally.plotted),
        "draws": stats.draws,
        "load_passes": crate::trace::load_times().iter().map(|(name, gpu_ms)| json!({"name": name, "gpu_ms": gpu_ms})).collect::<Vec<_>>(),
        "gpu_bytes": viewer.gpu.used_bytes(),
        "layers": layers.collect::<Vec<_>>(),
        "passes": stats.timings.passes.iter().map(|(name, gpu_ms)| json!({"name": name, "gpu_ms": gpu_ms})).collect::<Vec<_>>(),
    })
}

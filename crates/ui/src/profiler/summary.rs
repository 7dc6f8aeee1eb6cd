//! The top of the profiler: counts, pass times and memory.

use egui::{RichText, Ui};
use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::text::{bytes, grouped};
use mapsieve_engine::Engine;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::LayerCounts;

use super::graph;
use super::picked::PickedFrame;
use super::rows::{heading, median_and_p99, row};
use crate::edits::Edits;
use crate::history::History;

pub fn show(
    ui: &mut Ui,
    history: &History,
    picked: &mut Option<PickedFrame>,
    engine: &Engine,
    gpu: &Gpu,
    edits: &mut Edits,
) {
    ui.label(RichText::new(grouped(history.survivors(engine))).size(26.0).strong());
    ui.label(if engine.debug.frozen.is_some() { "features in the frozen view" } else { "features in view" });
    ui.add(egui::Separator::default().spacing(10.0));
    if let Some(frame) = graph::show(ui, history, picked.as_ref().map(|picked| &picked.stats)) {
        *picked = Some(PickedFrame::new(frame));
    }
    picked.take_if(|picked| !picked.show(ui, history, edits));
    if picked.is_none() {
        times(ui, history);
    }
    ui.add_space(4.0);
    let (used, budget) = (gpu.used_bytes(), gpu.budget());
    ui.label(format!("GPU memory: {} of {}", bytes(used), bytes(budget)));
    ui.add(egui::ProgressBar::new(used as f32 / budget as f32).desired_height(5.0));
    ui.weak(gpu.adapter_name());
}

fn times(ui: &mut Ui, history: &History) {
    heading(ui, "Milliseconds", ["median", "p99"]);
    for (name, spread) in Timings::percentiles(&history.timings()) {
        row(ui, graph::pass_name(ui, name), median_and_p99(spread));
    }
    let total = Percentiles::of(history.timings().filter_map(|timings| timings.total));
    row(ui, RichText::new("GPU frame").strong(), median_and_p99(total));
    row(
        ui,
        RichText::new("CPU frame").strong(),
        median_and_p99(Percentiles::of(history.cpu_ms.iter().copied())),
    );
}

pub fn counts(ui: &mut Ui, frame: &FrameStats, engine: &Engine) {
    let total =
        |count: fn(LayerCounts) -> u32| frame.total(engine.data_layers().map(|layer| layer.id), count);
    let shown = |counts: LayerCounts| counts.drawn + counts.plotted;
    let cells = |counts: [u64; 3]| counts.map(|count| RichText::new(grouped(count)));
    heading(ui, "Layer", ["resident", "survivors", "drawn"]).on_hover_text(
        "Resident: features on the GPU.\nSurvivors: those that passed the cull.\nDrawn: their triangles, segments, markers and accumulated points.",
    );
    let resident = engine.resident();
    row(
        ui,
        RichText::new("Total").strong(),
        cells([resident, total(|counts| counts.survivors), total(shown)]),
    );
    for layer in engine.data_layers() {
        let counts = frame.of(layer.id);
        row(ui, &layer.name, cells([layer.resident, counts.survivors.into(), shown(counts).into()]));
    }
    ui.add_space(4.0);
    ui.weak(mapsieve_core::text::counted(frame.draws.into(), "indirect draw"));
}

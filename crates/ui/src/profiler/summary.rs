//! The top of the profiler: counts, pass times and memory.

use egui::{Color32, Rect, RichText, Sense, Ui, pos2, vec2};
use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::text::{bytes, grouped};
use mapsieve_engine::Engine;
use mapsieve_render::passes::LayerCounts;

use super::rows::{heading, median_and_p99, row};
use crate::history::{FRAMES, History};

const PASS_COLORS: [(&str, u32); 10] = [
    ("chunk cull", 0xff_8a65),
    ("flag", 0xba_9cf5),
    ("scan", 0xff_b74d),
    ("compact", 0x81_c784),
    ("arguments", 0xf0_6292),
    ("accumulate", 0xdc_e775),
    ("shade", 0x4f_a3d7),
    ("draw", 0x4d_d0c4),
    ("filter", 0xbc_aaa4),
    ("charts", 0x9f_a8da),
];

fn color_of(pass: &str) -> Color32 {
    PASS_COLORS
        .iter()
        .find(|&&(name, _)| name == pass)
        .map_or(Color32::LIGHT_GRAY, |&(_, rgb)| crate::theme::color(mapsieve_style::Color::hex(rgb)))
}

pub fn show(ui: &mut Ui, history: &History, engine: &Engine, gpu: &Gpu) {
    ui.label(RichText::new(grouped(history.survivors(engine))).size(26.0).strong());
    ui.label(if engine.debug.frozen.is_some() { "features in the frozen view" } else { "features in view" });
    ui.add(egui::Separator::default().spacing(10.0));
    times(ui, history);
    ui.add_space(4.0);
    let (used, budget) = (gpu.used_bytes(), gpu.budget());
    ui.label(format!("GPU memory: {} of {}", bytes(used), bytes(budget)));
    ui.add(egui::ProgressBar::new(used as f32 / budget as f32).desired_height(5.0));
    ui.weak(gpu.adapter_name());
}

fn times(ui: &mut Ui, history: &History) {
    let passes = Timings::percentiles(&history.frames.iter().map(|frame| &frame.timings));
    let total = Percentiles::of(history.frames.iter().filter_map(|frame| frame.timings.total));
    if let Some(total) = total {
        graph(ui, history, &passes, total.p99 * 1.15);
    }
    heading(ui, "Milliseconds", ["median", "p99"]);
    for &(name, spread) in &passes {
        let color = color_of(name);
        let color = if ui.visuals().dark_mode { color } else { color.lerp_to_gamma(Color32::BLACK, 0.35) };
        row(ui, RichText::new(name).color(color), median_and_p99(spread));
    }
    row(ui, RichText::new("GPU frame").strong(), median_and_p99(total));
    row(
        ui,
        RichText::new("CPU frame").strong(),
        median_and_p99(Percentiles::of(history.cpu_ms.iter().copied())),
    );
}

/// Paints a bar for each frame, stacked by pass, the newest on the right.
fn graph(ui: &mut Ui, history: &History, passes: &[(&str, Option<Percentiles>)], top_ms: f64) {
    let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), 64.0), Sense::hover());
    let area = response.rect;
    painter.rect_filled(area, 3.0, ui.visuals().extreme_bg_color);
    let width = area.width() / history.frames.len().clamp(FRAMES / 4, FRAMES) as f32;
    let mut bars = egui::Mesh::default();
    for (age, frame) in history.frames.iter().rev().enumerate() {
        let (right, mut bottom) = (area.right() - age as f32 * width, area.bottom());
        for &(name, _) in passes {
            let time = frame
                .timings
                .passes
                .iter()
                .find_map(|&(pass, time)| time.filter(|_| pass == name))
                .unwrap_or(0.0);
            let top = bottom - (time / top_ms) as f32 * area.height();
            bars.add_colored_rect(
                Rect::from_min_max(pos2(right - width, top), pos2(right, bottom)),
                color_of(name),
            );
            bottom = top;
        }
    }
    painter.add(bars);
    painter.text(
        area.left_top() + vec2(4.0, 2.0),
        egui::Align2::LEFT_TOP,
        format!("{top_ms:.2} ms"),
        egui::FontId::proportional(10.0),
        ui.visuals().strong_text_color(),
    );
    ui.add_space(4.0);
}

pub fn counts(ui: &mut Ui, history: &History, engine: &Engine) {
    let Some(frame) = history.frames.back() else { return };
    let shown = |counts: LayerCounts| counts.drawn + counts.plotted;
    let cells = |counts: [u64; 3]| counts.map(|count| RichText::new(grouped(count)));
    heading(ui, "Layer", ["resident", "survivors", "drawn"]).on_hover_text(
        "Resident: features on the GPU.\nSurvivors: those that passed the cull.\nDrawn: their triangles, segments, markers and accumulated points.",
    );
    let resident = engine.resident();
    row(
        ui,
        RichText::new("Total").strong(),
        cells([resident, history.survivors(engine), history.total(engine, shown)]),
    );
    for layer in engine.data_layers() {
        let counts = frame.of(layer.id);
        row(ui, &layer.name, cells([layer.resident, counts.survivors.into(), shown(counts).into()]));
    }
    ui.add_space(4.0);
    ui.weak(mapsieve_core::text::counted(frame.draws.into(), "indirect draw"));
}

//! The profiler panel: counts, pass times and memory.

use egui::{Align, Color32, Layout, Rect, RichText, Sense, Ui, pos2, vec2};

use super::history::{FRAMES, History};
use crate::gpu::{Gpu, Timings};
use crate::map::Map;
use crate::passes::Tally;
use crate::stats::Spread;
use crate::text::{bytes, grouped};

const PASS_COLORS: [Color32; 10] = [
    Color32::from_rgb(0xff, 0x8a, 0x65),
    Color32::from_rgb(0xba, 0x9c, 0xf5),
    Color32::from_rgb(0xff, 0xb7, 0x4d),
    Color32::from_rgb(0x81, 0xc7, 0x84),
    Color32::from_rgb(0xf0, 0x62, 0x92),
    Color32::from_rgb(0xdc, 0xe7, 0x75),
    Color32::from_rgb(0x4f, 0xa3, 0xd7),
    Color32::from_rgb(0x4d, 0xd0, 0xc4),
    Color32::from_rgb(0xbc, 0xaa, 0xa4),
    Color32::from_rgb(0x9f, 0xa8, 0xda),
];

const NUMBER_WIDTH: f32 = 68.0;

pub fn show(ui: &mut Ui, history: &History, map: &Map, gpu: &Gpu) {
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing = vec2(2.0, 1.0);
        ui.add_space(4.0);
        ui.label(RichText::new(grouped(history.total(map, |tally| tally.survivors))).size(26.0).strong());
        ui.label("features in view");
        section(ui);
        times(ui, history);
        section(ui);
        counts(ui, history, map);
        section(ui);
        let (used, budget) = (gpu.used_bytes(), gpu.budget());
        ui.label(format!("GPU memory: {} of {}", bytes(used), bytes(budget)));
        ui.add(egui::ProgressBar::new(used as f32 / budget as f32).desired_height(5.0));
        ui.add_space(4.0);
        ui.weak(gpu.adapter_name());
    });
}

fn section(ui: &mut Ui) {
    ui.add(egui::Separator::default().spacing(12.0));
}

/// A name on the left, and columns of numbers on the right.
fn row<const N: usize>(ui: &mut Ui, name: RichText, numbers: [RichText; N]) -> egui::Response {
    let cells = ui.allocate_ui_with_layout(
        vec2(ui.available_width(), 16.0),
        Layout::right_to_left(Align::Center),
        |ui| {
            for number in numbers.into_iter().rev() {
                ui.allocate_ui(vec2(NUMBER_WIDTH, 16.0), |ui| {
                    ui.set_min_width(NUMBER_WIDTH);
                    ui.add(egui::Label::new(number.size(12.0)).extend());
                });
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(egui::Label::new(name).truncate())
            });
        },
    );
    cells.response
}

fn times(ui: &mut Ui, history: &History) {
    let cells = |spread: Option<Spread>| {
        [spread.map(|spread| spread.median), spread.map(|spread| spread.p99)]
            .map(|time| time.map_or("n/a".into(), |time| format!("{time:.3}")).into())
    };
    let passes = Timings::spreads(&history.frames.iter().map(|frame| &frame.timings));
    let total = Spread::of(history.frames.iter().filter_map(|frame| frame.timings.total));
    if let Some(total) = total {
        graph(ui, history, &passes, total.p99 * 1.15);
    }
    row(ui, RichText::new("Milliseconds").weak(), ["median", "p99"].map(|title| RichText::new(title).weak()));
    for (&(name, spread), &color) in passes.iter().zip(PASS_COLORS.iter().cycle()) {
        let color = if ui.visuals().dark_mode { color } else { color.lerp_to_gamma(Color32::BLACK, 0.35) };
        row(ui, RichText::new(name).color(color), cells(spread));
    }
    row(ui, RichText::new("GPU frame").strong(), cells(total));
    row(ui, RichText::new("CPU frame").strong(), cells(Spread::of(history.cpu_ms.iter().copied())));
}

/// A bar for each frame, stacked by pass, the newest on the right.
fn graph(ui: &mut Ui, history: &History, passes: &[(&str, Option<Spread>)], top_ms: f64) {
    let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), 64.0), Sense::hover());
    let area = response.rect;
    painter.rect_filled(area, 3.0, ui.visuals().extreme_bg_color);
    let width = area.width() / history.frames.len().clamp(FRAMES / 4, FRAMES) as f32;
    let mut bars = egui::Mesh::default();
    for (age, frame) in history.frames.iter().rev().enumerate() {
        let (right, mut bottom) = (area.right() - age as f32 * width, area.bottom());
        for (&(name, _), &color) in passes.iter().zip(PASS_COLORS.iter().cycle()) {
            let time = frame
                .timings
                .passes
                .iter()
                .find(|pass| pass.0 == name)
                .and_then(|pass| pass.1)
                .unwrap_or(0.0);
            let top = bottom - (time / top_ms) as f32 * area.height();
            bars.add_colored_rect(Rect::from_min_max(pos2(right - width, top), pos2(right, bottom)), color);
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

fn counts(ui: &mut Ui, history: &History, map: &Map) {
    let Some(frame) = history.frames.back() else { return };
    let shown = |tally: Tally| tally.drawn + tally.plotted;
    let cells = |counts: [u64; 3]| counts.map(|count| RichText::new(grouped(count)));
    row(ui, RichText::new("Layer").weak(), ["resident", "survivors", "drawn"].map(|title| RichText::new(title).weak())).on_hover_text(
        "Resident: features on the GPU.\nSurvivors: those that passed the cull.\nDrawn: their triangles, segments, markers and accumulated points.",
    );
    let resident = map.data_layers().map(|(_, layer)| layer.resident).sum();
    row(
        ui,
        RichText::new("Total").strong(),
        cells([resident, history.total(map, |tally| tally.survivors), history.total(map, shown)]),
    );
    for (name, layer) in map.data_layers() {
        let tally = frame.of(layer.id);
        row(ui, name.into(), cells([layer.resident, tally.survivors.into(), shown(tally).into()]));
    }
    ui.add_space(4.0);
    ui.weak(crate::text::counted(frame.draws.into(), "indirect draw"));
}

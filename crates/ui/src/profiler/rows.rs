//! The rows of the profiler's tables.

use egui::{Align, Layout, RichText, Ui, vec2};
use mapsieve_core::stats::Percentiles;

const NUMBER_WIDTH: f32 = 68.0;

/// A name on the left, and columns of numbers on the right.
pub fn row<const N: usize>(
    ui: &mut Ui,
    name: impl Into<RichText>,
    numbers: [impl Into<RichText>; N],
) -> egui::Response {
    let cells = ui.allocate_ui_with_layout(
        vec2(ui.available_width(), 16.0),
        Layout::right_to_left(Align::Center),
        |ui| {
            for number in numbers.into_iter().rev() {
                ui.allocate_ui(vec2(NUMBER_WIDTH, 16.0), |ui| {
                    ui.set_min_width(NUMBER_WIDTH);
                    ui.add(egui::Label::new(number.into().size(12.0)).extend());
                });
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(egui::Label::new(name.into()).truncate())
            });
        },
    );
    cells.response
}

pub fn heading<const N: usize>(ui: &mut Ui, name: &str, titles: [&str; N]) -> egui::Response {
    row(ui, RichText::new(name).weak(), titles.map(|title| RichText::new(title).weak()))
}

pub fn milliseconds(time: Option<f64>) -> String {
    time.map_or("n/a".into(), |time| format!("{time:.3}"))
}

pub fn median_and_p99(spread: Option<Percentiles>) -> [String; 2] {
    [spread.map(|spread| spread.median), spread.map(|spread| spread.p99)].map(milliseconds)
}

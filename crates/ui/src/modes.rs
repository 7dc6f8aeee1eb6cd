//! The menu of demo scenes, and the choice of how points are shown.

use clap::ValueEnum;
use egui::Ui;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::text::short_count;
use mapsieve_document::Appearance;
use mapsieve_engine::{Engine, Source, demos};
use mapsieve_formats::demo::Demo;
use mapsieve_style::PointMode;

pub fn demo_menu(ui: &mut Ui, gpu: &Gpu) -> Option<Demo> {
    let mut chosen = None;
    ui.menu_button("Demos", |ui| {
        for (noun, demo) in demos::offered(gpu) {
            if ui.button(format!("{} {noun}", short_count(demo.count))).clicked() {
                chosen = Some(demo);
            }
        }
        ui.weak("Synthetic, and sized to this machine");
    });
    chosen
}

/// Shows the choice of point mode and shade, if there are points.
pub fn selector(ui: &mut Ui, engine: &Engine, appearance: &mut Appearance) {
    if !engine.sources.iter().any(Source::has_data_points) {
        return;
    }
    ui.add_space(4.0);
    ui.spacing_mut().item_spacing.x = 2.0;
    ui.horizontal_wrapped(|ui| variants(ui, &mut appearance.point_mode));
    if matches!(appearance.point_mode, PointMode::Density | PointMode::Grid) {
        ui.horizontal_wrapped(|ui| variants(ui, &mut appearance.shade));
    }
    ui.separator();
}

/// Offers an enum's variants, with the names and the help that the command line has for them.
pub fn variants<T: ValueEnum + PartialEq>(ui: &mut Ui, current: &mut T) {
    for variant in T::value_variants() {
        let Some(value) = variant.to_possible_value() else { continue };
        let help = value.get_help().map(ToString::to_string).unwrap_or_default();
        ui.selectable_value(current, variant.clone(), value.get_name()).on_hover_text(help);
    }
}

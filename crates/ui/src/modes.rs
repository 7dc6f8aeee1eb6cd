//! The menu of demo scenes, and the choice of how points are shown.

use clap::ValueEnum;
use egui::Ui;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::text::short_count;
use mapsieve_engine::{Map, MapSource, scenes};
use mapsieve_formats::demo::Demo;
use mapsieve_style::PointMode;

pub fn demo_menu(ui: &mut Ui, gpu: &Gpu) -> Option<Demo> {
    let mut chosen = None;
    ui.menu_button("Demos", |ui| {
        for (noun, demo) in scenes::offered(gpu) {
            if ui.button(format!("{} {noun}", short_count(demo.count))).clicked() {
                chosen = Some(demo);
            }
        }
        ui.weak("Synthetic, and sized to this machine");
    });
    chosen
}

/// Returns whether anything was changed.
pub fn selector(ui: &mut Ui, map: &mut Map) -> bool {
    if !map.sources.iter().any(MapSource::has_data_points) {
        return false;
    }
    ui.add_space(4.0);
    ui.spacing_mut().item_spacing.x = 2.0;
    let mut changed = ui.horizontal_wrapped(|ui| variants(ui, &mut map.point_mode)).inner;
    if matches!(map.point_mode, PointMode::Density | PointMode::Grid) {
        changed |= ui.horizontal_wrapped(|ui| variants(ui, &mut map.shade)).inner;
    }
    ui.separator();
    changed
}

/// Under the names and with the help that the command line has. Returns whether another was chosen.
pub fn variants<T: ValueEnum + PartialEq>(ui: &mut Ui, current: &mut T) -> bool {
    let mut changed = false;
    for (variant, value) in
        T::value_variants().iter().filter_map(|variant| Some((variant, variant.to_possible_value()?)))
    {
        let help = value.get_help().map(ToString::to_string).unwrap_or_default();
        changed |=
            ui.selectable_value(current, variant.clone(), value.get_name()).on_hover_text(help).changed();
    }
    changed
}

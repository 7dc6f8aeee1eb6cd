//! The list of sources and their layers.

use egui::{Align, Layout, Ui};
use mapsieve_engine::{Framing, Layer, Map, MapSource, Role};
use mapsieve_style::Theme;

use super::{coordinates, modes};

/// Returns whether anything was changed.
pub fn show(ui: &mut Ui, map: &mut Map) -> bool {
    let mut changed = ui.scope(|ui| modes::selector(ui, map)).inner;
    let (mut removed, mut reread) = (None, None);
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        // What is painted last is listed first.
        for (index, source) in map.sources.iter_mut().enumerate().rev() {
            let id = ui.make_persistent_id(source.serial);
            let state = egui::collapsing_header::CollapsingState::load_with_default_open(
                ui,
                id,
                source.role == Role::Data,
            );
            let header = state.show_header(ui, |ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if ui.small_button("×").on_hover_text("Remove").clicked() {
                        removed = Some(index);
                    }
                    if let Some(bounds) = source.bounds()
                        && ui.small_button("fit").on_hover_text("Show all of this source").clicked()
                    {
                        map.framing = Some(Framing { bbox: Some(bounds), ..Default::default() });
                    }
                    changed |= name_box(ui, &mut source.visible, &source.name.title());
                });
            });
            header.body_unindented(|ui| {
                ui.add_enabled_ui(source.visible, |ui| {
                    changed |= layer_rows(ui, source, map.theme) | coordinates::origin_switches(ui, source);
                });
                for note in source.layers.values().flat_map(|layer| &layer.pipeline.notes) {
                    ui.small(note);
                }
                if ui.push_id(id, |ui| coordinates::show(ui, source)).inner {
                    reread = Some(index);
                }
            });
            ui.separator();
        }
    });
    if let Some(index) = reread {
        map.reload_source(index);
        map.framing = Some(Framing::default());
    }
    removed.inspect(|&index| map.remove(index)).is_some() || changed
}

fn layer_rows(ui: &mut Ui, source: &mut MapSource, theme: Theme) -> bool {
    let mut layers: Vec<_> = source.layers.iter_mut().collect();
    layers.sort_by_key(|(_, layer)| layer.style.rank);
    let mut changed = false;
    for (name, Layer { style, has_outlines, .. }) in layers.into_iter().rev() {
        let before = style.clone();
        ui.horizontal(|ui| {
            ui.spacing_mut().interact_size.x = 18.0;
            let mut color = style.color(theme);
            let [rgb @ .., _] = &mut color.0;
            if ui.color_edit_button_srgb(rgb).changed() {
                style.custom_color = Some(color);
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.spacing_mut().slider_width = 52.0;
                ui.add(egui::Slider::new(&mut style.opacity, 0.0..=1.0).show_value(false))
                    .on_hover_text("Opacity");
                if *has_outlines {
                    ui.toggle_value(&mut style.filled, "fill");
                }
                name_box(ui, &mut style.visible, name);
            });
        });
        changed |= *style != before;
    }
    changed
}

/// A checkbox in the room that is left, whose label is cut to fit.
fn name_box(ui: &mut Ui, checked: &mut bool, name: &str) -> bool {
    let inner = ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        ui.checkbox(checked, name).changed()
    });
    inner.inner
}

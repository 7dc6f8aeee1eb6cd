//! The list of sources and their layers.

use egui::collapsing_header::CollapsingState;
use egui::{Align, Layout, Ui};
use mapsieve_document::{Edit, Framing};
use mapsieve_engine::{Engine, Source};

use super::edits::Edits;
use super::{coordinates, modes};

pub fn show(ui: &mut Ui, engine: &Engine, edits: &mut Edits) {
    ui.scope(|ui| modes::selector(ui, engine, &mut edits.appearance));
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        // What is painted last is listed first.
        for source in engine.sources.iter().rev() {
            let id = ui.make_persistent_id(source.entry.id);
            let header =
                CollapsingState::load_with_default_open(ui, id, source.is_data()).show_header(ui, |ui| {
                    ui.with_layout(Layout::right_to_left(Align::Center), |ui| source_row(ui, source, edits));
                });
            header.body_unindented(|ui| {
                ui.add_enabled_ui(source.is_visible(), |ui| {
                    layer_rows(ui, source, edits);
                    coordinates::origin_switches(ui, source, edits);
                });
                for note in source.layers.values().flat_map(|layer| &layer.notes) {
                    ui.small(note);
                }
                if let Some(options) = ui.push_id(id, |ui| coordinates::show(ui, source)).inner {
                    edits.push(Edit::SetSourceOptions { source: source.entry.id, options: options.into() });
                    edits.push(Edit::Fit(Framing::default()));
                }
            });
            ui.separator();
        }
    });
}

fn source_row(ui: &mut Ui, source: &Source, edits: &mut Edits) {
    if ui.small_button("×").on_hover_text("Remove").clicked() {
        edits.push(Edit::RemoveSource(source.entry.id));
    }
    if let Some(bounds) = source.bounds()
        && ui.small_button("fit").on_hover_text("Show all of this source").clicked()
    {
        edits.push(Edit::Fit(Framing::around(bounds)));
    }
    if name_box(ui, source.is_visible(), &source.entry.name.title()) {
        edits.push(Edit::ShowSource { source: source.entry.id, visible: !source.is_visible() });
    }
}

fn layer_rows(ui: &mut Ui, source: &Source, edits: &mut Edits) {
    let mut layers: Vec<_> = source.layers.values().collect();
    layers.sort_by_key(|layer| layer.style.rank);
    for layer in layers.into_iter().rev() {
        ui.horizontal(|ui| {
            ui.spacing_mut().interact_size.x = 18.0;
            let mut color = layer.style.color(edits.appearance.theme);
            let [rgb @ .., _] = &mut color.0;
            if ui.color_edit_button_srgb(rgb).changed() {
                edits.layer(layer).color = Some(color);
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.spacing_mut().slider_width = 52.0;
                let (mut opacity, mut is_filled) = (layer.style.opacity, layer.style.filled);
                let slider = egui::Slider::new(&mut opacity, 0.0..=1.0).show_value(false);
                if ui.add(slider).on_hover_text("Opacity").changed() {
                    edits.layer(layer).set_opacity(opacity);
                }
                if layer.has_outlines && ui.toggle_value(&mut is_filled, "fill").changed() {
                    edits.layer(layer).filled = Some(is_filled);
                }
                if name_box(ui, layer.style.visible, &layer.name) {
                    edits.layer(layer).hidden = layer.style.visible;
                }
            });
        });
    }
}

/// Shows a checkbox in the room that is left, with its label cut to fit. Returns whether it was toggled.
fn name_box(ui: &mut Ui, mut is_checked: bool, name: &str) -> bool {
    let inner = ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        ui.checkbox(&mut is_checked, name).changed()
    });
    inner.inner
}

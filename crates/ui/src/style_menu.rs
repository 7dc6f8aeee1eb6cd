//! Choosing between a style and the layers' own colours.

use egui::{TextEdit, Ui};
use mapsieve_engine::Map;
use mapsieve_io::SourceName;

use super::files::{Dialog, Files};
use super::widgets::{is_entered, popup};

/// Returns whether anything was changed.
pub fn show(ui: &mut Ui, map: &mut Map, files: &mut Files) -> bool {
    let row = |ui: &mut Ui| {
        let mut changed = ui.selectable_value(&mut map.styling.is_plain, false, "Styled").changed();
        changed |= ui
            .selectable_value(&mut map.styling.is_plain, true, "By layer")
            .on_hover_text("Each layer in its own colour (Y)")
            .changed();
        popup(ui, "Style…", false, |ui| changed |= menu(ui, map, files));
        changed
    };
    let changed = ui.horizontal(row).inner;
    ui.separator();
    changed
}

fn menu(ui: &mut Ui, map: &mut Map, files: &mut Files) -> bool {
    if ui.button("Open a MapLibre style…").clicked() {
        files.dialog = Some(Dialog::OpenStyle);
        ui.close();
    }
    let id = ui.scope_id().with("address");
    let mut address: String = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let field = ui.add(TextEdit::singleline(&mut address).hint_text("its URL or path").desired_width(260.0));
    if is_entered(ui, &field.accessible_name("Style address")) && !address.trim().is_empty() {
        files.arriving_style = Some(SourceName::from(address.trim()));
        ui.close();
    }
    ui.data_mut(|data| data.insert_temp(id, address));
    let title = map.styling.file().map(|file| format!("Close {}", file.name.title()));
    let is_closed = title.is_some_and(|title| ui.button(title).clicked());
    if is_closed {
        map.set_style(None);
        ui.close();
    }
    is_closed
}

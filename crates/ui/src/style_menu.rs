//! Choosing between a style and the layers' own colours.

use egui::{TextEdit, Ui};
use mapsieve_document::Appearance;
use mapsieve_io::SourceName;

use super::files::{Dialog, Files};
use super::widgets::{is_entered, popup};

pub fn show(ui: &mut Ui, appearance: &mut Appearance, files: &mut Files) {
    ui.horizontal(|ui| {
        ui.selectable_value(&mut appearance.is_plain, false, "Styled");
        ui.selectable_value(&mut appearance.is_plain, true, "By layer")
            .on_hover_text("Each layer in its own colour (Y)");
        popup(ui, "Style…", false, |ui| menu(ui, appearance, files));
    });
    ui.separator();
}

fn menu(ui: &mut Ui, appearance: &mut Appearance, files: &mut Files) {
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
    if let Some(file) = appearance.style.as_ref().filter(|_| !appearance.is_plain)
        && ui.button(format!("Close {}", file.name.title())).clicked()
    {
        appearance.style = None;
        ui.close();
    }
}

//! Small pieces that several panels use.

use egui::containers::menu::menu_style;
use egui::{Align, Key, Label, Layout, Popup, Response, RichText, Ui, UiBuilder};
use mapsieve_core::Error;

/// Characters of a value that are laid out. Copying takes all of it.
const SHOWN_CHARACTERS: usize = 200;

/// A button with a popup that stays open while it is used. `is_asked` toggles it too.
pub fn popup(ui: &mut Ui, title: &str, is_asked: bool, content: impl FnOnce(&mut Ui)) -> Response {
    let button = ui.button(title);
    if is_asked {
        Popup::toggle_id(ui, Popup::default_response_id(&button));
    }
    Popup::menu(&button)
        .close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside)
        .style(menu_style)
        .show(content);
    button
}

pub fn is_entered(ui: &Ui, field: &Response) -> bool {
    field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

/// A title, and on its right a button that closes what it heads. Returns whether that was clicked.
pub fn closable(ui: &mut Ui, name: &str, title: impl FnOnce(&mut Ui)) -> bool {
    let row = |ui: &mut Ui| {
        let is_closed = ui.small_button("×").accessible_name(name).on_hover_text(name).clicked();
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        ui.with_layout(Layout::left_to_right(Align::Center), title);
        is_closed
    };
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), row).inner).inner
}

/// A value on one line. `None` is null.
pub fn value(text: Option<&str>) -> RichText {
    let Some(text) = text else { return RichText::new("null").weak().italics() };
    text.chars()
        .take(SHOWN_CHARACTERS)
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect::<String>()
        .into()
}

/// Text that is cut to fit a box, and takes no room of the layout.
pub fn cell(ui: &mut Ui, rect: egui::Rect, align: Align, text: RichText) {
    let layout = if align == Align::Max { Layout::right_to_left } else { Layout::left_to_right };
    let builder = UiBuilder::new().max_rect(rect.shrink2([4.0, 0.0].into())).layout(layout(Align::Center));
    ui.new_child(builder).add(Label::new(text).truncate().show_tooltip_when_elided(false));
}

pub fn complain(ui: &mut Ui, error: &Error) {
    ui.add(Label::new(RichText::new(error.to_string()).color(ui.visuals().error_fg_color)).wrap());
}

//! The fields that give colour, size, labels and time.

use egui::{TextEdit, Ui};
use mapsieve_document::{Encoding, LayerQuery, Timeline};
use mapsieve_engine::CHANNELS;

use super::choices::{Fields, WIDTH, is_number, is_ordered, option};

pub fn show(ui: &mut Ui, query: &mut LayerQuery, fields: &Fields, has_ramp: bool) {
    egui::Grid::new("styling").num_columns(2).min_col_width(72.0).show(ui, |ui| {
        if query.true_color || CHANNELS.iter().all(|channel| fields.has(channel, is_number)) {
            ui.label("");
            ui.checkbox(&mut query.true_color, "True colour");
            ui.end_row();
        }
        if !query.true_color {
            if encoding(ui, "Colour by", &mut query.color_by, fields, has_ramp) {
                let field = query
                    .color_by
                    .iter()
                    .map(|by| by.field.clone())
                    .find(|field| !query.charts.contains(field));
                query.charts.splice(..0, field);
            }
            encoding(ui, "Size by", &mut query.size_by, fields, false);
        }
        ui.label("Label by");
        fields.choose(ui, "Label by", "nothing", |_| true, &mut query.label_by);
        ui.end_row();
        time(ui, &mut query.time, fields);
    });
}

/// Shows the choices of one encoding, and returns whether another field was chosen.
fn encoding(
    ui: &mut Ui,
    name: &str,
    encoding: &mut Option<Encoding>,
    fields: &Fields,
    has_ramp: bool,
) -> bool {
    let is_color = name == "Colour by";
    ui.label(name);
    let mut field = encoding.as_ref().map(|by| by.field.clone());
    let is_changed =
        fields.choose(ui, name, "nothing", if is_color { |_| true } else { is_ordered }, &mut field);
    ui.end_row();
    if is_changed {
        let ramp = encoding.as_ref().map(|by| by.ramp).unwrap_or_default();
        *encoding = field.map(|field| Encoding { ramp, ..Encoding::of(&field) });
    }
    if let Some(Encoding { scale, ramp, breaks, field }) =
        encoding.as_mut().filter(|by| fields.has(&by.field, is_ordered))
    {
        ui.label("");
        ui.horizontal(|ui| {
            ui.add_enabled_ui(breaks.is_empty(), |ui| option(ui, &format!("{name}: scale"), scale));
            if has_ramp {
                option(ui, "Ramp", ramp);
            }
        });
        ui.end_row();
        if is_color && fields.has(field, is_number) {
            ui.label("");
            edit_breaks(ui, breaks);
            ui.end_row();
        }
    }
    is_changed
}

/// Shows the field for breaks. What is typed counts as soon as it is a list of numbers.
fn edit_breaks(ui: &mut Ui, breaks: &mut Vec<f64>) {
    let id = ui.scope_id().with("breaks");
    let typed = ui.data(|data| data.get_temp(id)).filter(|_| ui.memory(|memory| memory.has_focus(id)));
    let mut typed: String =
        typed.unwrap_or_else(|| breaks.iter().map(f64::to_string).collect::<Vec<_>>().join(", "));
    let numbers = |typed: &str| {
        let words = typed.split([',', ';', ' ']).filter(|word| !word.is_empty());
        words
            .map(|word| word.parse().ok().filter(|number: &f64| number.is_finite()))
            .collect::<Option<Vec<_>>>()
    };
    let color = numbers(&typed).is_none().then(|| ui.visuals().error_fg_color);
    let field = TextEdit::singleline(&mut typed)
        .id(id)
        .hint_text("own breaks: 1, 2.5, 4")
        .text_color_opt(color)
        .desired_width(WIDTH);
    if ui.add(field).accessible_name("Breaks").changed() {
        *breaks = numbers(&typed).unwrap_or_else(|| breaks.clone());
    }
    ui.data_mut(|data| data.insert_temp(id, typed));
}

fn time(ui: &mut Ui, time: &mut Option<Timeline>, fields: &Fields) {
    ui.label("Time");
    let mut start = time.as_ref().map(|time| time.start.clone());
    if fields.choose(ui, "Time", "none", is_ordered, &mut start) {
        *time = start.map(|start| Timeline { start, ..Default::default() });
    }
    ui.end_row();
    if let Some(Timeline { end, .. }) = time {
        ui.label("Until");
        fields.choose(ui, "Until", "no end field", is_ordered, end);
        ui.end_row();
    }
}

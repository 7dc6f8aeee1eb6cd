//! How a file's coordinates were read, and the means to read them otherwise.

use egui::{Button, ComboBox, TextEdit, Ui};
use mapsieve_core::text::counted;
use mapsieve_core::{Error, ErrorKind};
use mapsieve_engine::Source;
use mapsieve_formats::{ColumnChoice, Location};
use mapsieve_geo::{Crs, RegisteredCrs};
use mapsieve_io::SourceOptions;

use super::edits::Edits;
use super::widgets::is_entered;

/// How many of the systems that match the typed words are offered.
const SHOWN_SYSTEMS: usize = 6;

/// Shows the choices for a file. Returns new options if the user wants it read in another way.
pub fn show(ui: &mut Ui, source: &Source) -> Option<SourceOptions> {
    let dataset = source.files().map(|files| files.layers[0].dataset.clone());
    let (choice, crs, asks) = match (&dataset, source.failure().map(Error::kind)) {
        (Some(dataset), _) => (
            dataset.columns().clone(),
            dataset.crs().ok().map(|crs| crs.name().to_owned()),
            dataset.crs().is_err(),
        ),
        (None, Some(ErrorKind::NeedsColumns { numeric })) => {
            (ColumnChoice { numeric: numeric.clone(), ..Default::default() }, None, true)
        }
        (None, _) => return None,
    };
    let mut options = None;
    for note in dataset.iter().flat_map(|dataset| dataset.notes()) {
        ui.label(egui::RichText::new(note).small());
    }
    egui::CollapsingHeader::new("Coordinates")
        .open(asks.then_some(true))
        .default_open(choice.offered.len() > 1)
        .show_unindented(ui, |ui| {
            if let Some(location) = choose_columns(ui, &choice) {
                location.apply(options.insert(source.entry.options.clone()));
            }
            if dataset.is_some()
                && let Some(crs) = ask_for_crs(ui, crs.as_deref())
            {
                options = Some(SourceOptions { crs: Some(crs), ..source.entry.options.clone() });
            }
        });
    options
}

fn choose_columns(ui: &mut Ui, choice: &ColumnChoice) -> Option<Location> {
    let mut chosen = choice.chosen.clone();
    for offered in choice.offered.iter().filter(|_| choice.offered.len() > 1) {
        ui.radio_value(&mut chosen, Some(offered.clone()), offered.to_string());
    }
    if choice.numeric.len() >= 2 && chosen == choice.chosen {
        // Half a pair waits here until the other half is chosen.
        let half = ui.scope_id().with("half a pair");
        let mut pair = match &chosen {
            Some(Location::Pair { x, y }) => [x.clone(), y.clone()],
            _ => ui.data(|data| data.get_temp(half)).unwrap_or_default(),
        };
        let before = pair.clone();
        for (label, column) in ["x (longitude)", "y (latitude)"].into_iter().zip(&mut pair) {
            ComboBox::from_label(label).width(110.0).truncate().selected_text(column.as_str()).show_ui(
                ui,
                |ui| {
                    for name in &choice.numeric {
                        ui.selectable_value(column, name.clone(), name);
                    }
                },
            );
        }
        if ui.button("Swap x and y").clicked() {
            pair.reverse();
        }
        if pair[0] == pair[1] && pair != before {
            pair = [before[1].clone(), before[0].clone()];
        }
        if pair != before {
            ui.data_mut(|data| data.insert_temp(half, pair.clone()));
            let [x, y] = pair;
            chosen = (!x.is_empty() && !y.is_empty()).then_some(Location::Pair { x, y });
        }
    }
    chosen.filter(|chosen| Some(chosen) != choice.chosen.as_ref())
}

fn ask_for_crs(ui: &mut Ui, current: Option<&str>) -> Option<Crs> {
    let id = ui.scope_id().with("crs");
    let (mut typed, mut complaint): (String, String) = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let label = ui.label(current.map_or("Which CRS is it in?".into(), |name| format!("CRS: {name}")));
    let field = ui.add(TextEdit::singleline(&mut typed).hint_text("a code or a name")).labelled_by(label.id);
    let mut entered = None;
    if is_entered(ui, &field) {
        match typed.parse() {
            Ok(crs) => (entered, complaint) = (Some(crs), String::new()),
            Err(cause) => complaint = cause,
        }
    }
    // A search takes some milliseconds, so it runs only when the text changes.
    let matches_id = id.with("matches");
    if field.changed() {
        let found: Vec<_> = RegisteredCrs::search(&typed).into_iter().take(SHOWN_SYSTEMS).collect();
        ui.data_mut(|data| data.insert_temp(matches_id, found));
    }
    let found: Vec<&RegisteredCrs> = ui.data(|data| data.get_temp(matches_id)).unwrap_or_default();
    for RegisteredCrs { id, name, region, .. } in found {
        if ui.add(Button::new(format!("{name} ({id})")).small().wrap()).on_hover_text(region).clicked() {
            (entered, complaint) =
                id.parse().map_or_else(|cause| (None, cause), |crs| (Some(crs), String::new()));
        }
    }
    if entered.is_some() {
        ui.data_mut(|data| data.remove::<Vec<&RegisteredCrs>>(matches_id));
    }
    if !complaint.is_empty() {
        ui.colored_label(ui.visuals().warn_fg_color, &complaint);
    }
    ui.data_mut(|data| data.insert_temp(id, (typed, complaint)));
    entered
}

/// Shows a switch for the points at 0,0 of each layer that has any.
pub fn origin_switches(ui: &mut Ui, source: &Source, edits: &mut Edits) {
    for (name, features) in source.features().filter(|(_, features)| features.at_origin > 0) {
        let Some(layer) = source.layers.get(name) else { continue };
        let label = format!("Hide {} at 0,0", counted(features.at_origin, "row"));
        ui.checkbox(&mut edits.layer(layer).hide_origin, label);
    }
}

//! How a file's coordinates were read, and the means to read them otherwise.

use egui::{ComboBox, Key, TextEdit, Ui};
use mapsieve_core::text::counted;
use mapsieve_core::{Error, ErrorKind};
use mapsieve_engine::MapSource;
use mapsieve_formats::{ColumnChoice, Location};

/// Returns whether the source's options were changed, so that it has to be read again.
pub fn show(ui: &mut Ui, source: &mut MapSource) -> bool {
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
        (None, _) => return false,
    };
    let mut changed = false;
    for note in dataset.iter().flat_map(|dataset| dataset.notes()) {
        ui.label(egui::RichText::new(note).small());
    }
    egui::CollapsingHeader::new("Coordinates")
        .open(asks.then_some(true))
        .default_open(choice.offered.len() > 1)
        .show_unindented(ui, |ui| {
            if let Some(location) = choose_columns(ui, &choice) {
                location.apply(&mut source.options);
                changed = true;
            }
            changed |= dataset.is_some() && ask_for_crs(ui, source, crs.as_deref());
        });
    changed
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

fn ask_for_crs(ui: &mut Ui, source: &mut MapSource, current: Option<&str>) -> bool {
    let id = ui.scope_id().with("crs");
    let (mut typed, mut complaint): (String, String) = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let label = ui.label(current.map_or("Which CRS is it in?".into(), |name| format!("CRS: {name}")));
    let field =
        ui.add(TextEdit::singleline(&mut typed).hint_text("such as EPSG:27700")).labelled_by(label.id);
    let mut changed = false;
    if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
        match typed.parse() {
            Ok(crs) => (source.options.crs, changed, complaint) = (Some(crs), true, String::new()),
            Err(cause) => complaint = cause,
        }
    }
    if !complaint.is_empty() {
        ui.colored_label(ui.visuals().warn_fg_color, &complaint);
    }
    ui.data_mut(|data| data.insert_temp(id, (typed, complaint)));
    changed
}

/// A switch for the points at 0,0 of each layer that has any. Returns whether one was used.
pub fn origin_switches(ui: &mut Ui, source: &mut MapSource) -> bool {
    let mut changed = false;
    for (layer, features) in source.features_mut().into_iter().filter(|(_, features)| features.at_origin > 0)
    {
        let label = format!("Hide {} at 0,0", counted(features.at_origin, "row"));
        changed |= ui.checkbox(&mut layer.hides_origin, label).changed();
    }
    changed
}

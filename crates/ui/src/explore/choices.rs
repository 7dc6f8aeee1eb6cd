//! Drop-down lists of fields and of options.

use arrow_schema::Schema;
use clap::ValueEnum;
use egui::{ComboBox, Ui};
use mapsieve_document::LayerQuery;
use mapsieve_formats::FieldType;

pub const WIDTH: f32 = 205.0;

/// A layer's fields, with the one that a count by area adds.
pub struct Fields(Vec<Field>);

struct Field {
    name: String,
    kind: FieldType,
}

pub fn is_number(kind: FieldType) -> bool {
    matches!(kind, FieldType::Integer | FieldType::Float)
}

/// Whether a type holds times or numbers.
pub fn is_ordered(kind: FieldType) -> bool {
    is_number(kind) || matches!(kind, FieldType::Date | FieldType::Timestamp)
}

impl Fields {
    pub fn new(schema: &Schema, query: &LayerQuery) -> Self {
        let stored = schema
            .fields()
            .iter()
            .map(|field| Field { name: field.name().clone(), kind: FieldType::of(field) });
        Self(
            query
                .areas
                .iter()
                .map(|areas| Field { name: areas.field(), kind: FieldType::Float })
                .chain(stored)
                .collect(),
        )
    }

    pub fn has(&self, name: &str, fits: fn(FieldType) -> bool) -> bool {
        self.0.iter().any(|field| field.name.eq_ignore_ascii_case(name) && fits(field.kind))
    }

    /// Lists the fields that fit, after the choice of none, which reads `blank`. Returns whether another was chosen.
    pub fn choose(
        &self,
        ui: &mut Ui,
        name: &str,
        blank: &str,
        fits: fn(FieldType) -> bool,
        chosen: &mut Option<String>,
    ) -> bool {
        let before = chosen.clone();
        let list = ComboBox::from_id_salt(name)
            .width(WIDTH)
            .height(420.0)
            .truncate()
            .selected_text(before.as_deref().unwrap_or(blank));
        let shown = list.show_ui(ui, |ui| {
            if before.is_some() {
                ui.selectable_value(chosen, None, blank);
            }
            for Field { name: field, kind } in self.0.iter().filter(|field| fits(field.kind)) {
                let item = egui::Button::selectable(before.as_ref() == Some(field), field)
                    .shortcut_text(kind.name());
                if ui.add(item).accessible_name(format!("{name} {field}")).clicked() {
                    *chosen = Some(field.clone());
                }
            }
        });
        shown.response.accessible_name(name);
        *chosen != before
    }
}

pub fn option<T: ValueEnum + PartialEq>(ui: &mut Ui, name: &str, current: &mut T) {
    let title = current.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
    let list =
        ComboBox::from_id_salt(name).width((WIDTH - ui.spacing().item_spacing.x) / 2.0).selected_text(title);
    list.show_ui(ui, |ui| crate::modes::variants(ui, current)).response.accessible_name(name);
}

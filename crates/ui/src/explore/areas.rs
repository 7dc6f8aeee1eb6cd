//! Counting or averaging another layer's features in each polygon of this one.

use arrow_schema::SchemaRef;
use egui::{ComboBox, Ui};
use mapsieve_document::{Areas, Encoding, LayerQuery, Scale};
use mapsieve_engine::{Layer, Map};

use super::Key;
use super::choices::{Fields, WIDTH, is_number};

/// The name and the fields of each layer that can be counted.
pub fn others(map: &Map, own: Option<&Key>) -> Vec<(String, Option<SchemaRef>)> {
    let layers = map.data_layers().filter(|(name, layer)| {
        own.is_some_and(|own| own.1 != **name) && layer.pipeline.query.areas.is_none()
    });
    layers.map(|(name, layer)| (name.clone(), layer.pipeline.schema.clone())).collect()
}

/// Returns the layer whose fields it needs.
pub fn show(ui: &mut Ui, layer: &mut Layer, others: &[(String, Option<SchemaRef>)]) -> Option<String> {
    let mut areas = layer.pipeline.query.areas.clone();
    if others.is_empty() && areas.is_none() {
        return None;
    }
    egui::Grid::new("areas").num_columns(2).min_col_width(72.0).show(ui, |ui| {
        ui.label("Count").on_hover_text("What another layer has in each polygon, after its filters");
        let title = areas.as_ref().map_or("nothing", |areas| &areas.layer).to_owned();
        let list = ComboBox::from_id_salt("counted").width(WIDTH).truncate().selected_text(title).show_ui(
            ui,
            |ui| {
                ui.selectable_value(&mut areas, None, "nothing");
                for (name, _) in others {
                    ui.selectable_value(&mut areas, Some(Areas { layer: name.clone(), mean: None }), name)
                        .accessible_name(format!("Count {name}"));
                }
            },
        );
        list.response.accessible_name("Count");
        ui.end_row();
        let Some(Areas { layer, mean }) = &mut areas else { return };
        if let Some(schema) = others.iter().find(|other| other.0 == *layer).and_then(|other| other.1.as_ref())
        {
            ui.label("Average");
            Fields::new(schema, &LayerQuery::default()).choose(
                ui,
                ["Average", "nothing, just count"],
                is_number,
                mean,
            );
            ui.end_row();
        }
    });
    let query = &mut layer.pipeline.query;
    if areas != query.areas {
        query.areas.take().iter().for_each(|old| query.forget(&old.field()));
        if let Some(field) = areas.as_ref().map(Areas::field) {
            query.color_by = Some(Encoding {
                scale: Scale::Quantile,
                ramp: mapsieve_document::Ramp::Viridis,
                ..Encoding::of(&field)
            });
            query.charts.insert(0, field);
            layer.style.filled = true;
        }
        query.areas.clone_from(&areas);
    }
    areas.map(|areas| areas.layer)
}

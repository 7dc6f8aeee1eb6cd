//! The controls of the chosen layer: its filter, its style and its legend.

use egui::{CollapsingHeader, DragValue, Slider, TextEdit, Ui};
use mapsieve_document::{Encoding, Heights, LayerQuery, LayerSettings, Timeline};
use mapsieve_engine::{Engine, Layer, LegendBlock};
use mapsieve_mesh::Kind;
use mapsieve_style::{PointMode, Theme};

use super::choices::{Fields, is_number, is_ordered};
use super::chosen::Chosen;
use super::filter_box::FilterBox;
use super::modes::Shown;
use super::{areas, colors, modes};
use crate::color_picker::color_button;
use crate::edits::Edits;
use crate::history::History;
use crate::legend;
use crate::theme::bold;
use crate::widgets::{choice, row, slider};

pub fn section(ui: &mut Ui, name: &str, starts_open: bool, content: impl FnOnce(&mut Ui)) {
    ui.add(egui::Separator::default().spacing(4.0));
    CollapsingHeader::new(bold(name)).id_salt(name).default_open(starts_open).show_unindented(ui, content);
}

pub fn show(
    ui: &mut Ui,
    chosen: Chosen<'_>,
    filter_box: &mut FilterBox,
    (engine, history): (&Engine, &History),
    edits: &mut Edits,
) {
    let (Chosen { source, layer }, theme) = (chosen, edits.appearance.theme);
    let (pipeline, settings, mut counted) = (&layer.pipeline, edits.layer(layer), None);
    let fields = Fields::new(pipeline.schema().map(AsRef::as_ref));
    let has_points = source.features_of(&layer.name).is_some_and(|features| !features.points.is_empty());
    if let Some(schema) = pipeline.schema() {
        ui.add_space(2.0);
        filter_box.show(ui, pipeline, &mut settings.query, schema);
        if settings.query.is_filtered() && ui.small_button("Clear filters").clicked() {
            settings.query.clear_filters();
        }
    }
    if pipeline.is_filtering() || pipeline.schema().is_none() && pipeline.index().is_some() {
        ui.horizontal(|ui| (ui.spinner(), ui.weak("Reading the fields…")));
    }
    section(ui, "Style", true, |ui| {
        let shown = has_points.then(|| modes::show(ui, engine, chosen, &fields, settings));
        match shown {
            Some(Shown::Points(PointMode::Hex)) => colors::of_cells(ui, layer, &mut settings.query, &fields),
            Some(Shown::Points(PointMode::Heatmap)) => weight(ui, &mut settings.query, &fields),
            _ => colors::show(ui, layer, settings, &fields, theme),
        }
        let mut opacity = 100.0 * layer.style.opacity;
        if row(ui, "Opacity", |ui| {
            slider(ui, "Opacity", Slider::new(&mut opacity, 0.0..=100.0).integer().suffix("%"))
        }) {
            settings.set_opacity(opacity / 100.0);
        }
        let is_counted = !layer.has_outlines
            && matches!(shown, Some(Shown::Points(mode)) if mode != PointMode::Auto && mode != PointMode::Markers);
        if let Some(Shown::Flows | Shown::Tracks) = shown {
            width(ui, layer.link_width(), settings);
        } else if source.style.is_none() && !is_counted {
            sizes(ui, layer, has_points || chosen.is_tiled(), settings, theme);
        }
        let is_areas = layer.has_outlines && layer.style.filled && !has_points;
        if !settings.query.true_color && !is_areas && !is_counted {
            size_by(ui, &mut settings.query, &fields);
        }
        if source.style.is_none()
            && !settings.query.has_links()
            && (has_points || layer.has_outlines || chosen.is_tiled())
        {
            height_by(ui, &mut settings.query, &fields, shown == Some(Shown::Points(PointMode::Hex)));
        }
    });
    let blocks = engine.legends_of(source, layer, history.frames.back());
    let is_timed =
        settings.query.time.is_some() || settings.query.label_by.is_some() || settings.query.areas.is_some();
    section(ui, "Labels, time and counts", is_timed, |ui| {
        row(ui, "Label by", |ui| {
            fields.choose(ui, "Label by", "Nothing", |_| true, &mut settings.query.label_by)
        });
        time(ui, &mut settings.query.time, &fields);
        if layer.has_outlines || chosen.is_tiled() {
            counted = areas::show(ui, engine, layer, settings);
        }
    });
    if !blocks.is_empty() {
        section(ui, "Legend", false, |ui| legends(ui, layer, &blocks, edits));
    }
    // The fields of a counted layer are offered for averaging.
    edits.inspected.extend(
        engine.data_layers().filter(|other| Some(&other.name) == counted.as_ref()).map(|other| other.id),
    );
}

fn sizes(ui: &mut Ui, layer: &Layer, has_points: bool, settings: &mut LayerSettings, theme: Theme) {
    let mut radius = layer.style.radius(Kind::Marker, 0.0);
    if has_points
        && row(ui, "Radius", |ui| {
            slider(ui, "Radius", Slider::new(&mut radius, 1.0..=16.0).fixed_decimals(1))
        })
    {
        settings.radius = Some(rounded(radius));
    }
    if layer.has_outlines {
        let mut is_filled = layer.style.filled;
        if row(ui, "Fill", |ui| ui.checkbox(&mut is_filled, "Fill the polygons").changed()) {
            settings.filled = Some(is_filled);
        }
    }
    if has_points || layer.has_outlines && layer.style.filled {
        row(ui, "Outline", |ui| {
            let mut has_own = settings.outline.is_some();
            if ui.checkbox(&mut has_own, "In one colour").changed() {
                settings.outline = has_own.then(|| colors::usual_outline(theme));
            }
            settings.outline =
                settings.outline.map(|color| color_button(ui, "Outline colour", color).unwrap_or(color));
        });
    }
    let has_lines = !has_points || layer.has_outlines || settings.outline.is_some();
    if has_lines {
        width(ui, 2.0 * layer.style.radius(Kind::Line, 0.0), settings);
    }
}

/// Through their digits, so that a project has 1.2 and not 1.2000000476837158.
fn rounded(pixels: f32) -> f64 {
    (f64::from(pixels) * 10.0).round() / 10.0
}

fn width(ui: &mut Ui, mut width: f32, settings: &mut LayerSettings) {
    if row(ui, "Width", |ui| slider(ui, "Width", Slider::new(&mut width, 0.0..=8.0).fixed_decimals(1))) {
        settings.width = Some(rounded(width));
    }
}

fn weight(ui: &mut Ui, query: &mut LayerQuery, fields: &Fields) {
    let mut field = query.size_by.as_ref().map(|by| by.field.clone());
    if row(ui, "Weight", |ui| fields.choose(ui, "Weight", "The same for all", is_number, &mut field)) {
        query.size_by = field.as_deref().map(Encoding::of);
    }
}

fn size_by(ui: &mut Ui, query: &mut LayerQuery, fields: &Fields) {
    let mut field = query.size_by.as_ref().map(|by| by.field.clone());
    if row(ui, "Size by", |ui| fields.choose(ui, "Size by", "Nothing", is_ordered, &mut field)) {
        query.size_by = field.as_deref().map(Encoding::of);
    }
    if let Some(encoding) = &mut query.size_by {
        row(ui, "", |ui| colors::scale(ui, "Scale of sizes", encoding, None));
    }
}

fn height_by(ui: &mut Ui, query: &mut LayerQuery, fields: &Fields, has_cells: bool) {
    let mut field = query.height_by.as_ref().map(|by| by.field.clone());
    let is_changed = row(ui, "Height by", |ui| {
        if !has_cells {
            return fields.choose(ui, "Height by", "Nothing", is_number, &mut field);
        }
        let offered = [None, Some(Heights::COUNT.into())]
            .into_iter()
            .chain(query.color_by.iter().map(|by| Some(by.field.clone())));
        let choose = |offer: Option<String>| {
            ui.selectable_value(&mut field, offer.clone(), offer.unwrap_or("Flat".into())).changed()
        };
        offered.map(choose).filter(|&is_changed| is_changed).count() > 0
    });
    if is_changed {
        query.height_by = field.map(|field| Heights { field, scale: None });
    }
    if let Some(heights) = query.height_by.as_mut().filter(|_| !has_cells) {
        let mut scale = heights.scale().unwrap_or(1.0);
        let speed = scale / 100.0;
        let metres = DragValue::new(&mut scale).range(Heights::SCALES).speed(speed).suffix(" m to a unit");
        if row(ui, "", |ui| ui.add(metres).accessible_name("Scale of heights").changed()) {
            heights.scale = Some(scale);
        }
    }
}

fn time(ui: &mut Ui, time: &mut Option<Timeline>, fields: &Fields) {
    let mut start = time.as_ref().map(|time| time.start.clone());
    if row(ui, "Time", |ui| fields.choose(ui, "Time", "No timeline", is_ordered, &mut start)) {
        *time = start.map(|start| Timeline { start, ..Default::default() });
    }
    if let Some(Timeline { end, .. }) = time {
        row(ui, "Until", |ui| fields.choose(ui, "Until", "No end field", is_ordered, end));
    }
}

fn legends(ui: &mut Ui, layer: &Layer, blocks: &[LegendBlock<'_>], edits: &mut Edits) {
    let (settings, first) = (&mut edits.layer(layer).legend, &blocks[0]);
    let title =
        TextEdit::singleline(&mut settings.title).hint_text(first.title.as_deref().unwrap_or(layer.title()));
    row(ui, "Title", |ui| ui.add(title.desired_width(f32::INFINITY)).accessible_name("Legend title"));
    if first.legend.is_some_and(|legend| !legend.has_categories()) {
        row(ui, "Numbers", |ui| choice(ui, "Number format", &mut settings.format));
        row(ui, "Decimals", |ui| {
            let mut decimals = settings.decimals.map_or(-1, i32::from);
            let words =
                |decimals: f64, _| if decimals < 0.0 { "As needed".into() } else { decimals.to_string() };
            if ui
                .add(DragValue::new(&mut decimals).range(-1..=6).speed(0.05).custom_formatter(words))
                .accessible_name("Decimals")
                .changed()
            {
                settings.decimals = decimals.try_into().ok();
            }
        });
        row(ui, "Unit", |ui| {
            let width = ui.available_width() / 2.0 - 12.0;
            for (text, name) in [(&mut settings.prefix, "Before"), (&mut settings.suffix, "After")] {
                ui.add(TextEdit::singleline(text).hint_text(name).desired_width(width))
                    .accessible_name(format!("{name} the number"));
            }
        });
    }
    for block in blocks.iter().filter(|block| block.title.is_some()) {
        ui.scope(|ui| legend::body(ui, block, edits));
    }
}

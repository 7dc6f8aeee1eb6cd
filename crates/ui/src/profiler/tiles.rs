//! The weight of the tiles in view: as a table, and over the map.

use egui::{Align, Color32, Rect, RichText, Sense, Ui, vec2};
use mapsieve_core::text::{bytes, grouped};
use mapsieve_engine::{Map, TileReport};
use mapsieve_geo::TileId;
use mapsieve_tiles::TileStats;

use crate::screen::Screen;
use crate::scroller::{ROW_HEIGHT, Scroller};
use crate::widgets::{cell, closable};

/// A title, a width, and the figure and its text.
type Column = (&'static str, f32, fn(&TileStats) -> f64, fn(f64) -> String);

const COLUMNS: [Column; 5] = [
    ("ms", 56.0, |weight| weight.latency_ms, |ms| format!("{ms:.1}")),
    ("stored", 76.0, |weight| weight.stored_bytes as f64, |count| bytes(count as u64)),
    ("raw", 76.0, |weight| weight.raw_bytes as f64, |count| bytes(count as u64)),
    ("features", 72.0, |weight| weight.features() as f64, |count| grouped(count as u64)),
    ("vertices", 76.0, |weight| weight.vertices() as f64, |count| grouped(count as u64)),
];

pub struct TileTable {
    /// The column, and whether the greatest come first.
    order: (usize, bool),
    scroller: Scroller,
    pub hovered: Option<TileId>,
}

impl Default for TileTable {
    fn default() -> Self {
        Self { order: (4, true), scroller: Scroller::default(), hovered: None }
    }
}

fn layers(weight: &TileStats, separator: &str) -> String {
    let texts: Vec<_> = weight
        .heaviest_layers()
        .iter()
        .map(|own| format!("{} {} / {}", own.name, grouped(own.features), grouped(own.vertices)))
        .collect();
    texts.join(separator)
}

impl TileTable {
    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, map: &Map) -> bool {
        let (mut reports, (column, descending)) = (map.tile_reports(), self.order);
        let key = |report: &TileReport| {
            report.weight.as_deref().map_or(0, |weight| COLUMNS[column].2(weight).to_bits())
        };
        reports.sort_by_key(|report| (if descending { !key(report) } else { key(report) }, report.id));
        let is_closed = closable(ui, "Close the tiles", |ui| {
            _ = ui.strong(mapsieve_core::text::counted(reports.len() as u64, "tile"));
        });
        let (area, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        let (shown, body) = self.scroller.show(ui, area.with_min_y(area.top() + ROW_HEIGHT), reports.len());
        let cells = |row: Rect| {
            let widths = [116.0, 66.0].into_iter().chain(COLUMNS.map(|column| column.1)).chain([row.width()]);
            let next = move |left: &mut f32, width| {
                Some(
                    Rect::from_min_size(
                        [std::mem::replace(left, *left + width), row.top()].into(),
                        vec2(width, ROW_HEIGHT),
                    )
                    .intersect(row),
                )
            };
            widths.scan(row.left(), next).enumerate().filter(|(_, rect)| rect.width() > 8.0)
        };
        let align = |place| if (2..7).contains(&place) { Align::Max } else { Align::Min };
        let titles =
            [&["tile", "state"][..], &COLUMNS.map(|column| column.0), &["  layers: features / vertices"]]
                .concat();
        for (place, rect) in cells(area.with_max_y(area.top() + ROW_HEIGHT)) {
            let title = RichText::new(titles[place]).strong();
            cell(ui, rect, align(place), if place == column + 2 { title.underline() } else { title });
            let sorts = |ui: &Ui| {
                ui.interact(rect, ui.scope_id().with(place), Sense::click())
                    .accessible_name(format!("Sort by {}", titles[place]))
                    .clicked()
            };
            if align(place) == Align::Max && sorts(ui) {
                self.order = (place - 2, self.order != (place - 2, true));
            }
        }
        ui.shrink_clip_rect(body);
        self.hovered = None;
        for (index, TileReport { id, state, weight }) in shown.map(|index| (index, &reports[index])) {
            let row = self.scroller.rect_of(index, body);
            let mut texts = vec![id.to_string(), (*state).into()];
            let response = ui.interact(row, ui.scope_id().with(("tile", index)), Sense::hover());
            if response.hovered() {
                self.hovered = Some(*id);
                ui.painter().rect_filled(row, 0.0, ui.visuals().widgets.inactive.weak_bg_fill);
            }
            if let Some(weight) = weight {
                texts.extend(
                    COLUMNS
                        .map(|column| column.3(column.2(weight)))
                        .into_iter()
                        .chain([format!("  {}", layers(weight, ",  "))]),
                );
                response.on_hover_text_at_pointer(layers(weight, "\n"));
            }
            cells(row).zip(texts).for_each(|((place, rect), text)| cell(ui, rect, align(place), text.into()));
        }
        !is_closed
    }
}

/// Borders and ids and, if it `has_figures`, a tint by vertices and the figures.
pub fn overlay(screen: &Screen, map: &Map, has_figures: bool, marked: Option<TileId>) {
    let reports = map.tile_reports();
    let heaviest = reports
        .iter()
        .filter_map(|report| report.weight.as_deref())
        .map(TileStats::vertices)
        .max()
        .unwrap_or(0);
    for TileReport { id, state, weight } in reports {
        let (mut text, mut fill) = (id.to_string(), Color32::TRANSPARENT);
        match weight {
            Some(weight) if has_figures => {
                let [vertices, features] = [weight.vertices(), weight.features()].map(grouped);
                text = format!(
                    "{id} {state}\n{vertices} vertices, {features} features\n{}, {:.1} ms",
                    bytes(weight.stored_bytes),
                    weight.latency_ms
                );
                fill = Color32::from_rgb(255, 70, 40)
                    .gamma_multiply(0.4 * weight.vertices() as f32 / heaviest.max(1) as f32);
            }
            _ if state != "ready" => text = format!("{id} {state}"),
            _ => {}
        }
        let width = if marked == Some(id) { 3.0 } else { 1.0 };
        for rect in screen.rects_of(id.to_world()) {
            screen.frame(rect, fill, (width, screen.ink().gamma_multiply(0.7)).into(), &text);
        }
    }
}

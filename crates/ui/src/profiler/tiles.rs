//! The weight of the tiles in view: as a table, and over the map.

use egui::{Align, Color32, Rect, RichText, Sense, Ui, vec2};
use mapsieve_core::text::{bytes, grouped};
use mapsieve_engine::{Engine, SortOrder, TileReport};
use mapsieve_geo::TileId;
use mapsieve_tiles::TileStats;

use crate::screen::Screen;
use crate::scroller::{ROW_HEIGHT, Scroller};
use crate::widgets::{cell, closable};

/// A column of figures, by which the table can be sorted.
#[derive(Clone, Copy)]
struct Column {
    title: &'static str,
    width: f32,
    figure: fn(&TileStats) -> f64,
    format: fn(f64) -> String,
}

const COLUMNS: [Column; 5] = {
    let (as_bytes, as_count) = (|size| bytes(size as u64), |count| grouped(count as u64));
    [
        Column { title: "ms", width: 56.0, figure: |tile| tile.latency_ms, format: |ms| format!("{ms:.1}") },
        Column { title: "stored", width: 76.0, figure: |tile| tile.stored_bytes as f64, format: as_bytes },
        Column { title: "raw", width: 76.0, figure: |tile| tile.raw_bytes as f64, format: as_bytes },
        Column { title: "features", width: 72.0, figure: |tile| tile.features() as f64, format: as_count },
        Column { title: "vertices", width: 76.0, figure: |tile| tile.vertices() as f64, format: as_count },
    ]
};

pub struct TileTable {
    order: SortOrder,
    scroller: Scroller,
    pub hovered: Option<TileId>,
}

impl Default for TileTable {
    fn default() -> Self {
        Self {
            order: SortOrder { column: 4, is_descending: true },
            scroller: Scroller::default(),
            hovered: None,
        }
    }
}

fn layers(stats: &TileStats, separator: &str) -> String {
    let texts: Vec<_> = stats
        .heaviest_layers()
        .iter()
        .map(|layer| format!("{} {} / {}", layer.name, grouped(layer.features), grouped(layer.vertices)))
        .collect();
    texts.join(separator)
}

impl TileTable {
    /// Shows the table, and returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, engine: &Engine) -> bool {
        let (mut reports, SortOrder { column, is_descending }) = (engine.tile_reports(), self.order);
        let key = |report: &TileReport| {
            report.stats.as_deref().map_or(0, |stats| (COLUMNS[column].figure)(stats).to_bits())
        };
        reports.sort_by_key(|report| (if is_descending { !key(report) } else { key(report) }, report.id));
        let is_closed = closable(ui, "Close the tiles", |ui| {
            _ = ui.strong(mapsieve_core::text::counted(reports.len() as u64, "tile"));
        });
        let (area, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        let (shown, body) = self.scroller.show(ui, area.with_min_y(area.top() + ROW_HEIGHT), reports.len());
        let cells = |row: Rect| {
            let widths =
                [116.0, 66.0].into_iter().chain(COLUMNS.map(|column| column.width)).chain([row.width()]);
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
            [&["tile", "state"][..], &COLUMNS.map(|column| column.title), &["  layers: features / vertices"]]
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
                self.order =
                    SortOrder { column: place - 2, is_descending: place - 2 != column || !is_descending };
            }
        }
        ui.shrink_clip_rect(body);
        self.hovered = None;
        for (index, TileReport { id, state, stats }) in shown.map(|index| (index, &reports[index])) {
            let row = self.scroller.rect_of(index, body);
            let mut texts = vec![id.to_string(), (*state).into()];
            let response = ui.interact(row, ui.scope_id().with(("tile", index)), Sense::hover());
            if response.hovered() {
                self.hovered = Some(*id);
                ui.painter().rect_filled(row, 0.0, ui.visuals().widgets.inactive.weak_bg_fill);
            }
            if let Some(stats) = stats {
                texts.extend(
                    COLUMNS
                        .map(|column| (column.format)((column.figure)(stats)))
                        .into_iter()
                        .chain([format!("  {}", layers(stats, ",  "))]),
                );
                response.on_hover_text_at_pointer(layers(stats, "\n"));
            }
            cells(row).zip(texts).for_each(|((place, rect), text)| cell(ui, rect, align(place), text.into()));
        }
        !is_closed
    }
}

/// Paints the tiles' borders and ids. `has_figures` adds their figures, and a tint by their vertices.
pub fn overlay(screen: &Screen, engine: &Engine, has_figures: bool, marked: Option<TileId>) {
    let reports = engine.tile_reports();
    let heaviest = reports
        .iter()
        .filter_map(|report| report.stats.as_deref())
        .map(TileStats::vertices)
        .max()
        .unwrap_or(0);
    for TileReport { id, state, stats } in reports {
        let (mut text, mut fill) = (id.to_string(), Color32::TRANSPARENT);
        match stats {
            Some(stats) if has_figures => {
                let [vertices, features] = [stats.vertices(), stats.features()].map(grouped);
                text = format!(
                    "{id} {state}\n{vertices} vertices, {features} features\n{}, {:.1} ms",
                    bytes(stats.stored_bytes),
                    stats.latency_ms
                );
                fill = Color32::from_rgb(255, 70, 40)
                    .gamma_multiply(0.4 * stats.vertices() as f32 / heaviest.max(1) as f32);
            }
            _ if state != "ready" => text = format!("{id} {state}"),
            _ => {}
        }
        let width = if marked == Some(id) { 3.0 } else { 1.0 };
        for corners in screen.polygons_of(id.to_world()) {
            screen.frame(corners, fill, (width, screen.foreground().gamma_multiply(0.7)).into(), &text);
        }
    }
}

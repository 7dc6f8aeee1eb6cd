//! The strip under the map: the count and the passes' times, what is loading, and where the cursor is.

use egui::{Align, Button, Layout, RichText, Ui};
use mapsieve_compute::gpu::Timings;
use mapsieve_core::stats::Percentiles;
use mapsieve_core::text::{counted, duration, grouped};
use mapsieve_engine::{Coverage, Engine, FileSet};
use mapsieve_geo::{Camera, LonLat};

use super::commands::Command;
use super::edits::Edits;
use super::history::History;
use super::icons;

/// A place with as many decimals as a pixel is worth.
pub fn coordinate(place: LonLat, camera: Camera) -> String {
    let decimals = 2 + (camera.zoom / 4.0) as usize;
    format!("{:.decimals$}, {:.decimals$}", place.lon, place.lat)
}

pub fn show(ui: &mut Ui, engine: &Engine, history: &History, pointer: Option<LonLat>, edits: &mut Edits) {
    let camera = edits.camera();
    ui.style_mut().override_text_style = Some(egui::TextStyle::Small);
    ui.spacing_mut().interact_size.y = 16.0;
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let place = coordinate(pointer.unwrap_or(LonLat::from_world(camera.center).wrapped()), camera);
        ui.weak(format!("{place}    zoom {:.1}", camera.zoom))
            .on_hover_text("Longitude and latitude. A right-click on the map copies them.");
        progress(ui, engine, edits);
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| times(ui, engine, history, edits));
    });
}

fn times(ui: &mut Ui, engine: &Engine, history: &History, edits: &mut Edits) {
    let about = if engine.data_layers().any(|layer| layer.pipeline.is_estimated()) { "about " } else { "" };
    let total = Percentiles::of(history.timings().filter_map(|timings| timings.total));
    let total = total.map_or("n/a".into(), |total| format!("{:.2} ms", total.median));
    let is_partial = engine.data().any(|source| {
        source.is_visible() && source.coverage().is_some_and(|coverage| coverage != Coverage::Whole)
    });
    let rest = if is_partial { ", and more that is not loaded" } else { "" };
    let summary = format!(
        "{}  {about}{} in view{rest}    GPU {total}",
        icons::GAUGE,
        grouped(history.survivors(engine))
    );
    let passes = Timings::percentiles(&history.timings()).into_iter();
    let passes: Vec<_> =
        passes.filter_map(|(name, times)| Some(format!("{name} {:.2}", times?.median))).collect();
    // One text, so that a narrow window cuts its end.
    let mut text = egui::text::LayoutJob::default();
    for part in [RichText::new(summary), RichText::new(format!("      {}", passes.join("  ·  "))).weak()] {
        part.small().append_to(&mut text, ui.style(), egui::FontSelection::Default, Align::Center);
    }
    let strip = Button::new(text);
    let strip = ui.add(strip.frame_when_inactive(false).truncate()).accessible_name("Counts and times");
    if strip.on_hover_text("Open the profiler").clicked() {
        edits.commands.push(Command::Profiler);
    }
}

fn progress(ui: &mut Ui, engine: &Engine, edits: &mut Edits) {
    if !engine.is_fetching() {
        return;
    }
    ui.separator();
    let opening = engine.sources.iter().find(|source| source.is_opening());
    if let Some(source) = opening.filter(|source| source.files().is_some())
        && ui.button("Stop").on_hover_text("Keep what is shown").clicked()
    {
        edits.stopped = Some(source.entry.id);
    }
    ui.add(egui::ProgressBar::new(engine.progress()).desired_width(80.0).desired_height(6.0));
    if let Some(source) = opening {
        let left =
            source.files().and_then(FileSet::time_left).map(|left| format!(", {} left", duration(left)));
        ui.label(format!("Opening {}{}", source.entry.name.title(), left.unwrap_or_default()));
        ui.add(egui::Spinner::new().size(12.0));
    } else {
        ui.label(format!("{} to load", counted(engine.pending_tiles() as u64, "tile")));
    }
}

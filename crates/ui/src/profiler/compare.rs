//! Switching between strategies, and timing them or the layers on the current view.

use egui::{Button, Ui};
use mapsieve_bench::AbBenchmark;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_engine::Map;
use mapsieve_geo::View;
use mapsieve_render::passes::Strategy;

use super::rows::{heading, median_and_p99, row};
use crate::widgets::complain;

pub fn switches(ui: &mut Ui, map: &mut Map) {
    for group in Strategy::CHOICES {
        ui.horizontal_wrapped(|ui| {
            for &(name, change) in group {
                let changed = change(map.debug.strategy);
                let is_current = changed == map.debug.strategy;
                let button =
                    ui.add_enabled(is_current || map.can_run(changed), Button::selectable(is_current, name));
                if button.on_disabled_hover_text("This device cannot run it on this data").clicked() {
                    map.debug.strategy = changed;
                }
            }
        });
    }
}

/// With the resident features that they began with.
#[derive(Default)]
pub struct Comparison(Option<(Result<AbBenchmark>, u64)>);

impl Comparison {
    pub fn show(&mut self, ui: &mut Ui, map: &Map, gpu: &Gpu, view: View) {
        ui.add_enabled_ui(!map.is_loading() && !self.is_running(), |ui| {
            ui.horizontal(|ui| {
                if ui
                    .button("Time the choices")
                    .on_hover_text("On this view, warmed up and in turns")
                    .clicked()
                {
                    self.0 = Some((AbBenchmark::of_strategies(gpu, map, view), map.resident()));
                }
                if ui.button("Time each layer").on_hover_text("A frame with that layer alone").clicked() {
                    self.0 = Some((AbBenchmark::of_layers(gpu, map, view), map.resident()));
                }
            });
        });
        match &self.0 {
            Some((Ok(trials), _)) => {
                if let Some(progress) = trials.progress() {
                    ui.add(egui::ProgressBar::new(progress).desired_height(5.0));
                }
                heading(ui, "GPU frame, ms", ["median", "p99"]);
                let mut all: Vec<_> = trials.all.iter().map(|trial| (&trial.name, trial.time())).collect();
                // The first is what the others are compared with.
                all[1..].sort_by_key(|(_, time)| time.map(|time| !time.median.to_bits()));
                for (name, time) in all {
                    row(ui, name, median_and_p99(time));
                }
            }
            Some((Err(error), _)) => complain(ui, error),
            None => {}
        }
    }

    /// Trials end if what they draw changes.
    pub fn advance(&mut self, ui: &Ui, map: &Map, view: View) {
        let Some((Ok(trials), resident)) =
            self.0.as_mut().filter(|own| own.0.as_ref().is_ok_and(|trials| trials.progress().is_some()))
        else {
            return;
        };
        if trials.view != view || *resident != map.resident() {
            self.0 = None;
        } else if let Err(error) = trials.step(map) {
            self.0 = Some((Err(error), 0));
        }
        ui.request_repaint();
    }

    pub fn is_running(&self) -> bool {
        matches!(&self.0, Some((Ok(trials), _)) if trials.progress().is_some())
    }
}

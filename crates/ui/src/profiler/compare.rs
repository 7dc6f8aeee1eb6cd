//! Switching between strategies, and timing them or the layers on the current view.

use egui::{Button, Ui};
use mapsieve_bench::AbBenchmark;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_engine::Engine;
use mapsieve_geo::View;
use mapsieve_render::passes::Strategy;

use super::rows::{heading, median_and_p99, row};
use crate::widgets::complain;

pub fn switches(ui: &mut Ui, engine: &Engine, strategy: &mut Strategy) {
    for group in Strategy::CHOICES {
        ui.horizontal_wrapped(|ui| {
            for &(name, change) in group {
                let changed = change(*strategy);
                let is_current = changed == *strategy;
                let button = ui
                    .add_enabled(is_current || engine.can_run(changed), Button::selectable(is_current, name));
                if button.on_disabled_hover_text("This device cannot run it on this data").clicked() {
                    *strategy = changed;
                }
            }
        });
    }
}

#[derive(Default)]
pub struct Comparison {
    benchmark: Option<Result<AbBenchmark>>,
    /// The number of resident features when the benchmark began.
    resident: u64,
}

impl Comparison {
    pub fn show(&mut self, ui: &mut Ui, engine: &Engine, gpu: &Gpu, view: View) {
        ui.add_enabled_ui(!engine.is_loading() && !self.is_running(), |ui| {
            ui.horizontal(|ui| {
                if ui
                    .button("Time the choices")
                    .on_hover_text("On this view, warmed up and in turns")
                    .clicked()
                {
                    (self.benchmark, self.resident) =
                        (Some(AbBenchmark::of_strategies(gpu, engine, view)), engine.resident());
                }
                if ui.button("Time each layer").on_hover_text("A frame with that layer alone").clicked() {
                    (self.benchmark, self.resident) =
                        (Some(AbBenchmark::of_layers(gpu, engine, view)), engine.resident());
                }
            });
        });
        match &self.benchmark {
            Some(Ok(trials)) => {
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
            Some(Err(error)) => complain(ui, error),
            None => {}
        }
    }

    /// Takes the next measurement. Trials end if what they draw changes.
    pub fn advance(&mut self, ui: &Ui, engine: &Engine, view: View) {
        let Some(Ok(trials)) = &mut self.benchmark else { return };
        if trials.progress().is_none() {
            return;
        }
        if trials.view != view || self.resident != engine.resident() {
            self.benchmark = None;
        } else if let Err(error) = trials.step(engine) {
            self.benchmark = Some(Err(error));
        }
        ui.request_repaint();
    }

    pub fn is_running(&self) -> bool {
        matches!(&self.benchmark, Some(Ok(trials)) if trials.progress().is_some())
    }
}

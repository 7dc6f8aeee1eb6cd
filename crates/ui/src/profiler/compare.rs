//! Switching between strategies, and timing them or the layers on the current view.

use egui::{Button, CursorIcon, RichText, Role, Sense, Ui, WidgetInfo};
use mapsieve_bench::{AbBenchmark, Difference, Trial};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_engine::Engine;
use mapsieve_geo::View;
use mapsieve_render::passes::Strategy;

use super::graph::pass_name;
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

/// A difference that could be chance is pale, and in brackets.
fn difference_text(difference: Option<Difference>) -> RichText {
    match difference {
        Some(Difference { ms, is_beyond_noise: true }) => RichText::new(format!("{ms:+.3}")).strong(),
        Some(Difference { ms, .. }) => RichText::new(format!("({ms:+.3})")).weak(),
        None => "n/a".into(),
    }
}

/// Compares each trial with the first. The one that is `opened` is compared pass by pass.
fn table(ui: &mut Ui, trials: &[Trial], opened: &mut Option<usize>) {
    let Some(first) = trials.first() else { return };
    heading(ui, "GPU frame, ms", ["median", "difference"]);
    let mut order: Vec<_> = trials.iter().enumerate().collect();
    order[1..].sort_by_key(|(_, trial)| trial.time().map(|time| !time.median.to_bits()));
    for (index, trial) in order {
        let [median, p99] = median_and_p99(trial.time());
        if index == 0 {
            row(ui, &trial.name, [median, String::new()]).on_hover_text(format!("p99: {p99}"));
            continue;
        }
        let rect = row(ui, &trial.name, [median.into(), difference_text(trial.difference(first))]).rect;
        let response = ui
            .interact(rect, ui.scope_id().with(index), Sense::click())
            .on_hover_cursor(CursorIcon::PointingHand)
            .on_hover_text(format!("p99: {p99}"));
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Passes of {}", trial.name)));
        if response.clicked() {
            *opened = (*opened != Some(index)).then_some(index);
        }
        if *opened == Some(index) {
            ui.indent("passes", |ui| {
                for (name, difference) in trial.differences_by_pass(first) {
                    row(ui, pass_name(ui, name), [difference_text(difference)]);
                }
            });
        }
    }
    ui.add_space(2.0);
    ui.weak("A difference in brackets is within the noise. Click a row for its passes.");
}

#[derive(Default)]
pub struct Comparison {
    benchmark: Option<Result<AbBenchmark>>,
    /// The number of resident features when the benchmark began.
    resident: u64,
    opened: Option<usize>,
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
                table(ui, &trials.all, &mut self.opened);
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

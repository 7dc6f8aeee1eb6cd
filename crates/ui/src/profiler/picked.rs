//! One frame that was picked from the graph, beside the usual times.

use egui::{RichText, Ui};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::trace::{self, FrameKind, Pass};
use mapsieve_document::Edit;
use mapsieve_render::draw::FrameStats;

use super::graph::pass_name;
use super::rows::{heading, milliseconds, row};
use crate::edits::Edits;
use crate::history::History;

pub struct PickedFrame {
    pub stats: FrameStats,
    /// The main thread's work for it, summed by name, with the whole frame first.
    work: Vec<Pass>,
}

impl PickedFrame {
    pub fn new(stats: &FrameStats) -> Self {
        let mut work = Vec::new();
        trace::sum_by_name(
            &mut work,
            &stats.encoded.map(|at| trace::spans_around("frame", at)).unwrap_or_default(),
        );
        Self { stats: stats.clone(), work }
    }

    /// Returns whether it stays picked.
    pub fn show(&self, ui: &mut Ui, history: &History, edits: &mut Edits) -> bool {
        let FrameStats { timings, kind, camera, .. } = &self.stats;
        heading(ui, "Milliseconds", ["this frame", "median"]);
        let beside =
            |time, usual: Option<Percentiles>| [time, usual.map(|usual| usual.median)].map(milliseconds);
        for &(name, time) in &timings.passes {
            let usual = Percentiles::of(history.timings().filter_map(|timings| timings.time_of(name)));
            row(ui, pass_name(ui, name), beside(time, usual));
        }
        let usual = Percentiles::of(history.timings().filter_map(|timings| timings.total));
        row(ui, RichText::new("GPU frame").strong(), beside(timings.total, usual));
        if let Some((frame, parts)) = self.work.split_first() {
            for part in parts {
                row(ui, part.name, [milliseconds(Some(part.ms)), String::new()]);
            }
            let usual = Percentiles::of(history.cpu_ms.iter().copied());
            row(ui, RichText::new("CPU frame").strong(), beside(Some(frame.ms), usual));
        }
        if *kind == FrameKind::Reduced {
            ui.weak("It was drawn at a reduced resolution.");
        }
        ui.add_space(4.0);
        let buttons = ui.horizontal(|ui| {
            if let Some(camera) = *camera
                && ui.button("Go to its view").clicked()
            {
                edits.push(Edit::SetCamera(camera));
            }
            !ui.button("Back to the latest").clicked()
        });
        buttons.inner
    }
}

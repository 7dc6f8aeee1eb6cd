//! What each stage of the last frame let through, and what it cost in memory traffic.

use egui::{RichText, Ui};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Task;
use mapsieve_core::text::{bytes, grouped};
use mapsieve_engine::Engine;
use mapsieve_render::draw::{Draw, FrameStats};
use mapsieve_render::passes::LayerCounts;

use super::rows::{heading, milliseconds, row};
use crate::theme::accent;

pub fn stages(ui: &mut Ui, frame: &FrameStats, engine: &Engine) {
    let total =
        |count: fn(LayerCounts) -> u32| frame.total(engine.data_layers().map(|layer| layer.id), count);
    let submitted: u64 = engine.data_layers().map(|layer| u64::from(frame.chunks_of(layer.id))).sum();
    let (resident, passing, kept) =
        (engine.resident(), total(|counts| counts.survivors), total(|counts| counts.chunks));
    let stages = [
        ("resident features", resident, resident),
        (&format!("chunks kept, of {}", grouped(submitted)), kept, submitted),
        ("flagged features", passing + total(|counts| counts.filtered), resident),
        ("passing the filter", passing, resident),
        ("accumulated", total(|counts| counts.plotted), resident),
        ("primitives drawn", total(|counts| counts.drawn), 0),
    ];
    for (name, count, of) in stages {
        let rect = row(ui, name, [grouped(count)]).rect;
        if of > 0 {
            let width = (rect.width() * (count as f32 / of as f32).min(1.0)).max(count.min(1) as f32);
            ui.painter().rect_filled(
                rect.with_max_x(rect.left() + width),
                2.0,
                accent(ui).gamma_multiply(0.18),
            );
        }
    }
    ui.add_space(4.0);
    heading(ui, "draw_indirect", ["vertices", "instances", "first"]);
    for layer in engine.data_layers() {
        for Draw { name, arguments, .. } in frame.arguments.iter().filter(|draw| draw.layer == layer.id) {
            let (name, [vertices, instances, first, _]) = (RichText::new(name), arguments);
            let name = if *vertices == 0 { name.weak() } else { name };
            row(ui, name, [vertices, instances, first].map(|&count| grouped(count.into())));
        }
    }
}

/// Shows each pass's memory traffic beside `copy_rate`, which is measured the first time.
pub fn bandwidth(
    ui: &mut Ui,
    frame: &FrameStats,
    copy_rate: &mut Task<(), Option<f64>>,
    engine: &Engine,
    gpu: &Gpu,
) {
    let gpu = gpu.clone();
    let rate = copy_rate
        .want(Some(()), engine.waker(), move |(), _| mapsieve_bench::copy_rate(&gpu))
        .copied()
        .flatten();
    heading(ui, "Pass", ["ms", "moved", "of a copy"])
        .on_hover_text("The least bytes that each pass reads and writes, from the frame's counts, and their rate beside a copy's");
    for &(name, time) in &frame.timings.passes {
        let moved = frame.bytes_of(name);
        let share = moved.zip(time).zip(rate).map(|((moved, time), rate)| 1e5 * moved as f64 / time / rate);
        row(
            ui,
            name,
            [
                milliseconds(time),
                moved.map_or("n/a".into(), bytes),
                share.map_or("n/a".into(), |share| format!("{share:.1}%")),
            ],
        );
    }
    row(
        ui,
        RichText::new("Frame").strong(),
        [milliseconds(frame.timings.total), frame.bytes().map_or("n/a".into(), bytes), String::new()],
    );
    let unknown = if copy_rate.is_busy() { "measuring…" } else { "n/a" };
    ui.weak(format!(
        "A copy on this device: {}",
        rate.map_or(unknown.into(), |rate| format!("{}/s", bytes(rate as u64)))
    ));
}

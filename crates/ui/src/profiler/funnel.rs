//! What each stage of the last frame let through, and what it cost in memory traffic.

use egui::{RichText, Ui};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Task;
use mapsieve_core::text::{bytes, grouped};
use mapsieve_engine::Map;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::LayerCounts;

use super::rows::{heading, milliseconds, row};
use crate::theme::accent;

pub fn stages(ui: &mut Ui, frame: &FrameStats, map: &Map) {
    let total = |count: fn(LayerCounts) -> u32| {
        map.data_layers().map(|(_, layer)| u64::from(count(frame.of(layer.id)))).sum::<u64>()
    };
    let submitted: u64 = map.data_layers().map(|(_, layer)| u64::from(frame.chunks_of(layer.id))).sum();
    let (resident, passing, kept) = (
        map.resident(),
        total(|layer_counts| layer_counts.survivors),
        total(|layer_counts| layer_counts.chunks),
    );
    let stages = [
        ("resident features", resident, resident),
        (&format!("chunks kept, of {}", grouped(submitted)), kept, submitted),
        ("flagged features", passing + total(|layer_counts| layer_counts.filtered), resident),
        ("passing the filter", passing, resident),
        ("accumulated", total(|layer_counts| layer_counts.plotted), resident),
        ("primitives drawn", total(|layer_counts| layer_counts.drawn), 0),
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
    for (name, layer) in map.data_layers() {
        for (_, [vertices, instances, first, _]) in frame.arguments.iter().filter(|own| own.0 == layer.id) {
            let name = if *vertices == 0 { RichText::new(name).weak() } else { name.into() };
            row(ui, name, [vertices, instances, first].map(|&count| grouped(count.into())));
        }
    }
}

/// `copy_rate` is measured the first time.
pub fn bandwidth(
    ui: &mut Ui,
    frame: &FrameStats,
    copy_rate: &mut Task<(), Option<f64>>,
    map: &Map,
    gpu: &Gpu,
) {
    let gpu = gpu.clone();
    let rate =
        copy_rate.want(Some(()), &map.waker, move |(), _| mapsieve_bench::copy_rate(&gpu)).copied().flatten();
    heading(ui, "Last frame", ["ms", "moved", "of a copy"])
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
    let unknown = if copy_rate.is_busy() { "measuring…" } else { "n/a" };
    ui.weak(format!(
        "A copy on this device: {}",
        rate.map_or(unknown.into(), |rate| format!("{}/s", bytes(rate as u64)))
    ));
}

//! The store's structure over the map: chunks, quadtree cells and Morton order. The host has the same bounds and
//! positions as the GPU, and applies the same tests.

use egui::{Color32, Stroke};
use glam::UVec2;
use mapsieve_engine::Engine;
use mapsieve_geo::{Rect, TileId, View, morton};
use mapsieve_render::draw::Content;
use mapsieve_render::passes::CullWindow;
use mapsieve_render::passes::points::{Overlap, PointView};
use mapsieve_render::store::PointSet;

use crate::screen::Screen;

/// The most marks of one overlay. More would take longer to paint than the frame that is being profiled.
pub const MAX_MARKS: usize = 10_000;

pub const OVERLAP_COLORS: [(&str, Color32); 3] = [
    ("outside", Color32::from_rgb(0xe5, 0x53, 0x53)),
    ("straddling", Color32::from_rgb(0xf2, 0xc9, 0x4c)),
    ("inside", Color32::from_rgb(0x4c, 0xc4, 0x63)),
];

/// The point sets that are shown, except moving ones, which have their order on the GPU alone.
fn point_sets(engine: &Engine) -> impl Iterator<Item = &PointSet> {
    let sources = engine.data().filter(|source| source.is_visible());
    let shown = sources.flat_map(|source| {
        source
            .features()
            .filter(|(name, _)| source.layers.get(*name).is_some_and(|layer| layer.style.visible))
    });
    shown.flat_map(|(_, features)| [&features.points.set, &features.dots.set]).filter(|set| !set.is_moving())
}

/// The set's chunks of this level that `view` meets.
fn chunks_in(set: &PointSet, view: View, margin: u32) -> impl Iterator<Item = usize> + Clone {
    let view = PointView::covering(view, margin);
    (0..set.chunks().len()).filter(move |&chunk| {
        view.is_some_and(|view| view.overlap_of_chunk(&set.chunks()[chunk]) != Overlap::Outside)
    })
}

/// Paints the chunks' bounds in the colour of their overlap with the view. Returns whether it showed them all.
pub fn chunks(screen: &Screen, engine: &Engine) -> bool {
    let (cull, scene) =
        (engine.debug.frozen.unwrap_or(screen.view), engine.scene_of(|source, _| source.is_data()));
    let mut all: Vec<(Rect, Overlap)> = Vec::new();
    for layer in &scene.layers {
        match &layer.content {
            Content::Points(points) => {
                let Some(view) =
                    PointView::new(cull, points.render_params).filter(|_| !points.set.is_moving())
                else {
                    continue;
                };
                let chunks = points.set.chunks().iter().filter(|chunk| u32::from(chunk.level) <= view.level);
                all.extend(chunks.map(|chunk| (chunk.bounds, view.overlap(chunk.bounds))));
            }
            Content::Shapes(kind, pieces) => {
                for piece in pieces {
                    let window = CullWindow::for_shapes(
                        cull,
                        piece.placement,
                        *kind,
                        layer.reach(*kind, cull),
                        0,
                        true,
                    );
                    let overlap = |bounds| window.map_or(Overlap::Outside, |window| window.overlap(bounds));
                    all.extend(
                        piece.chunks.iter().map(|stored| (stored.chunk.bounds, overlap(stored.chunk.bounds))),
                    );
                }
            }
            _ => {}
        }
    }
    let mut marks = all.into_iter().flat_map(|(bounds, overlap)| {
        screen.polygons_of(bounds.to_world()).map(move |corners| (corners, overlap))
    });
    for (corners, overlap) in marks.by_ref().take(MAX_MARKS) {
        let (_, color) = OVERLAP_COLORS[overlap as usize];
        screen.frame(corners, Color32::TRANSPARENT, Stroke::new(1.0, color.gamma_multiply(0.8)), "");
    }
    marks.next().is_none()
}

/// Paints the occupied cells of `level`, with their counts. Returns whether it showed them all.
pub fn cells(screen: &Screen, engine: &Engine, level: u8) -> bool {
    let view = screen.view;
    let cell_of = |at: [u32; 2]| at.map(|at| at >> (32 - level));
    let mut counts = std::collections::HashMap::<[u32; 2], u64>::new();
    // So far round the view that its cells are whole.
    let margin = (TileId::side(level) / view.resolution()).min(1e6) as u32 + 1;
    for set in point_sets(engine) {
        for chunk in chunks_in(set, view, margin) {
            let positions = set.positions_of(chunk);
            let mut rest = &positions[..];
            while let Some(&first) = rest.first().filter(|_| counts.len() < 4 * MAX_MARKS) {
                // In Morton order a cell is one run.
                let run = rest.partition_point(|&at| cell_of(at) == cell_of(first)).max(1);
                *counts.entry(cell_of(first)).or_default() += run as u64;
                rest = &rest[run..];
            }
        }
    }
    let mut cells: Vec<_> = counts.into_iter().collect();
    cells.sort_unstable_by_key(|&(cell, _)| morton::encode(cell));
    let mut marks = cells.iter().flat_map(|&([x, y], count)| {
        screen.polygons_of(TileId { z: level, x, y }.to_world()).map(move |corners| (corners, count))
    });
    for (corners, count) in marks.by_ref().take(MAX_MARKS) {
        screen.frame(
            corners,
            Color32::TRANSPARENT,
            Stroke::new(1.0, screen.foreground().gamma_multiply(0.5)),
            &mapsieve_core::text::grouped(count),
        );
    }
    marks.next().is_none() && cells.len() < 4 * MAX_MARKS
}

/// Paints a line through evenly many points of the chunks in view, in their order, coloured from first to last.
pub fn curve(screen: &Screen, engine: &Engine) {
    for set in point_sets(engine) {
        let chunks = chunks_in(set, screen.view, 0);
        let stops = set.every_nth(
            chunks.clone(),
            chunks
                .map(|chunk| set.chunks()[chunk].count as usize)
                .sum::<usize>()
                .div_ceil(MAX_MARKS / 2)
                .max(1),
        );
        for (index, ends) in stops.array_windows().enumerate() {
            let colorous::Color { r, g, b } =
                colorous::TURBO.eval_continuous(0.1 + 0.85 * index as f64 / stops.len() as f64);
            screen.segment(
                ends.map(|at| UVec2::from(at).as_dvec2()),
                Stroke::new(1.2, Color32::from_rgb(r, g, b)),
            );
        }
    }
}

//! The work lists of a frame's shapes: for each page, its chunks by style layer and then by tile.

use glam::DVec2;

use super::scene::{Content, Frame, Piece, Scene, StyleLayer};
use crate::analysis::Coloring;
use crate::batch::Kind;
use crate::geo::{TileId, View};
use crate::gpu::gpu_struct;
use crate::passes::{CullWindow, DrawRange, Tally, UNPAINTED, WorkItem};

gpu_struct! {
    /// Where and how one style layer paints one placement. It pairs with a [`CullWindow`].
    pub struct DrawWindow {
        color: [f32; 4],
        /// The placement's box in pixels: left, top, right, bottom. With cells: the pixel of the
        /// cell corner nearest the picture, where `f32` is exact enough, and that corner's cell.
        clip: [f32; 4],
        /// The picture's corner as the placement's positions count: in steps of 256 units, and the rest.
        corner_coarse: [i32; 2],
        corner_fine: [f32; 2],
        size: [f32; 2],
        cells: [u32; 2],
        /// 0 where there are no cells.
        cell_pixels: f32,
        pixels_per_unit: f32,
        radius: f32,
        coloring: u32,
    }
}

impl DrawWindow {
    fn new(
        view: View,
        &Piece { placement, strength, first_paint, .. }: &Piece<'_>,
        layer: &StyleLayer<'_>,
    ) -> Self {
        let corner = view.to_world(0.0).0 - placement.shift();
        let coarse = (corner / 256.0).floor();
        let pixel = |world: DVec2| view.to_pixels(world + placement.shift()).as_vec2();
        let clip = placement.cells.map_or([pixel(placement.min), pixel(placement.max)], |cells| {
            let side = TileId::side(cells.first.z);
            let cell = ((view.camera.center - placement.shift() - placement.min) / side).round();
            [pixel(placement.min + cell * side), cell.as_vec2()]
        });
        Self {
            color: layer.color.map(|channel| channel * strength),
            clip: [clip[0].x, clip[0].y, clip[1].x, clip[1].y],
            corner_coarse: coarse.as_ivec2().into(),
            corner_fine: (corner - coarse * 256.0).as_vec2().into(),
            size: view.size.as_vec2().into(),
            cells: placement.cell_words(),
            cell_pixels: placement
                .cells
                .map_or(0.0, |cells| (TileId::side(cells.first.z) / view.resolution()) as f32),
            pixels_per_unit: view.resolution().recip() as f32,
            radius: layer.radius * view.scale as f32,
            coloring: first_paint.map_or(Coloring::None, |_| layer.coloring) as u32,
        }
    }
}

#[derive(Default)]
pub struct PagePlan {
    pub items: Vec<WorkItem>,
    pub ranges: Vec<DrawRange>,
    /// For each range, its index among the scene's layers.
    pub layers: Vec<usize>,
    /// In all items: no more can survive.
    pub primitives: u32,
}

#[derive(Default)]
pub struct ShapePlan {
    pub cull_windows: Vec<CullWindow>,
    pub draw_windows: Vec<DrawWindow>,
    pub pages: Vec<PagePlan>,
}

impl ShapePlan {
    pub fn new(scene: &Scene<'_>, frame: Frame, culls: bool) -> Self {
        let mut plan =
            Self { pages: scene.store.pages().map(|_| PagePlan::default()).collect(), ..Default::default() };
        for index in 0..scene.layers.len() {
            plan.add_layer(scene, frame, index, culls);
        }
        plan
    }

    fn add_layer(&mut self, scene: &Scene<'_>, frame: Frame, index: usize, culls: bool) {
        let layer = &scene.layers[index];
        let Content::Shapes(kind, pieces) = &layer.content else { return };
        let (tally, first_feature) = (Tally::of_layer(layer.source), 32 * scene.count_words());
        let (reach, vertices) =
            (layer.reach(*kind, frame.cull.scale), if *kind == Kind::Fill { 3 } else { 6 });
        for piece in pieces {
            let Some(window) =
                CullWindow::for_shapes(frame.cull, piece.placement, *kind, reach, tally, culls)
            else {
                continue;
            };
            for stored in piece.chunks {
                let (page, chunk) = (&mut self.pages[stored.page], &stored.chunk);
                let first_item = page.items.len() as u32;
                if page.layers.last() != Some(&index) {
                    page.layers.push(index);
                    page.ranges.push(DrawRange {
                        first_item,
                        end_item: first_item,
                        vertices,
                        tally,
                        first_place: page.primitives,
                    });
                }
                page.ranges[page.layers.len() - 1].end_item += 1;
                page.primitives = page.primitives.saturating_add(chunk.primitives);
                page.items.push(WorkItem {
                    low: chunk.bounds.min,
                    high: chunk.bounds.max,
                    first: chunk.words.start,
                    count: chunk.parts,
                    window: self.cull_windows.len() as u32,
                    stride: kind.stride(),
                    first_feature: first_feature + piece.first_feature,
                    first_paint: piece.first_paint.unwrap_or(UNPAINTED),
                    draw: page.ranges.len() as u32 - 1,
                    padding: 0,
                });
            }
            self.cull_windows.push(window);
            self.draw_windows.push(DrawWindow::new(frame.draw(), piece, layer));
        }
    }
}

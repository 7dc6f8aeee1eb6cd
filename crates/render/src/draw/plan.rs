//! The work lists of a frame's shapes: for each page, its chunks by style layer and then by tile.

use glam::DVec2;
use mapsieve_analysis::Coloring;
use mapsieve_compute::gpu::gpu_struct;
use mapsieve_geo::TileId;
use mapsieve_mesh::Kind;

use super::ink::Ink;
use super::scene::{Content, Frame, Purpose, Scene, ShapeRange, StyleLayer};
use super::tables::Tables;
use crate::passes::{CullWindow, DrawRange, LayerCounts, NO_TABLE, Placement, WorkItem, duty};

gpu_struct! {
    /// Where and how one style layer paints one placement. It pairs with a [`CullWindow`].
    pub struct DrawWindow {
        /// The placement's box in pixels: left, top, right, bottom. With cells: the pixel of the
        /// cell corner nearest the picture, where `f32` is exact enough, and that corner's cell.
        clip: [f32; 4],
        /// The picture's corner as the placement's positions count: in steps of 256 units, and the rest.
        corner_coarse: [i32; 2],
        corner_fine: [f32; 2],
        /// Of the part that is drawn. It is subtracted last, so that all parts of a picture round alike.
        part_corner: [f32; 2],
        size: [f32; 2],
        cells: [u32; 2],
        /// 0 where there are no cells.
        cell_pixels: f32,
        pixels_per_unit: f32,
        strength: f32,
        coloring: u32,
        first_ink: u32,
        has_trims: u32,
    }
}

impl DrawWindow {
    fn new(Frame { view, part, .. }: Frame, placement: Placement) -> Self {
        let corner = view.to_world(0.0).0 - placement.shift();
        let coarse = (corner / 256.0).floor();
        let pixel = |world: DVec2| view.to_pixels(world + placement.shift()).as_vec2() - part[0].as_vec2();
        let clip = placement.cells.map_or([pixel(placement.min), pixel(placement.max)], |cells| {
            let side = TileId::side(cells.first.z);
            let cell = ((view.camera.center - placement.shift() - placement.min) / side).round();
            [pixel(placement.min + cell * side), cell.as_vec2()]
        });
        Self {
            clip: [clip[0].x, clip[0].y, clip[1].x, clip[1].y],
            corner_coarse: coarse.as_ivec2().into(),
            corner_fine: (corner - coarse * 256.0).as_vec2().into(),
            part_corner: part[0].as_vec2().into(),
            size: part[1].as_vec2().into(),
            cells: placement.cell_words(),
            cell_pixels: placement
                .cells
                .map_or(0.0, |cells| (TileId::side(cells.first.z) / view.resolution()) as f32),
            pixels_per_unit: view.resolution().recip() as f32,
            ..Default::default()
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
    pub paint_range: Vec<Ink>,
    pub pages: Vec<PagePlan>,
}

impl ShapePlan {
    pub fn new(scene: &Scene<'_>, tables: &Tables, frame: Frame, culls: bool) -> Self {
        let mut plan =
            Self { pages: scene.store.pages().map(|_| PagePlan::default()).collect(), ..Default::default() };
        for index in 0..scene.layers.len() {
            plan.add_layer(scene, tables, frame, index, culls);
        }
        plan
    }

    fn add_layer(&mut self, scene: &Scene<'_>, tables: &Tables, frame: Frame, index: usize, culls: bool) {
        let layer = &scene.layers[index];
        let Content::Shapes(kind, pieces) = &layer.content else { return };
        let (layer_counts, first_feature) = (LayerCounts::of_layer(layer.source), 32 * scene.count_words());
        let (reach, vertices) =
            (layer.reach(*kind, frame.cull.scale), if *kind == Kind::Fill { 3 } else { 6 });
        let first_ink = self.paint_range.len() as u32;
        self.paint_range
            .extend(layer.paints.iter().map(|&paint| Ink::new(layer, *kind, paint, frame.view.scale as f32)));
        for piece in pieces {
            let Some(window) =
                CullWindow::for_shapes(frame.cull, piece.placement, *kind, reach, layer_counts, culls)
            else {
                continue;
            };
            let [first_paint, first_class] = [piece.paints, piece.classes]
                .map(|own| own.map_or(NO_TABLE, |lookup| tables.place_of(lookup)));
            let duties = duties_of(layer, piece);
            for stored in piece.chunks {
                let (page, chunk) = (&mut self.pages[stored.page], &stored.chunk);
                let first_item = page.items.len() as u32;
                if page.layers.last() != Some(&index) {
                    page.layers.push(index);
                    page.ranges.push(DrawRange {
                        first_item,
                        end_item: first_item,
                        vertices,
                        layer_counts,
                        first_place: page.primitives,
                    });
                }
                page.ranges[page.layers.len() - 1].end_item += 1;
                page.primitives = page
                    .primitives
                    .saturating_add(chunk.primitives * u32::from(layer.purpose != Purpose::Counting));
                page.items.push(WorkItem {
                    low: chunk.bounds.min,
                    high: chunk.bounds.max,
                    first: chunk.words.start,
                    count: chunk.parts,
                    window: self.cull_windows.len() as u32,
                    stride: kind.stride(),
                    first_feature: first_feature + piece.first_feature,
                    first_paint,
                    first_class,
                    duties,
                    draw: page.ranges.len() as u32 - 1,
                    padding: 0,
                });
            }
            self.cull_windows.push(window);
            self.draw_windows.push(DrawWindow {
                strength: piece.strength,
                coloring: piece.paints.map_or(Coloring::None, |_| layer.coloring) as u32,
                first_ink: first_ink + piece.paint_range[0],
                has_trims: (duties & duty::TRIMS != 0).into(),
                ..DrawWindow::new(frame, piece.placement)
            });
        }
    }
}

fn duties_of(layer: &StyleLayer<'_>, piece: &ShapeRange<'_>) -> u32 {
    let is_dashed = !layer.stroke.dashes.is_empty();
    let duties = [
        (duty::COUNTS, layer.purpose != Purpose::Drawing),
        (duty::DRAWS, layer.purpose != Purpose::Counting),
        (duty::TRIMS, is_dashed || piece.paints.is_some() || piece.paint_range[1] - piece.paint_range[0] > 1),
        (duty::MEASURES, is_dashed),
    ];
    duties.into_iter().filter(|duty| duty.1).map(|duty| duty.0).sum()
}

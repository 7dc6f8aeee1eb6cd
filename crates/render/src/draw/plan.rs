//! The work lists of a frame's shapes: for each page, its chunks by style layer and then by tile.

use glam::{DVec2, Vec2};
use mapsieve_analysis::Coloring;
use mapsieve_compute::gpu::gpu_struct;
use mapsieve_geo::TileId;
use mapsieve_mesh::Kind;

use super::paint_params::PaintParams;
use super::scene::{Content, Form, Frame, Purpose, Scene, ShapeRange, StyleLayer};
use super::tables::{Lookup, Tables};
use crate::passes::{
    CullWindow, DrawRange, LayerCounts, NO_TABLE, Placement, ViewTransform, WorkItem, action,
};

gpu_struct! {
    /// Where and how one style layer paints one placement. It pairs with a [`CullWindow`].
    pub struct DrawWindow {
        /// The placement's box on the ground: left, top, right, bottom. With cells: the pixel of the
        /// cell corner nearest the picture, where `f32` is exact enough, and that corner's cell.
        clip: [f32; 4],
        transform: ViewTransform,
        cells: [u32; 2],
        /// A cell's side in pixels, or 0 where there are no cells.
        cell_pixels: f32,
        strength: f32,
        coloring: u32,
        first_params: u32,
        has_primitive_styles: u32,
        /// The pixels to a unit of the rows' own heights, or 0 if they have none.
        height_scale: f32,
    }
}

impl DrawWindow {
    fn new(frame: Frame, placement: Placement, translation: DVec2) -> Self {
        let (view, shift) = (frame.view, placement.shift() + translation);
        let transform = frame.transform().for_shapes(view.flat_corner(0.0) - shift);
        let target_corner = Vec2::from(transform.target_corner);
        let pixel = |world: DVec2| view.to_flat_pixels(world + shift).as_vec2() - target_corner;
        let mut cell_pixels = 0.0;
        let clip = placement.cells.map_or([pixel(placement.min), pixel(placement.max)], |cells| {
            let side = TileId::side(cells.first.z);
            cell_pixels = (side / view.resolution()) as f32;
            let cell = ((view.camera.center - placement.shift() - placement.min) / side).round();
            [pixel(placement.min + cell * side), cell.as_vec2()]
        });
        Self {
            clip: [clip[0].x, clip[0].y, clip[1].x, clip[1].y],
            transform,
            cells: placement.cell_words(),
            cell_pixels,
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
    /// The primitives in all items, which is the most that can survive.
    pub primitives: u32,
}

#[derive(Default)]
pub struct ShapePlan {
    pub cull_windows: Vec<CullWindow>,
    pub draw_windows: Vec<DrawWindow>,
    pub paint_params: Vec<PaintParams>,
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
        let Content::Shapes(kind, shape_ranges) = &layer.content else { return };
        let (counts_offset, first_feature) = (LayerCounts::of_layer(layer.source), 32 * scene.count_words());
        let (reach, vertices) = (layer.reach(*kind, frame.cull), vertices_of(*kind, layer.form));
        let (first_params, first_texel) = (self.paint_params.len() as u32, tables.start_of(layer.texels));
        self.paint_params.extend(
            layer.paints.iter().map(|&paint| PaintParams::new(layer, *kind, paint, frame, first_texel)),
        );
        let height_scale =
            if let Form::Raised(metres) = layer.form { metres * frame.view.pixels_per_metre() } else { 0.0 };
        for shapes in shape_ranges {
            let Some(window) =
                CullWindow::for_shapes(frame.cull, shapes.placement, *kind, reach, counts_offset, culls)
            else {
                continue;
            };
            let [first_paint, first_class] = [shapes.paints, shapes.classes]
                .map(|lookup| lookup.map_or(NO_TABLE, |lookup| tables.place_of(lookup)));
            let (first_passing, first_bit) = shapes
                .passing
                .map_or((NO_TABLE, 0), |bits| (tables.place_of(Lookup { first: 0, ..bits }), bits.first));
            let actions = actions_of(layer, shapes);
            for stored in shapes.chunks {
                let (page, chunk) = (&mut self.pages[stored.page], &stored.chunk);
                let first_item = page.items.len() as u32;
                if page.layers.last() != Some(&index) {
                    page.layers.push(index);
                    page.ranges.push(DrawRange {
                        first_item,
                        end_item: first_item,
                        vertices,
                        counts_offset,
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
                    first_feature: first_feature + shapes.first_feature,
                    first_paint,
                    first_class,
                    first_passing,
                    first_bit,
                    actions,
                    draw: page.ranges.len() as u32 - 1,
                    padding: 0,
                });
            }
            self.cull_windows.push(window);
            self.draw_windows.push(DrawWindow {
                strength: shapes.strength,
                coloring: shapes.paints.map_or(Coloring::None, |_| layer.coloring) as u32,
                first_params: first_params + shapes.paint_range[0],
                has_primitive_styles: (actions & action::STYLES != 0).into(),
                height_scale: height_scale as f32,
                ..DrawWindow::new(frame, shapes.placement, reach.translation)
            });
        }
    }
}

/// The vertices that are drawn for each primitive.
fn vertices_of(kind: Kind, form: Form) -> u32 {
    match (kind, form.painted_as(kind)) {
        (Kind::Fill, _) if form.has_height() => 15,
        (Kind::Fill, _) => 3,
        (Kind::Line, Kind::Marker) => 12,
        _ => 6,
    }
}

fn actions_of(layer: &StyleLayer<'_>, shapes: &ShapeRange<'_>) -> u32 {
    let is_measured = !layer.stroke.dashes.is_empty()
        || (layer.texels.is_some()
            && layer.form == Form::Plain
            && matches!(layer.content, Content::Shapes(Kind::Line, _)));
    let has_own_paint = shapes.paints.is_some() || matches!(layer.form, Form::Raised(_));
    let [first_class, end_class] = shapes.paint_range;
    let actions = [
        (action::COUNTS, layer.purpose != Purpose::Drawing),
        (action::DRAWS, layer.purpose != Purpose::Counting),
        (action::STYLES, is_measured || has_own_paint || end_class - first_class > 1),
        (action::MEASURES, is_measured),
    ];
    actions.into_iter().filter_map(|(bit, applies)| applies.then_some(bit)).sum()
}

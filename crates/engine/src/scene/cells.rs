//! The cells that a layer's points are gathered in. The points are counted, and so the cells are not.

use mapsieve_analysis::Coloring;
use mapsieve_mesh::{Kind, LevelEnding};
use mapsieve_render::draw::{Content, Form, LayerId, PointLayer, Purpose, ShapeRange, StyleLayer};
use mapsieve_style::Paint;

use super::params::shared_params;
use super::shapes::{Origin, PlacedShapes, SceneBuilder};
use crate::features::Features;
use crate::layer::Layer;

/// Cells have a seam between them once they are this many pixels wide.
const SEAM_PIXELS: f64 = 12.0;

impl<'a> SceneBuilder<'a> {
    pub fn add_cells(&mut self, layer: &'a Layer, points: &'a Features) -> Option<()> {
        let (painted, view) = layer.pipeline.cells().zip(self.engine.paged_view)?;
        let features = &points.cells.as_ref().filter(|cells| cells.of == painted.cells)?.features;
        let paint = Paint { color: [layer.style.opacity; 4], ..Default::default() };
        // The first slot of counts is that of shapes, since each set of points needs one to itself.
        let slot = self.scene.counts_slot(LayerId::UNCOUNTED);
        if self.has_dots(features) {
            let dots = features.dots.to_scene(layer.id, shared_params(self.engine).dots());
            let (slot, dots) =
                (self.scene.add_counts_slot(LayerId::UNCOUNTED), PointLayer { rule: 1, ..dots });
            self.scene.layers.push(StyleLayer::new(&layer.name, slot, vec![paint], Content::Points(dots)));
        }
        let background = self.engine.styling.theme(view.camera.zoom).background(false);
        let seam = Paint { color: background.premultiplied(0.6 * layer.style.opacity), size: 0.8, ..paint };
        let placed = self.place_blocks(features, Some(&painted.paints));
        if let Some(heights) = &painted.heights {
            let prisms = Content::Shapes(
                Kind::Fill,
                placed.iter().filter_map(|shapes| shapes.raised(heights)).collect(),
            );
            let (form, added) =
                (Form::Raised(heights.scale), StyleLayer::new(&layer.name, slot, vec![paint], prisms));
            self.scene.layers.push(StyleLayer {
                purpose: Purpose::Drawing,
                coloring: Coloring::Ramp,
                form,
                ..added
            });
            return Some(());
        }
        for (kind, paint, coloring) in
            [(Kind::Fill, paint, Coloring::Ramp), (Kind::Line, seam, Coloring::None)]
        {
            let range = |shapes: &PlacedShapes<'a>| -> Option<ShapeRange<'a>> {
                let is_small = matches!(shapes.origin, Origin::Block { levels, .. }
                    if levels.ending == LevelEnding::Solid && f64::from(levels.end).exp2() < SEAM_PIXELS * view.resolution());
                shapes.range(shapes.stored, kind).filter(|_| kind == Kind::Fill || !is_small)
            };
            let ranges: Vec<_> = placed.iter().filter_map(range).collect();
            if !ranges.is_empty() {
                let added = StyleLayer::new(&layer.name, slot, vec![paint], Content::Shapes(kind, ranges));
                self.scene.layers.push(StyleLayer { purpose: Purpose::Drawing, coloring, ..added });
            }
        }
        Some(())
    }
}

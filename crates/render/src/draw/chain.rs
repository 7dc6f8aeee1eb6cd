//! The passes of one scene, in their order.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use mapsieve_compute::gpu::{Gpu, PassTimer};
use mapsieve_core::Result;

use super::points::{PointPipelines, PointRenderer};
use super::quads::QuadRenderer;
use super::scene::{Content, Frame, PointLayerId, Scene};
use super::shapes::ShapeRenderer;
use super::traffic::Submitted;
use crate::passes::points::{FilterPass, PointCullPass};
use crate::passes::{CountBuffer, Cull, LayerCounts, ShapeCullPass, Stage, Strategy};
use crate::store::PointSet;

/// The arguments of some draws in a row, and for each its index among the scene's sources.
pub type Arguments = (wgpu::Buffer, Vec<usize>);

pub struct FramePasses {
    pub gpu: Gpu,
    pub strategy: Strategy,
    shader_version: u64,
    pub tallies: CountBuffer,
    pub shapes: ShapeRenderer,
    pub points: HashMap<PointLayerId, PointRenderer>,
    /// Both are made when they are first needed.
    point_pipelines: Option<PointPipelines>,
    quads: Option<QuadRenderer>,
}

impl FramePasses {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        let gpu = strategy.device(gpu);
        Ok(Self {
            strategy,
            shader_version: gpu.shader_version(),
            tallies: CountBuffer::new(&gpu)?,
            shapes: ShapeRenderer::new(&gpu, strategy)?,
            points: HashMap::new(),
            point_pipelines: None,
            quads: None,
            gpu,
        })
    }

    pub fn is_current(&self, strategy: Strategy) -> bool {
        (self.strategy, self.shader_version) == (strategy, self.gpu.shader_version())
    }

    pub fn prepare(&mut self, scene: &Scene<'_>, frame: Frame) -> Result<()> {
        self.points.retain(|known, _| scene.clouds().any(|(id, ..)| id == *known));
        self.tallies.resize(&self.gpu, scene.count_words(), scene.features)?;
        self.shapes.prepare(&self.gpu, scene, frame)?;
        let has_quads =
            scene.layers.iter().any(|own| matches!(own.content, Content::Sprites(_) | Content::Patches(_)));
        if has_quads && self.quads.is_none() {
            self.quads = Some(QuadRenderer::new(&self.gpu)?);
        }
        self.quads.iter_mut().try_for_each(|quads| quads.prepare(&self.gpu, scene, frame))?;
        let mut first_chart = LayerCounts::of_layer(scene.sources.len());
        for (id, layer, cloud) in scene.clouds() {
            let points = match self.points.entry(id) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(PointRenderer::new(
                    &self.gpu,
                    self.point_pipelines.get_or_insert_with(|| PointPipelines::new(&self.gpu)),
                    cloud.set,
                    self.strategy,
                )?),
            };
            points.prepare(&self.gpu, layer, cloud, frame, first_chart)?;
            first_chart += cloud.point_attributes.chart_words();
        }
        Ok(())
    }

    /// All that comes before the draws.
    pub fn filters(&mut self, encoder: &mut wgpu::CommandEncoder, timer: &mut PassTimer, scene: &Scene<'_>) {
        if scene.is_moving() {
            let pass = &mut timer.compute_pass(encoder, "rebuild");
            each_point_layer(&mut self.points, scene, |points, set| points.rebuild(pass, set));
        }
        if self.sifters().any(FilterPass::is_due) {
            let pass = &mut timer.compute_pass(encoder, "filter");
            each_point_layer(&mut self.points, scene, |points, set| points.filter(pass, set));
        }
        for (stage, name) in Stage::ALL {
            if matches!(stage, Stage::Scan) && self.strategy.cull == Cull::Atomic {
                continue;
            }
            // The last stage empties the list of chunks that the charts go through.
            if matches!(stage, Stage::Arguments) && self.sifters().any(FilterPass::has_charts) {
                let pass = &mut timer.compute_pass(encoder, "charts");
                each_point_layer(&mut self.points, scene, |points, _| {
                    points.chart(pass, &self.tallies.buffer);
                });
            }
            let pass = &mut timer.compute_pass(encoder, name);
            self.tallies.record(stage, pass);
            let tallies = &self.tallies.buffer;
            self.shapes.record(stage, pass, scene, tallies);
            each_point_layer(&mut self.points, scene, |points, set| {
                points.filters(stage, pass, set, tallies)
            });
        }
        let tallies = &self.tallies.buffer;
        if self.points.values().any(|points| points.views.is_some() && points.raster.is_some()) {
            let mut pass = timer.compute_pass(encoder, "accumulate");
            each_point_layer(&mut self.points, scene, |points, set| {
                points.accumulate(&mut pass, set, tallies);
            });
            drop(pass);
            let pass = &mut timer.compute_pass(encoder, "shade");
            each_point_layer(&mut self.points, scene, |points, _| points.resolve(pass, tallies));
        }
    }

    /// Draws the scene's `index`th layer, and returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, scene: &Scene<'_>, index: usize) -> u32 {
        match scene.layers[index].content {
            Content::Shapes(..) => self.shapes.draw(pass, scene, index),
            Content::Points(cloud) => {
                self.points.get_mut(&cloud.id()).map_or(0, |points| points.draw(pass, &self.tallies.buffer))
            }
            Content::Sprites(_) | Content::Patches(_) => {
                self.quads.as_ref().map_or(0, |quads| quads.draw(pass, index))
            }
        }
    }

    fn sifters(&self) -> impl Iterator<Item = &FilterPass> {
        self.points.values().filter_map(|points| points.filter_pass.as_ref())
    }

    pub fn arguments(&self, scene: &Scene<'_>) -> Vec<Arguments> {
        const _: () = assert!(PointCullPass::SHADE_OFFSET == ShapeCullPass::DRAW_BYTES);
        let pages = self.shapes.pages.iter().zip(&self.shapes.plan.pages).filter_map(|(state, plan)| {
            Some((
                wgpu::Buffer::clone(&state.as_ref()?.cull_pass.draws),
                plan.layers.iter().map(|&layer| scene.layers[layer].source).collect(),
            ))
        });
        let clouds = scene.clouds().filter_map(|(id, layer, _)| {
            let points = self.points.get(&id).filter(|points| points.views.is_some())?;
            Some((wgpu::Buffer::clone(&points.cull_pass.verdict), vec![layer.source; 2]))
        });
        pages.chain(clouds).collect()
    }

    /// For each of the scene's sources.
    pub fn submitted(&self, scene: &Scene<'_>) -> Vec<Submitted> {
        let mut all = vec![
            Submitted { has_word_flags: self.strategy.has_word_flags, ..Default::default() };
            scene.sources.len()
        ];
        for (range, &layer) in
            self.shapes.plan.pages.iter().flat_map(|plan| plan.ranges.iter().zip(&plan.layers))
        {
            all[scene.layers[layer].source].chunks += range.end_item - range.first_item;
        }
        for (id, layer, cloud) in scene.clouds() {
            let accumulating = self.points.get(&id).filter(|points| points.raster.is_some());
            all[layer.source] = Submitted {
                chunks: cloud.set.chunks().len() as u32,
                are_points: true,
                counters: accumulating
                    .and_then(|points| points.views)
                    .map_or(0, |[_, view]| view.counters() * view.planes),
                terms: cloud.point_attributes.filters.terms.len() as u32,
                charts: cloud.point_attributes.charts.len() as u32,
                has_styles: cloud.point_attributes.styles.is_some(),
                ..all[layer.source]
            };
        }
        all
    }
}

fn each_point_layer(
    renderers: &mut HashMap<PointLayerId, PointRenderer>,
    scene: &Scene<'_>,
    mut visit: impl FnMut(&mut PointRenderer, &PointSet),
) {
    for (id, _, cloud) in scene.clouds() {
        if let Some(points) = renderers.get_mut(&id).filter(|points| points.views.is_some()) {
            visit(points, cloud.set);
        }
    }
}

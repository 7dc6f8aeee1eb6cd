//! The passes of one scene, in their order.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use mapsieve_compute::gpu::{Gpu, PassTimer, Texture};
use mapsieve_core::Result;
use mapsieve_mesh::CHUNK_POINTS;

use super::canvas::{DEPTH_FORMAT, HEAT_FORMAT, SAMPLES};
use super::points::{PointPipelines, PointRenderer, Step};
use super::quads::QuadRenderer;
use super::readback::DrawBuffer;
use super::scene::{Content, Form, Frame, PointLayerId, Scene, StyleLayer};
use super::shapes::ShapeRenderer;
use super::stats::Submitted;
use crate::passes::points::{FilterPass, PointRasterizer};
use crate::passes::{CountBuffer, Cull, LayerCounts, Stage, Strategy};

pub struct FramePasses {
    pub gpu: Gpu,
    pub strategy: Strategy,
    shader_version: u64,
    /// The samples for each pixel that its pipelines are made for.
    pub samples: u32,
    pub frame_counts: CountBuffer,
    pub shapes: ShapeRenderer,
    pub points: HashMap<PointLayerId, PointRenderer>,
    /// The point pipelines and the quad renderer are made when they are first needed.
    point_pipelines: Option<PointPipelines>,
    quads: Option<QuadRenderer>,
    /// These exist while the scene has extrusions, or a heatmap of a style.
    pub depth: Option<Texture>,
    pub heat: Option<Texture>,
}

impl FramePasses {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        let gpu = strategy.device(gpu);
        Ok(Self {
            strategy,
            shader_version: gpu.shader_version(),
            samples: 1,
            frame_counts: CountBuffer::new(&gpu)?,
            shapes: ShapeRenderer::new(&gpu, strategy)?,
            points: HashMap::new(),
            point_pipelines: None,
            quads: None,
            depth: None,
            heat: None,
            gpu,
        })
    }

    pub fn is_current(&self, strategy: Strategy) -> bool {
        (self.strategy, self.shader_version) == (strategy, self.gpu.shader_version())
    }

    /// Returns false if the frame is to be skipped, since its pipelines are not ready.
    pub fn prepare(&mut self, scene: &Scene<'_>, frame: Frame) -> Result<bool> {
        let samples = if scene.has_shapes { SAMPLES } else { 1 };
        if std::mem::replace(&mut self.samples, samples) != samples {
            (self.points, self.point_pipelines, self.quads) = Default::default();
        }
        self.points.retain(|&id, _| scene.point_layers().any(|(_, point_layer)| point_layer.id() == id));
        self.frame_counts.resize(&self.gpu, scene.count_words(), scene.features)?;
        self.shapes.prepare(&self.gpu, scene, frame)?;
        let has_quads = |layer: &StyleLayer<'_>| {
            layer.form == Form::Heat || !matches!(layer.content, Content::Shapes(..) | Content::Points(_))
        };
        if self.quads.is_none() && scene.layers.iter().any(has_quads) {
            self.quads = Some(QuadRenderer::new(&self.gpu, samples)?);
        }
        let mut chart_offset = LayerCounts::of_layer(scene.sources.len());
        for (layer, point_layer) in scene.point_layers() {
            let points = match self.points.entry(point_layer.id()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let pipelines =
                        self.point_pipelines.get_or_insert_with(|| PointPipelines::new(&self.gpu, samples));
                    entry.insert(PointRenderer::new(&self.gpu, pipelines, point_layer.set, self.strategy)?)
                }
            };
            points.prepare(&self.gpu, layer, point_layer, frame, chart_offset)?;
            chart_offset += point_layer.point_attributes.chart_words();
        }
        if frame.may_skip && self.gpu.is_compiling() {
            return Ok(false);
        }
        self.prepare_targets(scene, frame.part_size)?;
        let (tables, heat) = (&self.shapes.tables, self.heat.as_ref().map(|heat| &heat.view));
        self.quads
            .iter_mut()
            .try_for_each(|quads| quads.prepare(&self.gpu, scene, frame, tables, heat))
            .map(|()| true)
    }

    fn prepare_targets(&mut self, scene: &Scene<'_>, size: glam::UVec2) -> Result<()> {
        use wgpu::TextureUsages as Usages;
        let has = |is_wanted: fn(Form) -> bool| scene.layers.iter().any(|layer| is_wanted(layer.form));
        let targets = [
            (
                &mut self.depth,
                has(Form::has_height),
                "the depths of extrusions",
                DEPTH_FORMAT,
                SAMPLES,
                Usages::empty(),
            ),
            (
                &mut self.heat,
                has(|form| form == Form::Heat),
                "a heatmap",
                HEAT_FORMAT,
                1,
                Usages::TEXTURE_BINDING,
            ),
        ];
        for (target, is_needed, what, format, samples, usage) in targets {
            let fits = |texture: &wgpu::Texture| [texture.width(), texture.height()] == size.to_array();
            target.take_if(|known| !is_needed || !fits(known.view.texture()));
            if is_needed && target.is_none() {
                *target =
                    Some(self.gpu.texture(what, size, format, samples, Usages::RENDER_ATTACHMENT | usage)?);
            }
        }
        Ok(())
    }

    /// The compute passes that the prepared scene needs, in their order and with their names.
    fn steps(&self, scene: &Scene<'_>) -> impl Iterator<Item = (Step, &'static str)> + use<> {
        let filter_passes = || self.points.values().filter_map(|points| points.filter_pass.as_ref());
        let accumulates =
            self.points.values().any(|points| points.views.is_some() && points.rasterizer.is_some());
        let has_stale_leaves = self
            .points
            .values()
            .filter_map(|points| points.rasterizer.as_ref())
            .any(PointRasterizer::has_stale_leaves);
        let [chunks, flags, scan, compact, arguments] =
            Stage::ALL.map(|(stage, name)| (Step::Cull(stage), name));
        let steps = [
            scene.is_moving().then_some((Step::Rebuild, "rebuild")),
            filter_passes().any(FilterPass::is_due).then_some((Step::Filter, "filter")),
            has_stale_leaves.then_some((Step::LeafCodes, "leaf colours")),
            Some(chunks),
            Some(flags),
            (self.strategy.cull != Cull::Atomic).then_some(scan),
            Some(compact),
            // The last stage empties the list of chunks that the charts go through.
            filter_passes().any(FilterPass::has_charts).then_some((Step::Charts, "charts")),
            Some(arguments),
            self.points.values().any(|points| points.links.is_some()).then_some((Step::Links, "links")),
            accumulates.then_some((Step::Accumulate, "accumulate")),
            accumulates.then_some((Step::Shade, "shade")),
        ];
        steps.into_iter().flatten()
    }

    /// Records every compute pass that comes before the draws.
    pub fn compute(&mut self, encoder: &mut wgpu::CommandEncoder, timer: &mut PassTimer, scene: &Scene<'_>) {
        for (step, name) in self.steps(scene) {
            let pass = &mut timer.compute_pass(encoder, name);
            if let Step::Cull(stage) = step {
                self.frame_counts.record(stage, pass);
                self.shapes.record(stage, pass, scene, &self.frame_counts.buffer);
            }
            for (_, layer) in scene.point_layers() {
                if let Some(points) = self.points.get_mut(&layer.id()).filter(|points| points.views.is_some())
                {
                    points.record(step, pass, layer.set, &self.frame_counts.buffer);
                }
            }
        }
    }

    /// Draws the scene's `index`th layer, and returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, scene: &Scene<'_>, index: usize) -> u32 {
        pass.push_debug_group(scene.layers[index].name);
        let draws = match scene.layers[index].content {
            Content::Shapes(..) if scene.layers[index].form != Form::Heat => {
                self.shapes.draw(pass, scene, index)
            }
            Content::Points(point_layer) => self
                .points
                .get_mut(&point_layer.id())
                .map_or(0, |points| points.draw(pass, &self.frame_counts.buffer)),
            _ => self.quads.as_ref().map_or(0, |quads| quads.draw(pass, index)),
        };
        pass.pop_debug_group();
        draws
    }

    pub fn arguments(&self, scene: &Scene<'_>) -> Vec<DrawBuffer> {
        let pages = self.shapes.pages.iter().zip(&self.shapes.plan.pages).filter_map(|(state, plan)| {
            let layers = plan.layers.clone();
            Some(DrawBuffer { buffer: wgpu::Buffer::clone(&state.as_ref()?.cull_pass.draws), layers })
        });
        let point_layers = scene.layers.iter().enumerate().filter_map(|(index, layer)| {
            let Content::Points(point_layer) = layer.content else { return None };
            let points = self.points.get(&point_layer.id()).filter(|points| points.views.is_some())?;
            // The result starts with the arguments of its two draws.
            let layers = vec![index; 2];
            Some(DrawBuffer { buffer: wgpu::Buffer::clone(&points.cull_pass.cull_result), layers })
        });
        pages.chain(point_layers).collect()
    }

    /// What the passes were given for each of the scene's sources.
    pub fn submitted(&self, scene: &Scene<'_>) -> Vec<Submitted> {
        let empty = Submitted { has_word_flags: self.strategy.has_word_flags, ..Default::default() };
        let mut all = vec![empty; scene.sources.len()];
        let ranges = self.shapes.plan.pages.iter().flat_map(|plan| plan.ranges.iter().zip(&plan.layers));
        for (range, &layer) in ranges {
            all[scene.layers[layer].source].chunks += range.end_item - range.first_item;
        }
        for (layer, point_layer) in scene.point_layers() {
            let points = self.points.get(&point_layer.id());
            let views = points.filter(|points| points.rasterizer.is_some()).and_then(|points| points.views);
            all[layer.source] = Submitted {
                chunks: point_layer.set.chunks().len() as u32,
                are_points: true,
                has_links: point_layer.links.is_some(),
                counters: views.map_or(0, |views| views.draw.counters() * views.draw.planes),
                field_filters: point_layer.point_attributes.filters.field_filters.len() as u32,
                charts: points
                    .and_then(|points| points.filter_pass.as_ref())
                    .map_or(0, FilterPass::due_charts),
                has_styles: point_layer.point_attributes.styles.is_some(),
                code_bytes: 2 * CHUNK_POINTS / if point_layer.point_attributes.is_sampled() { 32 } else { 1 },
                streamed: point_layer
                    .cpu_counts
                    .filter(|_| point_layer.set.chunks().is_empty())
                    .map(|counts| counts.survivors),
                ..all[layer.source]
            };
        }
        all
    }
}

//! Culls and draws one data layer's points: as discs, or once they crowd, from counters.
//!
//! The GPU chooses between the two from its own count. Both draws are recorded, and the one that is
//! not chosen has no vertices.

use std::mem::offset_of;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::Result;
use mapsieve_mesh::Kind;
use mapsieve_style::PointMode;

use super::paint_params::PaintParams;
use super::pipeline::{BoundPipeline, Pipeline, Target, pipeline};
use super::scene::{Frame, PointLayer, StyleLayer};
use crate::passes::links::{self, LinkLayer, LinkPass, LinkView};
use crate::passes::points::{
    CpuCounts, CulledPoints, FilterPass, Markers, PointCullPass, PointCullResult, PointRasterizer,
    PointSettings, PointView, Rebuild, shader,
};
use crate::passes::{Cull, LayerCounts, Stage, Strategy};
use crate::store::PointSet;

/// A compute pass of a frame. Shapes take part only in the stages of the cull.
#[derive(Clone, Copy)]
pub enum Step {
    Rebuild,
    Filter,
    LeafCodes,
    Cull(Stage),
    Charts,
    Links,
    Accumulate,
    Shade,
}

pub struct PointPipelines {
    discs: Pipeline,
    density: Pipeline,
    samples: u32,
}

impl PointPipelines {
    pub fn new(gpu: &Gpu, samples: u32) -> Self {
        let [discs, density] = ["render/points", "render/density"]
            .map(|name| pipeline(gpu, &shader(name), Target::Color(samples)));
        Self { discs, density, samples }
    }
}

/// The views that a layer is culled by and drawn in. They differ while the first is frozen, and in a poster's parts.
#[derive(Clone, Copy)]
pub struct PointViews {
    pub cull: PointView,
    pub draw: PointView,
}

pub struct PointRenderer {
    /// `None` while either view lies off the map.
    pub views: Option<PointViews>,
    pub cull_pass: PointCullPass,
    /// A rebuild for each page, if the points move.
    pub rebuilds: Vec<Rebuild>,
    /// `None` while the layer has so few points that all can be listed.
    pub rasterizer: Option<PointRasterizer>,
    /// `None` if the layer has neither filters nor charts.
    pub filter_pass: Option<FilterPass>,
    /// `None` unless lines are drawn in place of the points. They have a pipeline of their own.
    pub links: Option<(LinkPass, BoundPipeline)>,
    samples: u32,
    strategy: Strategy,
    markers: Markers,
    uniform: Buffer,
    discs: BoundPipeline,
    density: BoundPipeline,
}

impl PointRenderer {
    pub fn new(gpu: &Gpu, pipelines: &PointPipelines, set: &PointSet, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            views: None,
            cull_pass: PointCullPass::new(gpu, strategy)?,
            strategy,
            rebuilds: Rebuild::of(gpu, set)?,
            rasterizer: None,
            filter_pass: None,
            links: None,
            samples: pipelines.samples,
            markers: Markers::new(gpu)?,
            uniform: gpu.uniform("point view", &PointView::default())?,
            discs: BoundPipeline::new(gpu, &pipelines.discs),
            density: BoundPipeline::new(gpu, &pipelines.density),
        })
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        layer: &StyleLayer<'_>,
        point_layer: &PointLayer<'_>,
        frame: Frame,
        chart_offset: u32,
    ) -> Result<()> {
        let PointLayer { set, render_params, point_attributes, cpu_counts, links, .. } = *point_layer;
        let params = PaintParams::new(layer, Kind::Marker, layer.paints[0], frame, 0);
        self.rebuilds.iter().for_each(|rebuild| rebuild.set_time(gpu, frame.seconds));
        let views =
            PointView::new(frame.cull, render_params).zip(PointView::new(frame.draw(), render_params));
        let cpu_counts = cpu_counts.filter(|counts| views == Some((counts.view, counts.view)));
        let counts_offset = LayerCounts::of_layer(layer.source);
        let reads_all = self.strategy.reads_all() && set.is_whole;
        self.views = views.map(|(cull, draw)| {
            let cull = if reads_all && self.strategy.cull == Cull::Off { cull.unbounded() } else { cull };
            let [measured_from, measured_to] =
                frame.measured_pixels().map(|corner| draw.counters_before(corner));
            let complete = |view: PointView| PointView {
                color: params.color,
                edge_color: params.edge_color,
                edge_width: params.edge_width,
                blur: params.blur,
                measured_from,
                measured_to,
                // No leaf is smaller than this, so none stands for its points.
                pixel_units: if reads_all { 0 } else { view.pixel_units },
                counts_offset,
                marker_limit: cull.marker_limit,
                ..view
            };
            PointViews { cull: complete(cull), draw: complete(draw) }
        });
        let Some(views) = self.views else { return Ok(()) };
        let PointViews { cull, draw } = &views;
        self.prepare_links(gpu, point_layer, views, frame.view.scale as f32)?;
        gpu.write(&self.uniform, &[*draw]);
        let needs_mask = render_params.is_masked || !point_attributes.charts.is_empty();
        self.filter_pass.take_if(|filter_pass| !needs_mask || !filter_pass.fits(set));
        if needs_mask && self.filter_pass.is_none() {
            self.filter_pass = Some(FilterPass::new(gpu, set, self.strategy)?);
        }
        self.cull_pass.mask = None;
        if let Some(filter_pass) = &mut self.filter_pass {
            filter_pass.prepare(gpu, point_attributes)?;
            self.cull_pass.mask = render_params.is_masked.then(|| wgpu::Buffer::clone(&filter_pass.mask));
        }
        let settings = PointSettings {
            marker_limit: if set.is_whole || cull.can_list(set.chunks()) { cull.list_limit() } else { 0 },
            pixel_units: draw.pixel_units,
            skip_chunks: (self.strategy.skips_chunks || !reads_all).into(),
            copies: draw.copies,
            cpu_counts: cpu_counts.is_some().into(),
            cpu_counts_survivors: cpu_counts.map_or(0, CpuCounts::gpu_survivors),
            ..cull.into()
        };
        self.cull_pass.prepare(gpu, set, settings)?;
        if let Some(filter_pass) = &mut self.filter_pass {
            // Whether survivors are listed depends on the filters, and does not change a chart.
            let cull = PointSettings { marker_limit: 0, chunks: set.chunks().len() as u32, ..settings };
            filter_pass.prepare_charts(gpu, (set, cull), point_attributes, chart_offset)?;
        }
        self.markers.prepare(gpu, set, &self.cull_pass, draw, point_attributes)?;
        let is_listed = set.count() <= settings.marker_limit.into() && cpu_counts.is_none();
        // Points in hexagons are only counted here.
        let needs_counters = !is_listed && !draw.is(PointMode::Hex);
        self.rasterizer.take_if(|rasterizer| !needs_counters || !rasterizer.suits(draw));
        if needs_counters && self.rasterizer.is_none() {
            self.rasterizer = Some(PointRasterizer::new(gpu, draw, self.strategy)?);
        }
        let Some(rasterizer) = &mut self.rasterizer else { return Ok(()) };
        rasterizer.histogram_pass = frame.histogram_pass;
        rasterizer.prepare(gpu, set, draw, point_attributes, cpu_counts.filter(|_| links.is_none()))
    }

    fn prepare_links(
        &mut self,
        gpu: &Gpu,
        layer: &PointLayer<'_>,
        PointViews { cull, draw }: PointViews,
        scale: f32,
    ) -> Result<()> {
        let known = self.links.take();
        let Some(links @ LinkLayer { set, .. }) = layer.links else { return Ok(()) };
        let link_view = LinkView::new(links, &cull, &draw, scale);
        let make = || -> Result<_> {
            let strips =
                pipeline(gpu, &links::shader("render/links", set.has_times()), Target::Color(self.samples));
            Ok((LinkPass::new(gpu, set, &draw, &link_view)?, BoundPipeline::new(gpu, &strips)))
        };
        let suited = known.filter(|(pass, _)| pass.suits(set, &draw, &link_view)).map_or_else(make, Ok)?;
        let (pass, _) = self.links.insert(suited);
        pass.prepare(gpu, (set, layer.set.chunks().len() as u32), link_view, layer.point_attributes)
    }

    pub fn record(
        &mut self,
        step: Step,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        frame_counts: &wgpu::Buffer,
    ) {
        if let Step::Cull(stage) = step {
            self.cull_pass.record(stage, pass, set, frame_counts);
        }
        let points = CulledPoints { set, cull_pass: &self.cull_pass, view: &self.uniform, frame_counts };
        match (step, &mut self.filter_pass, &mut self.rasterizer) {
            (Step::Rebuild, ..) => self.rebuilds.iter_mut().for_each(|rebuild| rebuild.record(pass, set)),
            (Step::Filter, Some(filter_pass), _) => filter_pass.record_mask(pass, set),
            (Step::LeafCodes, _, Some(rasterizer)) => rasterizer.summarize(pass, points),
            (Step::Charts, Some(filter_pass), _) => filter_pass.record_charts(pass, points),
            (Step::Cull(Stage::Arguments), ..) => self.markers.record(pass, points),
            (Step::Links, ..) => {
                self.links
                    .iter_mut()
                    .for_each(|(links, _)| links.record_plan(pass, points, &self.markers.palette));
            }
            (Step::Accumulate, _, Some(rasterizer)) => {
                rasterizer.accumulate(pass, points);
                if let Some((links, _)) = &mut self.links {
                    links.record_placing(pass, points, &self.markers.palette, &rasterizer.counters);
                }
            }
            (Step::Shade, _, Some(rasterizer)) => rasterizer.resolve(pass, points, &self.markers),
            _ => {}
        }
    }

    /// Draws the layer, and returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, frame_counts: &wgpu::Buffer) -> u32 {
        let Some(PointViews { draw: view, .. }) = &self.views else { return 0 };
        let (result, mut draws) = (&self.cull_pass.cull_result, 0);
        if view.is(PointMode::Auto) || view.is(PointMode::Markers) {
            let buffers = [&self.uniform, &self.markers.buffer, frame_counts];
            self.discs.draw(pass, &buffers, result, offset_of!(PointCullResult, discs));
            draws += 1;
        }
        if let Some(rasterizer) = self.rasterizer.as_ref().filter(|_| !view.is(PointMode::Markers)) {
            let offset = offset_of!(PointCullResult, shade);
            self.density.draw(pass, &[&self.uniform, &rasterizer.colors], result, offset);
            draws += 1;
        }
        if let Some((links, lines)) = &mut self.links {
            let buffers = [&self.uniform, &links.uniform, &links.listed, links.sort.indices()];
            lines.draw(pass, &buffers, result, offset_of!(PointCullResult, discs));
            draws += 1;
        }
        draws
    }
}

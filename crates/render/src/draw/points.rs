//! Sifting and drawing one data layer's points: as discs, or once they crowd, from counters.
//!
//! The GPU chooses between the two from its own count. Both draws are recorded, and the one that is
//! not chosen has no vertices.

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_core::Result;
use mapsieve_mesh::Kind;
use mapsieve_style::PointMode;

use super::ink::Ink;
use super::pipeline::{Brush, Pipeline, pipeline};
use super::scene::{Frame, PointLayer, StyleLayer};
use crate::passes::points::{
    FilterPass, Marks, PointCullPass, PointSettings, PointView, Raster, Rebuild, shader,
};
use crate::passes::{Cull, LayerCounts, Stage, Strategy};
use crate::store::PointSet;

pub struct PointPipelines {
    discs: Pipeline,
    density: Pipeline,
}

impl PointPipelines {
    pub fn new(gpu: &Gpu) -> Self {
        let [discs, density] = ["render/points", "render/density"].map(|name| pipeline(gpu, &shader(name)));
        Self { discs, density }
    }
}

pub struct PointRenderer {
    /// The views to cull by and to draw. `None` while either lies off the map.
    pub views: Option<[PointView; 2]>,
    pub cull_pass: PointCullPass,
    /// One for each page, if the points move.
    pub rebuilds: Vec<Rebuild>,
    /// Absent while the whole layer is few enough to be listed.
    pub raster: Option<Raster>,
    /// Absent without filters and charts.
    pub filter_pass: Option<FilterPass>,
    strategy: Strategy,
    marks: Marks,
    uniform: Buffer,
    discs: Brush,
    density: Brush,
}

impl PointRenderer {
    pub fn new(gpu: &Gpu, pipelines: &PointPipelines, set: &PointSet, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            views: None,
            cull_pass: PointCullPass::new(gpu, strategy)?,
            strategy,
            rebuilds: Rebuild::of(gpu, set)?,
            raster: None,
            filter_pass: None,
            marks: Marks::new(gpu)?,
            uniform: gpu.uniform("point view", &PointView::default())?,
            discs: Brush::new(gpu, &pipelines.discs),
            density: Brush::new(gpu, &pipelines.density),
        })
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        layer: &StyleLayer<'_>,
        cloud: &PointLayer<'_>,
        frame: Frame,
        first_chart: u32,
    ) -> Result<()> {
        let PointLayer { set, render_params, point_attributes, cpu_counts, .. } = *cloud;
        let ink = Ink::new(layer, Kind::Marker, layer.paints[0], frame.view.scale as f32);
        self.rebuilds.iter().for_each(|rebuild| rebuild.set_time(gpu, frame.seconds));
        let views =
            PointView::new(frame.cull, render_params).zip(PointView::new(frame.draw(), render_params));
        let cpu_counts = cpu_counts.filter(|cpu_counts| views == Some((cpu_counts.view, cpu_counts.view)));
        let layer_counts = LayerCounts::of_layer(layer.source);
        let reads_all = self.strategy.reads_all() && set.is_whole;
        self.views = views.map(|(cull, draw)| {
            let cull = if reads_all && self.strategy.cull == Cull::Off { cull.unbounded() } else { cull };
            let [measured_from, measured_to] = frame.own_pixels().map(|corner| draw.counters_before(corner));
            [cull, PointView { marker_limit: cull.marker_limit, ..draw }].map(|view| PointView {
                color: ink.color,
                edge_color: ink.edge_color,
                edge_width: ink.edge_width,
                blur: ink.blur,
                measured_from,
                measured_to,
                // No leaf is smaller than this, so none stands for its points.
                pixel_units: if reads_all { 0 } else { view.pixel_units },
                layer_counts,
                ..view
            })
        });
        let Some([cull, draw]) = &self.views else { return Ok(()) };
        gpu.write(&self.uniform, &[*draw]);
        let is_sifted = render_params.is_masked || !point_attributes.charts.is_empty();
        self.filter_pass.take_if(|filter_pass| !is_sifted || !filter_pass.fits(set));
        if is_sifted && self.filter_pass.is_none() {
            self.filter_pass = Some(FilterPass::new(gpu, set, self.strategy)?);
        }
        self.filter_pass
            .iter_mut()
            .try_for_each(|filter_pass| filter_pass.prepare(gpu, point_attributes, first_chart))?;
        self.cull_pass.mask = self
            .filter_pass
            .as_ref()
            .filter(|_| render_params.is_masked)
            .map(|filter_pass| wgpu::Buffer::clone(&filter_pass.mask));
        let settings = PointSettings {
            marker_limit: if set.is_whole || cull.can_list(set.chunks()) { cull.list_limit() } else { 0 },
            pixel_units: draw.pixel_units,
            skip_chunks: (self.strategy.skips_chunks || !reads_all).into(),
            copies: draw.copies,
            cpu_counts: cpu_counts.is_some().into(),
            cpu_counts_survivors: cpu_counts.map_or(0, |cpu_counts| cpu_counts.survivors),
            ..cull.into()
        };
        self.cull_pass.prepare(gpu, set, settings)?;
        self.marks.prepare(gpu, set, &self.cull_pass, draw, point_attributes)?;
        let is_listed = set.count() <= settings.marker_limit.into() && cpu_counts.is_none();
        self.raster.take_if(|raster| is_listed || !raster.suits(draw));
        if !is_listed && self.raster.is_none() {
            self.raster = Some(Raster::new(gpu, draw, self.strategy)?);
        }
        let Some(raster) = &mut self.raster else { return Ok(()) };
        raster.sweep = frame.sweep;
        raster.prepare(gpu, set, draw, point_attributes, cpu_counts)
    }

    pub fn rebuild(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet) {
        self.rebuilds.iter_mut().for_each(|rebuild| rebuild.record(pass, set));
    }

    pub fn filter(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet) {
        self.filter_pass.iter_mut().for_each(|filter_pass| filter_pass.record_mask(pass, set));
    }

    pub fn chart(&mut self, pass: &mut wgpu::ComputePass<'_>, tallies: &wgpu::Buffer) {
        self.filter_pass
            .iter_mut()
            .for_each(|filter_pass| filter_pass.record_charts(pass, &self.cull_pass, tallies));
    }

    pub fn filters(
        &mut self,
        stage: Stage,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        tallies: &wgpu::Buffer,
    ) {
        self.cull_pass.record(stage, pass, set, tallies);
        if let Stage::Arguments = stage {
            self.marks.record(pass, set, &self.cull_pass, &self.uniform);
        }
    }

    pub fn accumulate(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet, tallies: &wgpu::Buffer) {
        if let Some(raster) = &mut self.raster {
            raster.accumulate(pass, set, &self.cull_pass, [&self.uniform, tallies]);
        }
    }

    pub fn resolve(&mut self, pass: &mut wgpu::ComputePass<'_>, tallies: &wgpu::Buffer) {
        if let Some(raster) = &mut self.raster {
            raster.resolve(pass, &self.cull_pass, &self.marks, [&self.uniform, tallies]);
        }
    }

    /// Returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, tallies: &wgpu::Buffer) -> u32 {
        let Some([_, view]) = &self.views else { return 0 };
        let (verdict, mut draws) = (&self.cull_pass.verdict, 0);
        if view.is(PointMode::Auto) || view.is(PointMode::Markers) {
            self.discs.draw(
                pass,
                &[&self.uniform, &self.marks.places, tallies],
                verdict,
                PointCullPass::DISCS_OFFSET,
            );
            draws += 1;
        }
        if let Some(raster) = self.raster.as_ref().filter(|_| !view.is(PointMode::Markers)) {
            self.density.draw(pass, &[&self.uniform, &raster.colors], verdict, PointCullPass::SHADE_OFFSET);
            draws += 1;
        }
        draws
    }
}

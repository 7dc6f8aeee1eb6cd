//! Sifting and drawing one data layer's points: as markers, or once they crowd, as density.
//!
//! The GPU chooses between the two from its own count. Both draws are always recorded, and the
//! one that is not chosen has no vertices.

use super::pipeline::{Brush, pipeline};
use super::scene::{Frame, PointMode, StyleLayer};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu};
use crate::passes::{
    CullWindow, Density, DrawRange, Elements, PointView, Rebuild, Sieve, SieveInputs, SieveSettings, Stage,
    Tally, WorkItem,
};
use crate::store::PointSet;

/// With fewer logical pixels than this for each point in view, markers hide each other.
const PIXELS_PER_MARKER: f64 = 40.0;

pub struct PointPipelines {
    markers: wgpu::RenderPipeline,
    density: wgpu::RenderPipeline,
}

impl PointPipelines {
    pub fn new(gpu: &Gpu) -> Self {
        Self { markers: pipeline(gpu, "render/points"), density: pipeline(gpu, "render/density") }
    }
}

pub struct PointRenderer {
    /// `None` while the view lies off the map.
    pub window: Option<CullWindow>,
    pub marker_limit: u32,
    pub pages: Vec<(Sieve, Brush)>,
    /// One for each page, if the points move.
    pub rebuilds: Vec<Rebuild>,
    /// Absent while the whole layer is within the marker limit.
    density: Option<(Density, Brush)>,
    windows: Buffer,
    view: Buffer,
}

impl PointRenderer {
    pub fn new(gpu: &Gpu, pipelines: &PointPipelines, set: &PointSet) -> Result<Self> {
        let mut pages = Vec::new();
        for page in &set.pages {
            let mut sieve = Sieve::new(gpu, Elements::Points)?;
            sieve.set_items(gpu, &WorkItem::of_points(page, 0))?;
            pages.push((sieve, Brush::new(gpu, &pipelines.markers)));
        }
        let (windows, view) = (
            gpu.storage::<CullWindow>("point window", 1_u32)?,
            gpu.uniform("point view", &PointView::default())?,
        );
        let moving = set.pages.iter().filter(|page| page.homes.is_some());
        let rebuilds = moving.map(|page| Rebuild::new(gpu, page.len)).collect::<Result<_>>()?;
        Ok(Self { rebuilds, window: None, marker_limit: 0, pages, density: None, windows, view })
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        pipelines: &PointPipelines,
        (layer, set, mode): (&StyleLayer<'_>, &PointSet, PointMode),
        frame: Frame,
    ) -> Result<()> {
        self.rebuilds.iter().for_each(|rebuild| rebuild.set_time(gpu, frame.seconds));
        let tally = Tally::of_layer(layer.source);
        let radius = layer.radius * frame.draw().scale as f32;
        let logical_pixels = (frame.cull.size.as_dvec2() / frame.cull.scale).element_product();
        let margin;
        (margin, self.marker_limit) = match mode {
            PointMode::Auto => (radius.ceil() as u32, (logical_pixels / PIXELS_PER_MARKER) as u32),
            PointMode::Density => (0, 0),
        };
        let views =
            PointView::new(frame.cull, margin, tally).zip(PointView::new(frame.draw(), margin, tally));
        self.window = views.map(|(cull, _)| CullWindow::for_points(&cull));
        let Some((window, (_, view))) = self.window.zip(views) else { return Ok(()) };
        gpu.write(&self.windows, &[window]);
        gpu.write(&self.view, &[PointView { color: layer.color, radius, ..view }]);
        for ((sieve, _), page) in self.pages.iter_mut().zip(&set.pages) {
            let range = DrawRange {
                first_item: 0,
                end_item: page.chunks.len() as u32,
                vertices: 6,
                instances: view.copies,
                tally,
            };
            let settings = SieveSettings::for_page(&page.page, page.len.min(self.marker_limit));
            sieve.set_draws(
                gpu,
                &[range],
                SieveSettings { layer_tally: tally, marker_limit: self.marker_limit, ..settings },
            )?;
        }
        if set.count() <= self.marker_limit.into() {
            self.density = None;
        } else if self.density.is_none() {
            self.density = Some((Density::new(gpu, set.pages.len())?, Brush::new(gpu, &pipelines.density)));
        }
        self.density.as_mut().map_or(Ok(()), |(density, _)| density.resize(gpu, &view))
    }

    pub fn record_rebuild(&mut self, pass: &mut wgpu::ComputePass<'_>, set: &PointSet) {
        for ((rebuild, (sieve, _)), page) in self.rebuilds.iter_mut().zip(&self.pages).zip(&set.pages) {
            if let Some(homes) = &page.homes {
                rebuild.record(pass, homes, &page.page.words, sieve);
            }
        }
    }

    pub fn may_accumulate(&self) -> bool {
        self.window.is_some() && self.density.is_some()
    }

    pub fn record(
        &mut self,
        stage: Stage,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        tallies: &wgpu::Buffer,
    ) {
        for ((sieve, _), page) in self.pages.iter_mut().zip(&set.pages).filter(|_| self.window.is_some()) {
            sieve.record(stage, pass, SieveInputs { page: &page.page, windows: &self.windows, tallies });
        }
    }

    pub fn record_accumulation(
        &mut self,
        pass: &mut wgpu::ComputePass<'_>,
        set: &PointSet,
        tallies: &wgpu::Buffer,
    ) {
        if let Some((density, _)) = self.density.as_mut().filter(|_| self.window.is_some()) {
            let pages = self.pages.iter().zip(&set.pages).map(|((sieve, _), page)| (sieve, &page.page));
            density.record(pass, &self.view, pages, tallies);
        }
    }

    /// Returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, set: &PointSet, tallies: &wgpu::Buffer) -> u32 {
        if self.window.is_none() {
            return 0;
        }
        for ((sieve, brush), page) in self.pages.iter_mut().zip(&set.pages) {
            brush.draw(pass, &[&self.view, &sieve.survivors, &page.page.words], &sieve.draws, 0);
        }
        if let Some((density, brush)) = &mut self.density {
            brush.draw(pass, &[&self.view, &density.counters, tallies], &self.pages[0].0.crowded, 0);
        }
        self.pages.len() as u32 + u32::from(self.density.is_some())
    }
}

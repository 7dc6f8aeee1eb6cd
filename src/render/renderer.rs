//! The order of a frame.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::canvas::{Canvas, Image};
use super::points::{PointPipelines, PointRenderer};
use super::ring::{FrameStats, Ring};
use super::scene::{CloudId, Content, Frame, Scene};
use super::shapes::ShapeRenderer;
use crate::error::{Error, Result};
use crate::gpu::{Gpu, PassTimer};
use crate::passes::points::Sifter;
use crate::passes::{Sieve, Stage, Tallies, Tally};
use crate::store::PointSet;

pub struct Renderer {
    pub(super) gpu: Gpu,
    pub(super) tallies: Tallies,
    pub(super) shapes: ShapeRenderer,
    pub(super) points: HashMap<CloudId, PointRenderer>,
    point_pipelines: PointPipelines,
    canvas: Option<Canvas>,
    ring: Ring,
    stale: bool,
}

impl Renderer {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            tallies: Tallies::new(gpu)?,
            shapes: ShapeRenderer::new(gpu)?,
            points: HashMap::new(),
            point_pipelines: PointPipelines::new(gpu),
            canvas: None,
            ring: Ring::default(),
            stale: false,
        })
    }

    /// Takes the picture's share of the budget, before features fill it.
    pub fn resize(&mut self, size: glam::UVec2) -> Result<()> {
        self.canvas.take_if(|canvas| canvas.size != size);
        if self.canvas.is_none() {
            self.canvas = Some(Canvas::new(&self.gpu, size)?);
        }
        Ok(())
    }

    /// Records a whole frame. If it fails, it has recorded nothing.
    pub fn encode(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene<'_>,
        frame: Frame,
    ) -> Result<()> {
        self.prepare(scene, frame)?;
        let mut slot = self.ring.acquire(&self.gpu, scene.count_words())?;
        let mut untimed = PassTimer::untimed();
        let timer = slot.as_mut().map_or(&mut untimed, |slot| &mut slot.timer);

        if scene.is_moving() {
            let pass = &mut timer.compute_pass(encoder, "rebuild");
            each_point_layer(&mut self.points, scene, |points, set| points.rebuild(pass, set));
        }
        if self.sifters().any(Sifter::is_due) {
            let pass = &mut timer.compute_pass(encoder, "filter");
            each_point_layer(&mut self.points, scene, |points, set| points.filter(pass, set));
        }
        for (stage, name) in Stage::ALL {
            // The last stage empties the list of chunks that the charts go through.
            if matches!(stage, Stage::Arguments) && self.sifters().any(Sifter::has_charts) {
                let pass = &mut timer.compute_pass(encoder, "charts");
                each_point_layer(&mut self.points, scene, |points, _| {
                    points.chart(pass, &self.tallies.buffer);
                });
            }
            let pass = &mut timer.compute_pass(encoder, name);
            self.tallies.record(stage, pass);
            let tallies = &self.tallies.buffer;
            self.shapes.record(stage, pass, scene, tallies);
            each_point_layer(&mut self.points, scene, |points, set| points.sift(stage, pass, set, tallies));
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
        let mut draws = 0;
        if let Some(canvas) = &self.canvas {
            let pass = &mut timer.render_pass(encoder, "draw", canvas.attachment(scene.background));
            for (index, layer) in scene.layers.iter().enumerate() {
                draws += match layer.content {
                    Content::Shapes(kind, _) => self.shapes.draw(pass, scene, index, kind),
                    Content::Points(cloud) => self
                        .points
                        .get_mut(&scene.cloud_id(layer, &cloud))
                        .map_or(0, |points| points.draw(pass, tallies)),
                };
            }
        }

        // Unmeasured, the frame could have overflowed unseen.
        self.stale = slot.is_none();
        if let Some(slot) = slot {
            self.ring.send(slot, encoder, tallies, scene, (draws, frame.draw().size.element_product()));
        }
        Ok(())
    }

    fn sifters(&self) -> impl Iterator<Item = &Sifter> {
        self.points.values().filter_map(|points| points.sifter.as_ref())
    }

    fn prepare(&mut self, scene: &Scene<'_>, frame: Frame) -> Result<()> {
        self.points.retain(|known, _| scene.clouds().any(|(id, ..)| id == *known));
        self.resize(frame.draw().size)?;
        self.tallies.resize(&self.gpu, scene.count_words(), scene.features)?;
        self.shapes.prepare(&self.gpu, scene, frame)?;
        let mut first_chart = Tally::of_layer(scene.sources.len());
        for (id, layer, cloud) in scene.clouds() {
            let points = match self.points.entry(id) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(PointRenderer::new(&self.gpu, &self.point_pipelines, cloud.set)?)
                }
            };
            points.prepare(&self.gpu, layer, cloud, frame, first_chart)?;
            first_chart += cloud.treatment.chart_words();
        }
        Ok(())
    }

    /// The results that have come back, oldest first. Others are moved on by `encoder`.
    pub fn collect(&mut self, encoder: &mut wgpu::CommandEncoder) -> Result<Vec<FrameStats>> {
        _ = self.gpu.device.poll(wgpu::PollType::Poll);
        let finished = self.ring.collect()?;
        self.ring.resolve(encoder);
        let needed = finished.iter().map(|stats| stats.overflow).max().unwrap_or(0);
        let most = Sieve::max_capacity(&self.gpu);
        if needed > most {
            let (needed, available) = (u64::from(needed) * 8, self.gpu.caps.binding_bytes);
            return Err(Error::TooLarge {
                what: "the list of shapes in view".into(),
                needed,
                available,
                limit: "the device's limit on one binding",
            });
        }
        if needed > 0 {
            self.shapes.capacity = self.shapes.capacity.max(needed + needed / 4);
            self.stale = true;
        }
        Ok(finished)
    }

    /// Whether the last frame has to be drawn again, though nothing in it has changed.
    pub fn is_stale(&self) -> bool {
        self.stale
    }

    /// Whether every frame's results have been collected.
    pub fn is_drained(&self) -> bool {
        self.ring.is_drained()
    }

    /// The last frame, premultiplied.
    pub fn picture(&self) -> Option<&wgpu::TextureView> {
        self.canvas.as_ref().map(|canvas| &canvas.picture)
    }

    pub fn read_picture(&self) -> Result<Image> {
        self.canvas.as_ref().ok_or_else(|| Error::Gpu("nothing has been drawn".into()))?.read(&self.gpu)
    }

    #[cfg(test)]
    pub fn set_capacity(&mut self, survivors: u32) {
        self.shapes.capacity = survivors;
    }
}

fn each_point_layer(
    renderers: &mut HashMap<CloudId, PointRenderer>,
    scene: &Scene<'_>,
    mut visit: impl FnMut(&mut PointRenderer, &PointSet),
) {
    for (id, _, cloud) in scene.clouds() {
        if let Some(points) = renderers.get_mut(&id).filter(|points| points.views.is_some()) {
            visit(points, cloud.set);
        }
    }
}

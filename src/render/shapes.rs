//! Sifting and drawing the shapes of every page.

use super::pipeline::{Brush, Pipeline, pipeline};
use super::plan::{DrawWindow, ShapePlan};
use super::scene::{Frame, Scene};
use crate::analysis::Shared;
use crate::batch::Kind;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu};
use crate::passes::{Cull, CullWindow, Sieve, SieveInputs, SieveSettings, Stage, Strategy, UNPAINTED};

/// Primitives in view that a page starts with room for.
const FIRST_CAPACITY: u32 = 1 << 20;

pub struct PageState {
    pub sieve: Sieve,
    brushes: [Brush; 3],
}

pub struct ShapeRenderer {
    pipelines: [Pipeline; 3],
    strategy: Strategy,
    pub plan: ShapePlan,
    /// `None` for a page with nothing to show.
    pub pages: Vec<Option<PageState>>,
    /// The longest survivor list. It grows after an overflow.
    pub capacity: u32,
    cull_windows: Buffer,
    draw_windows: Buffer,
    paints: Buffer,
    /// What `paints` holds.
    uploaded: Vec<Shared<Vec<u32>>>,
}

impl ShapeRenderer {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            pipelines: ["render/fills", "render/lines", "render/markers"].map(|name| pipeline(gpu, name)),
            strategy,
            plan: ShapePlan::default(),
            pages: Vec::new(),
            capacity: FIRST_CAPACITY,
            cull_windows: gpu.storage::<CullWindow>("cull windows", 1_u32)?,
            draw_windows: gpu.storage::<DrawWindow>("draw windows", 1_u32)?,
            paints: gpu.storage::<u32>("the paints of shapes", 1_u32)?,
            uploaded: Vec::new(),
        })
    }

    pub fn prepare(&mut self, gpu: &Gpu, scene: &Scene<'_>, frame: Frame) -> Result<()> {
        self.plan = ShapePlan::new(scene, frame, self.strategy.cull != Cull::Off);
        self.pages.resize_with(self.plan.pages.len(), || None);
        for (state, plan) in self.pages.iter_mut().zip(&self.plan.pages) {
            state.take_if(|_| plan.items.is_empty());
        }
        self.upload_paints(gpu, scene)?;
        let windows = self.plan.cull_windows.len() as u32;
        gpu.grow::<CullWindow>(&mut self.cull_windows, "cull windows", windows)?;
        gpu.grow::<DrawWindow>(&mut self.draw_windows, "draw windows", windows)?;
        gpu.write(&self.cull_windows, &self.plan.cull_windows);
        gpu.write(&self.draw_windows, &self.plan.draw_windows);
        for ((state, plan), page) in self.pages.iter_mut().zip(&self.plan.pages).zip(scene.store.pages()) {
            if page.is_none() || plan.items.is_empty() {
                continue;
            }
            let state = match state {
                Some(state) => state,
                None => state.insert(PageState {
                    sieve: Sieve::new(gpu, self.strategy)?,
                    brushes: self.pipelines.each_ref().map(|pipeline| Brush::new(gpu, pipeline)),
                }),
            };
            let painted = plan.items.iter().any(|item| item.first_paint != UNPAINTED).into();
            // Without a scan, each draw needs room for all that might survive.
            let most = if self.strategy.cull == Cull::Atomic { u32::MAX } else { self.capacity };
            let settings =
                SieveSettings { capacity: plan.primitives.min(most), painted, ..Default::default() };
            state.sieve.set_items(gpu, &plan.items)?;
            state.sieve.set_draws(gpu, &plan.ranges, settings)?;
        }
        Ok(())
    }

    fn upload_paints(&mut self, gpu: &Gpu, scene: &Scene<'_>) -> Result<()> {
        if self.uploaded == scene.paints {
            return Ok(());
        }
        gpu.grow::<u32>(
            &mut self.paints,
            "the paints of shapes",
            scene.paints.iter().map(|own| own.len() as u32).sum(),
        )?;
        let mut offset = 0;
        for paints in &scene.paints {
            gpu.queue.write_buffer(&self.paints, offset, bytemuck::cast_slice(paints));
            offset += 4 * paints.len() as u64;
        }
        self.uploaded.clone_from(&scene.paints);
        Ok(())
    }

    pub fn record(
        &mut self,
        stage: Stage,
        pass: &mut wgpu::ComputePass<'_>,
        scene: &Scene<'_>,
        tallies: &wgpu::Buffer,
    ) {
        for (state, page) in self.pages.iter_mut().zip(scene.store.pages()) {
            if let (Some(state), Some(page)) = (state, page) {
                state.sieve.record(
                    stage,
                    pass,
                    SieveInputs { page, windows: &self.cull_windows, paints: &self.paints, tallies },
                );
            }
        }
    }

    /// Draws the scene's `layer`th layer, and returns the number of draws.
    pub fn draw(
        &mut self,
        pass: &mut wgpu::RenderPass<'_>,
        scene: &Scene<'_>,
        layer: usize,
        kind: Kind,
    ) -> u32 {
        let mut draws = 0;
        for ((state, page), plan) in self.pages.iter_mut().zip(scene.store.pages()).zip(&self.plan.pages) {
            if let (Some(PageState { sieve, brushes }), Some(page), Ok(range)) =
                (state, page, plan.layers.binary_search(&layer))
            {
                let buffers: [&wgpu::Buffer; 4] =
                    [&sieve.survivors, &page.words, &self.draw_windows, &sieve.survivor_paints];
                brushes[kind as usize].draw(pass, &buffers, &sieve.draws, range as u64 * Sieve::DRAW_BYTES);
                draws += 1;
            }
        }
        draws
    }
}

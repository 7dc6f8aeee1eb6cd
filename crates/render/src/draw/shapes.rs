//! Culls and draws the shapes of every page.

use std::collections::BTreeMap;

use mapsieve_compute::gpu::{Buffer, Gpu};
use mapsieve_compute::primitives::DrawArguments;
use mapsieve_core::Result;

use super::paint_params::PaintParams;
use super::pipeline::{BoundPipeline, Pipeline};
use super::plan::{DrawWindow, ShapePlan};
use super::scene::{Frame, Scene};
use super::tables::{Lookup, Tables};
use super::variant::Variant;
use crate::passes::{Cull, CullInputs, CullSettings, CullWindow, ShapeCullPass, Stage, Strategy, action};

/// The first capacity of a page's survivor list, if the budget is ample.
const FIRST_CAPACITY: u64 = 1 << 20;

pub struct PageState {
    pub cull_pass: ShapeCullPass,
    pipelines: BTreeMap<Variant, BoundPipeline>,
}

pub struct ShapeRenderer {
    pipelines: BTreeMap<Variant, Pipeline>,
    strategy: Strategy,
    pub plan: ShapePlan,
    /// The state of each page, or `None` for one with nothing to show.
    pub pages: Vec<Option<PageState>>,
    /// The longest survivor list. It grows after an overflow.
    pub capacity: u32,
    cull_windows: Buffer,
    draw_windows: Buffer,
    paint_params: Buffer,
    pub tables: Tables,
}

impl ShapeRenderer {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            pipelines: BTreeMap::new(),
            strategy,
            plan: ShapePlan::default(),
            pages: Vec::new(),
            capacity: FIRST_CAPACITY.min(gpu.budget() / 256) as u32,
            cull_windows: gpu.storage::<CullWindow>("cull windows", 1_u32)?,
            draw_windows: gpu.storage::<DrawWindow>("draw windows", 1_u32)?,
            paint_params: gpu.storage::<PaintParams>("paints", 1_u32)?,
            tables: Tables::new(gpu)?,
        })
    }

    pub fn prepare(&mut self, gpu: &Gpu, scene: &Scene<'_>, frame: Frame) -> Result<()> {
        if scene.has_shapes && self.pipelines.is_empty() {
            // All at once, so that no later frame waits for a compiler.
            self.pipelines = Variant::COMMON.map(|variant| (variant, variant.compile(gpu))).into();
            ShapeCullPass::new(gpu, self.strategy)?;
        }
        let texels = scene.layers.iter().filter_map(|layer| Some(Lookup { table: layer.texels?, first: 0 }));
        let by_row = scene.shape_ranges().flat_map(|shapes| [shapes.paints, shapes.classes, shapes.passing]);
        self.tables.hold(gpu, &by_row.flatten().chain(texels))?;
        self.plan = ShapePlan::new(scene, &self.tables, frame, self.strategy.cull != Cull::Off);
        self.pages.resize_with(self.plan.pages.len(), || None);
        for (state, plan) in self.pages.iter_mut().zip(&self.plan.pages) {
            state.take_if(|_| plan.items.is_empty());
        }
        gpu.fill(&mut self.paint_params, "paints", &self.plan.paint_params)?;
        gpu.fill(&mut self.cull_windows, "cull windows", &self.plan.cull_windows)?;
        gpu.fill(&mut self.draw_windows, "draw windows", &self.plan.draw_windows)?;
        for ((state, plan), page) in self.pages.iter_mut().zip(&self.plan.pages).zip(scene.store.pages()) {
            if page.is_none() || plan.items.is_empty() {
                continue;
            }
            let state = match state {
                Some(state) => state,
                None => state.insert(PageState {
                    cull_pass: ShapeCullPass::new(gpu, self.strategy)?,
                    pipelines: BTreeMap::new(),
                }),
            };
            for variant in plan.layers.iter().flat_map(|&layer| Variant::of(&scene.layers[layer])) {
                let compiled = self.pipelines.entry(variant).or_insert_with(|| variant.compile(gpu));
                state.pipelines.entry(variant).or_insert_with(|| BoundPipeline::new(gpu, compiled));
            }
            let has_primitive_styles =
                plan.items.iter().any(|item| item.actions & action::STYLES != 0).into();
            // The lists grow in large steps, since each costs a frame some milliseconds.
            let rounded = 1_u32.checked_shl(plan.primitives.max(1).ilog(4) * 2 + 2).unwrap_or(u32::MAX);
            // Without a scan, each draw needs space for all that might survive.
            let capacity =
                if self.strategy.cull == Cull::Atomic { plan.primitives } else { rounded.min(self.capacity) };
            let settings = CullSettings { capacity, has_primitive_styles, ..Default::default() };
            state.cull_pass.set_items(gpu, &plan.items)?;
            state.cull_pass.set_draws(gpu, &plan.ranges, settings)?;
        }
        Ok(())
    }

    pub fn record(
        &mut self,
        stage: Stage,
        pass: &mut wgpu::ComputePass<'_>,
        scene: &Scene<'_>,
        frame_counts: &wgpu::Buffer,
    ) {
        for (state, page) in self.pages.iter_mut().zip(scene.store.pages()) {
            if let (Some(state), Some(page)) = (state, page) {
                let (windows, tables) = (&self.cull_windows, &self.tables.buffer);
                state.cull_pass.record(stage, pass, CullInputs { page, windows, tables, frame_counts });
            }
        }
    }

    /// Draws the scene's `layer`th layer, and returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, scene: &Scene<'_>, layer: usize) -> u32 {
        let mut draws = 0;
        for variant in Variant::of(&scene.layers[layer]) {
            for ((state, page), plan) in self.pages.iter_mut().zip(scene.store.pages()).zip(&self.plan.pages)
            {
                if let (Some(PageState { cull_pass, pipelines }), Some(page), Ok(range)) =
                    (state, page, plan.layers.binary_search(&layer))
                    && let Some(pipeline) = pipelines.get_mut(&variant)
                {
                    let ShapeCullPass { survivors, primitive_styles: styles, .. } = &*cull_pass;
                    let buffers = [
                        survivors,
                        &*page.words,
                        &self.draw_windows,
                        styles,
                        &self.paint_params,
                        &self.tables.buffer,
                    ];
                    pipeline.draw(pass, &buffers, &cull_pass.draws, range * size_of::<DrawArguments>());
                    draws += 1;
                }
            }
        }
        draws
    }
}

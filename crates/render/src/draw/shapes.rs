//! Sifting and drawing the shapes of every page.

use std::collections::BTreeMap;

use mapsieve_compute::gpu::{Buffer, Gpu, Shader};
use mapsieve_core::Result;
use mapsieve_mesh::Kind;
use mapsieve_style::{Cap, Stroke};

use super::ink::Ink;
use super::pipeline::{Brush, Pipeline, pipeline};
use super::plan::{DrawWindow, ShapePlan};
use super::scene::{Content, Frame, Purpose, Scene, StyleLayer};
use super::tables::Tables;
use crate::passes::{Cull, CullInputs, CullSettings, CullWindow, ShapeCullPass, Stage, Strategy, duty};

/// Primitives in view that a page starts with room for, if the budget is ample.
const FIRST_CAPACITY: u64 = 1 << 20;

/// What a pipeline is compiled for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    kind: Kind,
    is_shaped: bool,
    is_dashed: bool,
}

impl Variant {
    const ALL: [Self; 5] = [
        Self { kind: Kind::Fill, is_shaped: false, is_dashed: false },
        Self { kind: Kind::Line, is_shaped: false, is_dashed: false },
        Self { kind: Kind::Line, is_shaped: true, is_dashed: false },
        Self { kind: Kind::Line, is_shaped: true, is_dashed: true },
        Self { kind: Kind::Marker, is_shaped: false, is_dashed: false },
    ];

    /// `None` for a layer that draws no shapes.
    fn of(layer: &StyleLayer<'_>) -> Option<Self> {
        let Content::Shapes(kind, _) = layer.content else { return None };
        let is_soft = layer.paints.iter().any(|paint| paint.gap > 0.0 || paint.blur > 0.0);
        let is_shaped = kind == Kind::Line && (is_soft || layer.stroke != Stroke::default());
        (layer.purpose != Purpose::Counting).then_some(Self {
            kind,
            is_shaped,
            is_dashed: !layer.stroke.dashes.is_empty(),
        })
    }

    fn shader(self) -> Shader {
        crate::passes::shader(["render/fills", "render/lines", "render/markers"][self.kind as usize])
            .constant("SHAPED", self.is_shaped.into())
            .constant("DASHED", self.is_dashed.into())
            .constant("CAP_ROUND", Cap::Round as u32)
            .constant("CAP_SQUARE", Cap::Square as u32)
            .declare::<DrawWindow>()
            .declare::<Ink>()
    }
}

pub struct PageState {
    pub cull_pass: ShapeCullPass,
    brushes: BTreeMap<Variant, Brush>,
}

pub struct ShapeRenderer {
    pipelines: BTreeMap<Variant, Pipeline>,
    strategy: Strategy,
    pub plan: ShapePlan,
    /// `None` for a page with nothing to show.
    pub pages: Vec<Option<PageState>>,
    /// The longest survivor list. It grows after an overflow.
    pub capacity: u32,
    cull_windows: Buffer,
    draw_windows: Buffer,
    paint_range: Buffer,
    pub tables: Tables,
}

impl ShapeRenderer {
    pub fn new(gpu: &Gpu, strategy: Strategy) -> Result<Self> {
        Ok(Self {
            pipelines: Variant::ALL
                .into_iter()
                .map(|variant| (variant, pipeline(gpu, &variant.shader())))
                .collect(),
            strategy,
            plan: ShapePlan::default(),
            pages: Vec::new(),
            capacity: FIRST_CAPACITY.min(gpu.budget() / 256) as u32,
            cull_windows: gpu.storage::<CullWindow>("cull windows", 1_u32)?,
            draw_windows: gpu.storage::<DrawWindow>("draw windows", 1_u32)?,
            paint_range: gpu.storage::<Ink>("inks", 1_u32)?,
            tables: Tables::new(gpu)?,
        })
    }

    pub fn prepare(&mut self, gpu: &Gpu, scene: &Scene<'_>, frame: Frame) -> Result<()> {
        self.tables.hold(gpu, &scene.pieces().flat_map(|piece| [piece.paints, piece.classes]).flatten())?;
        self.plan = ShapePlan::new(scene, &self.tables, frame, self.strategy.cull != Cull::Off);
        self.pages.resize_with(self.plan.pages.len(), || None);
        for (state, plan) in self.pages.iter_mut().zip(&self.plan.pages) {
            state.take_if(|_| plan.items.is_empty());
        }
        gpu.grow::<Ink>(&mut self.paint_range, "inks", self.plan.paint_range.len() as u32)?;
        gpu.write(&self.paint_range, &self.plan.paint_range);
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
                    cull_pass: ShapeCullPass::new(gpu, self.strategy)?,
                    brushes: BTreeMap::new(),
                }),
            };
            for variant in plan.layers.iter().filter_map(|&layer| Variant::of(&scene.layers[layer])) {
                state.brushes.entry(variant).or_insert_with(|| Brush::new(gpu, &self.pipelines[&variant]));
            }
            let has_trims = plan.items.iter().any(|item| item.duties & duty::TRIMS != 0).into();
            // Without a scan, each draw needs room for all that might survive.
            let most = if self.strategy.cull == Cull::Atomic { u32::MAX } else { self.capacity };
            // In large steps, since growing the lists costs a frame some milliseconds.
            let wanted = 1_u32.checked_shl(plan.primitives.max(1).ilog(4) * 2 + 2).unwrap_or(u32::MAX);
            let wanted = if self.strategy.cull == Cull::Atomic { plan.primitives } else { wanted };
            let settings = CullSettings { capacity: wanted.min(most), has_trims, ..Default::default() };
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
        tallies: &wgpu::Buffer,
    ) {
        for (state, page) in self.pages.iter_mut().zip(scene.store.pages()) {
            if let (Some(state), Some(page)) = (state, page) {
                state.cull_pass.record(
                    stage,
                    pass,
                    CullInputs { page, windows: &self.cull_windows, tables: &self.tables.buffer, tallies },
                );
            }
        }
    }

    /// Draws the scene's `layer`th layer, and returns the number of draws.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, scene: &Scene<'_>, layer: usize) -> u32 {
        let (variant, mut draws) = (Variant::of(&scene.layers[layer]), 0);
        for ((state, page), plan) in self.pages.iter_mut().zip(scene.store.pages()).zip(&self.plan.pages) {
            if let (Some(PageState { cull_pass, brushes }), Some(page), Ok(range)) =
                (state, page, plan.layers.binary_search(&layer))
                && let Some(brush) = variant.and_then(|variant| brushes.get_mut(&variant))
            {
                let buffers: [&wgpu::Buffer; 5] = [
                    &cull_pass.survivors,
                    &page.words,
                    &self.draw_windows,
                    &cull_pass.trims,
                    &self.paint_range,
                ];
                brush.draw(pass, &buffers, &cull_pass.draws, range as u64 * ShapeCullPass::DRAW_BYTES);
                draws += 1;
            }
        }
        draws
    }
}

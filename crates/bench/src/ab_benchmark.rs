//! Timing one view in several ways: warmed up, and in turns, so that drifting clocks favour none.

use std::time::{Duration, Instant};

use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::Result;
use mapsieve_core::stats::Percentiles;
use mapsieve_core::trace::FrameKind;
use mapsieve_document::Edit;
use mapsieve_engine::Engine;
use mapsieve_formats::demo::Demo;
use mapsieve_geo::View;
use mapsieve_render::draw::{Frame, LayerId, Renderer};
use mapsieve_render::passes::Strategy;

use crate::baseline::Difference;
use crate::check::{Check, check_view};
use crate::frames::{FrameLog, Missing};
use crate::measure::{Measurement, WarmupLoad};
use crate::workload::{Workload, close_view, hovering_at};

/// A step returns after this long, so that a window can draw.
const STEP: Duration = Duration::from_millis(120);

const EARLIER_SHADERS: &str = "before the edit";

#[derive(Clone, Copy)]
enum Content {
    Everything,
    Layer(LayerId),
    Nothing,
}

/// One way of drawing the view, and its times.
pub struct Trial {
    pub name: String,
    content: Content,
    renderer: Option<Renderer>,
    samples: Vec<Timings>,
}

impl Trial {
    /// The GPU time of the whole frames so far.
    pub fn time(&self) -> Option<Percentiles> {
        Percentiles::of(self.samples.iter().filter_map(|sample| sample.total))
    }

    /// How much longer its frames take than those of `first`.
    pub fn difference(&self, first: &Self) -> Option<Difference> {
        let times = |trial: &Self| trial.samples.iter().filter_map(|sample| sample.total).collect::<Vec<_>>();
        Difference::between(&times(first), &times(self))
    }

    /// That difference for each pass of either trial. A pass that does not run takes no time.
    pub fn differences_by_pass(&self, first: &Self) -> Vec<(&'static str, Option<Difference>)> {
        let mut names = Vec::new();
        for &(name, _) in
            [first, self].into_iter().filter_map(|trial| trial.samples.last()).flat_map(|last| &last.passes)
        {
            names.extend((!names.contains(&name)).then_some(name));
        }
        let times = |trial: &Self, name: &str| {
            let time = |sample: &Timings| {
                sample.passes.iter().find(|pass| pass.0 == name).map_or(Some(0.0), |pass| pass.1)
            };
            trial.samples.iter().filter_map(time).collect::<Vec<_>>()
        };
        names
            .into_iter()
            .map(|name| (name, Difference::between(&times(first, name), &times(self, name))))
            .collect()
    }

    fn draw(&mut self, gpu: &Gpu, engine: &Engine, frame: Frame) -> Result<Option<Timings>> {
        let Some(renderer) = &mut self.renderer else { return Ok(None) };
        let scene = match self.content {
            Content::Everything => engine.scene(),
            Content::Layer(id) => engine.scene_of(|_, layer| layer.id == id),
            Content::Nothing => engine.scene_of(|_, _| false),
        };
        let mut encoder = gpu.encoder();
        renderer.encode(&mut encoder, &scene, None, frame)?;
        gpu.finish(encoder)?;
        Ok(renderer.drain()?.pop().map(|stats| stats.timings))
    }
}

/// Draws one view in several ways, a few frames at a time.
pub struct AbBenchmark {
    pub view: View,
    pub all: Vec<Trial>,
    gpu: Gpu,
    rounds: u32,
    done: u32,
}

/// The engine's present strategy, and each single change of it that can run.
fn strategies(engine: &Engine) -> Vec<(&'static str, Strategy)> {
    let present = engine.debug.strategy;
    let changed = Strategy::CHOICES.into_iter().flatten().map(|&(name, change)| (name, change(present)));
    let others = changed.filter(|&(_, other)| other != present && engine.can_run(other));
    [("as it is", present)].into_iter().chain(others).collect()
}

impl AbBenchmark {
    /// Times the present strategy, each single change of it, and the shaders before their last edit.
    pub fn of_strategies(gpu: &Gpu, engine: &Engine, view: View) -> Result<Self> {
        let changes = strategies(engine).into_iter().map(|(name, strategy)| (name, gpu.clone(), strategy));
        let earlier = gpu.before_last_edit().map(|gpu| (EARLIER_SHADERS, gpu, engine.debug.strategy));
        let ways = changes
            .chain(earlier)
            .map(|(name, gpu, strategy)| (name.into(), Content::Everything, gpu, strategy));
        Self::new(gpu, view, ways)
    }

    /// Times an empty frame, and then each layer that shows on its own.
    pub fn of_layers(gpu: &Gpu, engine: &Engine, view: View) -> Result<Self> {
        let shown = engine.scene().sources;
        let layers = engine
            .sources
            .iter()
            .flat_map(|source| &source.layers)
            .filter(|(_, layer)| shown.contains(&layer.id));
        let all = [("an empty frame".into(), Content::Nothing)]
            .into_iter()
            .chain(layers.map(|(name, layer)| (name.clone(), Content::Layer(layer.id))));
        Self::new(gpu, view, all.map(|(name, content)| (name, content, gpu.clone(), engine.debug.strategy)))
    }

    fn new(
        gpu: &Gpu,
        view: View,
        ways: impl Iterator<Item = (String, Content, Gpu, Strategy)>,
    ) -> Result<Self> {
        let mut first = Renderer::new(gpu, Strategy::default())?;
        first.resize(view.size)?;
        let trial = |(name, content, gpu, strategy)| {
            Ok(Trial { name, content, renderer: Some(first.beside(&gpu, strategy)?), samples: Vec::new() })
        };
        let rounds = if gpu.is_software() { 5 } else { 100 };
        Ok(Self { view, all: ways.map(trial).collect::<Result<_>>()?, gpu: gpu.clone(), rounds, done: 0 })
    }

    /// The share of the rounds that is done, or `None` once all are.
    pub fn progress(&self) -> Option<f32> {
        (self.done < self.rounds).then_some(self.done as f32 / self.rounds as f32)
    }

    /// Draws rounds for a moment, and blocks meanwhile. After the last it frees the renderers.
    pub fn step(&mut self, engine: &Engine) -> Result<()> {
        let frame = Frame {
            cull: engine.debug.frozen.unwrap_or(self.view),
            kind: FrameKind::Trial,
            ..self.view.into()
        };
        if self.done == 0 {
            // The first frame compiles and may overflow.
            for _ in 0..2 {
                self.all.iter_mut().try_for_each(|trial| trial.draw(&self.gpu, engine, frame).map(drop))?;
            }
            WarmupLoad::warm_up_beside(&self.gpu)?;
        }
        let start = Instant::now();
        while self.done < self.rounds && start.elapsed() < STEP {
            for trial in &mut self.all {
                let sample = trial.draw(&self.gpu, engine, frame)?;
                trial.samples.extend(sample);
            }
            self.done += 1;
        }
        if self.progress().is_none() {
            self.all.iter_mut().for_each(|trial| trial.renderer = None);
        }
        Ok(())
    }
}

/// Times the [`close_view`] of the source. The other strategies' medians stand in the place of passes, and
/// the wall times are those of the viewer's frames of that view.
pub fn compare(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let viewer = &mut workload.open(gpu, Demo::points(workload.n))?;
    viewer.apply(Edit::SetCamera(close_view(viewer.engine.camera())));
    let view = viewer.load(workload.size, 1.0)?;
    let mut benchmark = AbBenchmark::of_strategies(gpu, &viewer.engine, view)?;
    benchmark.rounds = benchmark.rounds.min(workload.frames);
    while benchmark.progress().is_some() {
        benchmark.step(&viewer.engine)?;
    }
    viewer.draw_complete(view.size, 1.0)?;
    let cameras: Vec<_> = hovering_at(view.camera, benchmark.rounds).collect();
    let log = FrameLog::new(view.size, 1.0, Missing::WaitFor).fly_with_full_lists(viewer, &cameras)?;

    viewer.apply(Edit::SetCamera(view.camera));
    let (mut passes, mut check) = (Vec::new(), Check::Empty);
    for ((name, strategy), trial) in strategies(&viewer.engine).into_iter().zip(&benchmark.all) {
        viewer.engine.debug.strategy = strategy;
        check &= check_view(viewer, view.size, 1.0)?;
        passes.push((name, trial.time().map(|time| time.median)));
    }
    let earlier = benchmark.all.iter().find(|trial| trial.name == EARLIER_SHADERS);
    passes.extend(earlier.map(|trial| (EARLIER_SHADERS, trial.time().map(|time| time.median))));
    Ok(Measurement {
        passes,
        ..log.measurement_of(viewer.engine.resident(), &benchmark.all[0].samples, check)
    })
}

//! Timing one view in several ways: warmed up, and in turns, so that drifting clocks favour none.

use std::time::{Duration, Instant};

use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::Result;
use mapsieve_core::stats::Percentiles;
use mapsieve_engine::Engine;
use mapsieve_formats::demo::Demo;
use mapsieve_geo::View;
use mapsieve_render::draw::{Frame, LayerId, Renderer};
use mapsieve_render::passes::Strategy;

use super::Workload;
use super::measure::{Measurement, WarmupLoad};

/// A step returns after this long, so that a window can draw.
const STEP: Duration = Duration::from_millis(120);

#[derive(Clone, Copy)]
enum Content {
    Everything,
    Layer(LayerId),
    Nothing,
}

pub struct Trial {
    pub name: String,
    content: Content,
    renderer: Option<Renderer>,
    samples: Vec<Timings>,
}

impl Trial {
    /// Of whole frames.
    pub fn time(&self) -> Option<Percentiles> {
        Percentiles::of(self.samples.iter().filter_map(|sample| sample.total))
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

pub struct AbBenchmark {
    pub view: View,
    pub all: Vec<Trial>,
    gpu: Gpu,
    rounds: u32,
    done: u32,
}

/// The map's own strategy, and each single change of it that can run.
fn strategies(engine: &Engine) -> impl Iterator<Item = (&'static str, Strategy)> {
    let own = engine.debug.strategy;
    let changed = Strategy::CHOICES.into_iter().flatten().map(move |&(name, change)| (name, change(own)));
    [("as it is", own)]
        .into_iter()
        .chain(changed.filter(move |&(_, other)| other != own && engine.can_run(other)))
}

impl AbBenchmark {
    pub fn of_strategies(gpu: &Gpu, engine: &Engine, view: View) -> Result<Self> {
        Self::new(
            gpu,
            view,
            strategies(engine).map(|(name, strategy)| (name.into(), Content::Everything, strategy)),
        )
    }

    /// Each layer that shows, alone, after a frame with none.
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
        Self::new(gpu, view, all.map(|(name, content)| (name, content, engine.debug.strategy)))
    }

    fn new(gpu: &Gpu, view: View, ways: impl Iterator<Item = (String, Content, Strategy)>) -> Result<Self> {
        let mut first = Renderer::new(gpu, Strategy::default())?;
        first.resize(view.size)?;
        let trial = |(name, content, strategy)| {
            Ok(Trial { name, content, renderer: Some(first.beside(strategy)?), samples: Vec::new() })
        };
        let rounds = if gpu.is_software() { 5 } else { 100 };
        Ok(Self { view, all: ways.map(trial).collect::<Result<_>>()?, gpu: gpu.clone(), rounds, done: 0 })
    }

    /// `None` once they are over.
    pub fn progress(&self) -> Option<f32> {
        (self.done < self.rounds).then_some(self.done as f32 / self.rounds as f32)
    }

    /// It blocks. At the end it gives up the memory that it has taken.
    pub fn step(&mut self, engine: &Engine) -> Result<()> {
        let frame = Frame { cull: engine.debug.frozen.unwrap_or(self.view), ..self.view.into() };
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

/// The first view of the source, two levels closer. The other strategies' medians stand in the place of passes.
pub fn compare(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let mut viewer = workload.open(gpu, Demo::points(workload.n))?;
    viewer.apply(mapsieve_document::Edit::SetCamera(viewer.engine.camera().zoomed(2.0, glam::DVec2::ZERO)));
    let view = viewer.load(super::flight::SIZE, 1.0)?;
    let mut trials = AbBenchmark::of_strategies(gpu, &viewer.engine, view)?;
    while trials.progress().is_some() {
        trials.step(&viewer.engine)?;
    }
    let (ways, mut verified): (Vec<_>, _) = (strategies(&viewer.engine).collect(), true);
    for &(_, strategy) in &ways {
        viewer.engine.debug.strategy = strategy;
        viewer.draw_complete(view.size, 1.0)?;
        verified &= viewer.verify().is_ok();
    }
    let passes = ways
        .iter()
        .zip(&trials.all)
        .map(|(way, trial)| (way.0, trial.time().map(|time| time.median)))
        .collect();
    Ok(Measurement { passes, ..Measurement::new(viewer.engine.resident(), &trials.all[0].samples, verified) })
}

//! A long random walk through what a user does, to show that memory stays flat and the device never complains.

use std::time::{Duration, Instant};

use fastrand::Rng;
use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_document::{Edit, Encoding, LayerQuery, Restriction, Role};
use mapsieve_engine::{LabelFade, Viewer};
use mapsieve_geo::Camera;
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_style::{PointMode, Theme};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::frames::{FrameLog, Missing};

const SCENES: [&str; 3] = ["demo:points:200k", "demo:buildings:20k", "demo:moving:20k"];
const MAX_SOURCES: usize = 4;
const ACTIONS_PER_ROUND: u32 = 30;
const FRAMES_PER_ACTION: u32 = 3;

/// What later rounds may take beyond earlier ones, for the allocator's slack.
const SLACK_BYTES: u64 = 24 << 20;

/// The bytes in use at the end of a round, when the map is back to how it started.
#[derive(Clone, Copy)]
pub struct Sample {
    pub host: u64,
    pub gpu: u64,
}

pub struct Soak {
    viewer: Viewer,
    random: Rng,
    sources: Vec<(SourceName, SourceOptions)>,
    size: UVec2,
    pub frames: u64,
    pub samples: Vec<Sample>,
}

impl Soak {
    /// Prepares a walk over `sources` and a few synthetic scenes.
    pub fn new(
        gpu: &Gpu,
        mut sources: Vec<(SourceName, SourceOptions)>,
        size: UVec2,
        seed: u64,
    ) -> Result<Self> {
        sources.extend(SCENES.map(|name| (name.into(), SourceOptions::default())));
        let mut viewer = Viewer::new(gpu, || ())?;
        viewer.engine.label_fade = LabelFade::TimeLimited;
        Ok(Self { viewer, random: Rng::with_seed(seed), sources, size, frames: 0, samples: Vec::new() })
    }

    /// Walks for `duration`, and for one round at least. Calls `report` after each round.
    pub fn walk(&mut self, duration: Duration, report: impl Fn(&Self) -> Result<()>) -> Result<()> {
        let start = Instant::now();
        while self.samples.is_empty() || start.elapsed() < duration {
            self.viewer.add_source(SourceName::World, SourceOptions::default(), Role::Basemap);
            (0..ACTIONS_PER_ROUND).try_for_each(|_| self.act())?;
            while let Some(source) = self.viewer.document().sources.first() {
                self.viewer.apply(Edit::RemoveSource(source.id));
            }
            self.viewer.draw_complete(self.size, 1.0)?;
            self.viewer.gpu.trim();
            self.samples.push(Sample { host: host_bytes(), gpu: self.viewer.gpu.used_bytes() });
            report(self)?;
        }
        Ok(())
    }

    fn act(&mut self) -> Result<()> {
        let Self { viewer, random, .. } = self;
        let sources = &viewer.engine.sources;
        let (mut step, mut levels) = (DVec2::ZERO, 0.0);
        match random.u32(..10) {
            0 | 1 if sources.len() <= MAX_SOURCES => {
                let (name, options) = self.sources[random.usize(..self.sources.len())].clone();
                viewer.add_source(name, options, Role::Data);
            }
            2 if sources.len() > 1 => {
                viewer.apply(Edit::RemoveSource(sources[random.usize(1..sources.len())].entry.id));
            }
            3 | 4 => viewer.edit_layers(|_| true, |settings| settings.query = random_query(random)),
            5 => {
                let bounds = sources[random.usize(..sources.len())].bounds();
                viewer.apply_all(
                    bounds.map(|bounds| Edit::SetCamera(Camera::fitting(bounds, self.size.as_dvec2()))),
                );
            }
            6 => viewer.edit_appearance(|appearance| {
                appearance.theme = [Theme::Dark, Theme::Light][random.usize(..2)];
                appearance.point_mode =
                    [PointMode::Auto, PointMode::Markers, PointMode::Density, PointMode::Grid]
                        [random.usize(..4)];
                appearance.is_plain = random.u32(..4) == 0;
            }),
            _ => (step, levels) = (DVec2::from_angle(7.0 * random.f64()) * 60.0, random.f64() * 1.4 - 0.6),
        }

        for _ in 0..FRAMES_PER_ACTION {
            let camera = self.viewer.engine.camera().panned(step).zoomed(levels, DVec2::ZERO);
            FrameLog::new(self.size, 1.0, Missing::LeaveOut).draw_at(&mut self.viewer, camera)?;
            self.frames += 1;
        }
        // Now and then the user waits for the whole picture.
        if self.random.u32(..3) == 0 {
            self.viewer.draw_complete(self.size, 1.0)?;
        }
        Ok(())
    }

    /// The medians of the second and the last quarter of the rounds. The first warms the caches up.
    pub fn trend(&self) -> Option<[Sample; 2]> {
        let quarter = Some(self.samples.len() / 4).filter(|&rounds| rounds > 0)?;
        let median = |samples: &[Sample], of: fn(&Sample) -> u64| {
            let mut bytes: Vec<_> = samples.iter().map(of).collect();
            bytes.sort_unstable();
            bytes[samples.len() / 2]
        };
        let typical = |samples| Sample {
            host: median(samples, |sample| sample.host),
            gpu: median(samples, |sample| sample.gpu),
        };
        Some(
            [&self.samples[quarter..2 * quarter], &self.samples[self.samples.len() - quarter..]].map(typical),
        )
    }

    pub fn has_grown(&self) -> bool {
        let grew = |early: u64, late: u64| late > early + early / 20 + SLACK_BYTES;
        self.trend().is_some_and(|[early, late]| grew(early.host, late.host) || grew(early.gpu, late.gpu))
    }
}

/// A query on the scenes' fields. A layer that lacks them gives an error, as it would to a user.
fn random_query(random: &mut Rng) -> LayerQuery {
    let (mut query, bound) = (LayerQuery::default(), 100.0 * random.f64());
    match random.u32(..6) {
        0 => query.filter = format!("value > {bound}"),
        1 => {
            _ = query
                .keep
                .insert("value".into(), Restriction { range: Some([0.0, bound]), ..Default::default() });
        }
        2 => query.color_by = Some(Encoding::of(["kind", "value"][random.usize(..2)])),
        3 => query.label_by = Some(["kind", "name"][random.usize(..2)].into()),
        _ => {}
    }
    query
}

fn host_bytes() -> u64 {
    let (Ok(mut system), pid) = (System::new(), sysinfo::Pid::from_u32(std::process::id())) else { return 0 };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    system.process(pid).map_or(0, sysinfo::Process::memory)
}

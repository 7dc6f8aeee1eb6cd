//! Filtering, selecting and hovering over the whole extent of a layer, as the window does them.

use std::f64::consts::TAU;
use std::time::Instant;

use glam::{DVec2, UVec2};
use mapsieve_analysis::{FeatureIndex, Region, ScanRequest};
use mapsieve_compute::gpu::{Gpu, Timings};
use mapsieve_core::stats::Percentiles;
use mapsieve_core::{Error, Progress, Result, Shared, Task};
use mapsieve_document::{Encoding, Outline};
use mapsieve_engine::{AttributePipeline, Source, UploadMode, Viewer};
use mapsieve_formats::demo::Demo;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::Workload;
use super::flight::{SIZE, ensure_complete, frame};
use super::measure::{Measurement, WarmupLoad};

const FRAMES: u32 = 500;
const GESTURES: u32 = 100;

/// Of a lasso drawn by hand.
const LASSO_VERTICES: u32 = 200;

struct Bench {
    viewer: Viewer,
    feature_index: Shared<FeatureIndex>,
    densest: DVec2,
}

impl Bench {
    fn new(gpu: &Gpu, workload: &Workload) -> Result<Self> {
        let viewer = workload.open(gpu, Demo::points(workload.n))?;
        let features = viewer.engine.data().flat_map(Source::features).next();
        let found = features.and_then(|(_, features)| features.index.clone().zip(features.densest_place()));
        let (feature_index, densest) =
            found.ok_or_else(|| Error::usage("it needs a file or a scene that keeps still"))?;
        Ok(Self { viewer, feature_index, densest: UVec2::from(densest).as_dvec2() })
    }

    fn edit(&mut self, mut change: impl FnMut(&mut mapsieve_document::LayerQuery)) {
        self.viewer.edit_layers(
            |layer| layer.pipeline.index() == Some(&self.feature_index),
            |settings| change(&mut settings.query),
        );
    }
    fn pipeline(&self) -> Result<&AttributePipeline> {
        let layer = self
            .viewer
            .engine
            .data_layers()
            .find(|layer| layer.pipeline.index() == Some(&self.feature_index));
        layer.map(|layer| &layer.pipeline).ok_or(Error::cancelled())
    }

    fn measurement(&self, samples: &[Timings], verified: bool) -> Measurement {
        Measurement::new(self.viewer.engine.resident(), samples, verified)
    }
}

fn since(start: Instant) -> Timings {
    Timings { total: Some(start.elapsed().as_secs_f64() * 1e3), ..Default::default() }
}

/// Whole frames in which a range of the first field of numbers moves, with its histogram and the count.
pub fn filter(gpu: &Gpu, workload: &Workload, is_colored: bool) -> Result<Measurement> {
    let mut bench = Bench::new(gpu, workload)?;
    let schema = bench.feature_index.row_source.schema()?;
    let field = schema.fields().iter().find(|field| field.data_type().is_numeric());
    let field = field.ok_or_else(|| Error::usage("it needs a field of numbers"))?.name();
    bench.edit(|query| {
        (query.charts, query.color_by) = (vec![field.clone()], is_colored.then(|| Encoding::of(field)))
    });
    let start = Instant::now();
    bench.viewer.draw_complete(SIZE, 1.0)?;
    let preparing = since(start);
    ensure_complete(&bench.viewer)?;
    let column = bench.pipeline()?.column(field).cloned().ok_or(Error::cancelled())?;
    // From the lower half of the values to the upper half, and back.
    let drag = |bench: &mut Bench, index: u32| {
        let first = (index % 100).abs_diff(50) as usize;
        let range = column.snap([column.percentiles[first], column.percentiles[first + 50]]);
        bench.edit(|query| query.restrict(field, |kept| kept.range = Some(range)));
    };

    WarmupLoad::warm_up_beside(gpu)?;
    let (mut frames, mut wall) = (Vec::new(), Vec::new());
    for index in 0..FRAMES {
        let (start, camera) = (Instant::now(), bench.viewer.engine.camera());
        drag(&mut bench, index);
        frame(&mut bench.viewer, camera, &mut frames)?;
        wall.extend(since(start).total);
    }
    frames.extend(bench.viewer.drain()?);
    let mut verified = frames.len() == FRAMES as usize;
    for index in [10, 40] {
        drag(&mut bench, index);
        bench.viewer.draw_complete(SIZE, 1.0)?;
        verified &= bench.viewer.verify().is_ok();
    }
    let mut measurement =
        bench.measurement(&frames.into_iter().map(|frame| frame.timings).collect::<Vec<_>>(), verified);
    measurement.extras.extend(
        Percentiles::of(wall)
            .into_iter()
            .flat_map(|wall| [("wall_median_ms", wall.median), ("wall_p99_ms", wall.p99)]),
    );
    measurement.extras.extend([
        ("reading_the_field_ms", preparing.total.unwrap_or(0.0)),
        ("gpu_bytes", gpu.used_bytes() as f64),
    ]);
    Ok(measurement)
}

/// Wall time from the end of a lasso to its count. Each runs through the densest place, and is up to 800 pixels wide.
pub fn lasso(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let mut bench = Bench::new(gpu, workload)?;
    let (mut samples, mut counts, mut last) = (Vec::new(), Vec::new(), None);
    for index in 0..GESTURES {
        let radius = f64::from(20 + 380 * (index + 1) / GESTURES) * bench.viewer.engine.camera().resolution();
        let corner = |step: u32| {
            let turn = f64::from(step) / f64::from(LASSO_VERTICES) * TAU;
            DVec2::from_angle(f64::from(index) + turn) * radius * (1.0 + 0.2 * (7.0 * turn).sin())
        };
        let outline = Shared::new(Outline::drawn(
            &(0..LASSO_VERTICES).map(|step| bench.densest + corner(step) - corner(0)).collect::<Vec<_>>(),
        ));
        bench.edit(|query| query.selection = None);
        bench.viewer.load(SIZE, 1.0)?;
        let start = Instant::now();
        bench.edit(|query| query.selection = Some(outline.clone()));
        let count = loop {
            bench.viewer.engine.update(SIZE, 1.0, UploadMode::Interactive);
            ensure_complete(&bench.viewer)?;
            match bench.pipeline()?.selected_count() {
                Some(count) => break count,
                None => bench.viewer.wait(),
            }
        };
        samples.push(since(start));
        bench.viewer.load(SIZE, 1.0)?;
        counts.push(count as f64);
        last = Some((outline, count));
    }
    let (outline, count) = last.ok_or(Error::cancelled())?;
    let (region, expected) = (Region::new([&*outline]), Mutex::new(0));
    bench.feature_index.row_source.scan(
        ScanRequest { geometry: true, ..Default::default() },
        &Progress::default(),
        |batch| {
            let inside = (0..batch.len)
                .filter_map(|row| batch.geometries.shape(row))
                .filter(|&shape| region.meets(shape))
                .count();
            *expected.lock() += inside as u64;
            Ok(())
        },
    )?;
    let mut measurement = bench.measurement(&samples, count == expected.into_inner());
    measurement.extras.extend(Percentiles::of(counts).map(|counts| ("median_selected", counts.median)));
    Ok(measurement)
}

/// Wall time from a move of the cursor, near the densest place, to the nearest feature's attributes.
pub fn hover(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let bench = Bench::new(gpu, workload)?;
    let (map, mut task) = (&bench.viewer.engine, Task::default());
    let (mut samples, mut verified) = (Vec::new(), true);
    for index in 0..GESTURES {
        let center = bench.densest
            + DVec2::from_angle(index.into()) * f64::from(index) / 10.0 * map.camera().resolution();
        let start = Instant::now();
        while task
            .want(
                Some(mapsieve_engine::PickQuery::new(map, center, false)),
                map.waker(),
                mapsieve_engine::PickQuery::run,
            )
            .is_none()
            || task.is_busy()
        {
            task.error().cloned().map_or(Ok(()), Err)?;
            bench.viewer.wait();
        }
        let best = task.value().and_then(|hits| hits.first()?.found.best);
        best.map(|(row, _)| bench.feature_index.row_source.fetch(&[row], &Progress::default()))
            .transpose()?;
        samples.push(since(start));
        if let (0, Some((_, Some(found)))) = (index % 50, best) {
            let distance = |at: &[u32; 2]| UVec2::from(*at).as_dvec2().distance_squared(center);
            let chunks = (0..bench.feature_index.chunks()).into_par_iter();
            verified &= !chunks.any(|chunk| {
                bench.feature_index.chunk(chunk).1.iter().any(|at| distance(at) < distance(&found))
            });
        }
    }
    Ok(bench.measurement(&samples, verified))
}

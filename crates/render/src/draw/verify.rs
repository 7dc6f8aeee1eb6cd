//! Checks the last frame's survivor lists, draw arguments and counts against the CPU.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Result};
use mapsieve_geo::Position;
use mapsieve_mesh::{CHUNK_POINTS, Word};
use mapsieve_style::PointMode;
use rayon::prelude::*;

use super::frame_passes::FramePasses;
use super::plan::PagePlan;
use super::points::{PointRenderer, PointViews};
use super::scene::{Content, PointLayer, Scene};
use crate::passes::links::LinkLayer;
use crate::passes::links::reference::{LinkFrame, difference};
use crate::passes::{Cull, LayerCounts, PrimitiveStyle, ShapeCullPass, action, points, reference};
use crate::store::{Page, PointSet};

fn mismatch(what: &str, gpu: impl Debug, cpu: impl Debug) -> Error {
    Error::verification(format!("{what}: the GPU has {gpu:?} and the CPU {cpu:?}"))
}

fn ensure_equal<T: PartialEq + Debug>(what: &str, gpu: T, cpu: T) -> Result<()> {
    if gpu == cpu { Ok(()) } else { Err(mismatch(what, gpu, cpu)) }
}

/// The first place at which two lists differ, or at which one of them ends.
fn first_difference<T: PartialEq>(gpu: &[T], cpu: &[T]) -> Option<usize> {
    (gpu != cpu).then(|| gpu.iter().zip(cpu).take_while(|(gpu, cpu)| gpu == cpu).count())
}

/// `what` names the item at a place of the lists, which are equally long.
fn ensure_all_equal<T: PartialEq + Debug>(
    gpu: &[T],
    cpu: &[T],
    what: impl FnOnce(usize) -> String,
) -> Result<()> {
    ensure_equal("the length of a list", gpu.len(), cpu.len())?;
    first_difference(gpu, cpu).map_or(Ok(()), |place| Err(mismatch(&what(place), &gpu[place], &cpu[place])))
}

/// Counters are equal, unless their points are projected: the GPU rounds that in its own way, so a few land next door.
fn compare_counters(view: &points::PointView, gpu: &[u32], cpu: &[u32]) -> Result<()> {
    let (per_plane, is_cloud) = (view.counters() as usize, view.is(PointMode::Cloud));
    if !is_cloud && (view.transform.is_turned == 0 || view.grid.shift > 0) {
        return ensure_all_equal(gpu, cpu, |index| {
            format!("counter {} of plane {}", index % per_plane, index / per_plane)
        });
    }
    let values = |all: &[u32]| {
        all[..per_plane].iter().map(|value| value >> (16 * u32::from(is_cloud))).collect::<Vec<_>>()
    };
    let apart = difference(&values(gpu), &values(cpu));
    (apart < 0.005)
        .then_some(())
        .ok_or_else(|| Error::verification(format!("the counters differ by {:.1}%", 100.0 * apart)))
}

/// Names the first point that is in only one of two ascending lists.
fn first_stray(set: &PointSet, gpu: &[u32], cpu: &[u32]) -> Option<String> {
    let index = first_difference(gpu, cpu)?;
    let sides = [(gpu.get(index), "GPU"), (cpu.get(index), "CPU")];
    let (&place, side) = sides.into_iter().filter_map(|(place, side)| Some((place?, side))).min()?;
    let row = set.id_of(place as usize).map_or("no row".into(), |row| format!("row {row}"));
    Some(format!("{row} in chunk {} survives only on the {side}", place / CHUNK_POINTS))
}

impl FramePasses {
    /// Fails if the last frame differs from the CPU's. Returns whether all of it could be compared.
    pub fn verify(&self, scene: &Scene<'_>) -> Result<bool> {
        let words = self.gpu.read::<u32>(&self.frame_counts.buffer, scene.count_words())?;
        let (frame_counts, mut charts) = words.split_at(LayerCounts::of_layer(scene.sources.len()) as usize);
        let frame_counts: &[LayerCounts] = bytemuck::cast_slice(frame_counts);
        let tables = self.shapes.tables.contents();
        if frame_counts[0].overflow > 0 {
            // The lists were cut short, and the frame is about to be drawn again.
            return Ok(false);
        }
        let mut features = vec![HashSet::new(); scene.sources.len()];
        let pages = self.shapes.pages.iter().zip(scene.store.pages());
        for ((state, page), plan) in pages.zip(&self.shapes.plan.pages) {
            if let (Some(state), Some(page)) = (state, page) {
                self.verify_shapes(&state.cull_pass, page, plan, &tables, |layer, feature| {
                    _ = features[scene.layers[layer].source].insert(feature);
                })?;
            }
        }
        let mut is_whole = true;
        for layer in &scene.layers {
            let counts = frame_counts[1 + layer.source];
            match layer.content {
                Content::Shapes(..) => ensure_equal(
                    "the surviving shapes",
                    counts.survivors as usize,
                    features[layer.source].len(),
                )?,
                Content::Points(point_layer) => {
                    let words = point_layer.point_attributes.chart_words() as usize;
                    let charts = charts.split_off(..words).unwrap_or_default();
                    let renderer = &self.points[&point_layer.id()];
                    is_whole &= match point_layer.links {
                        Some(links) => self.verify_links(renderer, point_layer, links, counts)?,
                        None => self.verify_points(renderer, point_layer, counts, charts)?,
                    };
                }
                _ => {}
            }
        }
        Ok(is_whole)
    }

    fn read_all<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer) -> Result<Vec<T>> {
        self.gpu.read(buffer, (buffer.size() / size_of::<T>() as u64) as u32)
    }

    fn verify_shapes(
        &self,
        cull_pass: &ShapeCullPass,
        page: &Page,
        plan: &PagePlan,
        tables: &[u32],
        mut count: impl FnMut(usize, u32),
    ) -> Result<()> {
        cull_pass.chunks.verify()?;
        let words = self.read_all::<Word>(&page.words)?;
        let (is_atomic, mut next) = (self.strategy.cull == Cull::Atomic, 0);
        let draws = self.gpu.read::<[u32; 4]>(&cull_pass.draws, plan.ranges.len() as u32)?;
        let listed = self.read_all::<Word>(&cull_pass.survivors)?;
        let primitive_styles = self.read_all::<PrimitiveStyle>(&cull_pass.primitive_styles)?;
        for ((range, &layer), draw) in plan.ranges.iter().zip(&plan.layers).zip(draws) {
            let mut survivors = Vec::new();
            for chunk in range.first_item..range.end_item {
                let item = &plan.items[chunk as usize];
                let window = &self.shapes.plan.cull_windows[item.window as usize];
                for (part, style) in reference::surviving_parts(item, window, &words, tables) {
                    if item.actions & action::COUNTS != 0 {
                        count(layer, item.first_feature + part.row);
                    }
                    let primitives = reference::primitives(item, part, style, &words);
                    survivors.extend(primitives.map(|(entry, paint)| (entry, paint, [chunk, part.row])));
                }
            }
            let (start, len) = (if is_atomic { range.first_place } else { next }, survivors.len() as u32);
            next += len;
            let mut places: Vec<_> = (start as usize..listed.len()).take(survivors.len()).collect();
            if is_atomic {
                places.sort_by_key(|&place| listed[place]);
                survivors.sort_by_key(|&(entry, ..)| entry);
            }
            let name = |[chunk, row]: [u32; 2]| format!("row {row} in chunk {chunk}");
            let mut pairs = places.iter().zip(&survivors);
            let stray =
                pairs.find(|&(&place, survivor)| listed[place] != survivor.0).map(|(_, survivor)| survivor.2);
            let arguments = [len * range.vertices, 1, start * range.vertices, 0];
            if draw != arguments || stray.is_some() || places.len() != survivors.len() {
                let place = stray
                    .map_or(String::new(), |stray| format!(", whose list first differs at {}", name(stray)));
                return Err(mismatch(&format!("the arguments of a draw{place}"), draw, arguments));
            }
            for (place, (_, expected, origin)) in places.into_iter().zip(survivors) {
                let (Some(expected), found) =
                    (expected, primitive_styles.get(place).copied().unwrap_or_default())
                else {
                    continue;
                };
                let is_near = (found.distance - expected.distance).abs() <= 1e-4 * expected.distance;
                if !is_near || (PrimitiveStyle { distance: found.distance, ..expected }) != found {
                    return Err(mismatch(&format!("the paint of {}", name(origin)), found, expected));
                }
            }
        }
        Ok(())
    }

    fn verify_links(
        &self,
        renderer: &PointRenderer,
        PointLayer { set, point_attributes: attributes, .. }: PointLayer<'_>,
        links: LinkLayer<'_>,
        counts: LayerCounts,
    ) -> Result<bool> {
        let (Some(PointViews { draw, .. }), Some((pass, _)), Some(rasterizer)) =
            (&renderer.views, &renderer.links, &renderer.rasterizer)
        else {
            return ensure_equal("the surviving links", counts.survivors, 0).map(|()| true);
        };
        let frame =
            LinkFrame { links: &links.set.links, chunks: set.chunks().len(), attributes, view: &pass.view };
        let plan = frame.plan();
        let (gpu, cpu) = ([counts.survivors, counts.drawn], [plan.survivors, plan.listed]);
        // A link that grazes the margin may be rounded either way.
        if gpu.iter().zip(cpu).any(|(gpu, cpu)| gpu.abs_diff(cpu) > 2 + cpu / 100_000) {
            return Err(mismatch("the links that survive and that are lines", gpu, cpu));
        }
        let counters = self.gpu.read::<u32>(&rasterizer.counters, draw.counters())?;
        let apart = difference(&counters, &frame.counters(draw, plan)[..counters.len()]);
        let error = || Error::verification(format!("the counters of links differ by {:.1}%", 100.0 * apart));
        (apart < 0.02).then_some(true).ok_or_else(error)
    }

    fn verify_points(
        &self,
        renderer: &PointRenderer,
        PointLayer { set, point_attributes, cpu_counts, .. }: PointLayer<'_>,
        counts: LayerCounts,
        charts: &[u32],
    ) -> Result<bool> {
        let Some(PointViews { cull, draw }) = &renderer.views else {
            return ensure_equal("the surviving points", counts.survivors, 0).map(|()| true);
        };
        renderer.rebuilds.iter().try_for_each(|rebuild| rebuild.tree.verify())?;
        renderer.cull_pass.chunks.verify()?;
        if cpu_counts.is_some() && set.chunks().is_empty() || point_attributes.is_sampled() {
            // The points were counted as they were read, and are gone; or the frame is an estimate.
            return Ok(false);
        } else if cpu_counts.is_none()
            && cull.wanted(set).iter().any(|&chunk| !set.is_resident(chunk as usize))
        {
            // Chunks are still on their way, and the frame is about to be drawn again.
            return Ok(false);
        }
        let mut moved = Vec::<Position>::new();
        for page in set.slots.pages.iter().filter(|_| set.is_moving()) {
            moved.extend(self.read_all::<Position>(page)?);
        }
        let positions_of = |chunk: usize| {
            let centers = set.positions_of(chunk);
            if set.is_moving() {
                moved[chunk * CHUNK_POINTS as usize..][..centers.len()].into()
            } else {
                centers
            }
        };
        let in_view = || points::reference::survivors(cull, set, &positions_of);
        let chart = |column| point_attributes.filters.chart(column, in_view().map(|place| place as usize));
        let charted: Vec<_> = point_attributes.charts.iter().flat_map(chart).collect();
        let survivors = || in_view().filter(|&place| point_attributes.filters.keeps(place as usize));
        let total = survivors().count() as u32;
        let is_crowded = counts.survivors > renderer.cull_pass.capacity() || cpu_counts.is_some();
        let rasterizer = renderer.rasterizer.as_ref().filter(|_| is_crowded);
        let stray = if !is_crowded {
            let length = counts.survivors.min(renderer.cull_pass.capacity());
            let mut listed = self.gpu.read::<u32>(&renderer.cull_pass.survivors, length)?;
            if self.strategy.cull == Cull::Atomic {
                listed.sort_unstable();
            }
            first_stray(set, &listed, &survivors().collect::<Vec<_>>())
        } else if counts.survivors != total {
            self.first_miscounted(renderer, set, survivors())?
        } else {
            None
        };
        if counts.survivors != total || stray.is_some() {
            let place = stray.map_or(String::new(), |stray| format!("; first, {stray}"));
            let counts = format!("the GPU has {} and the CPU {total}", counts.survivors);
            return Err(Error::verification(format!("the surviving points: {counts}{place}")));
        }
        ensure_all_equal(charts, &charted, |code| format!("count {code} of the charts"))?;
        let Some(rasterizer) = rasterizer else {
            let drawn = if draw.is(PointMode::Hex) { 0 } else { total };
            return ensure_equal("the points drawn and plotted", [counts.drawn, counts.plotted], [drawn, 0])
                .map(|()| true);
        };
        let counters = self.gpu.read::<u32>(&rasterizer.counters, draw.counters() * draw.planes)?;
        // With culling off, the points beyond the picture survive too, but the counters are the same.
        let is_comparable = cull == draw || *cull == draw.unbounded();
        if is_comparable {
            let expected = points::reference::counters(draw, set, point_attributes, &positions_of);
            compare_counters(draw, &counters, &expected)?;
        }
        let occupied =
            counters[..draw.counters() as usize].iter().filter(|&&counter| counter > 0).count() as u32;
        // Where the two views differ, some survivors lie outside the picture.
        let plotted = if draw.is(PointMode::Cloud) {
            0
        } else if cull == draw {
            total
        } else {
            counts.plotted.min(total)
        };
        let expected = if draw.is(PointMode::Markers) { [occupied, 0] } else { [0, plotted] };
        ensure_equal("the points drawn and plotted", [counts.drawn, counts.plotted], expected)
            .map(|()| is_comparable)
    }

    /// Names the first chunk whose count is wrong. Crowded points are not listed, so no row can be named.
    fn first_miscounted(
        &self,
        renderer: &PointRenderer,
        set: &PointSet,
        survivors: impl ParallelIterator<Item = u32>,
    ) -> Result<Option<String>> {
        let gpu = self.gpu.read::<u32>(&renderer.cull_pass.chunks.counts, set.chunks().len() as u32)?;
        let cpu: Vec<_> = gpu.iter().map(|_| AtomicU32::new(0)).collect();
        survivors.for_each(|place| _ = cpu[(place / CHUNK_POINTS) as usize].fetch_add(1, Relaxed));
        let cpu: Vec<_> = cpu.into_iter().map(AtomicU32::into_inner).collect();
        Ok(first_difference(&gpu, &cpu)
            .map(|chunk| format!("chunk {chunk} has {} and {}", gpu[chunk], cpu[chunk])))
    }
}

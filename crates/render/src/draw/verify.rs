//! Checks the last frame's survivor lists, draw arguments and counts against the CPU.

use std::collections::HashSet;

use mapsieve_core::{Error, Result};
use mapsieve_geo::Position;
use mapsieve_mesh::{CHUNK_POINTS, Word};
use mapsieve_style::PointMode;
use rayon::prelude::*;

use super::frame_passes::FramePasses;
use super::plan::PagePlan;
use super::points::{PointRenderer, PointViews};
use super::scene::{Content, PointLayer, Scene};
use crate::passes::{Cull, LayerCounts, PrimitiveStyle, ShapeCullPass, action, points, reference};
use crate::store::Page;

fn ensure(holds: bool, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::verification(format!("{what} differs from the CPU's"))) }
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
                Content::Shapes(..) => ensure(
                    counts.survivors as usize == features[layer.source].len(),
                    "the number of surviving shapes",
                )?,
                Content::Points(point_layer) => {
                    let words = point_layer.point_attributes.chart_words() as usize;
                    let charts = charts.split_off(..words).unwrap_or_default();
                    is_whole &=
                        self.verify_points(&self.points[&point_layer.id()], point_layer, counts, charts)?;
                }
                Content::Sprites(_) | Content::Patches(_) => {}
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
            for item in &plan.items[range.first_item as usize..range.end_item as usize] {
                let window = &self.shapes.plan.cull_windows[item.window as usize];
                for (part, style) in reference::surviving_parts(item, window, &words, tables) {
                    if item.actions & action::COUNTS != 0 {
                        count(layer, item.first_feature + part.row);
                    }
                    survivors.extend(reference::primitives(item, part, style, &words));
                }
            }
            let (start, len) = (if is_atomic { range.first_place } else { next }, survivors.len() as u32);
            next += len;
            ensure(draw == [len * range.vertices, 1, start * range.vertices, 0], "a draw's arguments")?;
            let mut places: Vec<_> = (start as usize..listed.len()).take(survivors.len()).collect();
            if is_atomic {
                places.sort_by_key(|&place| listed[place]);
                survivors.sort_by_key(|&(entry, _)| entry);
            }
            let entries = survivors.iter().map(|&(entry, _)| entry);
            ensure(places.iter().map(|&place| listed[place]).eq(entries), "the list of surviving shapes")?;
            for (place, (_, expected)) in places.into_iter().zip(survivors) {
                let (Some(expected), found) =
                    (expected, primitive_styles.get(place).copied().unwrap_or_default())
                else {
                    continue;
                };
                let is_near = (found.distance - expected.distance).abs() <= 1e-4 * expected.distance;
                ensure(
                    is_near && PrimitiveStyle { distance: found.distance, ..expected } == found,
                    "a surviving shape's paint",
                )?;
            }
        }
        Ok(())
    }

    fn verify_points(
        &self,
        renderer: &PointRenderer,
        PointLayer { set, point_attributes, cpu_counts, .. }: PointLayer<'_>,
        counts: LayerCounts,
        charts: &[u32],
    ) -> Result<bool> {
        let Some(PointViews { cull, draw }) = &renderer.views else {
            return ensure(counts.survivors == 0, "the number of surviving points").map(|()| true);
        };
        renderer.rebuilds.iter().try_for_each(|rebuild| rebuild.tree.verify())?;
        renderer.cull_pass.chunks.verify()?;
        if cpu_counts.is_some() && set.chunks().is_empty() {
            // The points were counted as they were read, and are gone.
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
        ensure(point_attributes.charts.iter().flat_map(chart).eq(charts.iter().copied()), "a chart")?;
        let survivors = || in_view().filter(|&place| point_attributes.filters.keeps(place as usize));
        let total = survivors().count() as u32;
        ensure(counts.survivors == total, "the number of surviving points")?;
        let is_crowded = total > renderer.cull_pass.capacity() || cpu_counts.is_some();
        let Some(rasterizer) = renderer.rasterizer.as_ref().filter(|_| is_crowded) else {
            let mut listed = self.gpu.read::<u32>(&renderer.cull_pass.survivors, total)?;
            if self.strategy.cull == Cull::Atomic {
                listed.sort_unstable();
            }
            ensure(listed == survivors().collect::<Vec<_>>(), "the list of surviving points")?;
            return ensure([counts.drawn, counts.plotted] == [total, 0], "the number of points drawn")
                .map(|()| true);
        };
        let counters = self.gpu.read::<u32>(&rasterizer.counters, draw.counters() * draw.planes)?;
        // With culling off, the points beyond the picture survive too, but the counters are the same.
        let is_comparable = cull == draw || *cull == draw.unbounded();
        if is_comparable {
            let expected = points::reference::counters(draw, set, point_attributes, &positions_of);
            ensure(counters == expected, "a counter of points")?;
        }
        let occupied =
            counters[..draw.counters() as usize].iter().filter(|&&counter| counter > 0).count() as u32;
        // Where the two views differ, some survivors lie outside the picture.
        let plotted = if cull == draw { total } else { counts.plotted.min(total) };
        let expected = if draw.is(PointMode::Markers) { [occupied, 0] } else { [0, plotted] };
        ensure([counts.drawn, counts.plotted] == expected, "the number of points drawn or plotted")
            .map(|()| is_comparable)
    }
}
